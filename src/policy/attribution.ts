import { groupOf, valueAt, type FieldSet, type ManagedFieldsEntry, type OwnerReference } from './objects.ts';

export interface Claim {
  readonly manager: string;
  readonly applied: boolean;
  /** When the manager last changed any of its fields, which may be later than this key. */
  readonly time?: string;
}

/** The API server's name for whoever wrote before it kept track. */
export const UNKNOWN_MANAGER = 'before-first-apply';

/** Beyond ten updaters, the API server files the claims of the oldest under this name. */
export const MERGED_MANAGERS = 'ancient-changes';

export function fieldPath(path: readonly string[]): string[] {
  return path.map((field) => `f:${field}`);
}

function namedManagers(entries: readonly ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  return entries.filter(({ manager }) => manager !== UNKNOWN_MANAGER);
}

function managerOf(entry: ManagedFieldsEntry): string {
  return entry.manager ?? 'unknown';
}

/** Who holds each key of the annotations map at `path`. */
export function claimsByKey(
  entries: readonly ManagedFieldsEntry[],
  path: readonly string[],
): Map<string, Claim[]> {
  const claims = new Map<string, Claim[]>();
  const fields = fieldPath(path);
  for (const entry of namedManagers(entries)) {
    const claim = { manager: managerOf(entry), applied: entry.operation === 'Apply', time: entry.time };
    for (const field of Object.keys(valueAt(entry.fieldsV1, fields) ?? {})) {
      if (!field.startsWith('f:')) continue;
      const key = field.slice(2);
      claims.set(key, [...(claims.get(key) ?? []), claim]);
    }
  }
  return claims;
}

export function isApplicationReference({ apiVersion, kind }: OwnerReference): boolean {
  return kind === 'Application' && groupOf(apiVersion) === 'app.k8s.io';
}

/** The managers that make the object what it is, as opposed to those that decorate or scale it. */
export function ownerManagers(
  entries: readonly ManagedFieldsEntry[],
  references: readonly OwnerReference[],
  templatePath: readonly string[],
): string[] {
  const harmless = [['f:metadata'], ['f:status'], ['f:spec', 'f:replicas'], fieldPath(templatePath)];
  const owningFields = references
    .filter((reference) => !isApplicationReference(reference))
    .map(({ uid }) => ['f:metadata', 'f:ownerReferences', `k:${JSON.stringify({ uid })}`]);
  const owners = namedManagers(entries).filter(
    ({ fieldsV1 = {} }) =>
      holdsFieldOutside(fieldsV1, harmless) ||
      owningFields.some((path) => valueAt(fieldsV1, path) !== undefined),
  );
  return [...new Set(owners.map(managerOf))];
}

function holdsFieldOutside(fields: FieldSet, paths: readonly (readonly string[])[]): boolean {
  return Object.entries(fields).some(([field, children]) => {
    if (field === '.') return false;
    const rests = paths.filter(([head]) => head === field).map((path) => path.slice(1));
    if (rests.length === 0) return true;
    if (rests.some((rest) => rest.length === 0)) return false;
    // A custom kind can declare its spec or template atomic, and whoever holds that has no fields under it.
    const heldWhole = field !== 'f:metadata' && Object.keys(children).length === 0;
    return heldWhole || holdsFieldOutside(children, rests);
  });
}
