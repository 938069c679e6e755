import { FAILSAFE_SCHEMA, loadAll, Type, YAMLException } from 'js-yaml';
import { UserError } from '../../errors.ts';
import { HIDDEN } from '../../objects/masks.ts';
import { textAt, valueAt } from '../../objects/objects.ts';
import { typeFromLink, typeFromShape, withoutLogs, type TypeMeta } from './collectors.ts';
import { HOW_TO_SAVE } from './schema.ts';

const TAG = 'tag:yaml.org,2002:';

// All that is read from an object is text, so an unquoted 007 or 1.10 stays as it was typed.
const SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    new Type(`${TAG}null`, {
      kind: 'scalar',
      resolve: (text) => /^(~|null|Null|NULL)$/.test(String(text)),
      construct: () => null,
    }),
    new Type(`${TAG}merge`, { kind: 'scalar', resolve: (text) => text === '<<' }),
  ],
  explicit: [new Type(TAG, { kind: 'scalar', multi: true })],
});

/** How many values aliases may add to a file. */
const MOST_ALIASED_VALUES = 1_000_000;

const BARE_MARKER = /(?<=^|[\s[{,])\*{3}HIDDEN\*{3}/g;

// Where cat has joined files that each had one.
const JOINED_BOM = /^\ufeff/gm;

// No JSON value holds this, so it can only be where one ends and the next begins.
const BETWEEN_VALUES = /(?<=\})\s*\n(?=[ \t]*\{)/g;

/** The documents of a YAML or JSON text, without the empty ones. */
export function parseDocuments(text: string, source: string): unknown[] {
  const documents = parseJson([text]) ?? parseSeveral(withoutLogs(text).replace(JOINED_BOM, ''), source);
  return documents.filter((document) => document !== null && document !== undefined);
}

function parseJson(values: readonly string[]): unknown[] | undefined {
  try {
    return values.map((value): unknown => JSON.parse(value));
  } catch {
    return undefined;
  }
}

/** YAML, or JSON values in a row, as jq and "kubectl cluster-info dump" write them. */
function parseSeveral(text: string, source: string): unknown[] {
  if (!/^\s*\{/.test(text)) return parseYaml(text, source);
  return parseJson(text.split(BETWEEN_VALUES)) ?? parseYaml(text.replace(BETWEEN_VALUES, '$&--- '), source);
}

/** `yaml` takes over 10 times the CPU and 7 times the memory of js-yaml here (`npm run bench -- yaml`). */
function parseYaml(text: string, source: string, allowsTwins = false): unknown[] {
  try {
    // A bundle's redactor edits the text. Its marker then reads as an alias, and can make two keys the same.
    const plain = text.includes(HIDDEN) ? text.replace(BARE_MARKER, '_$&') : text;
    const documents = loadAll(plain, null, { schema: SCHEMA, json: allowsTwins });
    refuseExpansion(documents, text.length + MOST_ALIASED_VALUES, source);
    return documents;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (!allowsTwins && isAtMask(error)) return parseYaml(text, source, true);
    const line = error.mark ? `, line ${error.mark.line + 1}` : '';
    // The rest quotes the text, which may be a password.
    const reason = error.reason.replace(/( ["!]|: ).*/s, '');
    throw new UserError(`${source}${line}: not valid YAML or JSON: ${reason}. ${HOW_TO_SAVE}`);
  }
}

function isAtMask({ mark }: YAMLException): boolean {
  const [line = ''] = mark?.buffer.slice(mark.position).split('\n', 1) ?? [];
  return line.includes(HIDDEN);
}

/** A text without aliases has fewer values than characters. */
function refuseExpansion(documents: unknown[], budget: number, source: string): void {
  const waiting: unknown[] = [documents];
  for (let left = budget; waiting.length > 0;) {
    const children: unknown[] = Object.values(waiting.pop() as object);
    left -= children.length;
    if (left < 0) {
      throw new UserError(
        `${source}: its YAML aliases add more than ${MOST_ALIASED_VALUES} values, which is the limit. Write the values out.`,
      );
    }
    for (const child of children) if (typeof child === 'object' && child !== null) waiting.push(child);
  }
}

const MOST_NESTED_LISTS = 10;

/**
 * Each object of a document, with its kind where only the list or the file's place gives it.
 * The lists are emptied on the way, so that a large one is not held in memory beside what is made of it.
 */
export function* itemsOf(
  document: unknown,
  ofFile?: TypeMeta,
  ofList?: TypeMeta,
  depth = 0,
): Generator<unknown> {
  if (document === null || document === undefined) return;
  const items = depth > MOST_NESTED_LISTS ? undefined : listed(document);
  if (!items) {
    yield typed(document, ofFile, ofList);
    return;
  }
  const shared = itemType(document) ?? ofList;
  for (const [index, item] of items.entries()) {
    items[index] = undefined;
    yield* itemsOf(item, ofFile, shared, depth + 1);
  }
}

export function listed(document: unknown): unknown[] | undefined {
  if (Array.isArray(document)) return document as unknown[];
  const items = valueAt(document, ['items']);
  if (!Array.isArray(items) && items !== null) return undefined;
  const kind = textAt(document, ['kind']);
  const named = kind ? kind.endsWith('List') : valueAt(document, ['metadata']) !== undefined;
  return named ? ((items ?? []) as unknown[]) : undefined;
}

/** The API server's own lists name the kind once, and not in each item. */
function itemType(list: unknown): TypeMeta | undefined {
  const kind = textAt(list, ['kind'])?.slice(0, -'List'.length);
  return kind ? { apiVersion: textAt(list, ['apiVersion']), kind } : typeFromLink(list);
}

function typed(item: unknown, ofFile?: TypeMeta, ofList?: TypeMeta): unknown {
  const [apiVersion, kind] = [textAt(item, ['apiVersion']), textAt(item, ['kind'])];
  if ((apiVersion && kind) || typeof item !== 'object') return item;
  const type =
    ofList ?? typeFromLink(item) ?? (wasStored(item) ? (typeFromShape(item) ?? ofFile) : undefined);
  return { ...item, apiVersion: apiVersion || type?.apiVersion, kind: kind || type?.kind };
}

/** Whether it came from an API server, whatever else it lacks. */
export function wasStored(item: unknown): boolean {
  return ['uid', 'resourceVersion', 'managedFields'].some((field) => valueAt(item, ['metadata', field]));
}

export function isList(document: unknown): boolean {
  return !Array.isArray(document) && listed(document) !== undefined;
}
