import { isDeepStrictEqual } from 'node:util';
import { fieldPath } from '../../objects/attribution.ts';
import type { FieldSet, ManagedFieldsEntry } from '../../objects/objects.ts';

type Entries = readonly ManagedFieldsEntry[];

/** Keys of the map at `path`, or items of the list of finalizers, that go back to what they were. */
export interface Rewind {
  readonly path: readonly string[];
  readonly keys: readonly string[];
}

export function isList({ path }: Rewind): boolean {
  return path.at(-1) === 'finalizers';
}

/** managedFields name the item of a set by its value. */
function claimNames(rewind: Rewind): string[] {
  return isList(rewind) ? rewind.keys.map((item) => `v:${JSON.stringify(item)}`) : fieldPath(rewind.keys);
}

/** As the API server tells entries apart: an applier has one entry, whichever API version it uses. */
function identity({ manager, operation, subresource, apiVersion }: ManagedFieldsEntry): string {
  return JSON.stringify([manager, operation, subresource, operation === 'Apply' ? '' : apiVersion]);
}

/**
 * The API server records who holds a field before it calls a webhook. Unless the claims on the rewound keys go back
 * too, the write still makes a new version and triggers every watch.
 */
export function rewindClaims(before: Entries, after: Entries, rewinds: readonly Rewind[]): Entries {
  const earlier = new Map(before.map((entry) => [identity(entry), entry]));
  const later = new Map(after.map((entry) => [identity(entry), entry]));
  // An entry whose only field was overwritten is gone from `after`.
  const entries = [...new Map([...earlier, ...later])].flatMap(([id, entry]) => {
    let fields = later.get(id)?.fieldsV1;
    for (const rewind of rewinds)
      fields = rewound(fields, earlier.get(id)?.fieldsV1, fieldPath(rewind.path), claimNames(rewind));
    const held = { ...fields };
    delete held['.'];
    return Object.keys(held).length > 0 ? { ...entry, fieldsV1: held } : [];
  });
  return sortedBy(entries, ({ operation, time = '', manager, apiVersion, subresource }) =>
    [operation, time, manager, apiVersion, subresource].join('\0'),
  );
}

/** Whether the same managers hold the same fields, in the part of each entry that `pick` returns. */
export function sameClaims(
  one: Entries,
  other: Entries,
  pick: (entry: ManagedFieldsEntry) => FieldSet | null | undefined,
): boolean {
  const picked = (entries: Entries): Map<string, unknown> =>
    new Map(entries.filter(pick).map((entry) => [identity(entry), pick(entry)]));
  return isDeepStrictEqual(picked(one), picked(other));
}

/**
 * Entries and fields are stored as the webhook leaves them, and the next write puts them in the API server's order.
 * In any other order, that write would make a new version even if it changed nothing.
 */
function sortedBy<Item>(items: readonly Item[], rank: (item: Item) => string): Item[] {
  return items.toSorted((one, other) => (rank(one) < rank(other) ? -1 : 1));
}

/** A node claims its own field if it is a leaf, or has the child ".". */
function claimsItself(node: FieldSet | null | undefined): boolean {
  return node !== undefined && (node === null || '.' in node || Object.keys(node).length === 0);
}

function rewound(
  now: FieldSet | null | undefined,
  old: FieldSet | null | undefined,
  path: readonly string[],
  keys: readonly string[],
): FieldSet | undefined {
  const children = new Map(Object.entries(now ?? {}));
  children.delete('.');
  const [head, ...rest] = path;
  for (const field of head === undefined ? keys : [head]) {
    const child = head === undefined ? old?.[field] : rewound(now?.[field], old?.[field], rest, keys);
    if (child !== undefined) children.set(field, child);
    else children.delete(field);
  }
  if (children.size === 0) return claimsItself(old) ? {} : undefined;
  if (claimsItself(old) || claimsItself(now)) children.set('.', {});
  return Object.fromEntries(sortedBy([...children], ([field]) => field));
}
