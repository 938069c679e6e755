/** Planted faults for the checks that do not read the audit log themselves. */
import { range } from 'es-toolkit';
import { expect, test } from 'vitest';
import { checkJournal } from '../../storm/journal.ts';
import { memoryProblems } from '../../storm/memory.ts';

const removal = (value, answered, object = 'StatefulSet.apps/db') => ({
  namespace: 'shop',
  object,
  key: 'k',
  value,
  answered,
});
const REMOVALS = [removal('first', 10), removal('second', 20), removal('third', 40)];
const reading = (readAt, ...values) => ({
  namespace: 'shop',
  readAt,
  doneAt: readAt + 5,
  values: new Set(values.map((value) => `StatefulSet.apps/db k ${value}`)),
});

test.for([
  ['has the last value', [reading(50, 'third')], 0],
  ['has a value that was removed while it was read', [reading(38, 'third')], 0],
  ['is empty', [reading(50)], 1],
  ['has only an older value', [reading(50, 'first', 'second')], 1],
  ['has the value cut short', [reading(50, 'thir')], 1],
  ['lacked a value until the next removal hid that', [reading(30, 'first'), reading(50, 'third')], 1],
])('a journal that %s', ([, readings, missing]) => {
  expect(checkJournal(REMOVALS, readings)).toMatchObject({ missing: { length: missing }, sought: 1 });
});

test("another object's value does not count", () => {
  const removals = [...REMOVALS, removal('third', 41, 'StatefulSet.apps/other')];
  expect(checkJournal(removals, [reading(50, 'third')]).missing).toEqual([expect.stringContaining('/other')]);
});

test.for([
  ['is level', () => 90, 0],
  ['warms up', (minute) => Math.min(90, 60 + 10 * minute), 0],
  ['has spikes', (minute) => (minute % 2 === 0 ? 140 : 90), 0],
  ['leaks half a mebibyte a minute', (minute) => 85 + minute / 2, 1],
])('memory that %s', ([, at, problems]) => {
  const samples = range(360).map((index) => ({ minute: index / 12, mebibytes: at(index / 12) }));
  expect(memoryProblems(samples)).toHaveLength(problems);
});
