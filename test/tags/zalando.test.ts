import { setTimeout as sleep } from 'node:timers/promises';
import { fileWith } from '../inspect/setup.ts';
import { postgresStatefulSet } from '../models/owners.ts';
import { test } from '../support/fixtures.ts';
import { eventually, inParallel, sandbox, startControlPlane, staysTrue, waitFor } from '../support/index.ts';
import {
  holds,
  IN_FORCE,
  KEY,
  ONE_RECHECK,
  PENDING,
  pollute,
  polluteAndSeeItStay,
  polluteUntilRemoved,
  rules,
  zalandoCluster,
} from './setup.ts';

for (const kind of ['OperatorConfiguration', 'ConfigMap']) {
  test.concurrent(
    `the key joins the user's entries in the ${kind}, and is removed until the last old pod has gone`,
    async ({ ns, expect }) => {
      const { operator, pod, config } = await zalandoCluster(ns, {
        kind,
        ignored: ['b.example.com/z', 'a.example.com/y'],
      });
      const guard = await ns.startGuard({ config });
      await polluteUntilRemoved(ns, 'db');
      expect(await operator.list()).toEqual(['b.example.com/z', 'a.example.com/y', KEY]);
      expect((await guard.waitForLog({ event: 'tagged' })).msg).toContain("Pending the operator's restart");
      expect((await guard.waitForLog(PENDING)).next).toContain('Restart the operator');
      const written = await operator.read();
      expect(Number((written.data ?? written.configuration).workers)).toBe(4);

      await operator.startPod();
      await staysTrue(() => guard.logged(IN_FORCE).length === 0, ONE_RECHECK);
      await polluteUntilRemoved(ns, 'db');

      await pod.stop();
      await guard.waitForLog(IN_FORCE);
      await polluteAndSeeItStay(ns, 'db');
      expect(await ns.annotations('StatefulSet', 'db')).toEqual({ [KEY]: 'x' });
      expect(await operator.read()).toEqual(written);
    },
  );
}

test.concurrent('a key that was in force stays while the guard adds another', async ({ ns, expect }) => {
  const { operator, pod, config } = await zalandoCluster(ns, { ignored: [KEY] });
  // Timestamps count whole seconds.
  await sleep(1100);
  await pod.stop();
  await operator.startPod();
  const other = 'cloud.example.com/neg';
  await ns.annotate('StatefulSet', 'db', { [KEY]: 'x', [other]: 'y' }, 'rancher');
  const guard = await ns.startGuard({ config: { ...config, rules: rules({ keys: [KEY, other] }) } });
  expect((await guard.waitForLog({ event: 'removed' })).keys).toEqual([other]);
  expect(await ns.annotations('StatefulSet', 'db')).toEqual({ [KEY]: 'x' });
});

test.concurrent('a key in the pod template is tagged, and never removed', async ({ ns, expect }) => {
  const { operator, pod, config } = await zalandoCluster(ns);
  const guard = await ns.startGuard({ config });
  const template = { metadata: { annotations: { [KEY]: 'x' } } };
  const written = await ns.patch('StatefulSet', 'db', { spec: { template } }, 'injector');
  await guard.waitForLog(PENDING);
  expect(await operator.list()).toEqual([KEY]);
  expect((await guard.waitForLog({ event: 'polluted', status: 'firing' })).msg).toContain('restart');

  await pod.stop();
  await operator.startPod();
  await guard.waitForLog(IN_FORCE);
  await guard.waitForLog({ event: 'polluted', status: 'resolved' });
  expect(await ns.get('StatefulSet', 'db')).toEqual(written);
  expect(guard.logged({ event: 'removing' })).toEqual([]);
});

test.concurrent(
  "a pending tag takes no key of the operator's, and scan says which it does take",
  async ({ ns, expect }) => {
    const { config } = await zalandoCluster(ns);
    const scan = async () =>
      (await ns.cli(['scan', '-c', '-', '--fail-on', 'removal'], { input: JSON.stringify(config) })).code;
    await ns.create(postgresStatefulSet('orders'), 'postgres-operator');
    await ns.annotate('StatefulSet', 'orders', { [KEY]: 'inherited' }, 'postgres-operator');
    expect(await scan()).toBe(0);
    await pollute(ns, 'db');
    expect(await scan()).toBe(1);
    const input = JSON.stringify(config);
    const untargeted = fileWith(JSON.stringify({ rules: config.rules }));
    expect((await ns.cli(['scan', '-c', '-', '--against', untargeted], { input })).code).toBe(1);

    await ns.startGuard({ config });
    await eventually(async () => expect(await holds(ns, 'db')).toBe(false));
    await staysTrue(() => holds(ns, 'orders'), 1500);
  },
);

test.concurrent(
  'the configuration of an operator for another namespace is not written',
  async ({ ns, expect }) => {
    const { operator, config } = await zalandoCluster(ns, { watched: 'elsewhere' });
    const guard = await ns.startGuard({ config });
    await pollute(ns, 'db');
    expect((await guard.waitForLog({ event: 'tag-failed' })).msg).toContain('for another namespace');
    expect(await operator.read()).toEqual(operator.created);
  },
);

test.concurrent('a resume from before a revert does not bring the entry back', async ({ ns, expect }) => {
  const { operator, config } = await zalandoCluster(ns);
  const first = await ns.startGuard({ config });
  await polluteUntilRemoved(ns, 'db');
  for (const command of ['pause', 'resume']) await ns.cli([command]);
  await first.stop();
  await operator.setList([]);
  await pollute(ns, 'db');
  await (await ns.startGuard({ config, grant: false })).waitForLog({ event: 'tag-failed' });
  expect(await operator.list()).toEqual([]);
});

test.concurrent('many clusters and a restart of the guard come to one write', async ({ ns, expect }) => {
  const { operator, pod, config } = await zalandoCluster(ns);
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  await inParallel(names, 6, (name) =>
    ns.create(postgresStatefulSet(name), 'postgres-operator').then(() => pollute(ns, name)),
  );
  const first = await ns.startGuard({ config });
  await first.waitForLog(PENDING);
  for (const name of names) await waitFor(async () => !(await holds(ns, name)));
  await pod.stop();
  await operator.startPod();
  await first.waitForLog(IN_FORCE);
  await first.stop();

  const second = await ns.startGuard({ config });
  await polluteAndSeeItStay(ns, 'a');
  expect(await operator.list()).toEqual([KEY]);
  expect((await operator.read()).metadata.generation).toBe(2);
  expect([first, second].map((guard) => guard.logged({ event: 'tagged' }).length)).toEqual([1, 0]);
});

test.concurrent(
  'two guards and the user add to one list at once, and no entry is lost',
  async ({ expect, onTestFinished }) => {
    // An operator that watches every namespace would count as that of the other tests' objects.
    const plane = await startControlPlane({ applicationCrd: false });
    onTestFinished(() => plane.stop());
    const ns = await sandbox(plane);
    onTestFinished(() => ns.close());
    const { home, operator, config } = await zalandoCluster(ns, {
      ignored: ['user.example.com/0'],
      watched: '*',
    });
    const other = 'cloud.example.com/neg';
    await home.create(postgresStatefulSet('db'), 'postgres-operator');
    await Promise.all([
      ns.startGuard({ config }),
      home.startGuard({ config: { ...config, rules: rules({ keys: [other] }) } }),
    ]);
    const mine = Array.from({ length: 9 }, (_, index) => `user.example.com/${index + 1}`);
    const append = (value) =>
      ns.plane.api(
        'PATCH',
        home.path('OperatorConfiguration', 'postgres-operator'),
        [{ op: 'add', path: '/configuration/kubernetes/ignored_annotations/-', value }],
        { contentType: 'application/json-patch+json' },
      );
    try {
      await Promise.all([
        pollute(ns, 'db'),
        home.annotate('StatefulSet', 'db', { [other]: 'x' }, 'cloud'),
        inParallel(mine, 1, append),
      ]);
      await eventually(async () =>
        expect((await operator.list()).sort()).toEqual([other, KEY, 'user.example.com/0', ...mine]),
      );
    } finally {
      await home.close();
    }
  },
);

test.concurrent(
  'a key that the running operator already ignores needs no write and no removal',
  async ({ ns, expect }) => {
    const { operator, pod, config } = await zalandoCluster(ns, { ignored: [KEY] });
    await pod.stop();
    // Timestamps count whole seconds.
    await sleep(1100);
    await operator.startPod();
    const guard = await ns.startGuard({ config });
    await polluteAndSeeItStay(ns, 'db');
    expect(await operator.read()).toEqual(operator.created);
    expect(guard.logged({ event: /^tag/ })).toEqual([]);
  },
);

test.concurrent(
  'a tag stays pending while no pod of the operator can be found, until podSelector finds one',
  async ({ ns, expect }) => {
    const { operator, pod, config } = await zalandoCluster(ns);
    await pod.stop();
    const guard = await ns.startGuard({ config });
    await polluteUntilRemoved(ns, 'db');
    expect((await guard.waitForLog(PENDING)).msg).toContain('podSelector');

    await sleep(1100);
    await operator.startPod({ role: 'postgres' });
    guard.writeConfig({ ...config, tag: { zalando: { ...operator.target, podSelector: 'role=postgres' } } });
    await guard.waitForLog(IN_FORCE);
    await polluteAndSeeItStay(ns, 'db');
  },
);

test.concurrent(
  'a restarted guard still reports a pending tag, though no object holds the key',
  async ({ ns }) => {
    const { config } = await zalandoCluster(ns);
    const first = await ns.startGuard({ config });
    await polluteUntilRemoved(ns, 'db');
    await first.stop();
    const second = await ns.startGuard({ config });
    await second.waitForLog(PENDING);

    second.writeConfig({ rules: [] });
    await second.waitForLog({ event: 'tag-pending', status: 'resolved' });
    await waitFor(async () => !(await ns.cli(['status'])).stdout.includes('is pending'));
  },
);

test.concurrent(
  'onFight: tag writes the list only when removal has become a fight',
  async ({ ns, expect }) => {
    const { operator, pod, config } = await zalandoCluster(ns, {
      rule: { action: 'remove', onFight: 'tag' },
    });
    const guard = await ns.startGuard({ config });
    for (let round = 0; round < 3; round++) await polluteUntilRemoved(ns, 'db');
    expect(await operator.list()).toEqual([]);

    await polluteUntilRemoved(ns, 'db');
    expect(await operator.list()).toEqual([KEY]);
    await pod.stop();
    await operator.startPod();
    await guard.waitForLog(IN_FORCE);
    await polluteAndSeeItStay(ns, 'db');
    await guard.waitForLog({ event: 'fight', msg: /now uses the owner's setting/ });
  },
);

test.concurrent("without onFight, a fight on Zalando's StatefulSet persists", async ({ ns }) => {
  await ns.create(postgresStatefulSet('db'), 'postgres-operator');
  const guard = await ns.startGuard({ config: { rules: rules({ action: 'remove' }) } });
  for (let round = 0; round < 4; round++) await polluteUntilRemoved(ns, 'db');
  await guard.waitForLog({ event: 'fight', owner: 'zalando', msg: /keeps removing it/ });
});
