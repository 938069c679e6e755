import { expect, test as base } from 'vitest';
import { readPage } from '../test/manual/pages.ts';
import { eventually } from '../test/support/index.ts';
import { annotationsOf, deleteOwnNamespaces, get, GUARD, kubectl, newShell, OWN_LABEL } from './cluster.ts';

export const KEY = 'kappnav.status.value';

export const test = base.extend({
  async sh({ task }, use) {
    await use(newShell());
    if (task.result?.state === 'fail') await showGuards();
    await deleteOwnNamespaces();
  },
});

async function showGuards() {
  for (const { metadata } of (await get('namespaces', '-l', OWN_LABEL)).items) {
    const show = (...args) => kubectl(...args, '-n', metadata.name).then(console.error, console.error);
    await show('get', 'pods');
    await show('get', 'events', '--field-selector=type=Warning');
    await show('logs', '-l', `app.kubernetes.io/name=${GUARD}`, '--tail=25');
  }
}

/** The YAML block of a page whose first line is a comment that ends in this file name. */
export function fileOnPage(page, name) {
  const blocks = [...readPage(page).matchAll(/^```yaml\n([^]*?)^```/gm)].map(([, text]) => text);
  const file = blocks.find((text) => text.split('\n')[0].endsWith(name));
  if (!file) throw new Error(`${page} no longer shows ${name}`);
  return file;
}

export const expectRemoved = (namespace, name, timeout) =>
  eventually(async () => expect(await annotationsOf(namespace, name)).not.toHaveProperty([KEY]), timeout);

export const statusOf = async (sh, namespace) =>
  (await sh.json(`annotation-guard status -n ${namespace}`)).namespaces[0];

export const problemsIn = async (sh, namespace) =>
  (await statusOf(sh, namespace)).problems.map(({ type }) => type);

export async function leftIn(...namespaces) {
  const { items } = await get('configmaps,leases,deployments,serviceaccounts,roles,rolebindings', '-A');
  return items
    .filter(({ metadata }) => namespaces.includes(metadata.namespace) && metadata.name.startsWith(GUARD))
    .map(({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`);
}
