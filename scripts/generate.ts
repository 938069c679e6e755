/** Writes the files that follow from the source. Tests fail while one of them is stale. */
import { writeFile } from 'node:fs/promises';
import { chartFiles } from './chart-files.ts';
import { SCHEMA_PATH, schemaText } from './json-schema.ts';
import { manualPages } from './manual/pages.ts';
import { versionedFiles } from './versions.ts';

await writeFile(SCHEMA_PATH, await schemaText());
for (const [path, content] of Object.entries(await chartFiles()))
  await writeFile(new URL(`../manifests/chart/${path}`, import.meta.url), content);
for (const [path, text] of await manualPages()) await writeFile(path, text);
for (const [path, text] of versionedFiles()) await writeFile(path, text);
