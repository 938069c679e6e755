import { textAt, valueAt } from '../../objects/objects.ts';
import { typeFromLink, typeFromShape, type TypeMeta } from './collectors.ts';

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
