/** Finds the fields that the last-applied manifest sets, and that the stored object lacks. */
import { isPlainObject } from 'es-toolkit';
import { fieldPath } from '../objects/attribution.ts';
import { spell, type Segment } from '../objects/diff.ts';
import { isMasked } from '../objects/masks.ts';
import { textAt, valueAt, type KubeObject } from '../objects/objects.ts';
import {
  findAnnotation,
  LAST_APPLIED,
  mainManagers,
  type Subject,
  type UnstoredField,
} from '../objects/subject.ts';

interface Gap {
  readonly path: readonly Segment[];
  readonly isZero: boolean;
  /** Whether another value is stored in its place. */
  readonly isReplaced: boolean;
}

// A generated CRD can repeat one such field hundreds of times.
const MOST_FIELDS = 50;
const DEEPEST = 100;
// The API server stores each key of these maps, so one that is missing was taken out.
const KEY_MAPS = ['annotations', 'labels'];

export function unstoredFields(subject: Subject, object: KubeObject, manifest: unknown): UnstoredField[] {
  if (!describes(manifest, subject, object)) return [];
  const gaps: Gap[] = [];
  for (const [name, value] of Object.entries(manifest as object))
    if (!['apiVersion', 'kind', 'metadata', 'status'].includes(name))
      compare([name], value, valueAt(object, [name]), gaps);
  if (gaps.length === 0) return [];

  const writers = findAnnotation(subject, LAST_APPLIED)?.writers ?? [];
  // A deployer that has taken the object over leaves the old manifest on it.
  const isInUse = subject.owners.length === 0 || mainManagers(subject).some((each) => writers.includes(each));
  return gaps
    .filter((gap) => isInUse && !isAnothersDoing(gap, object, writers))
    .map(({ path, isZero }) => ({
      key: spell(path),
      path,
      isZero,
      location: 'metadata',
      writers,
      declared: true,
    }));
}

/** Operators copy the annotation from their resource, and another API version has other fields. */
function describes(manifest: unknown, { type, name }: Subject, object: KubeObject): boolean {
  // A ConfigMap is read without its data, all of which the API server stores.
  if (type.kind === 'ConfigMap' || textAt(manifest, ['kind']) !== type.kind) return false;
  // The items of a list name no version, but the kind that was asked for does.
  const version = textAt(type, ['version']) ?? object.apiVersion?.split('/').at(-1);
  return (
    textAt(manifest, ['metadata', 'name']) === name &&
    textAt(manifest, ['apiVersion']) === (type.group ? `${type.group}/${version}` : version)
  );
}

/** It runs for each applied object, so `path` is one array that grows and shrinks. */
function compare(path: Segment[], wanted: unknown, stored: unknown, gaps: Gap[]): void {
  if (gaps.length >= MOST_FIELDS || path.length > DEEPEST) return;
  const isZero = wanted === false || wanted === 0 || wanted === '';
  const enter = (step: Segment, inner: unknown, storedInner: unknown): void => {
    if (inner === storedInner) return;
    path.push(step);
    compare(path, inner, storedInner, gaps);
    path.pop();
  };

  if (stored === undefined || stored === null) {
    if (setsAnything(wanted, path.length)) gaps.push({ path: [...path], isZero, isReplaced: false });
  } else if (isZero) {
    if (isAnotherValue(stored)) gaps.push({ path: [...path], isZero, isReplaced: true });
  } else if (Array.isArray(wanted) && Array.isArray(stored)) {
    for (const [step, item, storedItem] of pairs(wanted, stored)) enter(step, item, storedItem);
  } else if (isPlainObject(wanted) && isPlainObject(stored)) {
    for (const name of Object.keys(wanted))
      if (path.at(-1) !== 'metadata' || !KEY_MAPS.includes(name))
        enter(name, wanted[name], valueAt(stored, [name]));
  }
}

/** Than a zero. Saved YAML is read as text throughout. */
function isAnotherValue(stored: unknown): boolean {
  const text = typeof stored === 'object' ? '' : `${stored as string}`;
  return !['false', '0', ''].includes(text) && !isMasked(text);
}

function setsAnything(value: unknown, depth: number): boolean {
  if (Array.isArray(value)) return value.length > 0;
  if (!isPlainObject(value)) return value !== null;
  return depth < DEEPEST && Object.values(value).some((inner) => setsAnything(inner, depth + 1));
}

/** The items that both lists have. The API server drops no item, so a missing one is another writer's doing. */
function pairs(wanted: readonly unknown[], stored: readonly unknown[]): [Segment, unknown, unknown][] {
  if (!isPlainObject(wanted[0])) return [];
  for (const field of ['mountPath', 'name']) {
    const names = wanted.map((item) => textAt(item, [field]) ?? '');
    if (names.some((name) => name === '' || isMasked(name)) || new Set(names).size < names.length) continue;
    const byName = new Map(stored.map((item) => [textAt(item, [field]), item]));
    return names.flatMap((value, index): [Segment, unknown, unknown][] =>
      byName.has(value) ? [[{ field, value }, wanted[index], byName.get(value)]] : [],
    );
  }
  return wanted.length === stored.length
    ? wanted.map((item, index) => [{ field: '', value: index }, item, stored[index]])
    : [];
}

/** Whether a later writer explains the gap as well as the API server does. */
function isAnothersDoing(
  { path, isZero, isReplaced }: Gap,
  { metadata: { managedFields } }: KubeObject,
  writers: readonly string[],
): boolean {
  if (isZero && !isReplaced) return false;
  if (!managedFields?.length || spell(path) === 'spec.replicas') return isReplaced;
  // Whoever replaces a value holds it, and whoever takes a field out often sets the one beside it.
  const near = isReplaced || path.length <= 2 ? path : path.slice(0, -1);
  const firstItem = near.findIndex((step) => typeof step === 'object');
  const fields = fieldPath((firstItem < 0 ? near : near.slice(0, firstItem)) as string[]);
  return managedFields.some(
    ({ manager = '', fieldsV1 }) => !writers.includes(manager) && valueAt(fieldsV1, fields) !== undefined,
  );
}
