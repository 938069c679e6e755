import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { configFrom } from '../../src/commands/common/configuration.ts';
import { configWarnings } from '../../src/config/warnings.ts';
import { SCHEMA_PATH } from '../../scripts/json-schema.ts';
import { PAGES, readPage } from './pages.ts';

const jsonSchema = JSON.parse(readFileSync(SCHEMA_PATH, 'utf8'));
const FIELDS = Object.keys(jsonSchema.properties);

/**
 * An example needs no marker. It is a YAML block in which at least half of the top-level names are fields of
 * a configuration, or what a block holds under `config` (chart values) or `config.yaml` (a ConfigMap).
 */
function examplesIn(markdown) {
  return [...markdown.matchAll(/^( *)```ya?ml\n([^]*?)^\1```/gm)].flatMap(([, , block]) =>
    parseAllDocuments(block).flatMap((document) => {
      expect(document.errors, block).toEqual([]);
      const data = document.toJS();
      const names = Object.keys(data ?? {});
      const known = names.filter((name) => FIELDS.includes(name));
      return known.length > 0 && known.length >= names.length / 2 ? [stringify(data)] : embeddedIn(data);
    }),
  );
}

function embeddedIn(data) {
  if (typeof data !== 'object' || data === null) return [];
  return Object.entries(data).flatMap(([name, value]) => {
    if (name === 'config.yaml' && typeof value === 'string') return [value];
    return name === 'config' && typeof value === 'object' ? [stringify(value)] : embeddedIn(value);
  });
}

test.for(PAGES)('every configuration in %s is valid and gets no warning', (page) => {
  for (const example of examplesIn(readPage(page))) {
    expect(configWarnings(configFrom(example, example), 0), example).toEqual([]);
  }
});

test('examples are found with a misspelled field, in chart values and in a ConfigMap, and nowhere else', () => {
  const blocks = [
    'mode: audit\nrulez: []',
    'replicas: 2\nconfig: { mode: audit }',
    'data: { config.yaml: "mode: audit" }',
    'kind: Pod',
  ];
  expect(examplesIn(blocks.map((block) => `\`\`\`yaml\n${block}\n\`\`\``).join('\n'))).toHaveLength(3);
  expect(examplesIn(readPage('README.md')).length).toBeGreaterThan(0);
});

function fieldNames(node) {
  if (typeof node !== 'object' || node === null) return [];
  return [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(fieldNames)];
}

test('the manual names every field', () => {
  const page = readPage('docs/reference/configuration.md') + readPage('docs/reference/tools.md');
  expect(fieldNames(jsonSchema).filter((name) => !new RegExp(`[\`.]${name}\``).test(page))).toEqual([]);
});
