/** Which guard covers a namespace. `status`, `pause` and `--installed` all ask here. */
import { filterAsync, once, uniq } from 'es-toolkit';
import { isNamespaceName } from '../../kube/kubeconfig.ts';
import { textAt, type KubeObject } from '../../objects/objects.ts';
import { selects } from '../../objects/selector.ts';
import { HOME_ANNOTATION } from '../../state/format.ts';
import { deployed } from './deployment.ts';
import { found, type GuardObjects, type Lookup } from './objects.ts';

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

export const NAMESPACES_AT_ONCE = 16;

export class GuardFinder {
  /** `start` is the namespace of -n or the context. Its Deployment counts even if the user can list no others. */
  constructor(
    readonly objects: GuardObjects,
    private readonly start: string,
  ) {}

  async coverageOf(namespace: string): Promise<Coverage> {
    const { objects } = this;
    const [config, state] = await Promise.all([
      objects.get('config', namespace),
      objects.get('state', namespace),
    ]);
    if (found(config)) return this.ownGuard(namespace);

    // The annotation stays when a guard releases the namespace, so the home's Deployment has the last word.
    const noted = homeIn(state);
    if (noted && (await this.isCoveredFrom(noted, namespace)) !== false) return { by: 'shared', home: noted };
    for (const home of await this.sharedHomes()) {
      if (await this.isCoveredFrom(home, namespace))
        return { by: state === 'forbidden' ? 'shared' : 'not-taken-up', home };
    }

    if (found(await objects.get('deployment', namespace))) return this.ownGuard(namespace);
    if (noted) return { by: 'released', home: noted };
    // A guard that runs outside the cluster has neither a Deployment nor a configuration in it.
    if (found(state) ?? found(await objects.get('lease', namespace))) return { by: 'own', home: namespace };
    return { by: config === 'forbidden' || state === 'forbidden' ? 'unknown' : 'none' };
  }

  /**
   * The namespaces that show any sign of a guard, and the `others`.
   * `complete` is false if the user's rights may hide some.
   */
  async search(): Promise<{ namespaces: string[]; others: string[]; complete: boolean }> {
    const { objects } = this;
    const parts = ['config', 'state', 'control', 'deployment', 'lease'] as const;
    const [all, ...listings] = await Promise.all(
      (['namespace', ...parts] as const).map((part) => objects.everywhere(part)),
    );
    const notedHome = homeIn(await objects.get('state', this.start));
    const homes = [...(await this.sharedHomes()), ...(notedHome ? [notedHome] : [])];
    const deployments = await Promise.all(homes.map((home) => objects.get('deployment', home)));
    const candidates = uniq([
      this.start,
      ...[all, ...listings].flatMap((listing) => [...(listing?.keys() ?? [])]),
      ...deployments.flatMap((each) => (each && each !== 'forbidden' ? [...deployed(each).names] : [])),
    ]).sort();

    const [configs, states] = listings;
    let complete = Boolean(all ?? (configs && states));
    const hasSign = async (namespace: string): Promise<boolean> => {
      const { by } = await this.coverageOf(namespace);
      if (by === 'unknown') complete = false;
      // A pause can be stored before any guard is there, and `resume` must find it.
      return (by !== 'none' && by !== 'unknown') || Boolean(found(await objects.get('control', namespace)));
    };
    const namespaces = await filterAsync(candidates, hasSign, { concurrency: NAMESPACES_AT_ONCE });
    const shown = new Set(namespaces);
    const others = complete ? [...(all?.keys() ?? [])].filter((namespace) => !shown.has(namespace)) : [];
    return { namespaces, others, complete };
  }

  /** Whether a guard of many namespaces runs in this one. */
  async isSharedHome(namespace: string): Promise<boolean> {
    const deployment = found(await this.objects.get('deployment', namespace));
    if (deployment) return deployed(deployment).shared;
    return homeIn(await this.objects.get('state', namespace)) === namespace;
  }

  private async ownGuard(home: string): Promise<Coverage> {
    if (!(await this.isSharedHome(home))) return { by: 'own', home };
    return { by: (await this.isCoveredFrom(home, home)) === false ? 'home-only' : 'shared', home };
  }

  /** Undefined if the home has no Deployment that the user may read, or the labels may not be read. */
  private async isCoveredFrom(home: string, namespace: string): Promise<boolean | undefined> {
    const deployment = found(await this.objects.get('deployment', home));
    if (!deployment) return undefined;
    const { names, selector } = deployed(deployment);
    if (!selector) return names.has(namespace);
    const object = await this.objects.get('namespace', namespace);
    if (object === 'forbidden') return undefined;
    return object !== undefined && selects(selector, object.metadata.labels ?? {});
  }

  private readonly sharedHomes = once(async (): Promise<string[]> => {
    const listing = await this.objects.everywhere('deployment');
    const deployments: Iterable<[string, KubeObject | undefined]> = listing ?? [
      [this.start, found(await this.objects.get('deployment', this.start))],
    ];
    return [...deployments].flatMap(([home, each]) => (each && deployed(each).shared ? home : []));
  });
}

/** A tenant can edit the annotation, and the name goes into requests and printed commands. */
function homeIn(state: Lookup): string | undefined {
  const home = textAt(state, ['metadata', 'annotations', HOME_ANNOTATION]);
  return home !== undefined && isNamespaceName(home) ? home : undefined;
}
