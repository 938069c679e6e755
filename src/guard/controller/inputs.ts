import { isDeepStrictEqual } from 'node:util';
import {
  defer,
  distinctUntilChanged,
  EMPTY,
  map,
  merge,
  of,
  repeat,
  switchMap,
  timer,
  type Observable,
} from 'rxjs';
import { ALLOWLIST_NAME, allowlistIn, configIn } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import { messageOf } from '../../errors.ts';
import type { Connection } from '../../kube/client.ts';
import { Informer, type Snapshot } from '../../kube/informer.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import type { WatchHealth } from '../outcomes/watch-health.ts';
import { toApplication, type Application, type Applications } from '../../policy/membership.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { applicationSources } from '../../policy/policy.ts';
import { configMapInformer } from '../../state/configmaps.ts';
import { decodeControl, exemptKeysByObject, type Control } from '../../state/control.ts';
import { CONTROL_NAME } from '../../state/format.ts';
import { DAY, SECOND } from '../../time.ts';
import type { Discovery } from './discovery.ts';

/** Everything besides the object and the stored state that a decision depends on. A change makes a new value. */
export interface Inputs {
  /** As it applies in this namespace, with the team's allowlist. */
  readonly config: Config;
  /** Why the team's allowlist is invalid, which puts the namespace in audit mode. */
  readonly allowlistProblem?: string;
  readonly applications: Applications;
  /** Absent while the pause and the exemptions cannot be read. */
  readonly control?: Control;
  /** The exempt keys of each object. */
  readonly exempt: ReadonlyMap<string, ReadonlySet<string>>;
  /** Whether the control ConfigMap is read, and the other sources are read or known to be unreadable. */
  readonly synced: boolean;
}

/** No write rests on a pause, an allowlist or Applications that are older than this. */
export const FRESH_FOR = SECOND;

const NO_CONTROL = decodeControl(undefined);

/** Keeps the inputs current. Every replica does, since every replica answers reviews. */
export class InputCache {
  current: Inputs;
  private readonly control: Informer<Control>;
  private applications: Informer<Application>[] = [];
  private allowlist?: Informer<KubeObject>;
  /** What `current.config` was made from. It is made again only when one of them changes. */
  private sources: { config: Config; allowlist?: Snapshot<KubeObject> };

  constructor(
    private readonly connection: Connection,
    config: Config,
    private readonly discovery: Discovery,
    private readonly health: WatchHealth,
  ) {
    this.sources = { config };
    this.current = {
      ...teamConfig(connection.namespace, config),
      applications: 'unknown',
      exempt: new Map(),
      synced: false,
    };
    this.control = configMapInformer(connection, CONTROL_NAME, decodeControl);
  }

  /** Emits whenever every object needs judging again. */
  watch(config$: Observable<Config>): Observable<Inputs> {
    const whenever = <T>(
      pick: (config: Config) => T,
      watch: (picked: T) => Observable<unknown>,
    ): Observable<unknown> =>
      config$.pipe(map(pick), distinctUntilChanged<T>(isDeepStrictEqual), switchMap(watch));
    const snapshots$ = merge(
      this.follow(`ConfigMap ${CONTROL_NAME}`, this.control),
      whenever(
        (config) => applicationSources(config, this.connection.namespace),
        (namespaces) => this.watchApplications(namespaces),
      ),
      whenever(
        (config) => config.teamAllowlists,
        (wanted) => this.watchAllowlist(wanted),
      ),
    );
    // The informers come first, so that no configuration is in force without those that it needs.
    return merge(snapshots$.pipe(map(() => this.sources.config)), config$).pipe(
      switchMap((config) =>
        defer(() => of(this.update(config))).pipe(
          repeat({ delay: () => timer(untilNextExpiry(this.current)) }),
        ),
      ),
    );
  }

  /** Whether the control ConfigMap is at least as new as `since`, a reading of performance.now(). */
  confirmControl(since: number): Promise<boolean> {
    return this.control.confirm(since);
  }

  /** The same for all else that a verdict can rest on. */
  async confirm(since: number, controlSince = since): Promise<boolean> {
    const applications: Informer<unknown>[] =
      this.current.applications === 'unknown' ? [] : this.applications;
    const others = this.allowlist ? [...applications, this.allowlist] : applications;
    // Each patch asks five times, and nearly always finds a recent read.
    if (this.control.isConfirmed(controlSince) && others.every((each) => each.isConfirmed(since)))
      return true;
    const answers = [this.control.confirm(controlSince), ...others.map((each) => each.confirm(since))];
    return (await Promise.all(answers)).every(Boolean);
  }

  private watchApplications(namespaces: string[]): Observable<unknown> {
    const { client, namespace: own } = this.connection;
    this.applications = [];
    const watches = namespaces.map((namespace) => {
      const locate = async (): Promise<ResourceClient | undefined> => {
        const resource = await this.discovery.applications();
        return resource && new ResourceClient(client, resource, namespace);
      };
      const informer = new Informer({ locate, convert: toApplication });
      this.applications.push(informer);
      return this.follow(namespace === own ? 'Applications' : `Applications in ${namespace}`, informer);
    });
    return merge(...watches);
  }

  private watchAllowlist(wanted: boolean): Observable<unknown> {
    const contents = ({ metadata: { name, namespace }, data }: KubeObject): KubeObject => ({
      metadata: { name, namespace },
      data,
    });
    this.allowlist = wanted ? configMapInformer(this.connection, ALLOWLIST_NAME, contents) : undefined;
    return this.allowlist ? this.follow(`ConfigMap ${ALLOWLIST_NAME}`, this.allowlist) : EMPTY;
  }

  private follow(source: string, informer: Informer<unknown>): Observable<unknown> {
    return this.health
      .follow(source, informer)
      .pipe(distinctUntilChanged((one, other) => !one.items && !other.items));
  }

  private update(config: Config): Inputs {
    const { items } = this.control.snapshot;
    const control = items && (items[0] ?? NO_CONTROL);
    const applications = this.applications.map(({ snapshot }) => snapshot);
    const allowlist = this.allowlist?.snapshot;
    const unchanged = config === this.sources.config && allowlist === this.sources.allowlist;
    this.sources = { config, allowlist };
    return (this.current = {
      ...(unchanged ? this.current : teamConfig(this.connection.namespace, config, allowlist)),
      applications: applications.every(({ items }) => items)
        ? applications.flatMap(({ items = [] }) => items)
        : 'unknown',
      control,
      exempt: control ? exemptKeysByObject(control) : this.current.exempt,
      synced:
        control !== undefined &&
        [...applications, ...(allowlist ? [allowlist] : [])].every(({ items, problem }) => items ?? problem),
    });
  }
}

function teamConfig(
  namespace: string,
  config: Config,
  allowlist?: Snapshot<KubeObject>,
): Pick<Inputs, 'config' | 'allowlistProblem'> {
  try {
    return { config: configIn(namespace, config, allowlist?.items?.flatMap(allowlistIn) ?? 'unknown') };
  } catch (error) {
    return { config: configIn(namespace, config, 'unknown'), allowlistProblem: messageOf(error) };
  }
}

function untilNextExpiry({ config, control }: Inputs): number {
  const now = Date.now();
  const deadlines = [
    Date.parse(control?.pause?.until ?? ''),
    ...config.allow.map(({ until }) => until ?? NaN),
  ];
  return deadlines.reduce((soonest, time) => (time > now ? Math.min(soonest, time - now) : soonest), DAY);
}
