import { isDeepStrictEqual } from 'node:util';
import { difference } from 'es-toolkit';
import { fieldPath, UNKNOWN_MANAGER } from '../../objects/attribution.ts';
import {
  jsonPointer,
  valueAt,
  type FieldSet,
  type KubeObject,
  type ManagedFieldsEntry,
} from '../../objects/objects.ts';

export type Operation = { op: 'add'; path: string; value: unknown } | { op: 'remove'; path: string };

type Node = Record<string, unknown>;
type Entries = readonly ManagedFieldsEntry[];

/** Keys of the map at `path`, or items of the list of finalizers, that go back to what they were. */
interface Rewind {
  readonly path: readonly string[];
  readonly keys: readonly string[];
}

/**
 * The JSON Patch that gives some keys their stored value and claim back. It changes `object`'s values to match.
 * A patch that does not apply fails the write, whatever the webhook's failurePolicy.
 */
export function repair(
  object: KubeObject,
  stored: KubeObject,
  rewinds: readonly Rewind[],
  subresource: string,
): Operation[] {
  const operations = rewinds.map((rewind) =>
    (isList(rewind) ? keepFinalizers : rewindValues)(object, stored, rewind),
  );
  const [before, after] = [stored.metadata.managedFields ?? [], object.metadata.managedFields ?? []];
  const rewound = rewindClaims(before, after, rewinds);
  // Up to 1.22, a review shows the stored object without its managedFields.
  const hidden = before.length === 0 && rewound.some(({ manager }) => manager !== UNKNOWN_MANAGER);
  // The stored entries also undo what the API server did on the side: new times, "before-first-apply" on an object
  // without managedFields, and "ancient-changes" on one with ten updaters.
  const claims = !hidden && isEmptyWrite(object, stored, rewound, subresource) ? before : rewound;

  const path = jsonPointer('metadata', 'managedFields');
  if (claims.length > 0) operations.push({ op: 'add', path, value: claims });
  else if (after.length > 0) operations.push({ op: 'remove', path });
  return operations;
}

/** In the stored order, since another order would make a new version. */
function keepFinalizers({ metadata }: KubeObject, stored: KubeObject, { path, keys }: Rewind): Operation {
  const [before, written] = [stored.metadata.finalizers ?? [], metadata.finalizers ?? []];
  const staying = new Set([...written, ...keys]);
  metadata.finalizers = [...before.filter((each) => staying.has(each)), ...difference(written, before)];
  return { op: 'add', path: jsonPointer(...path), value: metadata.finalizers };
}

function rewindValues(object: KubeObject, stored: KubeObject, { path, keys }: Rewind): Operation {
  const values = new Map(Object.entries(valueAt(object, path) ?? {}));
  for (const key of keys) {
    const value = valueAt(stored, [...path, key]);
    if (value === undefined) values.delete(key);
    else values.set(key, value);
  }

  const parentOf = (depth: number): Node => valueAt(object, path.slice(0, depth - 1)) as Node;
  if (values.size > 0 || valueAt(stored, path) !== undefined) {
    const value = (parentOf(path.length)[path.at(-1) ?? ''] = Object.fromEntries(values));
    return { op: 'add', path: jsonPointer(...path), value };
  }
  // A custom resource keeps empty maps, so those that the write made only to hold the key must go too.
  let depth = path.length;
  while (Object.keys(parentOf(depth)).length === 1 && valueAt(stored, path.slice(0, depth - 1)) === undefined)
    depth--;
  Reflect.deleteProperty(parentOf(depth), path[depth - 1] ?? '');
  return { op: 'remove', path: jsonPointer(...path.slice(0, depth)) };
}

/** Whether nothing is left of a write once its keys are rewound. */
function isEmptyWrite(object: KubeObject, stored: KubeObject, claims: Entries, subresource: string): boolean {
  const before = stored.metadata.managedFields ?? [];
  // The API server resets this part after admission, unless the kind has no status subresource. Then it is claimed.
  const reset = subresource === 'status' ? 'spec' : 'status';
  const writable = ({ metadata, ...rest }: KubeObject): unknown => {
    const { labels, annotations, finalizers, ownerReferences } = metadata;
    return { ...rest, [reset]: undefined, metadata: { labels, annotations, finalizers, ownerReferences } };
  };
  return (
    isDeepStrictEqual(writable(object), writable(stored)) &&
    (isDeepStrictEqual(object[reset], stored[reset]) ||
      sameClaims(before, claims, ({ fieldsV1 }) => fieldsV1?.[`f:${reset}`])) &&
    // An apply can take a share in a field, or give one up, without changing a value.
    sameClaims(before, claims, ({ operation, fieldsV1 }) => (operation === 'Apply' ? fieldsV1 : undefined))
  );
}

function isList({ path }: Rewind): boolean {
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
function rewindClaims(before: Entries, after: Entries, rewinds: readonly Rewind[]): Entries {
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
function sameClaims(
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
