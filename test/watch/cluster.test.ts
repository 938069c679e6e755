import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { refuse, requestsTo } from '../faults/misbehaviour.ts';
import { startProxy } from '../faults/proxy.ts';
import { test } from '../support/fixtures.ts';
import { runCli, sandbox, startControlPlane, statefulSet, waitFor } from '../support/index.ts';
import { spawnWatch } from './process.ts';
import { container, eventsIn, inTemplate, OWNER, scene, STS, times } from './setup.ts';

const KEY = 'example.com/key';
const SECRET = 'hunter2';
const AUDIT_ALL = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};

async function bind(ns, kind, name) {
  const subjects = [{ kind: 'ServiceAccount', name: 'annotation-guard', namespace: ns.name }];
  await ns.create({ kind: 'RoleBinding', metadata: { name: 'reader' }, roleRef: { kind, name }, subjects });
  const token = await ns.guardToken();
  await waitFor(async () => (await ns.plane.api('GET', ns.path(STS), undefined, { token })).status === 200);
}

async function allowStatefulSets(ns) {
  const rules = [
    { apiGroups: ['apps'], resources: ['statefulsets'], verbs: ['list', 'watch'] },
    { apiGroups: ['apps'], resources: ['deployments'], verbs: ['list'] },
  ];
  await ns.create({ kind: 'Role', metadata: { name: 'reader' }, rules });
  await bind(ns, 'Role', 'reader');
}

async function start(args) {
  const watch = await spawnWatch(args);
  onTestFinished(() => void watch.child.kill('SIGKILL'));
  return watch;
}

test('with the view role it finds four conflicts in one run, writes nothing, and replays the same', async () => {
  const plane = await startControlPlane({
    controllers: 'clusterrole-aggregation',
    auditLog: AUDIT_ALL,
    applicationCrd: false,
  });
  onTestFinished(() => plane.stop());
  const ns = await sandbox(plane);
  onTestFinished(() => ns.close());
  await bind(ns, 'ClusterRole', 'view');
  const [rolled, recreated, labelled, scaled] = await Promise.all(
    ['rolled', 'recreated', 'labelled', 'scaled'].map((name) => scene(ns, statefulSet(name))),
  );
  const manifest = {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ data: { password: SECRET } }),
  };
  await ns.create({
    kind: 'ConfigMap',
    metadata: { name: 'settings', annotations: manifest },
    data: { password: SECRET },
  });
  const file = join(ns.dir, 'events.jsonl');
  const watch = await start(['--kubeconfig', await ns.guardKubeconfig(), '--record', file, '-o', 'json']);

  await times(3, async () => {
    await rolled.patch(
      'Reloader',
      container({ env: [{ name: 'STAKATER_SETTINGS_CONFIGMAP', value: SECRET }] }),
    );
    await rolled.patch(OWNER, container());
    await recreated.annotate('scanner', { [KEY]: 'x' });
    await recreated.recreate();
    for (const tier of ['gold', 'tin']) await labelled.patch(tier, { metadata: { labels: { tier } } });
    await scaled.scale('kube-controller-manager', 4);
    await scaled.scale(OWNER, 1);
  });
  await ns.create(statefulSet('last'));
  await waitFor(() => readFileSync(file, 'utf8').includes('"name":"last"'));
  expect(watch.stderr.match(/RISK on/g)).toHaveLength(4);
  expect(await watch.interrupt()).toBe(1);

  expect(JSON.parse(watch.stdout)).toMatchObject({
    notes: [],
    risks: [
      { name: 'recreated', key: KEY, effect: 'recreate', recreations: 3, writers: ['scanner'], owner: OWNER },
      {
        name: 'rolled',
        field: 'other',
        effect: 'restart',
        rollouts: 6,
        tool: 'Reloader',
        remedy: expect.stringContaining('reloader.stakater.com/ignore'),
      },
      { name: 'scaled', key: 'spec.replicas', effect: 'fight' },
      { name: 'labelled', field: 'labels', key: 'tier', effect: 'fight', writers: ['gold', 'tin'] },
    ],
  });
  expect((await runCli(['watch', '-f', file, '-o', 'json'])).stdout).toBe(watch.stdout);
  expect(readFileSync(file, 'utf8') + watch.stdout + watch.stderr).not.toContain(SECRET);
  const requests = eventsIn(plane.auditLogPath);
  expect(new Set(requests.map(({ verb, objectRef }) => (objectRef ? verb : `${verb} discovery`)))).toEqual(
    new Set(['get discovery', 'list', 'watch']),
  );
});

test('a kind that it may not list or watch is a note, and Secrets are refused', async ({ ns }) => {
  await allowStatefulSets(ns);
  await ns.create(statefulSet('db'));
  const access = ['--kubeconfig', await ns.guardKubeconfig()];
  const watch = await start([...access, '--kinds', 'sts,deploy,cm', '-o', 'json']);
  expect(await watch.interrupt()).toBe(0);
  expect(JSON.parse(watch.stdout).notes).toEqual([
    expect.stringContaining('cannot watch deployments'),
    expect.stringContaining('cannot list configmaps'),
  ]);

  for (const [kinds, cause] of [
    ['cm', 'cannot list configmaps'],
    ['secret', 'never reads Secrets'],
  ])
    expect(await runCli(['watch', ...access, '--kinds', kinds])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
});

test('a dropped watch loses nothing, and a 410 invents nothing and is noted', async ({ ns }) => {
  await allowStatefulSets(ns);
  const proxy = await startProxy(ns.plane);
  onTestFinished(() => proxy.close());
  const [db] = await Promise.all(['db', 'idle', 'gone'].map((name) => scene(ns, statefulSet(name))));
  const file = join(ns.dir, 'events.jsonl');
  const watch = await start([
    '--kubeconfig',
    await ns.guardKubeconfig({ server: proxy.url }),
    '--kinds',
    'sts',
    '--record',
    file,
    '-o',
    'json',
  ]);
  const recorded = () =>
    eventsIn(file)
      .slice(3)
      .map(({ type, object }) => `${type} ${object.metadata?.name ?? 'note'}`);

  proxy.reset();
  await times(2, (step) => db.patch(OWNER, inTemplate({ checksum: `${step}` })));
  await waitFor(() => recorded().length === 2);

  let release;
  const missed = new Promise((resolve) => (release = resolve));
  proxy.inject(requestsTo('watch'), async (exchange) => (await missed, refuse(410)(exchange)), 1);
  proxy.reset();
  await db.annotate('agent', { [KEY]: 'x' });
  await ns.delete(STS, 'gone');
  release();
  await waitFor(() => recorded().length >= 5);
  await watch.interrupt();

  expect(recorded().slice(0, 5)).toEqual([
    'MODIFIED db',
    'MODIFIED db',
    'ERROR note',
    'DELETED gone',
    'ADDED db',
  ]);
  expect(recorded()).not.toContain('ADDED idle');
  const { risks, notes } = JSON.parse(watch.stdout);
  expect(risks).toEqual([]);
  expect(notes[0]).toMatch(/statefulsets failed at .* may have been missed/);
  expect((await runCli(['watch', '-f', file, '-o', 'json'])).stdout).toBe(watch.stdout);
});

test('--for ends it, and a watch that never opened does not pass for a healthy cluster', async ({ ns }) => {
  await allowStatefulSets(ns);
  const proxy = await startProxy(ns.plane);
  onTestFinished(() => proxy.close());
  proxy.inject(requestsTo('watch'), refuse(500));
  const { code, stderr } = await runCli([
    'watch',
    '--kubeconfig',
    await ns.guardKubeconfig({ server: proxy.url }),
    'sts/db',
    '--for',
    '300ms',
  ]);
  expect(code).toBe(2);
  expect(stderr).toContain('statefulsets were not being watched');
});

test('an object that is nested 3,000 deep is noted, and the watch goes on', async ({ ns }) => {
  const data = JSON.parse(`${'{"a":'.repeat(3000)}1${'}'.repeat(3000)}`);
  const revision = {
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata: { name: 'deep' },
    revision: 1,
    data,
  };
  await ns.create(revision);
  const file = join(ns.dir, 'events.jsonl');
  const access = ['--kubeconfig', ns.plane.kubeconfig, '-n', ns.name, '--kinds', 'controllerrevisions'];
  const watch = await start([...access, '--record', file, '-o', 'json']);
  expect(await watch.interrupt()).toBe(0);
  expect(JSON.parse(watch.stdout).notes).toEqual([
    expect.stringContaining('ControllerRevision/deep is nested'),
  ]);
  expect(eventsIn(file).map(({ type }) => type)).toEqual(['ERROR', 'ADDED']);
});
