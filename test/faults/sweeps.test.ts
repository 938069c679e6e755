/** A sweep plans ahead of its patches, and sends them over one connection. */
import { describe, expect } from 'vitest';
import { test } from '../support/fixtures.ts';
import { inParallel, KAPPNAV, statefulSet, waitFor } from '../support/index.ts';
import { catchUp, history, isClean, polluteUntilRemoved, STATUS } from '../support/pollution.ts';
import { realPatches, requestsTo } from './misbehaviour.ts';
import { startProxy } from './proxy.ts';

const NAMES = Array.from({ length: 120 }, (_, index) => `db-${100 + index}`);

async function pollutedBehindProxy(ns, finished) {
  await inParallel(NAMES, 8, (name) => ns.create(statefulSet(name, { annotations: KAPPNAV })));
  const proxy = await startProxy(ns.plane, undefined, { offersHttp2: true });
  finished(() => proxy.close());
  return proxy;
}

const allClean = async (ns, names) => {
  for (const name of names) await waitFor(isClean(ns, name));
};

describe.concurrent('a sweep', () => {
  test('uses HTTP/2, and loses nothing when that connection breaks', async ({ ns, onTestFinished }) => {
    const proxy = await pollutedBehindProxy(ns, onTestFinished);
    const multiplexed = (request) => realPatches(request) && request.httpVersion === 2;
    const fault = proxy.inject(multiplexed, ({ ask }) => ask().then(() => proxy.reset()), 1);
    await ns.startGuard({ server: proxy.url });
    await allClean(ns, NAMES);
    expect(fault.hits()).toBe(1);
    await waitFor(
      async () => new Set((await history(ns)).entries.map(({ object }) => object)).size === NAMES.length,
    );

    await polluteUntilRemoved(ns, 'lone');
    const versionsOf = (matches) => new Set(proxy.requests.filter(matches).map((each) => each.httpVersion));
    expect(versionsOf((request) => realPatches(request) && request.name === 'lone')).toEqual(new Set([1]));
    expect(versionsOf(requestsTo('watch'))).toEqual(new Set([1]));
  });

  test('keeps a key that is exempted after its removal was planned', async ({ ns, onTestFinished }) => {
    const proxy = await pollutedBehindProxy(ns, onTestFinished);
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const later = (request) => realPatches(request) && request.name >= NAMES[50];
    const fault = proxy.inject(later, ({ forward }) => held.then(() => forward()));
    await ns.startGuard({ server: proxy.url });
    await waitFor(() => fault.hits() > 0);
    const last = NAMES.at(-1);
    expect((await history(ns)).unconfirmed.map(({ object }) => object)).toContain(`StatefulSet.apps/${last}`);

    expect((await ns.cli(['exempt', `sts/${last}`, '--key', STATUS])).code).toBe(0);
    release();
    await allClean(ns, NAMES.slice(0, -1));
    await catchUp(ns);
    expect(await ns.annotations('StatefulSet', last)).toEqual({ [STATUS]: KAPPNAV[STATUS] });
  });
});
