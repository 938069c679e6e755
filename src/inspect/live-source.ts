import { locateApplications } from '../guard/surroundings.ts';
import type { Connection } from '../kube/client.ts';
import { Collection } from '../kube/collection.ts';
import { discover } from '../kube/discovery.ts';
import { hasStatus } from '../kube/errors.ts';
import { CONFIG_MAPS, type Resource } from '../kube/resource.ts';
import { toApplication } from '../policy/membership.ts';
import { groupOf, type KubeObject } from '../policy/objects.ts';
import { needsApplications, type Policy } from '../policy/policy.ts';
import { toSubject, type Subject } from '../policy/subject.ts';
import { isOwnConfigMap } from '../state/configmaps.ts';
import { CONTROL_NAME, STATE_NAME } from '../state/format.ts';
import { UserError } from '../text/errors.ts';
import { GuardRecords } from './guard-records.ts';
import { groupByNamespace, type Source } from './source.ts';

export interface LiveSelection {
  readonly resources: readonly Resource[];
  readonly allNamespaces?: boolean;
  readonly name?: string;
  readonly onProgress?: (objects: number, resource: Resource) => void;
}

export async function liveSource(
  connection: Connection,
  selection: LiveSelection,
  policy: Policy,
): Promise<Source> {
  const { client } = connection;
  const namespace = selection.allNamespaces ? undefined : connection.namespace;
  const notes = new Set<string>();
  const unlessForbidden = async <T>(consequence: string, read: () => Promise<T>): Promise<T | undefined> => {
    try {
      return await read();
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      notes.add(`${consequence}: ${error.message.split('. ')[0]}.`);
      return undefined;
    }
  };

  const subjects = await readSubjects(connection, namespace, selection);
  const applications = needsApplications(policy)
    ? await (await locateApplications(connection, namespace))?.list()
    : undefined;
  const byNamespace = new Map(
    [...groupByNamespace(applications ?? [])].map(([key, group]) => [key, group.map(toApplication)]),
  );
  const configMaps = new Collection(client, CONFIG_MAPS, namespace);
  const own = await unlessForbidden("The guard's exemptions and history are left out", async () => [
    ...(await configMaps.list({ name: CONTROL_NAME })),
    ...(await configMaps.list({ name: STATE_NAME })),
  ]);
  const records = new GuardRecords(own ?? [], notes);

  const owners = new Map<string, Promise<KubeObject[] | undefined>>();
  let argoNames: Promise<Set<string>> | undefined;
  const readArgoNames = async (): Promise<Set<string>> => {
    const resource = await discover(client, 'applications.argoproj.io');
    const list = (from?: string): Promise<KubeObject[] | undefined> =>
      unlessForbidden(
        'Mistracked objects may be missed',
        async () => resource && new Collection(client, resource, from).list({ metadataOnly: true }),
      );
    return new Set(((await list()) ?? (await list('argocd')) ?? []).map(({ metadata }) => metadata.name));
  };

  return {
    subjects,
    notes,
    journals: records.journals,
    circumstances: (subject) => ({
      ...records.of(subject),
      applications: byNamespace.get(subject.namespace) ?? [],
    }),
    async owningResource(subject, { apiVersion, kind, name }) {
      const key = [subject.namespace, apiVersion, kind, name].join('/');
      const read = async (): Promise<KubeObject[]> => {
        const resource = await discover(client, `${kind}.${groupOf(apiVersion)}`);
        const object = resource && (await new Collection(client, resource, subject.namespace).get(name));
        return object ? [object] : [];
      };
      if (!owners.has(key)) owners.set(key, unlessForbidden('Stale keys cannot be found', read));
      return (await owners.get(key))?.[0];
    },
    argoApplicationNames: () => (argoNames ??= readArgoNames()),
  };
}

async function readSubjects(
  { client }: Connection,
  namespace: string | undefined,
  selection: LiveSelection,
): Promise<Subject[]> {
  const subjects: Subject[] = [];
  for (const resource of selection.resources) {
    const collection = new Collection(client, resource, namespace);
    // Only the whole object shows a pod-template key that has no manager. A ConfigMap has no template, and may be large.
    const reading = { metadataOnly: resource.kind === CONFIG_MAPS.kind };
    if (selection.name !== undefined) {
      const object = await collection.get(selection.name, reading);
      if (!object)
        throw new UserError(
          `there is no ${resource.kind} "${selection.name}" in "${namespace}". Check the name and -n.`,
        );
      return [toSubject(resource, object)];
    }
    for await (const { items } of collection.pages(reading)) {
      subjects.push(
        ...items.map((object) => toSubject(resource, object)).filter((subject) => !isOwnConfigMap(subject)),
      );
      selection.onProgress?.(subjects.length, resource);
    }
  }
  return subjects;
}
