/** Where nothing says what an operator does about a key, the answer is "unknown". */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { survey } from '../../src/commands/common/survey.ts';
import { fieldOf } from '../../src/objects/keys.ts';
import { onObjects } from '../inspect/setup.ts';
import { publicFile, statefulSet } from '../support/index.ts';
import { flowing, ownedBy } from './setup.ts';

const KEY = 'cost.example.com/centre';
const claims = (map, key) => ({ 'f:metadata': { [`f:${map}`]: { [`f:${key}`]: {} } } });

function ledger(name, { operation = 'Update', map = 'annotations', operator = 'ledger-operator' } = {}) {
  const managedFields = [
    { manager: operator, operation, fieldsV1: { 'f:spec': { 'f:selector': {} } } },
    { manager: 'stamper', operation: 'Update', fieldsV1: claims(map, KEY) },
  ];
  const set = statefulSet(name, ownedBy('db.acme.io/v1', 'Ledger'));
  return { ...set, metadata: { ...set.metadata, namespace: 'shop', [map]: { [KEY]: 'x' }, managedFields } };
}

const OBJECTS = [
  ledger('a'),
  ledger('b', { map: 'labels' }),
  ledger('c', { operator: 'vault-keeper-operator' }),
  ledger('applied', { operation: 'Apply' }),
];

test('the JSON lists such keys beside the risks, and they do not fail a pipeline', async () => {
  const { code, stdout } = await onObjects(['scan', '-o', 'json', '--fail-on', 'risk'], OBJECTS);
  const about = { kind: 'StatefulSet', namespace: 'shop', key: KEY };
  const { risks, unknown } = JSON.parse(stdout);
  expect({ code, risks, unknown }).toEqual({
    code: 0,
    risks: [],
    unknown: [
      { ...about, name: 'a', field: 'annotations', owner: 'ledger-operator' },
      { ...about, name: 'b', field: 'labels', owner: 'ledger-operator' },
      { ...about, name: 'c', field: 'annotations', owner: 'vault-keeper-operator' },
    ],
  });
});

test.for([
  [['scan'], /ledger-operator: 2 keys on 2 objects .* vault-keeper-operator: 1 key on 1 object/],
  [['report'], /ledger-operator: 2 keys on 2 objects.*vault-keeper-operator: 1 key on 1 object/],
  [['explain', 'sts/a'], /ledger-operator: 1 key on 1 object/],
  [['explain', 'sts/b'], /risks unknown for 1 key/],
])('%j counts them by operator, says how to find out, and promises nothing', async ([args, counts]) => {
  const { stdout } = await onObjects(args, OBJECTS.slice(0, 3));
  const text = flowing(stdout.replace(/<head>[^]*<\/head>/, ''));
  expect(text).toMatch(counts);
  expect(text).toMatch(/annotation-guard probe.*tools/);
  expect(text).not.toMatch(/keeps|no (known )?risk|none found/i);
});

const OPERATORS = publicFile('../operators');
const cells = OPERATORS ? readdirSync(OPERATORS).filter((name) => name !== 'README.md') : [];

test.skipIf(!OPERATORS)(
  'a key that a real operator took out is a risk or unknown, and no other key is a risk',
  async () => {
    const codes = new Set();
    for (const cell of cells) {
      const expected = JSON.parse(readFileSync(join(OPERATORS, cell, 'expected.json'), 'utf8'));
      const { objects } = await survey({ filename: [join(OPERATORS, cell, 'objects.yaml')] }, {});
      const raised = objects
        .flatMap(({ assessments }) => assessments)
        .filter(({ risk, unknown }) => risk ?? unknown);
      if (expected.healthy)
        expect
          .soft(
            raised.filter(({ risk }) => risk).map(({ risk }) => risk),
            cell,
          )
          .toEqual([]);
      if (cell.endsWith('-healthy'))
        expect
          .soft(
            raised.map(({ key }) => key),
            cell,
          )
          .toEqual([]);
      for (const { object, field, key, effect } of expected.risks) {
        const {
          risk,
          unknown,
          checks = [],
        } = raised.find(
          (each) =>
            `${each.subject.type.kind}/${each.subject.name}` === object &&
            each.key.key === key &&
            fieldOf(each.key) === field,
        ) ?? {};
        if (!unknown) expect.soft(effect, cell).toContain(risk?.effect);
        if (risk?.basis === 'inferred') expect.soft(risk.reason, cell).not.toContain('sync');
        for (const code of checks) codes.add(code);
      }
    }
    expect([...codes].sort()).toEqual(['owner-reaction', 'unknown-reaction']);
  },
);
