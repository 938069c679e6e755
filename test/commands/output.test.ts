import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { writeData } from '../../src/commands/common/output.ts';
import { printableLines } from '../../src/text/escape.ts';

async function written(format, value) {
  const stream = new PassThrough();
  const all = text(stream);
  await writeData(format, value, stream);
  stream.end();
  return all;
}

test('YAML holds the same as JSON for any parser, and cannot move the cursor', async () => {
  const parts = [
    ...' \n\t"\'#:-|\\=\x1b\x7f\x85\u202e\u2028é',
    '<<',
    'no',
    'y',
    '1_0',
    '0o7',
    '1:30',
    '2026-01-01',
    '---',
    'a',
  ];
  const odd = fc.array(fc.constantFrom(...parts), { maxLength: 5 }).map((each) => each.join(''));
  const item = fc.oneof(odd, fc.nat(), fc.dictionary(odd, fc.option(odd, { nil: undefined })));
  const lists = fc.array(item, { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(
      fc.dictionary(fc.constantFrom('risks', 'notes'), fc.oneof(item, lists)),
      async (value) => {
        const [yaml, json] = [await written('yaml', value), JSON.parse(await written('json', value))];
        expect([parse(yaml), parse(yaml, { version: '1.1' }), load(yaml)]).toEqual([json, json, json]);
        expect(printableLines(yaml)).toBe(yaml);
      },
    ),
    { seed: 1, numRuns: 150 },
  );
});

test('a long list comes out whole in YAML', async () => {
  const value = { risks: Array.from({ length: 250 }, (_, index) => ({ index, fix: 'a\nb\n\n' })), notes: [] };
  expect(parse(await written('yaml', value))).toEqual(value);
});
