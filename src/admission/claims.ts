import { isDeepStrictEqual } from 'node:util';
import { fieldPath, UNKNOWN_MANAGER } from '../policy/attribution.ts';
import type { FieldSet, ManagedFieldsEntry } from '../policy/objects.ts';

/** Keys of the annotations map at `path` that go back to what they were. */
export interface Rewind {
  readonly path: readonly string[];
  readonly keys: readonly string[];
}

function identity({ manager, operation, subresource, apiVersion }: ManagedFieldsEntry): string {
  return JSON.stringify([manager, operation, subresource, apiVersion]);
}

/**
 * The API server records who holds a field before it calls a webhook. Unless the claims on the rewound keys go back
 * too, the write still makes a new version and wakes every watcher.
 */
export function rewindClaims(
  before: readonly ManagedFieldsEntry[],
  after: readonly ManagedFieldsEntry[],
  rewinds: readonly Rewind[],
  valuesUnchanged: boolean,
): readonly ManagedFieldsEntry[] {
  const earlier = new Map(before.map((entry) => [identity(entry), entry]));
  const later = new Map(after.map((entry) => [identity(entry), entry]));
  // An entry whose only field was overwritten is gone from `after`.
  const entries = [...new Map([...earlier, ...later])].flatMap(([id, entry]) => {
    let fields = later.get(id)?.fieldsV1;
    for (const { path, keys } of rewinds)
      fields = rewound(fields, earlier.get(id)?.fieldsV1, fieldPath(path), fieldPath(keys));
    const { '.': _root, ...held } = fields ?? {};
    return Object.keys(held).length > 0 ? { ...entry, fieldsV1: held } : [];
  });
  if (!valuesUnchanged) return entries;

  // An apply to an object without managedFields also invents an entry for everything older.
  const real = before.length === 0 ? entries.filter(({ manager }) => manager !== UNKNOWN_MANAGER) : entries;
  const sameClaims =
    real.length === before.length &&
    real.every((entry) => isDeepStrictEqual(entry.fieldsV1, earlier.get(identity(entry))?.fieldsV1));
  return sameClaims ? before : entries;
}

/** A node claims its own field if it is a leaf, or has the child ".". */
function claimsItself(node: FieldSet | undefined): boolean {
  return node !== undefined && ('.' in node || Object.keys(node).length === 0);
}

function rewound(
  now: FieldSet | undefined,
  old: FieldSet | undefined,
  path: readonly string[],
  keys: readonly string[],
): FieldSet | undefined {
  const children = new Map(Object.entries(now ?? {}));
  children.delete('.');
  const [head, ...rest] = path;
  for (const field of head === undefined ? keys : [head]) {
    const child = head === undefined ? old?.[field] : rewound(now?.[field], old?.[field], rest, keys);
    if (child) children.set(field, child);
    else children.delete(field);
  }
  if (children.size === 0) return claimsItself(old) ? {} : undefined;
  if (claimsItself(old) || claimsItself(now)) children.set('.', {});
  return Object.fromEntries(children);
}
