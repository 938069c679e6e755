import type { Connection } from '../kube/client.ts';
import { Informer } from '../kube/informer.ts';
import { ResourceClient } from '../kube/resource-client.ts';
import { CONFIG_MAPS } from '../kube/resource.ts';
import { GUARD_NAME, type KubeObject } from '../objects/objects.ts';
import type { Subject } from '../objects/subject.ts';
import { CONTROL_NAME, STATE_NAME } from './format.ts';
import { JOURNAL_PAGES } from './journal-pages.ts';

const OWN_NAMES = new Set([STATE_NAME, CONTROL_NAME, ...JOURNAL_PAGES]);

export function configMapsOf({ client, namespace }: Connection): ResourceClient {
  return new ResourceClient(client, CONFIG_MAPS, namespace);
}

export function configMapInformer<T>(
  connection: Connection,
  name: string,
  convert: (configMap: KubeObject) => T,
): Informer<T> {
  return new Informer({ name, locate: () => Promise.resolve(configMapsOf(connection)), convert });
}

export function isOwnConfigMap({ type, name }: Pick<Subject, 'type' | 'name'>): boolean {
  return type.group === '' && type.kind === 'ConfigMap' && OWN_NAMES.has(name);
}

export async function createConfigMap(configMaps: ResourceClient, name: string): Promise<KubeObject> {
  // Without data, so that two writers who both saw none cannot overwrite each other.
  return configMaps.apply({ metadata: { name, labels: { 'app.kubernetes.io/managed-by': GUARD_NAME } } });
}

/** Fails with 409 or 404 if the ConfigMap is no longer as it was read. */
export function writeData(
  configMaps: ResourceClient,
  { name, resourceVersion = '' }: Pick<KubeObject['metadata'], 'name' | 'resourceVersion'>,
  changes: object,
): Promise<KubeObject> {
  return configMaps.patchAt(name, resourceVersion, changes, { metadataOnly: true, strategic: true });
}
