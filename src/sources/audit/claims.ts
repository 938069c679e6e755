/** Works out managedFields from one version to the next, for a log that leaves them out. */
import { isEqual, isPlainObject, pick, toMerged, words } from 'es-toolkit';
import { fieldPath, UNKNOWN_MANAGER } from '../../objects/attribution.ts';
import { ITEM_NAMES, itemsBy } from '../../objects/diff.ts';
import type { Knowledge } from '../../objects/knowledge.ts';
import { groupOf, MANAGED_BY, type FieldSet, type ManagedFieldsEntry } from '../../objects/objects.ts';
import { COMMON_WORDS } from '../../diagnosis/conflict/parties.ts';
import { isoSeconds } from '../../time.ts';
import type { SavedObject } from '../saved/schema.ts';
import { isApply, pointersOf, stepsOf, withValue } from './intent.ts';
import type { Request } from './request.ts';

const KEYS = ['annotations', 'labels', 'finalizers'] as const;
// The API server keeps as many.
const MOST_ENTRIES = 10;
// A RedisCluster says nothing about "cluster-admin".
const GENERAL_KINDS = /^(cluster|server|instance|service|manager|system)$/;

export function withClaims(object: SavedObject, managedFields?: ManagedFieldsEntry[]): SavedObject {
  return { ...object, metadata: { ...object.metadata, managedFields } };
}

/** For an object that was made before the log began. Its keys may be anybody's, and the rest is its owner's. */
export function unknownClaims(object: SavedObject): ManagedFieldsEntry[] {
  const made = { ...bodyOf(object), metadata: pick(object.metadata, ['ownerReferences']) };
  return [
    { manager: UNKNOWN_MANAGER, operation: 'Update', fieldsV1: changedFields(undefined, made) },
    { manager: UNKNOWN_MANAGER, fieldsV1: {} },
  ];
}

/** Without `request`, the changes are nobody's. Without `was`, the request created the object. */
export function claimsAfter(
  was: SavedObject | undefined,
  is: SavedObject,
  tools: Knowledge,
  request?: Request,
): ManagedFieldsEntry[] {
  const [before, after] = [was && bodyOf(was), bodyOf(is)];
  const entries = (was?.metadata.managedFields ?? []).flatMap((entry): ManagedFieldsEntry | [] => {
    const fieldsV1 = keptFields(entry.fieldsV1 ?? {}, before, after);
    const isMakers = entry.manager === UNKNOWN_MANAGER && entry.operation !== undefined;
    const manager = isMakers && request && seemsOwner(request, is, tools) ? request.manager : entry.manager;
    return fieldsV1 ? { ...entry, manager, fieldsV1 } : [];
  });
  const changed = request && changedFields(before, after);
  if (!changed) return entries;
  const fields = request.mutations
    .flatMap(({ patch }) => pointersOf(patch))
    .reduce((left, pointer) => withValue(left, fieldPath(stepsOf(pointer)), undefined), changed);
  const { manager, time } = request;
  const own = entries.find((entry) => entry.manager === manager);
  const entry = {
    manager,
    operation: isApply(request) ? 'Apply' : 'Update',
    time: isoSeconds(time),
    fieldsV1: toMerged(own?.fieldsV1 ?? {}, fields),
  };
  if (own) return entries.with(entries.indexOf(own), entry);
  return [...(entries.length < MOST_ENTRIES ? entries : entries.toSpliced(2, 1)), entry];
}

/** Whether the writer is named like the resource that owns the object, or is a deployer where there is none. */
export function seemsOwner(
  { manager, author }: Request,
  { metadata }: SavedObject,
  tools: Knowledge,
): boolean {
  const [reference] = metadata.ownerReferences ?? [];
  if (!reference && tools.isDeployer(manager)) return true;
  const marks = [reference?.kind, groupOf(reference?.apiVersion ?? ''), metadata.labels?.[MANAGED_BY]];
  // The namespace in a ServiceAccount's name says little.
  const names = `${manager} ${author.user.split(':').at(-1)}`.toLowerCase();
  return words(marks.join(' ')).some((word) => {
    const lower = word.toLowerCase();
    return (
      lower.length > 3 && !COMMON_WORDS.has(lower) && !GENERAL_KINDS.test(lower) && names.includes(lower)
    );
  });
}

function bodyOf(object: SavedObject): object {
  const metadata = pick(object.metadata, [...KEYS, 'ownerReferences']);
  return { ...object, metadata, apiVersion: undefined, kind: undefined, status: undefined };
}

/** By their names in managedFields. Undefined for a value that is held as a whole. */
function childrenOf(value: unknown, name?: string): Map<string, unknown> | undefined {
  if (isPlainObject(value))
    return new Map(Object.entries(value).map(([field, inner]) => [`f:${field}`, inner]));
  if (!Array.isArray(value)) return undefined;
  if (name === 'f:finalizers') return new Map(value.map((item) => [`v:${JSON.stringify(item)}`, item]));
  for (const field of ['uid', ...ITEM_NAMES]) {
    const items = itemsBy(field, value);
    if (items) return new Map([...items].map(([id, item]) => [`k:${JSON.stringify({ [field]: id })}`, item]));
  }
  return undefined;
}

function changedFields(was: unknown, is: unknown, name?: string): FieldSet | undefined {
  if (is === undefined || isEqual(was, is)) return undefined;
  const [earlier, later] = [childrenOf(was, name), childrenOf(is, name)];
  if (!later) return {};
  return fieldSet(
    [...later].map(([inner, value]) => [inner, changedFields(earlier?.get(inner), value, inner)]),
  );
}

function keptFields(fields: FieldSet, was: unknown, is: unknown, name?: string): FieldSet | undefined {
  if (isEqual(was, is)) return fields;
  const [earlier, later] = [childrenOf(was, name), childrenOf(is, name)];
  if (!earlier || !later) return undefined;
  if (Object.keys(fields).length === 0) return fields;
  return fieldSet(
    Object.entries(fields).map(([inner, held]) => [
      inner,
      keptFields(held ?? {}, earlier.get(inner), later.get(inner), inner),
    ]),
  );
}

function fieldSet(entries: readonly (readonly [string, FieldSet | undefined])[]): FieldSet | undefined {
  const present = entries.filter(([, fields]) => fields !== undefined);
  return present.length > 0 ? (Object.fromEntries(present) as FieldSet) : undefined;
}
