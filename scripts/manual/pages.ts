/** Fills the parts of the manual that stand between `<!-- generated: NAME -->` and `<!-- end -->`. */
import { readdir, readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { chartValues } from './chart-values.ts';
import { commands, sharedFlags } from './commands.ts';
import { fields, toolFields } from './fields.ts';
import { alertTypes, metrics } from './telemetry.ts';
import { owners, signs, writers } from './tools.ts';

const DOCS = new URL('../../docs/', import.meta.url);
const GENERATED = /(<!-- generated: (\w+) -->)[^]*?(<!-- end -->)/g;

export const PARTS: Record<string, () => string | Promise<string>> = {
  alertTypes,
  chartValues,
  commands,
  fields,
  metrics,
  owners,
  sharedFlags,
  signs,
  toolFields,
  writers,
};

/** By their paths: the pages that have generated parts, with each part written anew. */
export async function manualPages(): Promise<Map<string, string>> {
  const parts = new Map<string, string>();
  for (const [name, generate] of Object.entries(PARTS)) parts.set(name, await generate());

  const pages = new Map<string, string>();
  for (const page of (await readdir(DOCS, { recursive: true })).filter((name) => name.endsWith('.md'))) {
    const filepath = fileURLToPath(new URL(page, DOCS));
    const old = await readFile(filepath, 'utf8');
    if (!old.match(GENERATED)) continue;
    const text = old.replace(GENERATED, (_all, start, name, end) => {
      if (!parts.has(name)) throw new Error(`docs/${page} asks for the unknown part "${name}".`);
      return `${start}\n\n${parts.get(name)}\n\n${end}`;
    });
    pages.set(filepath, await format(text, { ...(await resolveConfig(filepath)), filepath }));
  }
  return pages;
}
