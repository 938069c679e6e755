import { expect } from 'vitest';
import { readPage } from '../test/manual/pages.ts';
import { eventually, KAPPNAV, waitFor } from '../test/support/index.ts';
import {
  annotate,
  annotationsOf,
  createNamespaces,
  createStatefulSet,
  IMAGE,
  kubectl,
  podsOf,
  rolledOut,
} from './cluster.ts';
import { expectRemoved, fileOnPage, leftIn, problemsIn, statusOf, test } from './fixtures.ts';

/** Without those that build, and those that wait for a person. */
const COMMANDS = [...readPage('README.md').matchAll(/^```sh\n([^]*?)^```/gm)]
  .flatMap(([, block]) => block.replaceAll('\\\n', '').split('\n'))
  .map((line) => line.replace(/\s+#.*/, ''))
  .filter((line) => /^(helm|annotation-guard (?!watch|fix|probe|cleanup))/.test(line));

test("the README's commands guard two namespaces, undo a removal, and restart no pod", async ({ sh }) => {
  await createNamespaces('platform', 'shop', 'billing');
  for (const namespace of ['shop', 'billing']) {
    await createStatefulSet(namespace, 'db', { replicas: namespace === 'shop' ? 1 : 0 });
    await annotate(namespace, 'db', { ...KAPPNAV, 'backup.example.com/plan': 'daily' });
  }
  await rolledOut('shop', 'statefulset/db');
  const database = await podsOf('shop', 'app=db');
  await sh.write('guard.yaml', fileOnPage('README.md', 'guard.yaml'));

  const checks = {
    async 'helm install'() {
      await rolledOut('platform');
      await eventually(async () =>
        expect(await statusOf(sh, 'shop')).toMatchObject({ guarded: true, mode: 'audit' }),
      );
      expect(await annotationsOf('shop', 'db')).toMatchObject(KAPPNAV);
      await sh(`sed -i.bak 's/^mode: audit/mode: enforce/' guard.yaml`);
    },
    async 'helm upgrade'() {
      await expectRemoved('shop', 'db');
      await expectRemoved('billing', 'db');
      expect(await annotationsOf('billing', 'db')).toEqual({ 'backup.example.com/plan': 'daily' });
      await waitFor(async () => (await sh.json('annotation-guard history -n shop')).entries.length > 0);
    },
    'annotation-guard history': (output) => expect(output).toContain('kappnav.status.value = "Normal"'),
    'annotation-guard undo': async () => expect(await annotationsOf('shop', 'db')).toMatchObject(KAPPNAV),
    'annotation-guard pause': async () =>
      expect(await statusOf(sh, 'billing')).toMatchObject({ paused: true }),
  };
  const due = new Set(Object.keys(checks));
  for (const command of COMMANDS) {
    const start = command.split(' ', 2).join(' ');
    const flags = start === 'helm install' ? IMAGE.flags : '';
    const output = await sh(`${command} ${flags}`, start.endsWith(' scan') ? [0, 1] : [0]);
    if (due.delete(start)) await checks[start](output);
  }
  expect(due).toEqual(new Set());

  await sh('annotation-guard resume -A');
  await annotate('billing', 'db', KAPPNAV);
  await expectRemoved('billing', 'db');
  expect(await annotationsOf('shop', 'db')).toMatchObject(KAPPNAV);
  expect(await podsOf('shop', 'app=db')).toEqual(database);
  expect(await podsOf('platform')).toMatchObject([{ restarts: 0 }]);
});

test('a fleet says what it does not guard, survives a deleted namespace, and leaves nothing', async ({
  sh,
}) => {
  await createNamespaces('e2e-home', 'e2e-a', 'e2e-b', 'e2e-c');
  await sh(
    `helm install annotation-guard manifests/chart -n e2e-home ${IMAGE.flags} --set 'namespaces={e2e-a,e2e-b,e2e-c}'`,
  );
  await rolledOut('e2e-home');
  await eventually(() => sh('annotation-guard status -A --fail-on problem'));

  await kubectl('delete', 'rolebinding', '-n', 'e2e-a', 'annotation-guard-from-e2e-home');
  await kubectl('create', 'configmap', '-n', 'e2e-b', 'annotation-guard');
  await kubectl('delete', 'namespace', 'e2e-c');
  await eventually(async () => {
    for (const namespace of ['e2e-a', 'e2e-b']) expect((await statusOf(sh, namespace)).guarded).toBe(false);
  }, 60_000);
  await sh('annotation-guard status -A --fail-on problem', [1]);

  await kubectl('delete', 'configmap', '-n', 'e2e-b', 'annotation-guard');
  await sh('helm upgrade annotation-guard manifests/chart -n e2e-home --reuse-values');
  await eventually(async () => {
    for (const namespace of ['e2e-a', 'e2e-b']) expect(await problemsIn(sh, namespace)).toEqual([]);
  }, 90_000);

  expect(await sh('annotation-guard cleanup -A --yes')).toContain('Nothing to delete');
  await sh('helm uninstall annotation-guard -n e2e-home');
  await waitFor(async () => (await podsOf('e2e-home')).length === 0);
  // A pod that could not give up its Lease holds it for 15 s more.
  await eventually(async () => expect(await sh('annotation-guard cleanup -A --yes')).toContain('Deleted'));
  expect(await leftIn('e2e-home', 'e2e-a', 'e2e-b')).toEqual([]);
  expect((await sh.json('annotation-guard status -A')).namespaces).toEqual([]);
});
