import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { objectAddress } from '../../src/views/html/rows.ts';
import { joinLists, sharedFixes } from '../../src/views/model.ts';

const RUNS = { seed: 12, numRuns: 300 };
const text = fc.oneof(
  fc.string(),
  fc.string({ unit: 'grapheme' }),
  fc.constantFrom('__proto__', 'a?b#c', '%2F'),
);

test('an address is the same after a browser has parsed it, and differs between objects', () => {
  const property = fc.property(text, text, text, (namespace, one, other) => {
    const address = objectAddress(namespace, one);
    expect(new URL(`file:///report.html#${address}`).hash).toBe(`#${address}`);
    expect(address).not.toContain('?');
    expect(address === objectAddress(namespace, other)).toBe(one === other);
  });
  fc.assert(property, RUNS);
});

test("an object's steps hold every command of every key, under that command's own advice", () => {
  const step = fc.record({
    side: fc.constantFrom('writer', 'owner', 'guard'),
    text: fc.constantFrom('a', 'b', '__proto__'),
    commands: fc.option(text, { nil: undefined }),
  });
  const row = fc.record({
    key: fc.record({ key: text, location: fc.constant('metadata') }),
    fixes: fc.array(step, { maxLength: 3 }).map((fixes) => () => fixes),
  });
  const property = fc.property(fc.array(row), (rows) => {
    const steps = new Map(sharedFixes(rows).map((each) => [each.text, each]));
    for (const { key, fixes } of rows) {
      for (const { text: advice, commands } of fixes()) {
        expect(steps.get(advice).keys).toContain(key.key);
        if (commands !== undefined) expect(steps.get(advice).commands).toContain(commands);
      }
    }
  });
  fc.assert(property, RUNS);
});

test('snippets for one list are joined into valid YAML with all their entries', () => {
  const entry = fc.record({
    keys: fc.array(fc.stringMatching(/^[a-z./]+$/), { minLength: 1 }),
    action: fc.constant('remove'),
  });
  const property = fc.property(fc.array(entry, { minLength: 1 }), fc.boolean(), (entries, indentSeq) => {
    const snippets = entries.map((each) => stringify({ spec: { rules: [each] } }, { indentSeq }).trimEnd());
    expect(joinLists(snippets).map((snippet) => parse(snippet))).toEqual([{ spec: { rules: entries } }]);
  });
  fc.assert(property, RUNS);
});

test('snippets that are no list, or go on after it, stay apart', () => {
  const snippets = ['a = 1', 'a = 2', 'list:\n  - a\nother: 1', 'list:\n  - b\nother: 1'];
  expect(joinLists(snippets)).toEqual(snippets);
});
