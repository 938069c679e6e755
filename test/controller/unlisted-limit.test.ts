import { deny, interceptGuard } from '../faults/cluster-faults.ts';
import { loseAnswer, realPatches } from '../faults/misbehaviour.ts';
import { startProxy } from '../faults/proxy.ts';
import { test } from '../support/fixtures.ts';
import { eventually, inParallel, KAPPNAV, statefulSet, waitFor } from '../support/index.ts';
import { pollute, STATE } from '../support/pollution.ts';

const KEY = 'scanner.example.net/seen';
const limited = (unlistedObjects) => ({ unlisted: { action: 'remove' }, breaker: { unlistedObjects } });

const polluteMany = (ns, amount) =>
  inParallel(Array(amount).keys(), 4, (index) => pollute(ns, `db-${index}`, { [KEY]: 'x' }));
const stillPolluted = async (ns) =>
  (await ns.get('StatefulSet')).items.filter(({ metadata }) => metadata.annotations).length;
const storedStops = async (ns) => JSON.parse((await ns.get('ConfigMap', STATE))?.data?.stops ?? '{}');

test.concurrent.for([
  ['forbidden', async (ns) => (await ns.grant({ mode: 'audit' }), () => ns.grant())],
  [
    'denied after their dry run',
    async (ns) => (await ns.grant(), interceptGuard(ns, ({ dryRun }) => (dryRun ? {} : deny()))),
  ],
])('patches that are %s use up nothing of the limit', async ([, obstruct], { ns, expect }) => {
  await polluteMany(ns, 21);
  const lift = await obstruct(ns);
  const guard = await ns.startGuard({ config: limited(20), grant: false });
  await waitFor(() => guard.logged({ event: 'patch-failed', status: 'firing' }).length === 21);
  expect(guard.logged({ event: 'unlisted-stopped' })).toEqual([]);
  expect(await storedStops(ns)).toEqual({ unlistedObjects: [] });

  await lift();
  await guard.waitForLog({ event: 'unlisted-stopped' }, 90_000);
  expect(await stillPolluted(ns)).toBe(1);
});

test.concurrent('a patch whose answer is lost counts, since it may have landed', async ({ ns, expect }) => {
  const proxy = await startProxy(ns.plane);
  proxy.inject(realPatches, loseAnswer);
  await polluteMany(ns, 6);
  const guard = await ns.startGuard({ config: limited(2), server: proxy.url });
  await guard.waitForLog({ event: 'unlisted-stopped' });
  expect(await stillPolluted(ns)).toBe(4);
  proxy.close();
});

test.concurrent.for(['the leader', 'a standby', 'a restarted guard'])(
  'the stored stop binds the webhook of %s, until resume',
  async (who, { ns, expect }) => {
    const options = { config: limited(2), args: who === 'a standby' ? ['--leader-elect'] : [] };
    await polluteMany(ns, 3);
    const first = await (who === 'the leader' ? ns.startGuardWithWebhook(options) : ns.startGuard(options));
    await waitFor(async () => (await storedStops(ns)).unlisted);
    if (who === 'a restarted guard') await first.stop();
    const guard = who === 'the leader' ? first : await ns.startGuardWithWebhook(options);
    if (who === 'a standby') expect(guard.logged({ event: 'leading' })).toEqual([]);

    await ns.create(statefulSet('new'), 'operator');
    const admitted = async () => {
      const write = { metadata: { annotations: { ...KAPPNAV, [KEY]: 'x' } } };
      const { body } = await ns.plane.api('PATCH', `${ns.path('StatefulSet', 'new')}?dryRun=All`, write);
      return body.metadata.annotations ?? {};
    };
    expect(await admitted()).toEqual({ [KEY]: 'x' });
    await ns.cli(['resume']);
    await eventually(async () => expect(await admitted()).toEqual({}));
  },
);
