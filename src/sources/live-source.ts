import type { Tools } from '../tools/tools.ts';
import { UserError } from '../errors.ts';
import type { Client, Connection } from '../kube/client.ts';
import { discoverApplications, discoverOrFail } from '../kube/discovery.ts';
import { hasStatus } from '../kube/errors.ts';
import { ResourceClient } from '../kube/resource-client.ts';
import { CONFIG_MAPS, type Resource } from '../kube/resource.ts';
import { qualifiedKind } from '../objects/kinds.ts';
import type { KubeObject } from '../objects/objects.ts';
import { applicationSources, type Policy } from '../policy/policy.ts';
import type { Subject } from '../objects/subject.ts';
import { readDetailedSubject } from '../diagnosis/detail.ts';
import { isOwnConfigMap } from '../state/configmaps.ts';
import { count } from '../text/phrases.ts';
import { dependsOnApplications, FoundApplications } from './applications.ts';
import { GuardRecords } from './guard-records.ts';
import { LiveLookups } from './live-lookups.ts';
import type { Source } from './source.ts';

export interface LiveSelection {
  readonly kinds: readonly string[];
  readonly allNamespaces?: boolean;
  readonly name?: string;
  readonly onProgress?: (status: string) => void;
}

export async function liveSource(
  connection: Connection,
  selection: LiveSelection,
  policy: Policy,
): Promise<Source> {
  const { client } = connection;
  const namespace = selection.allNamespaces ? undefined : connection.namespace;
  selection.onProgress?.('Asking the API server for its kinds');
  const resources = await discoverKinds(client, selection.kinds);
  const subjects = await readSubjects(client, resources, namespace, selection, policy.tools);

  const lookups = new LiveLookups(client);
  const records = new GuardRecords(await lookups.guardConfigMaps(namespace), lookups.notes);
  const { objects = [], refusal } = subjects.some((subject) => dependsOnApplications(subject, policy))
    ? await readApplications(client, namespace ? applicationSources(policy, namespace) : undefined)
    : {};
  if (refusal) lookups.noteRefusal('Members of Applications are unknown', refusal);
  const applications = new FoundApplications(objects, policy);
  for (const warning of applications.warnings(subjects)) lookups.notes.add(warning);

  return {
    origin: namespace === undefined ? 'all namespaces' : `namespace ${namespace}`,
    resources,
    subjects,
    notes: lookups.notes,
    applicationsRefusal: refusal,
    records,
    related: lookups,
    applications: (space) => (refusal ? 'unknown' : applications.readByGuard(space)),
    owningResource: (subject, reference) => lookups.owningResource(subject.namespace, reference),
    argoApplicationNames: () => lookups.argoApplicationNames(),
  };
}

/** Those of every namespace where the user may read them, since any could select an object here. Else the `needed`. */
async function readApplications(
  client: Client,
  needed: readonly string[] | undefined,
): Promise<{ objects?: KubeObject[]; refusal?: Error }> {
  const resource = await discoverApplications(client);
  if (!resource) return {};
  const list = (namespace?: string): Promise<KubeObject[]> =>
    new ResourceClient(client, resource, namespace).list();
  try {
    const objects = await list().catch(async (error: unknown) => {
      if (!needed || !hasStatus(error, 403)) throw error;
      return (await Promise.all(needed.map((namespace) => list(namespace)))).flat();
    });
    return { objects };
  } catch (error) {
    if (hasStatus(error, 403)) return { refusal: error };
    throw error;
  }
}

async function discoverKinds(client: Client, kinds: readonly string[]): Promise<Resource[]> {
  const resources = new Map<string, Resource>();
  for (const kind of kinds) {
    const resource = await discoverOrFail(client, kind);
    resources.set(qualifiedKind(resource), resource);
  }
  if (resources.has('Secret')) {
    throw new UserError(
      'the guard never reads Secrets from a cluster, since that would fetch their data. Name another kind, or save one and use -f.',
    );
  }
  return [...resources.values()];
}

async function readSubjects(
  client: Client,
  resources: readonly Resource[],
  namespace: string | undefined,
  { name, onProgress }: LiveSelection,
  tools: Tools,
): Promise<Subject[]> {
  const subjects: Subject[] = [];
  for (const resource of resources) {
    const collection = new ResourceClient(client, resource, resource.namespaced ? namespace : undefined);
    // Only the whole object shows a pod-template key that has no manager. A ConfigMap has no template, and may be large.
    const reading = { metadataOnly: resource.kind === CONFIG_MAPS.kind };
    const showProgress = (): void =>
      onProgress?.(`Reading ${resource.plural}: ${count(subjects.length, 'object')} so far`);
    showProgress();
    if (name !== undefined) {
      const object = await collection.get(name, reading);
      if (object) return [readDetailedSubject(resource, object, tools)];
      const where = resource.namespaced ? ` in "${namespace}". Check the name and -n.` : '. Check the name.';
      throw new UserError(`there is no ${resource.kind} "${name}"${where}`);
    }
    for await (const { items } of collection.pages(reading)) {
      const page = items.map((object) => readDetailedSubject(resource, object, tools));
      page.filter((subject) => !isOwnConfigMap(subject)).forEach((subject) => subjects.push(subject));
      showProgress();
    }
  }
  return subjects;
}
