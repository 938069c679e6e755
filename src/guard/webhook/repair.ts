import { isDeepStrictEqual } from 'node:util';
import { difference } from 'es-toolkit';
import { UNKNOWN_MANAGER } from '../../objects/attribution.ts';
import { jsonPointer, valueAt, type KubeObject, type ManagedFieldsEntry } from '../../objects/objects.ts';
import { isList, rewindClaims, sameClaims, type Rewind } from './claims.ts';

export type Operation = { op: 'add'; path: string; value: unknown } | { op: 'remove'; path: string };

type Node = Record<string, unknown>;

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
function isEmptyWrite(
  object: KubeObject,
  stored: KubeObject,
  claims: readonly ManagedFieldsEntry[],
  subresource: string,
): boolean {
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
