import { readDetailedSubject } from '../diagnosis/detail.ts';
import { UserError } from '../errors.ts';
import type { Client } from '../kube/client.ts';
import { discoverOrFail } from '../kube/discovery.ts';
import { ResourceClient } from '../kube/resource-client.ts';
import { CONFIG_MAPS, type Resource } from '../kube/resource.ts';
import { qualifiedKind } from '../objects/kinds.ts';
import type { Subject } from '../objects/subject.ts';
import { isOwnConfigMap } from '../state/configmaps.ts';
import { count } from '../text/phrases.ts';
import type { Tools } from '../tools/tools.ts';
import type { Selected, Selection } from './input.ts';

/** Each page becomes subjects at once, so that the objects are never all in memory. */
export async function selectInCluster(client: Client, selection: Selection, tools: Tools): Promise<Selected> {
  const { namespace, kinds = [], onProgress } = selection;
  onProgress?.('Asking the API server for its kinds');
  const resources = await discoverKinds(client, kinds);
  const subjects = await readSubjects(client, resources, selection, tools);
  return {
    origin: namespace === undefined ? 'all namespaces' : `namespace ${namespace}`,
    subjects,
    complete: (selection.name ?? selection.selector) === undefined ? subjects : undefined,
    saved: false,
    resources,
    notes: new Set(),
  };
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
  { namespace, name, selector, onProgress }: Selection,
  tools: Tools,
): Promise<Subject[]> {
  const subjects: Subject[] = [];
  for (const resource of resources) {
    const collection = new ResourceClient(client, resource, resource.namespaced ? namespace : undefined);
    // Only the whole object shows a pod-template key that has no manager. A ConfigMap has no template, and may be large.
    const reading = { metadataOnly: resource.kind === CONFIG_MAPS.kind, labelSelector: selector };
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
