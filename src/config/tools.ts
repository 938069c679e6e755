/** The configuration's `tools`: the user's entries, before the built-in ones. */
import { stringify } from 'yaml';
import * as z from 'zod';
import type { Tool } from '../tools/format.ts';
import { Tools } from '../tools/tools.ts';
import { BUILT_IN_ENTRIES } from './built-in-tools.ts';
import { YamlFile } from './parse.ts';
import { toolSchema } from './tool-schema.ts';

// Each new key is matched against every entry.
const MOST_ENTRIES = 500;
const OWNERS_FIELDS = [
  'reactions',
  'exceptions',
  'fixes',
  'copyFilter',
  'restartsPods',
  'readsAtStart',
] as const;

export const BUILT_IN_TOOLS = new Tools(BUILT_IN_ENTRIES);

export const toolsSchema = z
  .array(z.lazy(toolSchema))
  .max(MOST_ENTRIES, { error: `list at most ${MOST_ENTRIES} tools.` })
  .transform((typed, context) => {
    const entries = typed.map(identified);
    entries.forEach((entry, index) => {
      const [field, message] = problemOf(entry, entries.slice(0, index)) ?? [];
      if (field) context.addIssue({ code: 'custom', path: [index, field], message });
    });
    return entries.length > 0 ? new Tools(BUILT_IN_TOOLS, entries) : BUILT_IN_TOOLS;
  });

function plainName(name: string): string {
  return name.toLowerCase().replace(/^the /, '');
}

function namesakeOf(name: string): Tool | undefined {
  return (
    BUILT_IN_ENTRIES.find((each) => plainName(each.name) === plainName(name)) ??
    BUILT_IN_ENTRIES.find(({ id }) => id === plainName(name))
  );
}

function identified(entry: Omit<Tool, 'id'>): Tool {
  const namesake = namesakeOf(entry.name);
  if (!namesake) return { ...entry, id: entry.name };
  return { role: namesake.role, ...entry, id: namesake.id, name: namesake.name };
}

function problemOf(entry: Tool, earlier: readonly Tool[]): [field: string, message: string] | undefined {
  if (earlier.some(({ id }) => id.toLowerCase() === entry.id.toLowerCase()))
    return ['name', `another entry is for "${entry.name}" too. Merge the two.`];
  const namesake = BUILT_IN_ENTRIES.find(({ id }) => id === entry.id);
  if (namesake?.reactions && (namesake.role ?? 'operator') !== (entry.role ?? 'operator'))
    return [
      'role',
      `the built-in entry for ${entry.name} has another role. Leave it out, or use another name.`,
    ];
  const unused = OWNERS_FIELDS.find((field) => entry[field] !== undefined);
  if (unused && !entry.owns && !namesake?.reactions)
    return [unused, 'this needs "owns", which says by what the tool\'s objects are recognised.'];
  return undefined;
}

/** The `tools` of a valid configuration as YAML, with their aliases written out, to follow another file's text. */
export function toolsSection(text: string): string {
  const { tools } = new YamlFile(text).parse(z.object({ tools: z.array(z.unknown()).nullish() }));
  return tools?.length ? `\n${stringify({ tools }, { aliasDuplicateObjects: false })}` : '';
}
