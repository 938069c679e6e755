import type { Client } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { NAMESPACES } from '../../kube/namespaces.ts';
import { ResourceClient, type Reading } from '../../kube/resource-client.ts';
import { CONFIG_MAPS, DEPLOYMENTS, LEASES, type Resource } from '../../kube/resource.ts';
import { ALLOWLIST_NAME } from '../../config/namespaces.ts';
import { GUARD_NAME, type KubeObject } from '../../objects/objects.ts';
import { CONTROL_NAME, STATE_NAME } from '../../state/format.ts';
import { shortList } from '../../text/phrases.ts';

const PARTS = {
  config: { resource: CONFIG_MAPS, name: GUARD_NAME },
  allowlist: { resource: CONFIG_MAPS, name: ALLOWLIST_NAME },
  control: { resource: CONFIG_MAPS, name: CONTROL_NAME },
  // Its data can be 1 MiB in each namespace, so only `storedState` reads that.
  state: { resource: CONFIG_MAPS, name: STATE_NAME, metadataOnly: true },
  deployment: { resource: DEPLOYMENTS, name: GUARD_NAME },
  lease: { resource: LEASES, name: GUARD_NAME },
  namespace: { resource: NAMESPACES, metadataOnly: true },
} satisfies Record<string, Reading & { resource: Resource }>;

export type Part = keyof typeof PARTS;

/** Undefined if the object does not exist. */
export type Lookup = KubeObject | undefined | 'forbidden';

export function found(lookup: Lookup): KubeObject | undefined {
  return lookup === 'forbidden' ? undefined : lookup;
}

/** The objects that make up the guards of a cluster, as far as the user may read them. Each is read once. */
export class GuardObjects {
  private readonly lookups = new Map<string, Promise<Lookup>>();
  private readonly listings = new Map<Part, Promise<Map<string, KubeObject> | undefined>>();
  private readonly refusals = new Map<string, Set<string>>();

  /** With `listFirst`, one list across the cluster takes the place of a request for each namespace. */
  constructor(
    readonly client: Client,
    private readonly listFirst = false,
  ) {}

  async get(part: Part, namespace: string): Promise<Lookup> {
    const listing = this.listFirst ? await this.everywhere(part) : undefined;
    if (listing) return listing.get(namespace);
    const id = `${part} ${namespace}`;
    const lookup = this.lookups.get(id) ?? this.read(PARTS[part], namespace);
    this.lookups.set(id, lookup);
    return lookup;
  }

  /** By namespace. Undefined if the user may not list it across the cluster. */
  everywhere(part: Part): Promise<ReadonlyMap<string, KubeObject> | undefined> {
    const listing = this.listings.get(part) ?? this.list(PARTS[part]);
    this.listings.set(part, listing);
    return listing;
  }

  /** The state ConfigMap with its data. */
  async storedState(namespace: string): Promise<Lookup> {
    const metadata = await this.get('state', namespace);
    return found(metadata) ? this.read({ ...PARTS.state, metadataOnly: false }, namespace) : metadata;
  }

  /** A sentence for each object that the user was not allowed to read. */
  missingRights(): string[] {
    return [...this.refusals].map(
      ([what, namespaces]) =>
        `You may not read ${what} ${shortList([...namespaces].sort())}. What depends on it is unknown.`,
    );
  }

  private async read(part: Reading & { resource: Resource }, namespace: string): Promise<Lookup> {
    const { resource, name, metadataOnly } = part;
    try {
      const objects = new ResourceClient(this.client, resource, namespace);
      return await objects.get(name ?? namespace, { metadataOnly });
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      const what = name ? `the ${resource.kind} ${name} in` : `the ${resource.kind}`;
      this.refusals.set(what, (this.refusals.get(what) ?? new Set<string>()).add(namespace));
      return 'forbidden';
    }
  }

  private async list(part: Reading & { resource: Resource }): Promise<Map<string, KubeObject> | undefined> {
    try {
      const objects = await new ResourceClient(this.client, part.resource, undefined).list(part);
      return new Map(objects.map((each) => [each.metadata.namespace ?? each.metadata.name, each]));
    } catch (error) {
      if (hasStatus(error, 403)) return undefined;
      throw error;
    }
  }
}
