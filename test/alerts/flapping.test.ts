import { Subject } from 'rxjs';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { trackConditions } from '../../src/guard/outcomes/conditions.ts';
import { status } from '../../src/guard/outcomes/outcome.ts';
import { test } from '../support/fixtures.ts';
import { pollute, STATUS } from '../support/pollution.ts';
import { seconds } from './virtual-time.ts';

test('in audit mode, "polluted" fires once while the owner keeps stripping the key', async ({ ns }) => {
  const guard = await ns.startGuard({ config: { mode: 'audit' } });
  for (let round = 0; round < 4; round++) {
    await pollute(ns, 'db', { [STATUS]: 'x' });
    // The guard has seen each version once it reports a later object.
    await pollute(ns, `added-${round}`);
    await guard.waitForLog({ event: 'polluted', object: `StatefulSet.apps/added-${round}` });
    await ns.annotate('StatefulSet', 'db', { [STATUS]: null }, 'operator');
    await pollute(ns, `stripped-${round}`);
    await guard.waitForLog({ event: 'polluted', object: `StatefulSet.apps/stripped-${round}` });
  }
  const polluted = { event: 'polluted', object: 'StatefulSet.apps/db' };
  await guard.waitForLog({ ...polluted, status: 'resolved' });
  expect(guard.logged(polluted).map((record) => record.status)).toEqual(['firing', 'resolved']);
});

test('a condition changes with its keys, also where its summary does not', () => {
  const outputs$ = new Subject();
  const events = [];
  outputs$.pipe(trackConditions()).subscribe(({ event }) => events.push(event));
  for (const key of ['a', 'a', 'b'])
    outputs$.next(status('db', [{ type: 'lost', summary: '6 keys', keys: [key] }]));
  expect(events).toEqual(['firing', 'changed']);
});

describe('a key that comes back every two minutes', () => {
  async function flapping() {
    vi.useFakeTimers({ now: 0 });
    onTestFinished(() => void vi.useRealTimers());
    const outputs$ = new Subject();
    const events = [];
    outputs$.pipe(trackConditions()).subscribe(({ event }) => events.push(event));
    const present = (is) =>
      outputs$.next(status('db', is ? [{ type: 'polluted', summary: 'db has it' }] : []));
    for (let round = 0; round < 20; round++) {
      present(true);
      await seconds(1);
      present(false);
      await seconds(119);
    }
    expect(events.splice(0)).toEqual(['firing', 'resolved', 'firing']);
    return { outputs$, events, present };
  }

  test('resolves when it has been gone for ten minutes', async () => {
    const { events } = await flapping();
    await seconds(480);
    expect(events).toEqual([]);
    await seconds(1);
    expect(events).toEqual(['resolved']);
  });

  test('resolves at once when the guard removes it', async () => {
    const { outputs$, events, present } = await flapping();
    present(true);
    outputs$.next({ event: 'notice', entry: { action: 'removed', object: 'db' } });
    present(false);
    expect(events).toEqual(['notice', 'resolved']);
  });

  test("resolves at the end of the leader's term, since the next leader will not know of it", async () => {
    const { outputs$, events } = await flapping();
    outputs$.complete();
    expect(events).toEqual(['resolved']);
    expect(vi.getTimerCount()).toBe(0);
  });
});
