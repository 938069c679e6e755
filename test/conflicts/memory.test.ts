import { serialize } from 'node:v8';
import { expect, test } from 'vitest';
import { ConflictDetector, CONFLICT_HORIZON } from '../../src/diagnosis/conflict/detector.ts';
import { Timeline } from './timeline.ts';

const KEY = 'example.com/tier';

function fight(object: Timeline) {
  for (const manager of ['gold', 'tin', 'gold', 'tin']) object.write(manager, KEY, manager);
  return object;
}

test('remembers at most 1,000 objects, and keeps a fight among them', () => {
  const detector = new ConflictDetector();
  const fought = fight(new Timeline({ detector }));
  for (let index = 0; index < 5000; index++)
    new Timeline({ detector, name: `db-${index}` }).write('labeller', KEY, 'x');

  expect(detector.size).toBe(1000);
  expect(fought.conflict()).toBeDefined();
});

test('still notices a tool that goes round more objects than there is room for', () => {
  const detector = new ConflictDetector();
  const objects = Array.from({ length: 1500 }, (_, index) => new Timeline({ detector, name: `db-${index}` }));
  for (let round = 0; round < 6; round++) {
    for (const object of objects) object.write('labeller', KEY, 'x');
    for (const object of objects) object.remove(KEY);
  }
  expect(objects.filter((object) => object.conflict()).length).toBeGreaterThan(100);
});

test('still notices a tool that goes round more keys than there is room for, one write at a time', () => {
  const fought = () => {
    const object = new Timeline();
    const keys = Array.from({ length: 24 }, (_, index) => `example.com/key-${index}`);
    for (let round = 0; round < 6; round++) {
      for (const key of keys) object.write('labeller', key, 'x');
      for (const key of keys) object.remove(key);
    }
    expect([...object.detector.exceeded]).toEqual(['fields']);
    return object.conflict().report.keys;
  };
  expect(fought().length).toBeGreaterThan(8);
  expect(fought()).toEqual(fought());
});

test('forgets healthy traffic long before it is full, and not a fight of one round', () => {
  const detector = new ConflictDetector({ objects: 10_000, quietObjects: 50, fields: 16, moves: 0 });
  const fought = new Timeline({ detector }).write('labeller', KEY, 'x').remove(KEY);
  for (let index = 0; index < 2000; index++)
    new Timeline({ detector, name: `healthy-${index}` }).write('agent', 'example.com/seen', 'x');
  expect(detector.size).toBe(51);
  for (let round = 0; round < 2; round++) fought.write('labeller', KEY, 'x').remove(KEY);
  expect(fought.conflict()).toBeDefined();
});

test('does not grow with the keys, managers and values that pass over one object', () => {
  const object = fight(new Timeline());
  for (let index = 0; index < 2000; index++) {
    const key = `example.com/run-${index}`;
    object.write(`tool-${index}`, key, 'x'.repeat(10_000)).remove(key);
    object.write(`tool-${index}`, 'example.com/baton', String(index));
  }
  expect(serialize(object.detector).length).toBeLessThan(10_000);
  expect(object.conflict()?.report.keys).toEqual([KEY]);
});

test('forgets an object after three quiet hours', () => {
  const { detector } = fight(new Timeline());
  detector.prune(CONFLICT_HORIZON - 1);
  expect(detector.size).toBe(1);
  detector.prune(CONFLICT_HORIZON);
  expect(detector.size).toBe(0);
});
