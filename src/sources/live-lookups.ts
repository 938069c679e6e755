import type { Client } from '../kube/client.ts';
import { discover } from '../kube/discovery.ts';
import { hasStatus } from '../kube/errors.ts';
import { ResourceClient } from '../kube/resource-client.ts';
import { CONFIG_MAPS, EVENTS, type Resource } from '../kube/resource.ts';
import { USUAL_NAMESPACE } from '../tools/hooks/argocd.ts';
import type { ResourceQuery } from '../tools/fixes.ts';
import { qualifiedKind, type Kind } from '../objects/kinds.ts';
import { groupOf, GUARD_NAME, type KubeObject, type OwnerReference } from '../objects/objects.ts';
import type { Subject } from '../objects/subject.ts';
import { CONTROL_NAME, STATE_NAME } from '../state/format.ts';
import { revisionIndex, type Related } from './related.ts';

/** The reads that a command can do without. Each is made once, and a missing right becomes a note. */
export class LiveLookups implements Related {
  readonly notes = new Set<string>();
  private readonly kinds = new Map<string, Resource | undefined>();
  private readonly found = new Map<string, KubeObject[]>();
  /** Objects come namespace by namespace, so one list of revisions at a time is enough. */
  private latestRevisions?: { id: string; of: (subject: Subject) => KubeObject[] };
  private readonly refused = new Set<string>();
  private argoNames?: Set<string>;

  constructor(private readonly client: Client) {}

  async guardConfigMaps(namespace: string | undefined): Promise<KubeObject[]> {
    const configMaps = new ResourceClient(this.client, CONFIG_MAPS, namespace);
    const named = async (name: string): Promise<KubeObject[]> => {
      if (namespace === undefined) return configMaps.list({ name });
      const configMap = await configMaps.get(name);
      return configMap ? [configMap] : [];
    };
    const both = async (): Promise<KubeObject[]> => [
      ...(await named(CONTROL_NAME)),
      ...(await named(STATE_NAME)),
    ];
    const records = await this.unlessForbidden("The guard's exemptions and journal are left out", both);
    // The guard's own account may read those two, but not its configuration.
    const installed = await named(GUARD_NAME).catch((error: unknown) => {
      if (hasStatus(error, 403)) return [];
      throw error;
    });
    return [...(records ?? []), ...installed];
  }

  async owningResource(
    namespace: string,
    { apiVersion, kind, name }: OwnerReference,
  ): Promise<KubeObject | undefined> {
    const query = { group: groupOf(apiVersion), kind, namespace, name };
    return (await this.find(query, 'Stale keys cannot be found'))[0];
  }

  async find(
    query: ResourceQuery,
    consequence = "A risk may be shown although the owner's settings rule it out",
  ): Promise<KubeObject[]> {
    const { group, kind, namespace, name } = query;
    const id = [group, kind, namespace, name].join('/');
    const found =
      this.found.get(id) ??
      (await this.unlessForbidden(consequence, async () => {
        const resource = await this.resourceOf(query);
        if (!resource || resource.kind === 'Secret') return [];
        const collection = new ResourceClient(this.client, resource, namespace || undefined);
        const objects = namespace && name ? [await collection.get(name)] : await collection.list({ name });
        // The items of a list of a built-in kind do not name it.
        return objects.flatMap((object) => (object ? { ...object, kind } : []));
      })) ??
      [];
    this.found.set(id, found);
    return found;
  }

  async revisions(subject: Subject, kind: string): Promise<KubeObject[]> {
    const id = `${kind}/${subject.namespace}`;
    if (this.latestRevisions?.id !== id) {
      const resource = await this.resourceOf({ group: 'apps', kind });
      const revisions = await this.unlessForbidden(
        'Past rollouts are left out',
        async () => resource && new ResourceClient(this.client, resource, subject.namespace).list(),
      );
      this.latestRevisions = { id, of: revisionIndex(revisions ?? []) };
    }
    return this.latestRevisions.of(subject);
  }

  async events({ namespace, type, name }: Subject): Promise<KubeObject[]> {
    if (!namespace) return [];
    const escaped = name.replace(/[\\,=]/g, '\\$&');
    const fieldSelector = `involvedObject.kind=${type.kind},involvedObject.name=${escaped}`;
    const list = (): Promise<KubeObject[]> =>
      new ResourceClient(this.client, EVENTS, namespace).list({ fieldSelector });
    return (await this.unlessForbidden('Prevented writes are left out', list)) ?? [];
  }

  private async resourceOf(type: Kind): Promise<Resource | undefined> {
    const kind = qualifiedKind(type);
    if (!this.kinds.has(kind)) this.kinds.set(kind, await discover(this.client, kind));
    return this.kinds.get(kind);
  }

  async argoApplicationNames(): Promise<Set<string>> {
    if (this.argoNames) return this.argoNames;
    const resource = await discover(this.client, 'applications.argoproj.io');
    const list = async (namespace?: string): Promise<KubeObject[]> =>
      resource ? new ResourceClient(this.client, resource, namespace).list({ metadataOnly: true }) : [];
    const applications =
      (await this.unlessForbidden('Mistracked labels may be missed', list)) ??
      (await list(USUAL_NAMESPACE).catch((error: unknown) => {
        // The note above already names the right.
        if (hasStatus(error, 403)) return [];
        throw error;
      }));
    return (this.argoNames = new Set(applications.map(({ metadata }) => metadata.name)));
  }

  noteRefusal(consequence: string, { message }: Error): void {
    // The rest of the message is the cure for a command that has failed, and this one goes on.
    const note = `${consequence}: ${message.split('. ')[0]}.`;
    // One namespace stands for all that refuse the same read.
    const read = note.replace(/cannot \w+ (\S+) .*/, '$1');
    if (!this.refused.has(read)) this.notes.add(note);
    this.refused.add(read);
  }

  private async unlessForbidden<T>(consequence: string, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      this.noteRefusal(consequence, error);
      return undefined;
    }
  }
}
