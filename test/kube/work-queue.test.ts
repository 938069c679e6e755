import fc from 'fast-check';
import { lastValueFrom, Subject } from 'rxjs';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { newestPerObject } from '../../src/kube/work-queue.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A queue whose every reconcile takes 10 ms. */
function queue(concurrency, delayAfter = () => undefined) {
  const [requests$, started, running] = [new Subject(), [], new Set()];
  const work = async (id) => {
    expect(running.has(id)).toBe(false);
    expect(running.add(id).size).toBeLessThanOrEqual(concurrency);
    started.push(id);
    await new Promise((resolve) => setTimeout(resolve, 10));
    running.delete(id);
    return delayAfter(id);
  };
  const finished = lastValueFrom(requests$.pipe(newestPerObject(work, { concurrency })), {
    defaultValue: 'done',
  });
  return {
    started,
    running,
    finished,
    ask: (id, urgent = true) => requests$.next({ id, urgent }),
    close: () => requests$.complete(),
  };
}

test('news goes ahead of a sweep, and many requests for one object make one more reconcile', async () => {
  const { ask, started } = queue(1);
  for (const id of ['a', 'b', 'c', 'd']) ask(id, false);
  for (const id of ['new', 'd', 'a', 'a', 'a']) ask(id);
  await vi.advanceTimersByTimeAsync(100);
  expect(started).toEqual(['a', 'new', 'd', 'a', 'b', 'c']);
});

test('a request that comes during a reconcile keeps its rank', async () => {
  const { ask, started } = queue(1, (id) => (id === 'a' && started.length === 1 ? 15 : undefined));
  for (const id of ['a', 'b', 'c', 'd', 'a']) ask(id, false);
  await vi.advanceTimersByTimeAsync(15);
  ask('b', false);
  await vi.advanceTimersByTimeAsync(100);
  // The delay that "a" asked for still holds.
  expect(started).toEqual(['a', 'b', 'c', 'a', 'd', 'b']);
});

test('a sweep ends although there is always more news than the queue can take', async () => {
  const { ask, started } = queue(4);
  for (let index = 0; index < 100; index++) ask(`news-${index}`);
  for (const id of ['a', 'b', 'c']) ask(id, false);
  await vi.advanceTimersByTimeAsync(50);
  expect(started.filter((id) => !id.startsWith('news'))).toEqual(['a', 'b', 'c']);
  expect(started).not.toContain('news-99');
});

test('a reconcile can ask for another, even in a month', async () => {
  const { ask, started } = queue(1, (id) => (id === 'soon' ? 1000 : 31 * 86_400_000));
  ask('soon');
  ask('late');
  await vi.advanceTimersByTimeAsync(1500);
  expect(started).toEqual(['soon', 'late', 'soon']);
});

test('closing finishes the running reconciles and drops the waiting ones', async () => {
  const { ask, close, started, running, finished } = queue(2);
  for (const id of ['a', 'b', 'c']) ask(id);
  close();
  const runningAtEnd = finished.then(() => running.size);
  await vi.advanceTimersByTimeAsync(100);
  expect(await runningAtEnd).toBe(0);
  expect(started).toEqual(['a', 'b']);
});

test('every request is followed by a reconcile, serially per object and within the bound', async () => {
  const requests = fc.array(fc.tuple(fc.constantFrom(...'abcdef'), fc.boolean(), fc.nat(15)), {
    maxLength: 40,
  });
  const property = fc.asyncProperty(requests, async (drawn) => {
    const { ask, close, started, finished } = queue(3);
    const askedAt = new Map();
    for (const [id, urgent, pause] of drawn) {
      askedAt.set(id, started.length);
      ask(id, urgent);
      await vi.advanceTimersByTimeAsync(pause);
    }
    await vi.advanceTimersByTimeAsync(200);
    close();
    await finished;
    for (const [id, position] of askedAt) expect(started.lastIndexOf(id)).toBeGreaterThanOrEqual(position);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
