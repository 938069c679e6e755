import fc from 'fast-check';
import { expect, test } from 'vitest';
import { countRemoval, NEW_TALLY, rule } from '../../src/guard/controller/breaker.ts';
import { breakerSection, restoreObjects } from '../../src/state/object-state.ts';
import { decodeState } from '../../src/state/stored.ts';

const MINUTE = 60_000;
const settings = { removals: 3, window: 10 * MINUTE, unlistedObjects: 20 };
const [ID, KEY, writers] = ['StatefulSet.apps/db', 'example.com/key', ['tool']];

/** Plays a writer that returns after each of `absences`, and gives the times of the removals. */
function play(absences, onFight, restart = (tally) => tally) {
  let tally = NEW_TALLY;
  let now = 1_000_000;
  return absences.map((absence) => {
    now += absence;
    for (;;) {
      const attempt = { writers, onFight, lastRemoval: tally.removals.at(-1) };
      const ruling = rule(Object.freeze(tally), attempt, { now, settings });
      expect(rule(ruling.tally, attempt, { now, settings }), 'asking again').toEqual(ruling);
      tally = ruling.tally;
      if (ruling.waitUntil === undefined) break;
      expect(ruling.waitUntil).toBeGreaterThan(now);
      now = ruling.waitUntil;
    }
    tally = restart(countRemoval(Object.freeze(tally), writers, { now, settings }));
    return now;
  });
}

const gaps = (times) => times.slice(1).map((time, index) => time - times[index]);
const absences = fc.array(fc.oneof(fc.nat(3000), fc.nat(30 * MINUTE)), { maxLength: 40 });

test('the pause of a hold starts at one window, doubles, and stops growing at a day', () => {
  const pauses = gaps(play(Array(13).fill(0), 'hold')).map((gap) => gap / MINUTE);
  expect(pauses).toEqual([0, 0, 10, 20, 40, 80, 160, 320, 640, 1280, 1440, 1440]);
});

test('a key that returns less often than the limit is never held', () => {
  expect(gaps(play(Array(20).fill(4 * MINUTE), 'hold'))).toEqual(Array(19).fill(4 * MINUTE));
});

test('persist goes on for ever against a writer that stays away for 2 s', () => {
  expect(gaps(play(Array(1000).fill(2000), 'persist'))).toEqual(Array(999).fill(2000));
});

test('under hold, no window ever has more removals than the limit', () => {
  const property = fc.property(absences, (drawn) => {
    const times = play(drawn, 'hold');
    times
      .slice(3)
      .forEach((time, index) => expect(time - times[index]).toBeGreaterThanOrEqual(settings.window));
  });
  fc.assert(property, { seed: 1 });
});

test('under persist, removals past the limit are at least a second apart', () => {
  const property = fc.property(absences, (drawn) => {
    const times = play(drawn, 'persist');
    for (let round = 3; round < times.length; round++)
      if (times[round] - times[round - 3] < settings.window)
        expect(times[round] - times[round - 1]).toBeGreaterThanOrEqual(1000);
  });
  fc.assert(property, { seed: 2 });
});

test('once a key has repeated, a restart changes no later decision to hold', () => {
  const restart = (tally) => {
    const section = breakerSection(new Map([[ID, { breaker: new Map([[KEY, tally]]) }]]));
    const breaker = JSON.parse(JSON.stringify([...section]));
    if (breaker.length === 0) return tally;
    return restoreObjects({ ...decodeState(undefined), breaker }, new Map())
      .get(ID)
      .breaker.get(KEY);
  };
  fc.assert(
    fc.property(absences, (drawn) => void expect(play(drawn, 'hold', restart)).toEqual(play(drawn, 'hold'))),
    { seed: 3 },
  );
});
