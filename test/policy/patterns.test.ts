import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UserError } from '../../src/errors.ts';
import { checkPattern, compilePatterns } from '../../src/objects/patterns.ts';

const SEEDED = { seed: 1, numRuns: 3000 };
const matches = (pattern, text) => compilePatterns([pattern]).matches(text);

test.for([
  ['*', 'example.com/key', true],
  ['strimzi.io*', 'strimzi.io/generation', true],
  ['example.com/**', 'example.com/key', true],
  ['example.com/*', 'sub.example.com/key', false],
  ['example.com/*', 'exampleXcom/key', false],
  ['example.com/*', 'Example.com/key', false],
  ['*.example.com/*', 'example.com/key', false],
  ['{,*.}example.com/*', 'example.com/key', true],
  ['example.com?key', 'example.com/key', true],
  ['shard-[0-3]', 'shard-2', true],
  ['shard-[!0-3]', 'shard-2', false],
  ['shard-{1..12}', 'shard-11', true],
  ['a*?*c', 'a.c', true],
  ['Go (linux)*', 'Go (linux) 1.2', true],
])('for %s and %s, a match is %s', ([pattern, text, expected]) => {
  expect(matches(pattern, text)).toBe(expected);
});

test('a pattern matches exactly what the regular expression with the same meaning does', () => {
  const MEANINGS = {
    '*': '.*',
    '?': '.',
    '.': '\\.',
    '/': '/',
    a: 'a',
    b: 'b',
    '[ab]': '[ab]',
    '[!a]': '[^a]',
    '{a,b.}': '(a|b\\.)',
  };
  const tokens = fc.array(fc.constantFrom('*', '*', ...Object.keys(MEANINGS)), {
    minLength: 1,
    maxLength: 7,
  });
  const texts = fc.array(fc.string({ unit: fc.constantFrom(...'aab./'), maxLength: 8 }), { minLength: 10 });
  fc.assert(
    fc.property(tokens, texts, (parts, samples) => {
      const regex = new RegExp(`^${parts.map((part) => MEANINGS[part]).join('')}$`);
      expect(samples.filter(compilePatterns([parts.join('')]).matches)).toEqual(
        samples.filter((text) => regex.test(text)),
      );
    }),
    SEEDED,
  );
});

test('every legal key is a valid pattern that names itself exactly', () => {
  const key = fc.stringMatching(
    /^([a-z0-9]([a-z0-9-]{0,8}[a-z0-9])?(\.[a-z]{1,5}){0,3}\/)?[A-Za-z0-9]([\w.-]{0,20}[A-Za-z0-9])?$/,
  );
  fc.assert(
    fc.property(key, (text) => {
      checkPattern(text, 'key');
      expect([...compilePatterns([text]).literals]).toEqual([text]);
    }),
    SEEDED,
  );
});

test('any text is either refused with an explanation or usable', () => {
  const source = fc.string({ unit: fc.constantFrom(...'ab/.*?[]{},!^-:+(@\\ '), maxLength: 12 });
  fc.assert(
    fc.property(source, fc.constantFrom('key', 'name', 'identity'), (text, target) => {
      try {
        checkPattern(text, target);
        compilePatterns([text]).matches(text.replace(/[*?]/g, 'a'));
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
      }
    }),
    SEEDED,
  );
});

// A backtracking matcher would not finish these in a lifetime.
test.for([`${'*a'.repeat(200)}*[b]*`, `${'*?'.repeat(100)}*b*`, `{a,?}{a,?}{a,?}${'*[a]'.repeat(100)}*b*`])(
  'pattern %#, written to be slow, is decided on the longest legal key',
  (pattern) => {
    checkPattern(pattern, 'key');
    const key = `${'a'.repeat(253)}/${'a'.repeat(62)}`;
    expect([matches(pattern, `${key}a`), matches(pattern, `${key}b`)]).toEqual([false, true]);
  },
);

test.for(['{a,b}'.repeat(100), 'a{1..999999999}', '{1..99}'.repeat(70)])(
  'braces %#, written to explode, are refused',
  (pattern) => {
    expect(() => checkPattern(pattern, 'key')).toThrow('more than 64 alternatives');
  },
);
