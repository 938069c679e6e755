import { isDeepStrictEqual } from 'node:util';
import {
  defer,
  distinctUntilChanged,
  EMPTY,
  exhaustMap,
  map,
  merge,
  of,
  repeat,
  Subject,
  switchMap,
  timer,
  type Observable,
} from 'rxjs';
import { ALLOWLIST_NAME, allowlistIn, ANY_KEY, configIn } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import { messageOf } from '../../errors.ts';
import type { Connection } from '../../kube/client.ts';
import { Informer } from '../../kube/informer.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { toApplication, type Application, type Applications } from '../../policy/membership.ts';
import { applicationSources, type AllowEntry } from '../../policy/policy.ts';
import { configMapInformer } from '../../state/configmaps.ts';
import { decodeControl, exemptKeysByObject, type Control } from '../../state/control.ts';
import { CONTROL_NAME } from '../../state/format.ts';
import { TOO_MANY_PROTECTORS } from '../../state/stored.ts';
import { DAY, SECOND } from '../../time.ts';
import type { Outcome } from '../outcomes/outcome.ts';
import type { WatchHealth } from '../outcomes/watch-health.ts';
import type { Discovery } from './discovery.ts';
import { CONTROL_GRACE, GRACE, Protectors, untilEdited, type Protector } from './grace.ts';
import { MOST_APPLICATION_BYTES } from './limits.ts';

/** Everything besides the object and the stored state that a decision depends on. A change makes a new value. */
export interface Inputs {
  /** As it applies in this namespace, with the team's allowlist. */
  readonly config: Config;
  /** Why the team's allowlist is invalid, which puts the namespace in audit mode. */
  readonly allowlistProblem?: string;
  /** The file is empty, and an earlier guard's was not. That too puts the namespace in audit mode. */
  readonly isEmptied?: boolean;
  readonly applications: Applications;
  /** Absent while the pause and the exemptions cannot be read, or the guard waits for their ConfigMap. */
  readonly control?: Control;
  /** The exempt keys of each object. */
  readonly exempt: ReadonlyMap<string, ReadonlySet<string>>;
  /** Whether there is a `control`, no allowlist is awaited, and the other sources are read or known to be unreadable. */
  readonly synced: boolean;
}

/** How new each source must be, as a reading of performance.now(). */
export type Freshness = Partial<Record<'all' | 'control' | 'allowlist' | 'applications', number>>;

/** No write rests on a pause, an allowlist or Applications that are older than this. */
export const FRESH_FOR = SECOND;

const CHECK_RIGHTS_EVERY = 30 * SECOND;

// A tenant can create and delete without end, and each version that lingers costs as much as one that exists.
const MOST_DELETED_APPLICATIONS = 50;
const MOST_DELETED_CONFIG_MAPS = 1;

/** Among the stored protectors: a guard has run with a file that was not empty. */
const CONFIGURATION = 'configuration';

const NO_CONTROL = decodeControl(undefined);

interface Source<T> {
  readonly informer: Informer<Protector<T>>;
  readonly protectors: Protectors<T>;
  /** What goes before a name, in the log and in the stored state. */
  readonly prefix: string;
}

interface Team {
  readonly allowlists: readonly KubeObject[] | 'unreadable' | 'awaited';
  /** Whether the first one exists. The others were deleted a moment ago. */
  readonly exists: boolean;
}

/** Keeps the inputs current. Every replica does, since every replica answers reviews. */
export class InputCache {
  current: Inputs;
  readonly warnings$ = new Subject<Outcome>();
  private readonly control: Source<Control>;
  private applications = new Map<string, Source<Application>>();
  private allowlist?: Source<KubeObject>;
  /** What `current.config` was made from. It is made again only when one of them changes. */
  private madeFrom: { config: Config; team?: Team; isInDoubt?: boolean };
  /** The stored state says what a guard that starts must wait for. If it cannot be read, the webhook goes on. */
  private memory: 'awaited' | 'unreadable' | 'recalled' = 'awaited';
  private readonly recalled$ = new Subject<void>();
  private wasConfigured = false;

  constructor(
    private readonly connection: Connection,
    config: Config,
    private readonly discovery: Discovery,
    private readonly health: WatchHealth,
  ) {
    this.madeFrom = { config };
    this.current = {
      ...teamConfig(connection.namespace, config),
      applications: 'unknown',
      exempt: new Map(),
      synced: false,
    };
    this.control = {
      informer: configMapInformer(connection, CONTROL_NAME, asProtector(decodeControl)),
      protectors: new Protectors(CONTROL_GRACE, MOST_DELETED_CONFIG_MAPS),
      prefix: 'ConfigMap ',
    };
  }

  /** For the stored state. The ConfigMaps come first, since the list may be cut short. */
  get protectorNames(): string[] {
    const names = this.sources().flatMap(({ prefix, protectors }) =>
      protectors.names.map((name) => prefix + name).sort(),
    );
    return this.wasConfigured ? [CONFIGURATION, ...names] : names;
  }

  /** Emits whenever every object needs judging again. */
  watch(config$: Observable<Config>): Observable<Inputs> {
    const whenever = <T>(
      pick: (config: Config) => T,
      watch: (picked: T) => Observable<unknown>,
    ): Observable<unknown> =>
      config$.pipe(map(pick), distinctUntilChanged<T>(isDeepStrictEqual), switchMap(watch));
    const changes$ = merge(
      this.follow(`ConfigMap ${CONTROL_NAME}`, this.control),
      whenever(
        (config) => applicationSources(config, this.connection.namespace),
        (namespaces) => this.watchApplications(namespaces),
      ),
      whenever(
        (config) => config.teamAllowlists,
        (wanted) => this.watchAllowlist(wanted),
      ),
      this.recalled$,
    );
    // The informers come first, so that no configuration is in force without those that it needs.
    return merge(changes$.pipe(map(() => this.madeFrom.config)), config$).pipe(
      switchMap((config) =>
        defer(() => of(this.update(config))).pipe(repeat({ delay: () => timer(this.untilNextExpiry()) })),
      ),
    );
  }

  /** An open watch outlives the right to it, so only a read shows that a RoleBinding has gone. */
  checkRights(): Observable<unknown> {
    // Spread out, since a guard of many namespaces starts them all at once.
    return timer(CHECK_RIGHTS_EVERY * (0.5 + Math.random() / 2), CHECK_RIGHTS_EVERY).pipe(
      exhaustMap(async () => this.confirm({ all: performance.now() - FRESH_FOR })),
    );
  }

  /** Takes the protectors from the stored state, the first time that it can be read. */
  recall(stored: { readonly protectors?: readonly string[] } | undefined): void {
    if (this.memory === 'recalled' || (!stored && this.memory === 'unreadable')) return;
    this.memory = stored ? 'recalled' : 'unreadable';
    const names = stored?.protectors ?? [];
    this.wasConfigured ||= names.includes(CONFIGURATION);
    const under = (prefix: string): string[] =>
      names.flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
    const configMaps = under(this.control.prefix);
    this.control.protectors.recall(configMaps.filter((name) => !name.startsWith(ALLOWLIST_NAME)));
    this.allowlist?.protectors.recall(configMaps.filter((name) => !name.startsWith(CONTROL_NAME)));
    for (const { prefix, protectors } of this.applications.values())
      protectors.recall([...under(prefix), ...names.filter((name) => name === TOO_MANY_PROTECTORS)]);
    this.recalled$.next();
  }

  /** Whether the sources are at least that new. A watch cannot tell, so this may read them. It is true at once if not. */
  confirm({ all = -Infinity, ...since }: Freshness): true | Promise<boolean> {
    const reads: Promise<boolean>[] = [];
    const need = (informer: Informer<unknown> | undefined, time = all): void => {
      const oldest = Math.max(time, all);
      if (informer && !informer.isConfirmed(oldest)) reads.push(informer.confirm(oldest));
    };
    need(this.control.informer, since.control);
    need(this.allowlist?.informer, since.allowlist);
    // Without the CRD there is nothing to read but the list of kinds, and a new CRD takes a while to be served.
    for (const { informer } of this.current.applications === 'unknown' ? [] : this.applications.values())
      need(informer, since.applications && since.applications - (informer.isServed ? 0 : FRESH_FOR));
    return reads.length === 0 || Promise.all(reads).then((answers) => answers.every(Boolean));
  }

  private sources(): (Source<Control> | Source<KubeObject> | Source<Application>)[] {
    return [this.control, ...(this.allowlist ? [this.allowlist] : []), ...this.applications.values()];
  }

  private watchApplications(namespaces: string[]): Observable<unknown> {
    const { client, namespace: own } = this.connection;
    const sourceIn = (namespace: string): Source<Application> => ({
      informer: new Informer({
        locate: async () => {
          const resource = await this.discovery.applications();
          return resource && new ResourceClient(client, resource, namespace);
        },
        convert: asProtector(toApplication),
        mostBytes: MOST_APPLICATION_BYTES,
      }),
      protectors:
        this.applications.get(namespace)?.protectors ??
        new Protectors(untilEdited(), MOST_DELETED_APPLICATIONS),
      prefix: `Application ${namespace}/`,
    });
    this.applications = new Map(namespaces.map((namespace) => [namespace, sourceIn(namespace)]));
    return merge(
      ...[...this.applications].map(([namespace, source]) =>
        this.follow(namespace === own ? 'Applications' : `Applications in ${namespace}`, source),
      ),
    );
  }

  private watchAllowlist(wanted: boolean): Observable<unknown> {
    const contents = ({ metadata: { name, namespace }, data, binaryData }: KubeObject): KubeObject => ({
      metadata: { name, namespace },
      data,
      binaryData,
    });
    const source = (): Source<KubeObject> => ({
      informer: configMapInformer(this.connection, ALLOWLIST_NAME, asProtector(contents)),
      protectors: new Protectors(untilEdited(), MOST_DELETED_CONFIG_MAPS),
      prefix: 'ConfigMap ',
    });
    this.allowlist = wanted ? source() : undefined;
    return this.allowlist ? this.follow(`ConfigMap ${ALLOWLIST_NAME}`, this.allowlist) : EMPTY;
  }

  private follow<T>(label: string, { informer }: Source<T>): Observable<unknown> {
    return this.health
      .follow(label, informer)
      .pipe(distinctUntilChanged((one, other) => !one.items && !other.items));
  }

  /** The values that exist, then those that were deleted a moment ago. */
  private valuesOf<T>({ informer, protectors, prefix }: Source<T>): T[] | 'unreadable' | 'awaited' {
    const { items } = informer.snapshot;
    for (const name of protectors.update(items, Date.now())) {
      const message = `${prefix}${name} was deleted. What it protected stays for ${GRACE / SECOND} s, in case it is being replaced.`;
      this.warnings$.next({ event: 'warning', name: 'protector-deleted', message });
    }
    const { lingering } = protectors;
    if (!items) return 'unreadable';
    return lingering === 'unknown' ? 'awaited' : [...items.map(({ value }) => value), ...lingering];
  }

  private update(config: Config): Inputs {
    const controls = this.valuesOf(this.control);
    const team = this.allowlist && {
      allowlists: this.valuesOf(this.allowlist),
      exists: this.allowlist.informer.snapshot.items?.length === 1,
    };
    const applications = [...this.applications.values()].map((source) => this.valuesOf(source));
    const control = Array.isArray(controls) && this.memory !== 'awaited' ? this.joined(controls) : undefined;
    this.wasConfigured ||= config.isBlank === false;
    // An empty file means the defaults only if the stored state says that it was never otherwise.
    const isInDoubt = config.isBlank && (this.wasConfigured || this.memory !== 'recalled');
    const before = this.madeFrom;
    const unchanged =
      config === before.config && isInDoubt === before.isInDoubt && isDeepStrictEqual(team, before.team);
    this.madeFrom = { config, team, isInDoubt };
    return (this.current = {
      ...(unchanged
        ? this.current
        : teamConfig(this.connection.namespace, isInDoubt ? { ...config, mode: 'audit' } : config, team)),
      isEmptied: config.isBlank && this.wasConfigured,
      applications: applications.every((each) => Array.isArray(each)) ? applications.flat() : 'unknown',
      control,
      exempt: control ? exemptKeysByObject(control) : this.current.exempt,
      synced:
        control !== undefined &&
        team?.allowlists !== 'awaited' &&
        this.sources().every(({ informer: { snapshot } }) => snapshot.items ?? snapshot.problem),
    });
  }

  /** Only the ConfigMap that exists can say that someone has run `resume`. */
  private joined(controls: readonly Control[]): Control {
    const existing = this.control.informer.snapshot.items?.[0]?.value ?? NO_CONTROL;
    if (controls.every((each) => each === existing)) return existing;
    return {
      ...existing,
      pause: controls.find(({ pause }) => pause)?.pause ?? null,
      exemptions: controls.flatMap(({ exemptions }) => exemptions),
    };
  }

  private untilNextExpiry(): number {
    const { config, control } = this.current;
    const now = Date.now();
    const deadlines = [
      Date.parse(control?.pause?.until ?? ''),
      ...config.allow.map(({ until }) => until ?? NaN),
    ];
    const graces = this.sources().map(({ protectors }) => Math.max(protectors.nextEnd, now + 1));
    return [...deadlines, ...graces].reduce(
      (soonest, time) => (time > now ? Math.min(soonest, time - now) : soonest),
      DAY,
    );
  }
}

function asProtector<T>(convert: (object: KubeObject) => T): (object: KubeObject) => Protector<T> {
  return (object) => ({ name: object.metadata.name, uid: object.metadata.uid ?? '', value: convert(object) });
}

function teamConfig(
  namespace: string,
  config: Config,
  { allowlists, exists }: Team = { allowlists: 'unreadable', exists: false },
): Pick<Inputs, 'config' | 'allowlistProblem'> {
  if (allowlists === 'unreadable') return { config: configIn(namespace, config, 'unknown') };
  // It may have allowed any key, but it had no say over `preserve`.
  if (allowlists === 'awaited') return { config: configIn(namespace, config, [ANY_KEY]) };
  const entries: AllowEntry[] = [];
  for (const allowlist of allowlists) {
    try {
      entries.push(...allowlistIn(allowlist));
    } catch (error) {
      const allowlistProblem = exists && allowlist === allowlists[0] ? messageOf(error) : undefined;
      return { config: configIn(namespace, config, 'unknown'), allowlistProblem };
    }
  }
  return { config: configIn(namespace, config, entries) };
}
