import fc from 'fast-check';
import { expect, test } from 'vitest';
import { objectAddress } from '../../src/views/html/rows.ts';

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
