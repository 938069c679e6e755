import { test } from '../support/fixtures.ts';
import {
  application,
  consistently,
  eventually,
  KAPPNAV,
  looseCrd,
  statefulSet,
  waitFor,
} from '../support/index.ts';
import {
  catchUp,
  configMap,
  eventsOf,
  isClean,
  pollute,
  polluteUntilRemoved,
  STATUS,
} from '../support/pollution.ts';

test.concurrent(
  "takes kAppNav's keys off an outsider in one patch, and changes nothing else",
  async ({ ns, expect }) => {
    const created = await ns.create(
      statefulSet('kafka', { labels: { tier: 'db' }, annotations: { 'example.com/own': '1' } }),
      'operator',
    );
    await ns.annotate('StatefulSet', 'kafka', { ...KAPPNAV, 'other.example.org/note': 'x' }, 'controller');
    const { events, stop } = await eventsOf(ns, 'StatefulSet');
    const guard = await ns.startGuard();
    await guard.waitForLog({ event: 'removed' });
    await catchUp(ns);
    stop();

    const [change, ...more] = events.filter(({ object }) => object.metadata.name === 'kafka');
    expect(more).toEqual([]);
    const { uid, generation, labels } = created.metadata;
    expect(change.object.metadata).toMatchObject({ uid, generation, labels });
    expect(change.object.metadata.annotations).toEqual({
      'example.com/own': '1',
      'other.example.org/note': 'x',
    });
    expect(change.object.spec).toEqual(created.spec);
    const { annotations } = await guard.waitForLog({ event: 'removing', object: 'StatefulSet.apps/kafka' });
    expect(Object.fromEntries(annotations.map(({ key, value }) => [key, value]))).toEqual(KAPPNAV);
    await guard.waitForLog({ event: 'foreign', keys: ['other.example.org/note'] });
  },
);

test.concurrent(
  'keeps the keys on a member, from its first moment, until it leaves the Application',
  async ({ ns, expect }) => {
    await ns.create(application('shop', { part: 'shop' }));
    for (const name of ['relabelled', 'deselected']) {
      await ns.create(statefulSet(name, { labels: { part: 'shop' } }), 'operator');
      await pollute(ns, name);
    }
    const guard = await ns.startGuard();
    await catchUp(ns);
    expect(guard.logged({ event: 'removing' })).toHaveLength(1);

    await ns.patch('StatefulSet', 'relabelled', { metadata: { labels: { part: null } } });
    await waitFor(isClean(ns, 'relabelled'));
    expect(await ns.annotations('StatefulSet', 'deselected')).toEqual(KAPPNAV);
    await ns.patch('Application', 'shop', { spec: { selector: { matchLabels: { part: 'other' } } } });
    await waitFor(isClean(ns, 'deselected'));
  },
);

test.concurrent.for([
  ['mode: audit', { config: { mode: 'audit' } }],
  ['--dry-run', { args: ['--dry-run'] }],
])('%s reports pollution and leaves it', async ([, options], { ns, expect }) => {
  const guard = await ns.startGuard(options);
  await pollute(ns, 'db');
  expect((await guard.waitForLog({ event: 'polluted' })).msg).toContain('audit mode');
  expect(await ns.annotations('StatefulSet', 'db')).toEqual(KAPPNAV);
  expect(guard.logged({ event: 'removing' })).toEqual([]);
});

test.concurrent(
  'only reports a pod-template key, since taking it out would roll the pods',
  async ({ ns, expect }) => {
    const guard = await ns.startGuard();
    await ns.create(statefulSet('db'), 'operator');
    const written = await ns.patch(
      'StatefulSet',
      'db',
      { spec: { template: { metadata: { annotations: KAPPNAV } } } },
      'controller',
    );
    expect((await guard.waitForLog({ event: 'polluted' })).msg).toContain('pod template');
    expect(await ns.get('StatefulSet', 'db')).toEqual(written);
  },
);

test.concurrent(
  "only reports an owner's key that a stranger overwrote, also after a restart",
  async ({ ns, expect }) => {
    const config = { unlisted: { action: 'remove' } };
    await ns.create(statefulSet('db', { annotations: { 'example.com/tier': 'gold' } }), 'operator');
    const first = await ns.startGuard({ config });
    await ns.annotate('StatefulSet', 'db', { 'example.com/tier': 'tin' }, 'stranger');
    await first.waitForLog({ event: 'foreign' });
    await first.stop();

    await (await ns.startGuard({ config })).waitForLog({ event: 'foreign' });
    await catchUp(ns);
    expect(await ns.annotations('StatefulSet', 'db')).toEqual({ 'example.com/tier': 'tin' });
  },
);

test.concurrent('keeps a key that the manifest declares', async ({ ns, expect }) => {
  await ns.plane.kubectl(
    ['apply', '-n', ns.name, '-f', '-'],
    JSON.stringify(statefulSet('db', { annotations: { [STATUS]: 'mine' } })),
  );
  await ns.startGuard();
  await catchUp(ns);
  expect(await ns.annotations('StatefulSet', 'db')).toMatchObject({ [STATUS]: 'mine' });
});

test.concurrent('removes a key that came through the status subresource', async ({ ns, expect }) => {
  const guard = await ns.startGuard();
  await ns.create(statefulSet('db'), 'operator');
  await ns.patch('StatefulSet', 'db/status', { metadata: { annotations: KAPPNAV } }, 'controller');
  expect((await guard.waitForLog({ event: 'removed' })).writers).toEqual(['controller']);
  expect(await ns.annotations('StatefulSet', 'db')).toEqual({});
});

test.concurrent('guards any namespaced kind, spelled as for kubectl', async ({ ns, expect }) => {
  await ns.plane.installCrd(looseCrd('removal.example.com', 'v1', 'Widget'));
  await ns.startGuard({
    config: { kinds: ['cm', 'STS', 'statefulsets.v1.apps', 'Widget.removal.example.com'] },
  });
  await ns.create(configMap('settings', { a: 'b' }), 'operator');
  await ns.create(
    {
      apiVersion: 'removal.example.com/v1',
      kind: 'Widget',
      metadata: { name: 'settings' },
      spec: { size: 1 },
    },
    'operator',
  );
  for (const kind of ['ConfigMap', 'Widget']) {
    await ns.annotate(kind, 'settings', KAPPNAV, 'controller');
    await eventually(async () => expect(await ns.annotations(kind, 'settings')).toEqual({}));
  }
  await polluteUntilRemoved(ns, 'db');
});

test.concurrent('never guards its own ConfigMaps', async ({ ns, expect }) => {
  await ns.startGuard({ config: { kinds: ['cm', 'sts'] } });
  await ns.cli(['resume']);
  await ns.annotate('ConfigMap', 'annotation-guard-control', KAPPNAV, 'controller');
  await ns.create({ ...configMap('later'), metadata: { name: 'later', annotations: KAPPNAV } });
  await eventually(async () => expect(await ns.annotations('ConfigMap', 'later')).toEqual({}));
  expect(await ns.annotations('ConfigMap', 'annotation-guard-control')).toEqual(KAPPNAV);
});

test.concurrent('acts when an allow entry expires, with no event to prompt it', async ({ ns, expect }) => {
  await pollute(ns, 'db');
  const until = new Date(Date.now() + 8000).toISOString();
  const guard = await ns.startGuard({ config: { allow: [{ keys: ['kappnav.*'], until }] } });
  const { time } = await guard.waitForLog({ event: 'removing' });
  expect(Date.parse(time)).toBeGreaterThanOrEqual(Date.parse(until));
  await waitFor(isClean(ns, 'db'));
});

test.concurrent('writes nothing in an idle namespace', async ({ ns, expect }) => {
  await ns.create(statefulSet('db', { annotations: { 'example.com/own': '1' } }), 'operator');
  const watches = await Promise.all(
    ['StatefulSet', 'ConfigMap', 'Event', 'Lease'].map((kind) => eventsOf(ns, kind)),
  );
  const guard = await ns.startGuard();
  await consistently(() => expect(watches.flatMap(({ events }) => events)).toEqual([]), 3000);
  expect(await guard.stop()).toBe(0);
  for (const { stop } of watches) stop();
  expect(watches.flatMap(({ events }) => events)).toEqual([]);
});
