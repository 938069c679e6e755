/** The guard of a namespace, as far as the user may see it. Every command asks here, and each part is read once. */
import type { V1Deployment } from '@kubernetes/client-node';
import { attempt, filterAsync, memoize, once, uniq } from 'es-toolkit';
import { CONFIG_KEY, configTextIn } from '../../config/file.ts';
import { fingerprintOf } from '../../config/parse.ts';
import { ALLOWLIST_NAME, allowlistIn, configIn } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import { messageOf, UserError } from '../../errors.ts';
import type { Receiver } from '../../guard/reporting/alerts/receiver.ts';
import { Forbidden } from '../../kube/errors.ts';
import { isNamespaceName } from '../../kube/kubeconfig.ts';
import { namespaceFlagsIn, NAMESPACES } from '../../kube/namespaces.ts';
import { CONFIG_MAPS, DEPLOYMENTS, LEASES } from '../../kube/resource.ts';
import { GUARD_NAME, textAt, type KubeObject } from '../../objects/objects.ts';
import { parseSelector, selects, type Selector } from '../../objects/selector.ts';
import { CONTROL_NAME, HOME_ANNOTATION, STATE_NAME } from '../../state/format.ts';
import { readJournal, type Journal } from '../../state/journal-pages.ts';
import { shortList } from '../../text/phrases.ts';
import { found, type Lookup, type Query, type Reader } from '../reader.ts';
import { StoredState } from './stored.ts';

export const NAMESPACES_AT_ONCE = 16;

const PARTS = {
  config: { ...CONFIG_MAPS, name: GUARD_NAME },
  allowlist: { ...CONFIG_MAPS, name: ALLOWLIST_NAME },
  control: { ...CONFIG_MAPS, name: CONTROL_NAME },
  // Its data can be 1 MiB in each namespace, so only `stored` reads that.
  state: { ...CONFIG_MAPS, name: STATE_NAME, metadataOnly: true },
  deployment: { ...DEPLOYMENTS, name: GUARD_NAME },
  lease: { ...LEASES, name: GUARD_NAME },
  namespace: { ...NAMESPACES, name: undefined, metadataOnly: true },
} satisfies Record<string, Query>;

type Part = keyof typeof PARTS;

export type Coverage =
  /** The guard in `home` is set up to cover it, whether or not that guard runs. */
  | { readonly by: 'own' | 'shared'; readonly home: string }
  /** A shared guard is set up to cover it, but has not noted its home there. */
  | { readonly by: 'not-taken-up'; readonly home: string }
  /** The shared guard in `home` covered it once. */
  | { readonly by: 'released'; readonly home: string }
  /** A shared guard runs here, and covers only other namespaces. */
  | { readonly by: 'home-only'; readonly home: string }
  | { readonly by: 'none' | 'unknown'; readonly home?: undefined };

/** The namespace that holds the configuration and the Lease of the guard that covers this one. */
export function coveringHome({ by, home }: Coverage): string | undefined {
  return by === 'released' || by === 'home-only' ? undefined : home;
}

export interface InstalledConfig {
  /** Absent if it is invalid, or the user cannot read it. */
  readonly config?: Config<Receiver>;
  /** Why the home's configuration is invalid. */
  readonly invalid?: string;
  /** Why the team's allowlist is invalid. */
  readonly invalidAllowlist?: string;
  /** Whether `config` lacks a team's allowlist that the user may not read. */
  readonly partial?: boolean;
}

/** What a guard's Deployment says about it. */
export interface Deployed {
  /** Whether it has `--namespaces` or `--namespace-selector`. Otherwise it guards its own namespace. */
  readonly shared: boolean;
  readonly names: ReadonlySet<string>;
  readonly selector?: Selector;
  readonly selectorText?: string;
  readonly leaderElect: boolean;
  readonly dryRun: boolean;
  readonly account?: string;
  readonly replicas: number;
  readonly readyReplicas: number;
}

interface Options {
  /** The namespace of -n or the context. Its Deployment counts even if the user can list no others. */
  readonly start: string;
  /** Makes one list across the cluster take the place of a request for each namespace. */
  readonly listFirst?: boolean;
  readonly parse: (text: string, label: string) => Config<Receiver>;
}

/** The guards of a cluster, or of saved objects. */
export class Installations {
  private readonly refusals = new Map<string, Set<string>>();

  constructor(
    readonly reader: Reader,
    readonly options: Options,
  ) {}

  readonly of = memoize((namespace: string): Installation => new Installation(namespace, this));

  /** By namespace. */
  readonly everywhere = memoize(async (part: Part): Promise<ReadonlyMap<string, KubeObject> | Forbidden> => {
    const objects = await this.reader.list(PARTS[part]);
    if (objects instanceof Forbidden) return objects;
    return new Map(
      objects.map((each) => [
        part === 'namespace' ? each.metadata.name : (each.metadata.namespace ?? ''),
        each,
      ]),
    );
  });

  readonly sharedHomes = once(async (): Promise<string[]> => {
    const homes = [...(found(await this.everywhere('deployment'))?.keys() ?? [this.options.start])];
    const isShared = async (home: string): Promise<boolean> =>
      (await this.of(home).deployment())?.shared ?? false;
    return filterAsync(homes, isShared, { concurrency: NAMESPACES_AT_ONCE });
  });

  async get(part: Part, namespace: string, query?: Partial<Query>): Promise<Lookup> {
    const listing = this.options.listFirst && !query ? found(await this.everywhere(part)) : undefined;
    if (listing) return listing.get(namespace);
    const { kind, name } = PARTS[part];
    const lookup = await this.reader.get({ ...PARTS[part], ...query, namespace, name: name ?? namespace });
    const what = name ? `the ${kind} ${name} in` : `the ${kind}`;
    if (lookup instanceof Forbidden)
      this.refusals.set(what, (this.refusals.get(what) ?? new Set<string>()).add(namespace));
    return lookup;
  }

  /** A sentence for each object that the user was not allowed to read. */
  missingRights(): string[] {
    return [...this.refusals].map(
      ([what, namespaces]) =>
        `You may not read ${what} ${shortList([...namespaces].sort())}. What depends on it is unknown.`,
    );
  }

  /**
   * The namespaces that show any sign of a guard, and the `others`.
   * `complete` is false if the user's rights may hide some.
   */
  async search(): Promise<{ namespaces: string[]; others: string[]; complete: boolean }> {
    const parts = ['namespace', 'config', 'state', 'control', 'deployment', 'lease'] as const;
    const listings = (await Promise.all(parts.map((part) => this.everywhere(part)))).map(found);
    const start = this.of(this.options.start);
    const homes = [...(await this.sharedHomes()), (await start.notedHome()) ?? []].flat();
    const deployments = await Promise.all(homes.map((home) => this.of(home).deployment()));
    const candidates = uniq([
      start.namespace,
      ...listings.flatMap((listing) => [...(listing?.keys() ?? [])]),
      ...deployments.flatMap((each) => [...(each?.names ?? [])]),
    ]).sort();

    const [all, configs, states] = listings;
    let complete = Boolean(all ?? (configs && states));
    const hasSign = async (namespace: string): Promise<boolean> => {
      const { by } = await this.of(namespace).coverage();
      if (by === 'unknown') complete = false;
      // A pause can be stored before any guard is there, and `resume` must find it.
      return (by !== 'none' && by !== 'unknown') || Boolean(found(await this.get('control', namespace)));
    };
    const namespaces = await filterAsync(candidates, hasSign, { concurrency: NAMESPACES_AT_ONCE });
    const shown = new Set(namespaces);
    const others = complete ? [...(all?.keys() ?? [])].filter((namespace) => !shown.has(namespace)) : [];
    return { namespaces, others, complete };
  }
}

export class Installation {
  constructor(
    readonly namespace: string,
    private readonly all: Installations,
  ) {}

  get(part: Part): Promise<Lookup> {
    return this.all.get(part, this.namespace);
  }

  readonly deployment = once(async (): Promise<Deployed | undefined> => {
    const deployment = found(await this.get('deployment'));
    return deployment && deployed(deployment);
  });

  async stored(): Promise<StoredState> {
    const [control, metadata] = await Promise.all([this.get('control'), this.get('state')]);
    const whole = { metadataOnly: false, transient: true };
    const state = found(metadata) ? await this.all.get('state', this.namespace, whole) : metadata;
    return new StoredState(this.namespace, control, state);
  }

  /** Or only what it holds of one object. It throws if the state ConfigMap cannot be read. */
  journal(object?: string): Promise<Journal> {
    const get = async (name: string): Promise<KubeObject | undefined> => {
      const query = { ...CONFIG_MAPS, namespace: this.namespace, name, transient: true };
      const lookup = await this.all.reader.get(query);
      if (lookup instanceof Forbidden) throw lookup;
      return lookup;
    };
    return readJournal(get, { object });
  }

  async coverage(): Promise<Coverage> {
    const [config, state] = await Promise.all([this.get('config'), this.get('state')]);
    if (found(config)) return this.ownGuard();

    // The annotation stays when a guard releases the namespace, so the home's Deployment has the last word.
    const noted = await this.notedHome();
    if (noted && (await this.isCoveredFrom(noted)) !== false) return { by: 'shared', home: noted };
    const home = await this.choosingHome();
    if (home) return { by: state instanceof Forbidden ? 'shared' : 'not-taken-up', home };

    if (await this.deployment()) return this.ownGuard();
    if (noted) return { by: 'released', home: noted };
    // A guard that runs outside the cluster has neither a Deployment nor a configuration in it.
    if (found(state) ?? found(await this.get('lease'))) return { by: 'own', home: this.namespace };
    return { by: config instanceof Forbidden || state instanceof Forbidden ? 'unknown' : 'none' };
  }

  /** The home of a shared guard that lists or selects this namespace. */
  async choosingHome(): Promise<string | undefined> {
    for (const home of await this.all.sharedHomes()) if (await this.isCoveredFrom(home)) return home;
    return undefined;
  }

  /** Whether a guard of many namespaces runs in this one. */
  async isSharedHome(): Promise<boolean> {
    return (await this.deployment())?.shared ?? (await this.notedHome()) === this.namespace;
  }

  /** A tenant can edit the annotation, and the name goes into requests and printed commands. */
  async notedHome(): Promise<string | undefined> {
    const home = textAt(found(await this.get('state')), ['metadata', 'annotations', HOME_ANNOTATION]);
    return home !== undefined && isNamespaceName(home) ? home : undefined;
  }

  /** The configuration of the guard whose home this is. Undefined without a ConfigMap that the user may read. */
  async configFile(): Promise<{ text: string; label: string } | undefined> {
    const configMap = found(await this.get('config'));
    if (!configMap) return undefined;
    const label = `ConfigMap ${this.namespace}/${GUARD_NAME}`;
    const text = configTextIn(configMap);
    if (text !== undefined) return { text, label };
    throw new UserError(`${label} has no "${CONFIG_KEY}". Pass the guard's configuration with -c.`);
  }

  /** What the guard whose home this is runs with, in all of its namespaces. */
  readonly homeConfig = once(async (): Promise<InstalledConfig> => {
    if (!found(await this.get('config'))) return {};
    const dryRun = (await this.deployment())?.dryRun;
    try {
      const file = await this.configFile();
      const config = file && {
        ...this.all.options.parse(file.text, file.label),
        ...fingerprintOf(file.text),
      };
      return { config: config && dryRun ? { ...config, mode: 'audit' } : config };
    } catch (error) {
      if (error instanceof UserError) return { invalid: error.message };
      throw error;
    }
  });

  /** The home's configuration, or else the `fallback`, with `auditNamespaces` and the team's allowlist applied. */
  async configFrom(home: string, fallback?: Config<Receiver>): Promise<InstalledConfig> {
    const { config = fallback, invalid } = await this.all.of(home).homeConfig();
    // Without the configuration, the allowlist may still be the reason why nothing happens.
    const allowlist = (config?.teamAllowlists ?? true) ? await this.get('allowlist') : undefined;
    const readable = found(allowlist);
    const [error, entries] = attempt(() => (readable ? allowlistIn(readable) : []));
    return {
      config: config && configIn(this.namespace, config, entries ?? 'unknown'),
      invalid,
      invalidAllowlist: entries ? undefined : messageOf(error),
      partial: allowlist instanceof Forbidden,
    };
  }

  private async ownGuard(): Promise<Coverage> {
    const home = this.namespace;
    if (!(await this.isSharedHome())) return { by: 'own', home };
    return { by: (await this.isCoveredFrom(home)) === false ? 'home-only' : 'shared', home };
  }

  /** Undefined if the home has no Deployment that the user may read, or the labels may not be read. */
  private async isCoveredFrom(home: string): Promise<boolean | undefined> {
    const deployment = await this.all.of(home).deployment();
    if (!deployment?.selector) return deployment?.names.has(this.namespace);
    const object = await this.get('namespace');
    if (object instanceof Forbidden) return undefined;
    return object !== undefined && selects(deployment.selector, object.metadata.labels ?? {});
  }
}

function deployed(deployment: KubeObject): Deployed {
  const { spec, status } = deployment as V1Deployment;
  const commandLines = (spec?.template.spec?.containers ?? []).map(({ command = [], args = [] }) => [
    ...command,
    ...args,
  ]);
  const args = commandLines.find((words) => words.includes('run')) ?? commandLines[0] ?? [];
  const { names, selectorText } = namespaceFlagsIn(args);
  // A guard does not start with an invalid selector, so that selects nothing.
  const [, selector] = attempt(() => (selectorText === undefined ? undefined : parseSelector(selectorText)));
  return {
    shared: names !== undefined || selectorText !== undefined,
    names: new Set(names),
    selector: selector ?? undefined,
    selectorText,
    leaderElect: args.includes('--leader-elect'),
    dryRun: args.includes('--dry-run'),
    account: spec?.template.spec?.serviceAccountName,
    replicas: spec?.replicas ?? 1,
    readyReplicas: status?.readyReplicas ?? 0,
  };
}
