import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { configFrom } from '../../src/commands/common/configuration.ts';
import { configWarnings } from '../../src/config/warnings.ts';
import { PROJECT } from '../support/index.ts';
import { SCHEMA_PATH, schemaText } from '../../scripts/json-schema.ts';

const stored = readFileSync(SCHEMA_PATH, 'utf8');
const editor = z.fromJSONSchema(JSON.parse(stored));
const read = (name) => readFileSync(join(PROJECT, 'config', name), 'utf8');
const shipped = [
  'default.yaml',
  ...readdirSync(join(PROJECT, 'config/examples')).map((name) => `examples/${name}`),
];

test('config/schema.json is what "npm run generate" writes', async () => {
  expect(stored).toBe(await schemaText());
});

test.for(shipped)('config/%s satisfies the JSON Schema, and loads without a warning', (name) => {
  expect(editor.safeParse(parse(read(name))).error).toBeUndefined();
  expect(configWarnings(configFrom(read(name)), Date.now())).toEqual([]);
});

test.for([
  'rulez: []',
  'mode: fast',
  'rules: [{ name: a }]',
  'tag: { zalando: {} }',
  'alerts: [{ type: slack }]',
])('the JSON Schema lets an editor flag %s', (text) =>
  expect(editor.safeParse(parse(text)).success).toBe(false),
);

test('config/default.yaml is the same as no configuration', () => {
  const meaning = (text) =>
    JSON.stringify(configFrom(text), (field, value) => (field === 'line' ? undefined : value));
  expect(meaning(read('default.yaml'))).toBe(meaning(''));
});
