import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { DEFAULT_KINDS } from '../../src/sources/default-kinds.ts';
import { flowing, service } from '../risks/setup.ts';
import { test } from '../support/fixtures.ts';
import { freePort, inParallel, KAPPNAV, runCli, statefulSet, writeKubeconfig } from '../support/index.ts';
import { brief, expectRefusal, fileWith, readerOf } from './setup.ts';
import { openShop } from './shop.ts';

const STATUS = { 'kappnav.status.value': 'Normal' };

test('scan finds the polluted object, spares the member, and writes nothing', async ({ ns }) => {
  await openShop(ns);
  const stored = async () => (await ns.plane.api('GET', ns.path('StatefulSet'))).body.items;
  const before = await stored();
  const result = await ns.cli(['scan', '--all', '-o', 'json']);

  expect(result.code).toBe(1);
  expect(brief(result)).toEqual(
    expect.arrayContaining([
      'cart kappnav.status.value member none',
      'events-kafka kappnav.status.value polluted remove',
      'orders-db scanner.example.net/seen foreign report',
      'search downscaler/original-replicas load-bearing none',
    ]),
  );
  expect(await stored()).toEqual(before);
});

test('what kubectl saves gives the same findings as the cluster', async ({ ns }) => {
  await openShop(ns);
  // Otherwise the cluster also shows the operators' settings that other tests have left in it.
  const config = join(ns.dir, 'config.yaml');
  writeFileSync(config, `tag: { zalando: { namespace: ${ns.name}, kind: ConfigMap, name: absent } }`);
  const scan = ['scan', '--all', '-o', 'json', '-c', config];
  const result = ({ stdout, ...rest }) => ({
    ...rest,
    ...JSON.parse(stdout.replace(/ --kubeconfig [\w./-]+/g, '')),
    kinds: undefined,
  });
  const live = result(await ns.cli(scan));
  for (const format of ['yaml', 'json']) {
    const saved = await ns.plane.kubectl([
      'get',
      '-n',
      ns.name,
      'sts,applications.app.k8s.io',
      '-o',
      format,
      '--show-managed-fields',
    ]);
    expect(result(await runCli([...scan, '-f', '-'], { input: saved.stdout }))).toEqual(live);
  }
});

test('a clean namespace exits 0 and says so', async ({ ns }) => {
  await ns.create(statefulSet('db'));
  const { code, stdout, stderr } = await ns.cli(['scan']);
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout).toContain(`Scanned 2 objects in namespace ${ns.name}: nothing is polluted.`);
});

test("--kinds takes kubectl's spellings, and otherwise the configuration's kinds count", async ({ ns }) => {
  await ns.create(statefulSet('db', { annotations: STATUS }));
  await ns.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'map', annotations: STATUS } });
  await ns.annotate('StatefulSet', 'db', { 'kappnav.status.value': 'Other' }, 'controller');
  const names = async (...args) =>
    brief(await ns.cli(['scan', '-o', 'json', ...args])).map((line) => line.split(' ')[0]);

  expect(await names()).toEqual(['db']);
  expect(await names('-c', fileWith('kinds: [ConfigMap]'))).toEqual(['map']);
  expect(await names('--kinds', 'CM, statefulsets.apps', '--kinds', 'sts')).toEqual(['db', 'map']);
  expectRefusal(await ns.cli(['scan', '--kinds', 'secrets']), /never reads Secrets/);
  expectRefusal(await ns.cli(['scan', '--kinds', 'absents']), /no kind "absents"/);
  expect(await ns.cli(['scan', '-c', fileWith('kinds: [sts, gadgets.example.com]')])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^note: .*"gadgets.example.com", which the cluster does not have/),
  });
});

test('without --kinds, the usual kinds give risks, and only those of the configuration give verdicts', async ({
  ns,
}) => {
  const labels = { 'app.kubernetes.io/managed-by': 'strimzi-cluster-operator' };
  await ns.create(service('bus', { labels }), 'strimzi-cluster-operator');
  await ns.annotate('Service', 'bus', STATUS, 'controller');

  const result = await ns.cli(['scan', '--all', '-o', 'json']);
  expect([result.code, brief(result)]).toEqual([0, []]);
  const { risks, kinds } = JSON.parse(result.stdout);
  expect(risks).toMatchObject([{ kind: 'Service', effect: 'fight' }]);
  expect(kinds).toEqual(DEFAULT_KINDS);
  const { code, stdout } = await ns.cli(['scan', '--fail-on', 'risk']);
  expect(code).toBe(1);
  expect(flowing(stdout)).toContain(
    `Kinds: ${kinds.join(', ')}. Verdicts are only for the configuration's: StatefulSet.`,
  );
  expect((await ns.cli(['scan', '--kinds', 'svc'])).code).toBe(1);
});

test('scan reads every page of a long list', async ({ ns }) => {
  const names = Array.from({ length: 260 }, (_, index) => `map-${index}`);
  await inParallel(names, 8, (name) =>
    ns.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, annotations: STATUS } }),
  );
  expect(brief(await ns.cli(['scan', '--kinds', 'cm', '-o', 'json']))).toHaveLength(names.length);
});

test("scan works with the guard's own rights, and honours its exemptions", async ({ ns }) => {
  await ns.create(statefulSet('db'));
  await ns.annotate('StatefulSet', 'db', STATUS, 'controller');
  await ns.grant();
  await ns.cli(['exempt', 'sts/db', '--key', 'kappnav.status.value']);
  const result = await runCli(['scan', '--all', '-o', 'json', '--kubeconfig', await ns.guardKubeconfig()]);
  expect([result.code, result.stderr, brief(result)]).toEqual([
    0,
    expect.stringMatching(/^note: Left out, since you may not list them: deployments, [a-z, ]*\.\n$/),
    ['db kappnav.status.value allowed none'],
  ]);
});

test('a missing right to list is one error that names it', async ({ ns }) => {
  const asReader = await readerOf(ns, 'services');
  expectRefusal(await asReader(['scan']), /cannot list statefulsets in ".*lacks the right "list"/);
  expectRefusal(await asReader(['scan', '-A', '--kinds', 'svc']), /across namespaces.*-n/);
  expectRefusal(await asReader(['explain', 'sts/db']), /lacks the right "get"/);
  expectRefusal(await asReader(['init']), /lacks the right "list"/);
  expectRefusal(await asReader(['report']), /lacks the right "list"/);
});

test('unreadable Applications stop a scan only if a verdict depends on them, and never stop explain', async ({
  ns,
}) => {
  await ns.create(statefulSet('db'));
  const asReader = await readerOf(ns, 'statefulsets.apps');
  const clean = await asReader(['scan']);
  expect(clean.code).toBe(0);
  expect(clean.stderr).toMatch(
    /^note: Left out, .*\nnote: The guard's exemptions and journal are left out: cannot get configmaps.*\n$/,
  );

  await ns.annotate('StatefulSet', 'db', KAPPNAV, 'controller');
  const undecided = await asReader(['scan']);
  expect(undecided.code).toBe(2);
  expect(undecided.stdout.replace(/\s+/g, ' ')).toContain(
    'It cannot decide on 3 keys without the Applications.',
  );
  expect(undecided.stderr).toMatch(/^error: cannot list applications\.app\.k8s\.io/m);
  const explained = await asReader(['explain', 'sts/db', '-o', 'json']);
  expect(brief(explained)).toContain('db kappnav.status.value polluted none');
  expect(explained.stderr).toMatch(/Members of Applications are unknown.*"list"/);
});

test('no kubeconfig and an unreachable server are each one error', async ({ ns }) => {
  expectRefusal(await runCli(['scan']), /kubeconfig/);
  const server = `https://127.0.0.1:${await freePort()}`;
  const kubeconfig = writeKubeconfig(join(ns.dir, 'closed'), { ...ns.plane, server });
  expectRefusal(
    await runCli(['scan', '--kubeconfig', kubeconfig]),
    /cannot reach the API server at https:\/\/127/,
  );
});
