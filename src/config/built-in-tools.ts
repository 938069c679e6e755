/** Reads and checks src/tools/builtin. build.js runs this module, and bundles its result in its place. */
import { readdirSync, readFileSync } from 'node:fs';
import { parse } from 'node:path';
import { load } from 'js-yaml';
import type { Tool } from '../tools/format.ts';
import { HOOKS } from '../tools/hooks/index.ts';
import { YamlFile } from './parse.ts';
import { builtInTool } from './tool-schema.ts';

const FOLDER = new URL('../tools/builtin/', import.meta.url);
const schema = builtInTool(Object.keys(HOOKS) as [string, ...string[]]);

function readEntry(file: string): Tool {
  const text = readFileSync(new URL(file, FOLDER), 'utf8');
  const filename = `src/tools/builtin/${file}`;
  // Every test file reads all entries, and js-yaml is several times as fast. The other parser names an error's line.
  const entry = schema.safeParse(load(text, { filename })).data ?? new YamlFile(text, filename).parse(schema);
  return { id: parse(file).name, ...entry };
}

export const BUILT_IN_ENTRIES: readonly Tool[] = readdirSync(FOLDER)
  .filter((file) => /\.ya?ml$/.test(file))
  .map(readEntry)
  .sort((one, other) => (one.id < other.id ? -1 : 1));
