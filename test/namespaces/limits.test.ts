/** What one tenant may cost. `npm run bench:tenants` runs the same at full size, and times the neighbour. */
import { range } from 'es-toolkit';
import { application, inParallel, KAPPNAV, statefulSet, waitFor } from '../support/index.ts';
import { catchUp, isClean, pollute, STATUS } from '../support/pollution.ts';
import { listing, test } from './setup.ts';
import { allowing, keys, large } from './tenants.ts';

const heap = (mebibytes) => ({ NODE_OPTIONS: `--max-old-space-size=${mebibytes}` });
const overLimit = (ns, status, more) => ({ event: 'over-limit', status, namespace: ns.name, ...more });
const troubleIn = (guard, ns) =>
  guard.logged(({ namespace, status }) => namespace === ns.name && status === 'firing');

test.concurrent(
  'large objects wait for room, and the ordinary ones beside them do not',
  async ({ ns, shop, billing, expect }) => {
    await inParallel(range(10), 4, (index) =>
      shop.create(statefulSet(`db-${index}`, { annotations: large(index) }), 'operator'),
    );
    await pollute(shop, 'db-9');
    const guard = await ns.startGuard({ args: listing(shop, billing), env: heap(64) });
    await guard.waitForLog(overLimit(shop, 'firing', { object: 'StatefulSet.apps/db-9', msg: /large/ }));
    await Promise.all([catchUp(shop), catchUp(billing)]);
    expect(await isClean(shop, 'db-9')()).toBe(false);

    await inParallel(range(6), 4, (index) => shop.delete('StatefulSet', `db-${index}`));
    await waitFor(isClean(shop, 'db-9'));
    await guard.waitForLog(overLimit(shop, 'resolved', { object: 'StatefulSet.apps/db-9' }));
    expect(troubleIn(guard, billing)).toEqual([]);
  },
);

test.concurrent(
  'an object with too many keys is left alone, at admission too, until it has fewer',
  async ({ ns, shop, expect }) => {
    const guard = await ns.startGuardWithWebhook({
      args: listing(shop),
      webhook: { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': shop.name } } },
    });
    const [owned, ...others] = Object.keys(KAPPNAV);
    await shop.create(statefulSet('db', { annotations: { ...keys(10_001), [owned]: 'mine' } }), 'operator');
    await pollute(shop, 'db');
    await guard.waitForLog(overLimit(shop, 'firing', { msg: /the limit is 10000/ }));
    await catchUp(shop);
    expect(await shop.annotations('StatefulSet', 'db')).toMatchObject(KAPPNAV);

    await shop.annotate('StatefulSet', 'db', keys(10_001, undefined, null), 'operator');
    await waitFor(async () => !(others[0] in (await shop.annotations('StatefulSet', 'db'))));
    // The guard judged no version in which the owner held this key, and still knows that it was overwritten.
    expect(Object.keys(await shop.annotations('StatefulSet', 'db'))).toEqual([owned]);
  },
);

test.concurrent(
  "an object with more keys than the team's patterns permit is left alone",
  async ({ ns, shop, expect }) => {
    await allowing(shop, JSON.stringify({ allow: [{ keys: range(10).map((index) => `*[a-z]-${index}*`) }] }));
    const guard = await ns.startGuard({ args: listing(shop), config: { teamAllowlists: true } });
    await pollute(shop, 'db', { ...keys(400), [STATUS]: 'x' });
    await guard.waitForLog(overLimit(shop, 'firing', { msg: /at most 333 keys/ }));
    await catchUp(shop);
    expect(await isClean(shop, 'db')()).toBe(false);
    await shop.patch('ConfigMap', 'annotation-guard-allow', { data: { 'allow.yaml': 'allow: []' } });
    await waitFor(isClean(shop, 'db'));
  },
);

test.concurrent(
  'Applications past their limit keep every key in their own namespace',
  async ({ ns, shop, billing, expect }) => {
    const guard = await ns.startGuard({ args: listing(shop, billing) });
    const matchExpressions = [{ key: 'a', operator: 'In', values: range(60_000).map(() => 'a') }];
    for (const name of ['one', 'two'])
      await shop.create({ ...application(name), spec: { selector: { matchExpressions } } });
    await guard.waitForLog({ event: 'watch-broken', namespace: shop.name, msg: /limit of 4 MiB/ });
    await pollute(shop, 'db');
    await guard.waitForLog({ event: 'blind', namespace: shop.name });
    await catchUp(billing);
    expect(await isClean(shop, 'db')()).toBe(false);
    await shop.delete('Application', 'two');
    await shop.patch('Application', 'one', { spec: { selector: null } });
    await waitFor(isClean(shop, 'db'), 90_000);
    expect(troubleIn(guard, billing)).toEqual([]);
  },
);
