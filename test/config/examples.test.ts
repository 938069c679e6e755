import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { postgresStatefulSet } from '../models/owners.ts';
import { installZalando, ZALANDO_CRD } from '../models/resources.ts';
import { test } from '../support/fixtures.ts';
import {
  application,
  consistently,
  eventually,
  KAPPNAV,
  PROJECT,
  sandbox,
  statefulSet,
} from '../support/index.ts';

const example = (name) => readFileSync(join(PROJECT, 'config/examples', `${name}.yaml`), 'utf8');
const keysOf = async (ns, kind, name) => Object.keys(await ns.annotations(kind, name)).sort();

test('kappnav-strimzi cleans StatefulSets and ConfigMaps, spares members, and goes on in a fight', async ({
  ns,
  expect,
}) => {
  await ns.create(application('shop', { app: 'shop' }));
  await ns.create(statefulSet('member', { labels: { app: 'shop' } }), 'deployer');
  await ns.create(statefulSet('kafka'), 'strimzi');
  await ns.create(
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'kafka' }, data: { a: 'b' } },
    'strimzi',
  );
  await ns.annotate('StatefulSet', 'member', KAPPNAV, 'controller');
  const guard = await ns.startGuard({ config: example('kappnav-strimzi') });

  for (const kind of ['ConfigMap', ...Array(5).fill('StatefulSet')]) {
    await ns.annotate(kind, 'kafka', KAPPNAV, 'controller');
    await eventually(async () => expect(await keysOf(ns, kind, 'kafka')).toEqual([]));
  }
  await guard.waitForLog({ event: 'fight' });
  expect(await ns.annotations('StatefulSet', 'member')).toEqual(KAPPNAV);
});

test("zalando-rancher lists Rancher's key with the operator, removes it meanwhile, and spares other objects", async ({
  ns,
  expect,
  onTestFinished,
}) => {
  const key = 'field.cattle.io/publicEndpoints';
  await ns.plane.installCrd(ZALANDO_CRD);
  const home = await sandbox(ns.plane);
  onTestFinished(() => home.close());
  const operator = await installZalando(home, 'OperatorConfiguration', undefined, ns.name);
  // Other tests look for Zalando's configuration in every namespace, and must not take this one for theirs.
  const watching = { configuration: { kubernetes: { watched_namespace: ns.name } } };
  await home.patch('OperatorConfiguration', 'postgres-operator', watching, 'deployer');
  await operator.startPod();
  await ns.create(statefulSet('another'), 'deployer');
  await ns.create(postgresStatefulSet('db'), 'postgres-operator');
  for (const name of ['another', 'db']) await ns.annotate('StatefulSet', name, { [key]: '[]' }, 'rancher');

  await ns.startGuard({
    config: example('zalando-rancher').replace('namespace: postgres-operator', `namespace: ${home.name}`),
  });
  await eventually(async () => expect(await keysOf(ns, 'StatefulSet', 'db')).not.toContain(key));
  expect(await operator.list()).toEqual([key]);
  expect(await keysOf(ns, 'StatefulSet', 'another')).toEqual([key]);
});

test("strict-allowlist removes a stranger's key and nothing else", async ({ ns, expect }) => {
  const kept = {
    'example.com/team': 'portal',
    'ops.example.com/on-call': 'portal',
    'backup-id': 'velero-server',
    'downscaler/original-replicas': 'downscaler',
    'kubernetes.io/change-cause': 'pipeline',
    note: 'kubectl-annotate',
    hash: 'operator',
  };
  await ns.create(statefulSet('db'), 'operator');
  for (const [key, manager] of Object.entries({ ...kept, 'scanner.example.net/seen': 'scanner' }))
    await ns.annotate('StatefulSet', 'db', { [key]: '1' }, manager);
  await ns.startGuard({ config: example('strict-allowlist') });
  await eventually(async () =>
    expect(await keysOf(ns, 'StatefulSet', 'db')).toEqual(Object.keys(kept).sort()),
  );
});

test('audit-only reports pollution, changes nothing, and may not patch', async ({ ns, expect }) => {
  await ns.create(statefulSet('db'), 'operator');
  const polluted = await ns.annotate('StatefulSet', 'db', KAPPNAV, 'controller');
  const guard = await ns.startGuard({ config: example('audit-only') });
  await guard.waitForLog({ event: 'polluted' });
  await consistently(async () => expect(await ns.get('StatefulSet', 'db')).toEqual(polluted));
  const { status } = await ns.plane.api(
    'PATCH',
    ns.path('StatefulSet', 'db'),
    {},
    { token: await ns.guardToken() },
  );
  expect(status).toBe(403);
});
