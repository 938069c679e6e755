import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { writeData } from '../../src/commands/common/output.ts';
import { UserError } from '../../src/errors.ts';
import { selectSaved } from '../../src/sources/saved/select.ts';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { printableJson } from '../../src/text/escape.ts';
import { statefulSet } from '../support/index.ts';
import { tarGzOf, tarOf } from './archives.ts';
import { fileWith, folderWith } from './setup.ts';

const RUNS = { seed: 12, numRuns: 100 };
const read = (path) => selectSaved([path], {}, BUILT_IN_TOOLS);
const valuesOf = ({ subjects }) =>
  subjects.map(({ name, annotations }) => [name, annotations[0].value]).sort();

const value = fc.oneof(
  fc.string({ unit: 'grapheme' }),
  fc.constantFrom('}\n{', '\n---\n', '\n==== START logs for container a of pod b/c ====\n', 'null', '007'),
);
const objects = fc.array(value, { minLength: 1, maxLength: 5 }).map((values) =>
  values.map((note, index) => {
    const set = statefulSet(`db-${index}`, { annotations: { note } });
    return { ...set, metadata: { ...set.metadata, uid: `uid-${index}` } };
  }),
);
const format = fc.constantFrom(
  (items) => JSON.stringify({ kind: 'List', items }),
  (items) => items.map((item) => JSON.stringify(item)).join('\n'),
  (items) => items.map((item) => JSON.stringify(item, null, 4)).join('\n\n'),
  (items) => items.map((item) => `---\n${stringify(item)}---\n`).join(''),
  (items) => stringify({ kind: 'StatefulSetList', apiVersion: 'apps/v1', items }),
);
const encoding = fc.constantFrom(
  (content) => content,
  (content) => `\ufeff${content.replaceAll('\n', '\r\n')}`,
  (content) => Buffer.from(`\ufeff${content}`, 'utf16le'),
);
const container = fc.constantFrom(
  folderWith,
  (files) => fileWith(tarOf(files)),
  (files) => fileWith(tarGzOf(files)),
);

test('objects are read once each, however they are formatted, encoded, copied and packed', async () => {
  const copies = fc.array(fc.tuple(format, encoding), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(objects, copies, container, async (items, ways, pack) => {
    const files = ways.map(([print, encode], index) => [`${index}/sets.yaml`, encode(print(items))]);
    const source = await read(pack(Object.fromEntries(files)));
    expect(source.errors).toEqual([]);
    expect(valuesOf(source)).toEqual(items.map(({ metadata }) => [metadata.name, metadata.annotations.note]));
  });
  await fc.assert(property, RUNS);
});

/** Anything but a message for the user fails the test. */
const readOrRefuse = (path) =>
  read(path).catch((error) => (error instanceof UserError ? undefined : Promise.reject(error)));

test('an archive that is cut or changed anywhere never passes for whole with other content', async () => {
  const property = fc.asyncProperty(objects, fc.nat(), fc.boolean(), async (items, place, cut) => {
    const bytes = gzipSync(tarOf(Object.fromEntries(items.map((item, index) => [`${index}.json`, item]))));
    const whole = valuesOf(await read(fileWith(bytes)));
    bytes[place % bytes.length] ^= 0x10;
    const source = await readOrRefuse(fileWith(cut ? bytes.subarray(0, place % bytes.length) : bytes));
    expect(!source || source.errors.length > 0 ? whole : valuesOf(source)).toEqual(whole);
  });
  await fc.assert(property, RUNS);
});

test('a file of any JSON beside a good one never hides the good one', async () => {
  const key = fc.constantFrom(
    'kind',
    'apiVersion',
    'metadata',
    'items',
    'name',
    'uid',
    'managedFields',
    'spec',
  );
  const junk = fc.anything({ key, values: [fc.constantFrom(null, 1, 'List', 'v1', 'Pod', 'Status')] });
  const property = fc.asyncProperty(junk, async (content) => {
    const folder = folderWith({ 'pods.json': JSON.stringify(content), 'sets.json': statefulSet('good') });
    expect((await read(folder)).subjects.map(({ name }) => name)).toContain('good');
  });
  await fc.assert(property, { ...RUNS, numRuns: 300 });
});

test('JSON that is printed in pieces is the same text', async () => {
  const field = fc.oneof(
    fc.jsonValue(),
    fc.array(fc.jsonValue({ maxDepth: 1 }), { maxLength: 250, size: 'max' }),
  );
  const property = fc.asyncProperty(fc.dictionary(fc.string(), field, { maxKeys: 3 }), async (object) => {
    const stream = new PassThrough();
    const printed = text(stream);
    await writeData('json', object, stream);
    stream.end();
    expect(await printed).toBe(`${printableJson(object, 2)}\n`);
  });
  await fc.assert(property, RUNS);
});
