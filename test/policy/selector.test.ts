import fc from 'fast-check';
import { expect } from 'vitest';
import { fromLabelSelector, parseSelector, selects } from '../../src/objects/selector.ts';
import { test } from '../support/fixtures.ts';

const KEYS = ['tier', 'example.com/rank'];
const VALUES = ['db', 'Web', '', '2', '10'];
const key = fc.constantFrom(...KEYS);
const value = fc.constantFrom(...VALUES);
const values = fc.array(fc.constantFrom(...VALUES.filter(Boolean)), { minLength: 1, maxLength: 3 });
const space = fc.constantFrom('', ' ');
const joined = (...parts) => fc.tuple(...parts).map((each) => each.join(''));

const clause = fc.oneof(
  joined(fc.constantFrom('', '!'), key),
  joined(key, space, fc.constantFrom('=', '==', '!='), space, value),
  joined(key, fc.constantFrom('>', '<'), fc.constantFrom('2', '9')),
  joined(
    key,
    fc.constantFrom(' in', ' notin'),
    space,
    values.map((list) => `(${list.join(', ')})`),
  ),
);
const selectorText = fc.array(clause, { minLength: 1, maxLength: 3 }).map((clauses) => clauses.join(', '));

const CHOICES = [undefined, ...VALUES];
const LABEL_SETS = CHOICES.flatMap((one) => CHOICES.map((other) => ({ [KEYS[0]]: one, [KEYS[1]]: other })));

test('a selector picks the same objects as it does on the API server', async ({ ns }) => {
  const objects = await Promise.all(
    LABEL_SETS.map((labels, index) =>
      ns.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `map-${index}`, labels } }),
    ),
  );
  const names = (items) => items.map(({ metadata }) => metadata.name).sort();
  await fc.assert(
    fc.asyncProperty(selectorText, async (text) => {
      const { body } = await ns.plane.api(
        'GET',
        `${ns.path('ConfigMap')}?labelSelector=${encodeURIComponent(text)}`,
      );
      const selector = parseSelector(text);
      expect(names(objects.filter(({ metadata }) => selects(selector, metadata.labels ?? {})))).toEqual(
        names(body.items),
      );
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("an Application's form of a selector means the same as its text", () => {
  const labels = fc.dictionary(key, value);
  const operator = fc.constantFrom('In', 'NotIn');
  fc.assert(
    fc.property(labels, labels, fc.record({ key, operator, values }), (present, matchLabels, requirement) => {
      const text = [
        ...Object.entries(matchLabels).map((pair) => pair.join('=')),
        `${requirement.key} ${requirement.operator.toLowerCase()} (${requirement.values})`,
      ].join(',');
      const structured = fromLabelSelector({ matchLabels, matchExpressions: [requirement] });
      expect(selects(structured, present)).toBe(selects(parseSelector(text), present));
    }),
    { seed: 1, numRuns: 500 },
  );
});
