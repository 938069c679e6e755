import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { manualPages, PARTS } from '../../scripts/manual/pages.ts';
import { versionedFiles } from '../../scripts/versions.ts';
import { PAGES, readPage } from './pages.ts';

test('each generated part of the manual is what "npm run generate" writes', async () => {
  for (const [path, text] of await manualPages()) expect(readFileSync(path, 'utf8'), path).toBe(text);
});

test("the chart, the manifests and the manual have the package's version", () => {
  for (const [path, text] of versionedFiles()) expect(readFileSync(path, 'utf8'), path).toBe(text);
});

test('each generated part is on one page', () => {
  const used = PAGES.flatMap((page) => [...readPage(page).matchAll(/<!-- generated: (\w+) -->/g)]);
  expect(used.map(([, name]) => name).sort()).toEqual(Object.keys(PARTS).sort());
});
