import { beforeAll, describe, expect, test } from 'vitest';
import { runStorm } from '../../storm/storm.ts';

let storm;
beforeAll(async () => (storm = await runStorm({ minutes: 0.5, seed: 1, rate: 15 })), 600_000);

describe('a short storm', () => {
  test('breaks no invariant', () => {
    expect(storm.problems).toEqual([]);
  });

  test('gives the checker faults, writes and removals to check', () => {
    expect(storm.survived.length).toBeGreaterThan(0);
    expect(storm.audit.removals.length).toBeGreaterThan(0);
    expect(storm.journal.sought).toBeGreaterThan(0);
    expect(storm.guardWrites).toBeGreaterThan(storm.audit.patches);
  });
});
