import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { CONTROL_GRACE, GRACE, Protectors, untilEdited } from '../../src/guard/controller/grace.ts';
import { requestsTo } from '../faults/misbehaviour.ts';
import { test } from '../faults/scene.ts';
import { application, KAPPNAV, statefulSet, waitFor } from '../support/index.ts';
import { catchUp, configMap, CONTROL, isClean, pollute, STATE, STATUS } from '../support/pollution.ts';

const ALLOWLIST = 'annotation-guard-allow';
const deletionOf = (name) => ({ event: 'protector-deleted', msg: new RegExp(`${name} was deleted.*60 s`) });
const knownInState = (ns, name) =>
  waitFor(async () => (await ns.get('ConfigMap', STATE))?.data?.stops?.includes(name));
const allowing = (key) =>
  configMap(ALLOWLIST, { 'allow.yaml': `allow: [{ keys: [${key}], objects: { names: [db] } }]` });

/** Each event of the watch arrives late, as on a busy API server. */
const lagging = ({ forward }) =>
  forward(async function* (chunks) {
    for await (const chunk of chunks) yield await sleep(700, chunk);
  });

describe.concurrent('protection starts at once', () => {
  test.for(['the controller', 'the webhook'])(
    '%s spares the member of a new Application',
    async (part, { scene }) => {
      const { ns, proxy } = scene;
      proxy.inject(requestsTo('watch', 'applications'), lagging);
      await (part === 'the webhook' ? ns.startGuardWithWebhook({ server: proxy.url }) : scene.start());
      for (const name of ['a', 'b', 'c']) {
        await ns.create(statefulSet(name, { labels: { app: name } }));
        // A removal leaves the guard with a read of the Applications that is less than a second old.
        await ns.create(statefulSet(`stray-${name}`, { annotations: KAPPNAV }));
        await waitFor(isClean(ns, `stray-${name}`));
        await ns.create(application(name, { app: name }));
        await pollute(ns, name);
      }
      await catchUp(ns);
      for (const name of ['a', 'b', 'c']) expect(await ns.annotations('StatefulSet', name)).toEqual(KAPPNAV);
    },
  );
});

describe.concurrent('protection ends slowly', () => {
  test("a deleted Application's member keeps its keys for a minute, at admission and across a restart", async ({
    scene,
  }) => {
    const { ns } = scene;
    const first = await ns.startGuardWithWebhook();
    await knownInState(ns, 'shop');
    await ns.delete('Application', 'shop');
    await first.waitForLog(deletionOf('shop'));
    await pollute(ns, 'member', { [STATUS]: 'changed' });
    await ns.create(statefulSet('stray', { annotations: KAPPNAV }));
    await waitFor(isClean(ns, 'stray'));
    expect((await ns.annotations('StatefulSet', 'member'))[STATUS]).toBe('changed');
    await first.kill();

    const second = await scene.start({ grant: false });
    const { time: began } = await second.waitForLog(deletionOf('shop'));
    await waitFor(isClean(ns, 'member'), 2 * GRACE);
    const [{ time }] = second.logged({ event: 'removing' });
    expect(Date.parse(time) - Date.parse(began)).toBeGreaterThan(GRACE - 1000);
  });

  test('a replaced allowlist costs no key, and an edit then acts at once', async ({ ns }) => {
    await ns.create(allowing(STATUS));
    await pollute(ns, 'db', { [STATUS]: 'x' });
    const guard = await ns.startGuard({ config: { teamAllowlists: true } });
    await ns.delete('ConfigMap', ALLOWLIST);
    await guard.waitForLog(deletionOf(ALLOWLIST));
    await catchUp(ns);
    await ns.create(allowing(STATUS));
    await catchUp(ns);
    expect(await isClean(ns, 'db')()).toBe(false);
    await ns.patch('ConfigMap', ALLOWLIST, { data: allowing('other').data });
    await waitFor(isClean(ns, 'db'), GRACE / 2);
  });

  test('a deleted allowlist that was invalid still protects, and is no longer reported', async ({ ns }) => {
    await ns.create(configMap(ALLOWLIST, { 'allow.yaml': 'allow: [{ kyes: x }]' }));
    const guard = await ns.startGuard({ config: { teamAllowlists: true } });
    await guard.waitForLog({ event: 'config-refused' });
    await ns.delete('ConfigMap', ALLOWLIST);
    await ns.create(allowing('other'));
    await guard.waitForLog({ event: 'config-refused', status: 'resolved', msg: /team's allowlist/ });
    await pollute(ns, 'db', { [STATUS]: 'x' });
    await guard.waitForLog({ event: 'polluted', msg: /db.*audit mode/ });
  });

  test('a deleted control ConfigMap keeps its exemptions and its pause, until resume', async ({ ns }) => {
    await pollute(ns, 'exempt', { [STATUS]: 'x' });
    await ns.cli(['exempt', 'sts/exempt', '--key', STATUS]);
    await ns.cli(['pause']);
    const guard = await ns.startGuard();
    await ns.delete('ConfigMap', CONTROL);
    await guard.waitForLog(deletionOf(CONTROL));
    await pollute(ns, 'db');
    await guard.waitForLog({ event: 'polluted', msg: /db.*paused/ });
    await ns.cli(['resume']);
    await waitFor(isClean(ns, 'db'), GRACE / 2);
    await catchUp(ns);
    expect(await isClean(ns, 'exempt')()).toBe(false);
  });

  test('a pause outlasts a blank control ConfigMap and a restart, until resume', async ({ ns }) => {
    await ns.cli(['pause']);
    const first = await ns.startGuard();
    await ns.delete('ConfigMap', CONTROL);
    await ns.create(configMap(CONTROL));
    await pollute(ns, 'db');
    await knownInState(ns, 'replaced');
    await first.kill();
    const second = await ns.startGuard({ grant: false });
    await second.waitForLog({ event: 'protector-deleted' });
    const resumed = Date.now();
    await ns.cli(['resume']);
    await waitFor(isClean(ns, 'db'), GRACE / 2);
    const [{ time }] = second.logged({ event: 'removing' });
    expect(Date.parse(time)).toBeGreaterThan(resumed + 50);
  });

  test('a second guard does not erase what the first must wait for, or its stop', async ({ ns }) => {
    await ns.create(application('shop', { app: 'shop' }));
    const limited = { unlisted: { action: 'remove' }, breaker: { unlistedObjects: 1 } };
    const storedStops = async () => JSON.parse((await ns.get('ConfigMap', STATE)).data.stops);
    await ns.startGuard({ config: limited });
    for (const name of ['a', 'b']) await pollute(ns, name, { 'example.net/seen': 'x' });
    await knownInState(ns, '"limit":1');
    await ns.patch('ConfigMap', STATE, { data: { stops: '{"protectors":["ConfigMap of-the-other"]}' } });
    await knownInState(ns, 'shop');
    expect(await storedStops()).toMatchObject({
      unlisted: { limit: 1 },
      protectors: ['ConfigMap of-the-other', `Application ${ns.name}/shop`],
    });
  });

  test("a team's allowlist that kubectl stored as binary data keeps every key", async ({ ns }) => {
    const bytes = Buffer.from(`\ufeff${allowing(STATUS).data['allow.yaml']}`, 'utf16le');
    await ns.create({ ...configMap(ALLOWLIST), binaryData: { 'allow.yaml': bytes.toString('base64') } });
    await pollute(ns, 'db', { 'kappnav.status.flyover': 'x' });
    const guard = await ns.startGuard({ config: { teamAllowlists: true } });
    await guard.waitForLog({ event: 'config-refused', msg: /Save it as UTF-8/ });
    await guard.waitForLog({ event: 'polluted', msg: /audit mode/ });
    expect(await ns.annotations('StatefulSet', 'db')).toEqual({ 'kappnav.status.flyover': 'x' });
  });

  test('a guard that starts without the allowlist that it knew waits for it', async ({ ns }) => {
    const config = { teamAllowlists: true };
    await ns.create(allowing(STATUS));
    await pollute(ns, 'db', { [STATUS]: 'x' });
    const first = await ns.startGuard({ config });
    await knownInState(ns, ALLOWLIST);
    await first.kill();
    await ns.delete('ConfigMap', ALLOWLIST);
    const second = await ns.startGuard({ config, grant: false, args: ['--leader-elect'] });
    await second.waitForLog(deletionOf(ALLOWLIST));
    await second.waitForLog({ event: 'leading' });
    await ns.create(allowing(STATUS));
    await catchUp(ns);
    expect(await isClean(ns, 'db')()).toBe(false);
  });
});

describe('what lingers', () => {
  const item = (uid, value, name = 'a') => ({ name, uid, value });
  const after = (snapshots, rules = untilEdited()) => {
    const protectors = new Protectors(rules, 2);
    snapshots.forEach((items, index) => protectors.update(items, index));
    return protectors;
  };

  test.for([
    ['a deletion', [[item('1', 'wide')], []], ['wide']],
    ['a deletion while the watch is broken', [[item('1', 'wide')], undefined, []], ['wide']],
    ['a narrower replacement that one list shows', [[item('1', 'wide')], [item('2', 'narrow')]], ['wide']],
    ['an equal replacement', [[item('1', 'wide')], [], [item('2', 'wide')]], []],
    ['an edit', [[item('1', 'wide')], [item('1', 'narrow')]], []],
    ['an edit of the replacement', [[item('1', 'wide')], [item('2', 'narrow')], [item('2', 'other')]], []],
    [
      'more deletions than it keeps',
      [['a', 'b', 'c'].map((name) => item(name, 'wide', name)), []],
      'unknown',
    ],
  ])('after %s', ([, snapshots, lingering]) => {
    const protectors = after(snapshots);
    expect(protectors.lingering).toEqual(lingering);
    protectors.update(undefined, GRACE + snapshots.length);
    expect(protectors.lingering).toEqual([]);
  });

  test('only resume ends the wait for a control ConfigMap that went while no guard ran', () => {
    const protectors = new Protectors(CONTROL_GRACE, 2);
    const made = (resumed) => [item('2', { pause: null, resumed, exemptions: [{ object: 'o', key: 'k' }] })];
    protectors.recall(['a']);
    const states = [[], made(''), made('now')].map(
      (items, time) => (protectors.update(items, time), protectors.lingering),
    );
    expect(states).toEqual(['unknown', 'unknown', []]);
  });

  test('a restart keeps the wait for one that a narrower one has replaced, until that is edited', () => {
    const restarted = new Protectors(untilEdited(), 2);
    restarted.recall(after([[item('1', 'wide')], [item('2', 'narrow')]]).names);
    const states = ['narrow', 'narrow', 'other'].map(
      (value, time) => (restarted.update([item('2', value)], time), restarted.lingering),
    );
    expect(states).toEqual(['unknown', 'unknown', []]);
  });

  test('a new exemption does not end a deleted pause, and one that is back can be lifted at once', () => {
    const exemption = (key) => ({ object: 'o', key });
    const deleted = { pause: { since: 'then' }, resumed: 'r', exemptions: [exemption('a'), exemption('b')] };
    const made = (...exemptions) => [item('2', { pause: null, resumed: '', exemptions })];
    const { lingering } = after([[item('1', deleted)], made(), made(exemption('a')), made()], CONTROL_GRACE);
    expect(lingering).toEqual([{ ...deleted, exemptions: [exemption('b')] }]);
  });
});
