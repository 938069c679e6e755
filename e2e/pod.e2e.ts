/** What only a real pod shows. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually, inParallel, KAPPNAV } from '../test/support/index.ts';
import {
  annotate,
  annotationsOf,
  createNamespaces,
  createStatefulSet,
  IMAGE,
  inGuardPod,
  kubectl,
  podsOf,
  processStatus,
  rolledOut,
  startReceiver,
} from './cluster.ts';
import { expectRemoved, fileOnPage, KEY, statusOf, test } from './fixtures.ts';

const NS = 'e2e-pod';
const helm = (sh, flags = '') =>
  sh(`helm upgrade --install annotation-guard manifests/chart -n ${NS} ${flags} ${IMAGE.flags}`);

test("the manual's values become ready without Strimzi's CRD, and not as group 0", async ({ sh }) => {
  await createNamespaces(NS);
  await sh.write('values.yaml', fileOnPage('docs/how-to/install.md', 'values.yaml'));
  await helm(sh, '-f values.yaml');
  await rolledOut(NS);
  await eventually(
    async () => expect(JSON.stringify((await statusOf(sh, NS)).problems)).toMatch(/kafka/i),
    60_000,
  );
  expect(await processStatus(NS, 'Gid')).not.toBe(0);
});

test('a new configuration is in force within 5 s, with no false alert, also for kubectl exec', async ({
  sh,
}) => {
  await createNamespaces(NS);
  const receiver = await startReceiver(NS);
  const configure = async (mode) => {
    const config = {
      mode,
      rules: [{ name: 'ours', keys: [KEY] }],
      alerts: [{ type: 'webhook', url: receiver.url }],
    };
    await sh.write('guard.yaml', JSON.stringify(config));
    await helm(sh, '--set-file config=guard.yaml');
  };
  await createStatefulSet(NS, 'db');
  await annotate(NS, 'db', { [KEY]: 'Normal' });
  await configure('audit');
  await rolledOut(NS);
  const pods = await podsOf(NS);

  const explained = await inGuardPod(NS, 'annotation-guard', 'explain', 'sts', 'db', '-o', 'json');
  expect(JSON.parse(explained).findings).toMatchObject([{ key: KEY, rule: 'ours' }]);
  const refusal = await inGuardPod(NS, 'annotation-guard', 'pause').catch(({ message }) => message);
  expect(refusal).toMatch(/ended with 2.*outside its pod/s);
  expect(refusal).not.toContain(' rbac ');

  await configure('enforce');
  await expectRemoved(NS, 'db', 5000);
  await eventually(async () => expect((await statusOf(sh, NS)).loaded).toMatchObject({ mode: 'enforce' }));

  // Audit mode takes the right to patch out of the Role, so there must be something to patch meanwhile.
  let upgraded = false;
  const upgrade = configure('audit').finally(() => (upgraded = true));
  for (let count = 0; !upgraded; count++) {
    await createStatefulSet(NS, `db-${count}`);
    await annotate(NS, `db-${count}`, { [KEY]: 'Normal' }).then(() => sleep(100));
  }
  await upgrade;
  await sleep(5000);
  await createStatefulSet(NS, 'last');
  await annotate(NS, 'last', { [KEY]: 'Normal' });
  await eventually(async () => expect(await receiver.received()).toMatch(/"polluted".*"last"/), 90_000);
  expect(await annotationsOf(NS, 'last')).toHaveProperty([KEY]);
  expect(await receiver.received()).not.toContain('patch-failed');
  expect(await statusOf(sh, NS)).toMatchObject({ mode: 'audit', loaded: { mode: 'audit' } });
  expect(await podsOf(NS)).toEqual(pods);
});

test('cleaning 1,000 StatefulSets takes at most 85 MiB of memory', async ({ sh, annotate: note }) => {
  await createNamespaces(NS);
  const names = Array.from({ length: 1000 }, (_, index) => `db-${index}`);
  await inParallel(names, 8, (name) => createStatefulSet(NS, name).then(() => annotate(NS, name, KAPPNAV)));
  await helm(sh);
  await rolledOut(NS);
  await eventually(async () => {
    expect((await sh.json(`annotation-guard history -n ${NS}`)).entries).toHaveLength(names.length);
  }, 120_000);
  expect(
    await kubectl('get', 'statefulsets', '-n', NS, '-o', 'jsonpath={.items[*].metadata.annotations}'),
  ).toBe('');
  const mebibytes = (await processStatus(NS, 'VmHWM')) / 1024;
  await note(`peak: ${mebibytes.toFixed(1)} MiB`);
  expect(mebibytes).toBeLessThanOrEqual(85);
});
