import fc from 'fast-check';
import { expect, test } from 'vitest';
import { backoff } from '../../src/kube/backoff.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { item, page, pass, watchScripted } from './scripted-server.ts';

const fail = (error) => () => {
  throw error;
};
const gaps = (requests) => requests.slice(1).map(({ time }, index) => time - requests[index].time);
const listings = (events) => events.filter(({ type }) => type === 'listed').map(({ items }) => items);

test('lists metadata page by page, announces it whole, and watches from the version of the list', async () => {
  const pages = [page('10', ['a'], 'second'), page('10', [], 'third'), page('10', ['b'])];
  const { lists, watches, events } = watchScripted({ onList: () => pages.shift() });
  await pass(0);
  expect(lists.map((list) => list.continue)).toEqual([undefined, 'second', 'third']);
  expect(lists[0]).toMatchObject({
    limit: expect.any(String),
    accept: expect.stringContaining('as=PartialObjectMetadataList;'),
  });
  expect(events).toMatchObject([{ type: 'listed', items: ['a', 'b'] }, { type: 'live' }]);
  expect(watches).toMatchObject([
    {
      resourceVersion: '10',
      allowWatchBookmarks: 'true',
      accept: expect.stringContaining('as=PartialObjectMetadata;'),
    },
  ]);
});

test('forgets the pages of a list that expired half-way', async () => {
  const answers = [
    () => page('10', ['stale'], 'second'),
    fail(new ApiError(410, 'expired')),
    () => page('20', ['fresh']),
  ];
  const { events } = watchScripted({ onList: () => answers.shift()() });
  await pass(1000);
  expect(listings(events)).toEqual([['fresh']]);
});

test('resumes from the last event or bookmark, and passes on no bookmark', async () => {
  const { lists, watches, events } = watchScripted();
  await pass(0);
  watches[0].send('ADDED', item('a', '11'));
  watches[0].send('DELETED', item('a', '12'));
  watches[0].stream.end();
  await pass(1);
  watches[1].send('BOOKMARK', item('', '99'));
  watches[1].stream.end();
  await pass(1);
  expect(watches.map(({ resourceVersion }) => resourceVersion)).toEqual(['10', '12', '99']);
  expect(events.map(({ type }) => type)).toEqual(['listed', 'live', 'changed', 'deleted', 'live', 'live']);
  expect(lists).toHaveLength(1);
});

test.for([410, 504, 404])('lists again after an ERROR event with code %i', async (code) => {
  const { watches, events } = watchScripted({ onList: (_, number) => page(`${number}0`) });
  await pass(0);
  watches[0].send('ERROR', { code, message: 'no such version' });
  await pass(200);
  expect(events).toContainEqual({
    type: 'broken',
    problem: 'cannot watch configmaps in "shop": no such version',
  });
  expect(watches.map(({ resourceVersion }) => resourceVersion)).toEqual(['10', '20']);
});

test('backs off to between 5 and 10 s, with jitter, and never gives up', async () => {
  const { lists } = watchScripted({ onList: fail(new Error('refused')) });
  await pass(600_000);
  const pauses = gaps(lists);
  expect(pauses[0]).toBeLessThanOrEqual(200);
  expect(pauses.length).toBeGreaterThan(60);
  expect(pauses.slice(6).filter((pause) => pause < 5000 || pause > 10_000)).toEqual([]);
  expect(new Set(pauses.slice(6)).size).toBeGreaterThan(10);
});

test('starts its back-off afresh when a quiet watch had been working', async () => {
  const { watches } = watchScripted({ onWatch: (_, number) => number < 8 && fail(new Error('refused'))() });
  await pass(40_000);
  watches[7].stream.destroy(new Error('reset'));
  await pass(200);
  expect(watches).toHaveLength(9);
});

test('lists again when one version keeps failing', async () => {
  const { watches } = watchScripted({
    onList: (_, number) => page(`${number}0`),
    onWatch: ({ resourceVersion }) => resourceVersion === '10' && fail(new ApiError(500, 'cannot decode'))(),
  });
  await pass(5000);
  expect(watches.map(({ resourceVersion }) => resourceVersion)).toEqual(['10', '10', '10', '20']);
});

test('obeys Retry-After, and adds no list to the load of a busy server', async () => {
  const { lists, watches } = watchScripted({ onWatch: fail(new ApiError(429, 'busy', 30_000)) });
  await pass(120_000);
  expect(gaps(watches)).toEqual([30_000, 30_000, 30_000, 30_000]);
  expect(lists).toHaveLength(1);
});

test('notices within 10 s that a kind has come to be served', async () => {
  let served = false;
  const { events } = watchScripted({ served: () => served });
  await pass(0);
  served = true;
  await pass(10_000);
  expect(events.map(({ type }) => type)).toEqual(['absent', 'listed', 'live']);
});

test('aborts its request when nobody listens any more', async () => {
  const { watches, subscription } = watchScripted();
  await pass(0);
  expect(watches[0].signal.aborted).toBe(false);
  subscription.unsubscribe();
  expect(watches[0].signal.aborted).toBe(true);
});

test('reads the same events wherever the bytes are cut', async () => {
  const { watches, events } = watchScripted();
  await pass(0);
  const names = fc.array(fc.string({ unit: 'grapheme' }), { minLength: 1, maxLength: 4 });
  const cutAnywhere = fc.asyncProperty(names, fc.integer({ min: 1, max: 40 }), async (sent, size) => {
    events.length = 0;
    const bytes = Buffer.from(
      sent.map((name) => `${JSON.stringify({ type: 'ADDED', object: item(name, '11') })}\n`).join(''),
    );
    for (let at = 0; at < bytes.length; at += size) watches[0].stream.write(bytes.subarray(at, at + size));
    await pass(0);
    expect(events.map((event) => event.item)).toEqual(sent);
  });
  await fc.assert(cutAnywhere, { seed: 1, numRuns: 50 });
});

test('no count of failures and no Retry-After gives a hot loop, or a pause of more than five minutes', () => {
  const bounded = fc.property(fc.integer({ min: 1 }), fc.nat(), (failures, retryAfter) => {
    const pause = backoff(failures, retryAfter);
    expect(pause).toBeGreaterThanOrEqual(Math.max(100, Math.min(retryAfter, 300_000)));
    expect(pause).toBeLessThanOrEqual(300_000);
  });
  fc.assert(bounded, { seed: 1 });
});
