import { isDeepStrictEqual } from 'node:util';
import { textAt, valueAt, type KubeObject, type StringMap } from '../policy/objects.ts';
import { jsonPointer } from '../text/escape.ts';
import { rewindClaims, type Rewind } from './claims.ts';

export type Operation = { op: 'add'; path: string; value: unknown } | { op: 'remove'; path: string };

type Node = Record<string, unknown>;

/** The JSON Patch that gives some keys their stored value and claim back. It changes `object` to match. */
export function repair(
  object: KubeObject,
  stored: KubeObject,
  rewinds: readonly Rewind[],
  subresource: string,
): Operation[] {
  const operations = rewinds.map((rewind) => rewindValues(object, stored, rewind));
  const claims = object.metadata.managedFields ?? [];
  const unchanged = isDeepStrictEqual(written(object, subresource), written(stored, subresource));
  const rewound = rewindClaims(stored.metadata.managedFields ?? [], claims, rewinds, unchanged);

  const path = jsonPointer('metadata', 'managedFields');
  if (rewound.length > 0) operations.push({ op: 'add', path, value: rewound });
  else if (claims.length > 0) operations.push({ op: 'remove', path });
  return operations;
}

function rewindValues(object: KubeObject, stored: KubeObject, { path, keys }: Rewind): Operation {
  const values = new Map(Object.entries((valueAt(object, path) ?? {}) as StringMap));
  for (const key of keys) {
    const value = textAt(stored, [...path, key]);
    if (value === undefined) values.delete(key);
    else values.set(key, value);
  }

  const parentOf = (depth: number): Node => valueAt(object, path.slice(0, depth - 1)) as Node;
  if (values.size > 0) {
    const value = (parentOf(path.length).annotations = Object.fromEntries(values));
    return { op: 'add', path: jsonPointer(...path), value };
  }
  // A custom resource keeps empty maps, so those that the write made only to hold the key must go too.
  let depth = path.length;
  while (Object.keys(parentOf(depth)).length === 1 && valueAt(stored, path.slice(0, depth - 1)) === undefined)
    depth--;
  Reflect.deleteProperty(parentOf(depth), path[depth - 1] ?? '');
  return { op: 'remove', path: jsonPointer(...path.slice(0, depth)) };
}

/** The part of an object that a request can change. The API server resets the rest after admission. */
function written(object: KubeObject, subresource: string): unknown {
  const { labels, annotations, finalizers, ownerReferences } = object.metadata;
  const ignored = subresource === 'status' ? 'spec' : 'status';
  return { ...object, [ignored]: undefined, metadata: { labels, annotations, finalizers, ownerReferences } };
}
