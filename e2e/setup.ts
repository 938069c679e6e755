import { bundlePath } from '../test/support/index.ts';
import { deleteOwnNamespaces, get, OWN_LABEL } from './cluster.ts';

export default async function () {
  const own = (await get('namespaces', '-l', OWN_LABEL)).items.map(({ metadata }) => metadata.name);
  const { items } = await get('configmaps,deployments', '-A');
  const other = items.find(
    ({ metadata }) => metadata.name.startsWith('annotation-guard') && !own.includes(metadata.namespace),
  );
  if (other)
    throw new Error(
      `"${other.metadata.namespace}" has a guard or its state, which "pause -A" and "cleanup -A" would reach. Use a cluster made for this test.`,
    );
  // A run that was interrupted has left these.
  await deleteOwnNamespaces();
  bundlePath();
}
