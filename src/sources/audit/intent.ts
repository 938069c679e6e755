/** What a request's body asks for. The log does not say which type of patch it is, and the server adds defaults. */
import { isPlainObject } from 'es-toolkit';
import { claimsByKey } from '../../objects/attribution.ts';
import { ITEM_NAMES, itemsBy, type Field } from '../../objects/diff.ts';
import { mapPath, placeOf } from '../../objects/keys.ts';
import { KEY_FIELDS, jsonPointer, nest, textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import type { Request } from './request.ts';

const DELETIONS = '$deleteFromPrimitiveList/';

export function keyMapsOf(kind: string): (readonly string[])[] {
  return KEY_FIELDS.map((map) => mapPath(kind, placeOf(map)));
}

/** Up to the first list. */
export function pathOf(kind: string, field: Field): string[] {
  const steps = field.path ?? [...mapPath(kind, field), field.key];
  const list = steps.findIndex((step) => typeof step !== 'string');
  return steps.slice(0, list < 0 ? undefined : list) as string[];
}

export function isApply({ verb, sent }: Request): boolean {
  return verb === 'patch' && textAt(sent(), ['kind']) !== undefined;
}

/** Whether a patch of any type names this path. */
export function touches(patch: unknown, path: readonly string[]): boolean {
  if (Array.isArray(patch))
    return patch.some(
      (step) => textAt(step, ['op']) !== 'test' && overlaps(`${textAt(step, ['path'])}`, path),
    );
  const [step, ...rest] = path;
  if (step === undefined || !isPlainObject(patch)) return patch !== undefined;
  const inner = valueAt(patch, [step]);
  return Array.isArray(inner) || valueAt(patch, [DELETIONS + step]) !== undefined || touches(inner, rest);
}

/** Whether a JSON pointer leads to this path, above it or below it. */
export function overlaps(pointer: string, path: readonly string[]): boolean {
  const [one, other] = [`${pointer}/`, `${jsonPointer(...path)}/`];
  return one.startsWith(other) || other.startsWith(one);
}

/** The JSON pointers of what a JSON patch sets. For a whole map of keys, those of its keys. */
export function pointersOf(patch: readonly unknown[]): string[] {
  return patch.flatMap((step) => {
    const [path = '', value] = [textAt(step, ['path']), valueAt(step, ['value'])];
    if (value === undefined || path.includes('/managedFields')) return [];
    const isMap = isPlainObject(value) && /\/(annotations|labels)$/.test(path);
    return isMap ? Object.keys(value).map((key) => path + jsonPointer(key)) : path;
  });
}

export function stepsOf(pointer: string): string[] {
  const [, ...steps] = pointer.split('/');
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** The object as the request would leave it. Its keys and finalizers are exact, and other fields are not. */
export function intended<Version extends KubeObject>(stored: Version, request: Request): Version {
  const sent = request.sent();
  if (Array.isArray(sent)) return withJsonPatch(stored, sent);
  const maps = keyMapsOf(stored.kind ?? '');
  if (request.verb === 'update') {
    const exact = [...maps, ['metadata', 'finalizers'], ['metadata', 'ownerReferences']];
    return exact.reduce(
      (object, path) => withValue(object, path, valueAt(sent, path) ?? undefined),
      merged(stored, sent, false) as Version,
    );
  }
  const entries = isApply(request) ? (stored.metadata.managedFields ?? []) : [];
  const dropped = maps.flatMap((path) =>
    [...claimsByKey(entries, path)].flatMap(([key, claims]) =>
      claims.every(({ manager, applied }) => applied && manager === request.manager)
        ? nest([...path, key], null)
        : [],
    ),
  );
  const result = [...dropped, sent].reduce((object, patch) => merged(object, patch, true), stored) as Version;
  return withValue(result, ['metadata', 'finalizers'], finalizersAfter(stored, request));
}

function finalizersAfter({ metadata: { finalizers = [] } }: KubeObject, request: Request): unknown[] {
  const list = (name: string): unknown[] | undefined => {
    const value = valueAt(request.sent(), ['metadata', name]);
    return value === undefined ? undefined : [value ?? []].flat();
  };
  const [sent, deleted] = [list('finalizers'), list(`${DELETIONS}finalizers`)];
  const adds = isApply(request) || (deleted ?? list('$setElementOrder/finalizers')) !== undefined;
  if (!adds) return sent ?? finalizers;
  return [...new Set([...finalizers, ...(sent ?? [])])].filter((name) => !deleted?.includes(name));
}

/** Without `adds`, it only changes values: what an update adds or leaves out may be a default. */
export function merged(stored: unknown, patch: unknown, adds: boolean): unknown {
  if (Array.isArray(stored) && Array.isArray(patch)) return mergedItems(stored, patch, adds);
  if (!isPlainObject(patch)) return patch;
  const result = new Map(Object.entries(isPlainObject(stored) ? stored : {}));
  for (const [name, value] of Object.entries(patch)) {
    if (name.startsWith('$') || name === 'managedFields' || name === 'status') continue;
    if (value === null && adds) result.delete(name);
    else if (value !== null && (adds || result.has(name)))
      result.set(name, merged(result.get(name), value, adds));
  }
  return Object.fromEntries(result);
}

function mergedItems(stored: unknown[], patch: unknown[], adds: boolean): unknown[] {
  for (const field of ITEM_NAMES) {
    const [items, sent] = [itemsBy(field, stored), itemsBy(field, patch)];
    if (!items || !sent || sent.size === 0) continue;
    for (const [name, item] of sent) {
      if (textAt(item, ['$patch']) === 'delete') items.delete(name);
      else if (adds || items.has(name)) items.set(name, merged(items.get(name), item, adds));
    }
    return [...items.values()];
  }
  return adds || !patch.some((item) => isPlainObject(item)) ? patch : stored;
}

/** Steps into a list are left out, since a list that was worked out may lack items. */
export function withJsonPatch<Version>(stored: Version, patch: readonly unknown[]): Version {
  return patch.reduce<Version>((object, step) => {
    const [operation = '', path] = [textAt(step, ['op']), stepsOf(textAt(step, ['path']) ?? '')];
    if (!['add', 'replace', 'remove'].includes(operation) || path[1] === 'managedFields') return object;
    const value = valueAt(step, ['value']);
    if (path[1] !== 'finalizers' || path.length !== 3) return withValue(object, path, value);
    const names: unknown[] = [valueAt(object, path.slice(0, 2)) ?? []].flat();
    const at = path[2] === '-' ? names.length : Number(path[2]);
    const edited = names.toSpliced(at, operation === 'add' ? 0 : 1, ...(value === undefined ? [] : [value]));
    return withValue(object, path.slice(0, 2), edited);
  }, stored);
}

/** A copy with one field set, or without it. */
export function withValue<Node>(node: Node, [step, ...rest]: readonly string[], value: unknown): Node {
  if (step === undefined || Array.isArray(node)) return node;
  const inner = valueAt(node, [step]);
  if (value === undefined && inner === undefined) return node;
  const others = Object.entries(node ?? {}).filter(([name]) => name !== step);
  const next = rest.length > 0 ? withValue(inner, rest, value) : value;
  return Object.fromEntries(next === undefined ? others : [...others, [step, next]]) as Node;
}
