import { expect, test } from 'vitest';
import { notice } from './samples.ts';
import { BUSY, dispatching, HANG, OK, seconds, WEBHOOK } from './virtual-time.ts';

const gaps = (requests) => requests.slice(1).map(({ at }, index) => at - requests[index].at);

test('retries back off to ten seconds, under one delivery id and one log line', async () => {
  const { accept, requests, log, dropped } = dispatching([WEBHOOK], (_, number) => (number < 8 ? BUSY : OK));
  accept(notice('removed'));
  await seconds(600);
  const waits = gaps(requests);
  expect(waits).toHaveLength(7);
  expect(waits[0]).toBeLessThan(1.7);
  for (const wait of waits.slice(3)) expect(wait).toSatisfy((gap) => gap > 4.99 && gap < 10.01);
  expect(new Set(requests.map(({ id }) => id)).size).toBe(1);
  expect(log.map(({ event }) => event)).toEqual(['delivery-failed', 'delivery-restored']);
  expect(dropped()).toBe(0);
});

test.for([
  { asked: 42, waited: 42 },
  { asked: 86_400, waited: 300 },
])('a Retry-After of $asked s silences the receiver for $waited s', async ({ asked, waited }) => {
  const limited = { result: 'retry', detail: 'HTTP 429', retryAfter: asked * 1000 };
  const { accept, requests, told } = dispatching([WEBHOOK], (_, number) => (number === 1 ? limited : OK));
  accept(notice('removed', 'a'));
  await seconds(5);
  accept(notice('removed', 'b'));
  await seconds(600);
  expect(gaps(requests)[0]).toBe(waited);
  expect(told()).toEqual(['notice removed a', 'notice removed a', 'notice removed b']);
});

test('a refused message is not sent again, and the next one tells of the loss', async () => {
  const refused = { result: 'rejected', detail: 'HTTP 403' };
  const { accept, requests, log, dropped } = dispatching([WEBHOOK], (_, number) =>
    number < 3 ? refused : OK,
  );
  for (const name of ['a', 'b', 'c', 'd']) {
    accept(notice('removed', name));
    await seconds(60);
  }
  expect(requests.map((request) => request.dropped)).toEqual([0, 1, 2, 0]);
  expect(dropped()).toBe(2);
  expect(log[0].msg).toBe('Receiver webhook failed: HTTP 403. Check the credentials. Dropped 1 alert.');
});

test('a message that fails for an hour makes way for the next', async () => {
  const { accept, requests, dropped } = dispatching([WEBHOOK], ({ alerts }) =>
    alerts[0].object.name === 'poison' ? BUSY : OK,
  );
  accept(notice('removed', 'poison'));
  await seconds(3500);
  accept(notice('removed', 'next'));
  await seconds(90);
  expect(dropped()).toBe(0);
  await seconds(20);
  expect(requests.at(-1)).toMatchObject({ dropped: 1, alerts: [{ object: { name: 'next' } }] });
  expect(dropped()).toBe(1);
});

test('closing sends what waits at once, and a retry keeps its delivery id', async () => {
  const { accept, requests, close, dropped } = dispatching([WEBHOOK], (_, number) =>
    number === 1 ? BUSY : OK,
  );
  accept(notice('removed', 'a'));
  await seconds(1.5);
  accept(notice('removed', 'b'));
  await close();
  await seconds(600);
  expect(requests.map(({ at }) => at)).toEqual([1, 1.5, 1.5]);
  expect(requests[1].id).toBe(requests[0].id);
  expect(dropped()).toBe(0);
});

test('closing waits for an open request and does not repeat it', async () => {
  const slowly = () => new Promise((resolve) => setTimeout(resolve, 2000, OK));
  const { accept, requests, close, dropped } = dispatching([WEBHOOK], slowly);
  accept(notice('removed'));
  await seconds(1.5);
  await Promise.all([close(), seconds(10)]);
  expect(requests).toHaveLength(1);
  expect(dropped()).toBe(0);
});

test('closing gives a receiver that hangs three seconds, and counts what is left', async () => {
  const { accept, close, dropped } = dispatching([WEBHOOK], () => HANG);
  accept(notice('removed', 'a'));
  await seconds(2);
  accept(notice('removed', 'b'));
  const [closedAt] = await Promise.all([close().then(() => Date.now()), seconds(60)]);
  expect(closedAt).toBe(5000);
  expect(dropped()).toBe(2);
});
