/** Reads from a CRD which fields its resources have. */
import { textAt, valueAt, type KubeObject } from '../../objects/objects.ts';

/** Stands for the items of a list in a path. */
export const ITEM = '[]';

// Deeper maps belong to the types that a CRD borrows, such as a volume's claim template.
const DEEPEST = 8;

/** The schema of this resource's version. */
export function schemaOf({ apiVersion = '', kind }: KubeObject, definitions: readonly KubeObject[]): unknown {
  const [group, version] = apiVersion.split('/');
  const definition = definitions.find(
    (each) => textAt(each, ['spec', 'group']) === group && textAt(each, ['spec', 'names', 'kind']) === kind,
  );
  const served = [valueAt(definition, ['spec', 'versions']) ?? []].flat();
  return valueAt(
    served.find((each) => textAt(each, ['name']) === version),
    ['schema', 'openAPIV3Schema'],
  );
}

function takesAnyField(schema: unknown): boolean {
  // Saved YAML is read as text throughout.
  return String(valueAt(schema, ['x-kubernetes-preserve-unknown-fields'])) === 'true';
}

/** Whether the API server would store a field at this path. */
export function hasField(root: unknown, path: readonly string[]): boolean {
  if (path[0] === 'metadata') return true;
  let schema = root;
  for (const field of path) {
    const inner = valueAt(schema, ['properties', field]) ?? valueAt(schema, ['additionalProperties']);
    if (inner === undefined) return takesAnyField(schema);
    schema = inner;
  }
  return true;
}

/** The paths under `spec` that could hold annotations, or labels. */
export function mapsIn(root: unknown, map: 'annotations' | 'labels'): string[][] {
  const found: string[][] = [];
  const visit = (schema: unknown, path: string[]): void => {
    const [name = '', properties] = [path.at(-1), valueAt(schema, ['properties'])];
    const isMap = textAt(schema, ['additionalProperties', 'type']) === 'string' || takesAnyField(schema);
    if (isMap && name.toLowerCase().endsWith(map) && !/^match|selector/i.test(name)) found.push(path);
    else if (/metadata$/i.test(name) && !properties && takesAnyField(schema)) found.push([...path, map]);
    if (path.length >= DEEPEST) return;
    for (const [field, inner] of Object.entries(properties ?? {})) visit(inner, [...path, field]);
    const items = valueAt(schema, ['items']);
    if (items) visit(items, [...path, ITEM]);
  };
  visit(valueAt(root, ['properties', 'spec']), ['spec']);
  return found;
}
