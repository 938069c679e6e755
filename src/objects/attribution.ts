import { difference, uniq } from 'es-toolkit';
import { isKubernetes } from './managers.ts';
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
    const held = valueAt(entry.fieldsV1, fields);
    if (!held) continue;
    const claim = { manager: managerOf(entry), applied: entry.operation === 'Apply', time: entry.time };
    for (const field of Object.keys(held)) {
      if (!field.startsWith('f:')) continue;
      const key = field.slice(2);
      claims.set(key, claims.get(key)?.concat(claim) ?? [claim]);
    }
  }
  return claims;
}

export function isApplicationReference({ apiVersion, kind }: OwnerReference): boolean {
  return kind === 'Application' && groupOf(apiVersion) === 'app.k8s.io';
}

export interface Ownership {
  /** Every manager that counts as an owner, the main ones first. */
  readonly owners: readonly string[];
  /** The owners that did not make the object, and only edited a field of it. */
  readonly editors: readonly string[];
}

const NOBODY: readonly string[] = [];

export const REPLICAS = ['f:spec', 'f:replicas'];

/** The fields that a manager can hold without being an owner. */
export function harmlessFields(templatePath: readonly string[]): string[][] {
  return [['f:metadata'], ['f:status'], REPLICAS, fieldPath(templatePath)];
}

/** The managers that make the object what it is, as opposed to those that decorate or scale it. */
export function ownershipOf(
  entries: readonly ManagedFieldsEntry[],
  references: readonly OwnerReference[],
  templatePath: readonly string[],
): Ownership {
  const harmless = harmlessFields(templatePath);
  const referenceFields = references
    .filter((reference) => !isApplicationReference(reference))
    .map(({ uid }) => ['f:metadata', 'f:ownerReferences', `k:${JSON.stringify({ uid })}`]);
  const holdsReference = (entry: ManagedFieldsEntry): boolean =>
    referenceFields.some((path) => holds(entry, path));
  const candidates = entries.filter(
    (entry) => holdsFieldOutside(entry.fieldsV1, harmless) || holdsReference(entry),
  );
  const owners = uniq(namedManagers(candidates).map(managerOf));
  if (candidates.length <= 1) return { owners, editors: NOBODY };

  const workloadFields = [
    ['spec', 'selector'],
    [...templatePath.slice(0, -2), 'spec', 'containers'],
  ].map(fieldPath);
  const makers = candidates.filter(
    (entry) => holdsReference(entry) || workloadFields.every((path) => holds(entry, path)),
  );
  const main = new Set((makers.length > 0 ? makers : largest(candidates)).map(managerOf));
  // Merged claims may be the maker's.
  const editors = owners.filter((owner) => !main.has(owner) && owner !== MERGED_MANAGERS);
  return { owners: [...difference(owners, editors), ...editors], editors };
}

const WORKLOAD = /^(StatefulSet|Deployment|ReplicaSet|ReplicationController|DaemonSet|CloneSet|Job|CronJob)$/;
const FROM_TEMPLATE = /^(Pod|ReplicaSet|ControllerRevision|Job)$/;

/**
 * Whether another manager may pass for the owner. A workload's controller does on what it makes from a template, which
 * the reference tells whatever the controller is called. Any claim may be a StatefulSet's: it seldom has a reference,
 * and people make claims beforehand. An account has no spec, so whoever adds a pull secret holds more than its maker.
 */
export function hidesOperator(
  kind: string,
  references: readonly OwnerReference[],
  { owners, editors }: Ownership,
): boolean {
  return (
    kind === 'PersistentVolumeClaim' ||
    (kind === 'ServiceAccount' && references.every(isApplicationReference)) ||
    owners.some((owner) => isKubernetes(owner) && !editors.includes(owner)) ||
    (FROM_TEMPLATE.test(kind) && references.some((reference) => WORKLOAD.test(reference.kind)))
  );
}

export function holds({ fieldsV1 }: ManagedFieldsEntry, path: readonly string[]): boolean {
  return valueAt(fieldsV1, path) !== undefined;
}

/** For a kind without containers: whoever created the object holds its defaults too, and so the most fields. */
function largest(entries: readonly ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  const sizes = entries.map(
    ({ fieldsV1 }) =>
      JSON.stringify({ ...fieldsV1, 'f:metadata': undefined, 'f:status': undefined }).split('{').length,
  );
  const most = Math.max(...sizes);
  return entries.filter((_entry, index) => sizes[index] === most);
}

function holdsFieldOutside(
  fields: FieldSet | null | undefined,
  paths: readonly (readonly string[])[],
  depth = 0,
): boolean {
  return Object.keys(fields ?? {}).some((field) => {
    if (field === '.') return false;
    const rests = paths.filter((path) => path[depth] === field);
    if (rests.length === 0) return true;
    if (rests.some((path) => path.length === depth + 1)) return false;
    const children = fields?.[field];
    // A custom kind can declare its spec or template atomic, and whoever holds that has no fields under it.
    const heldWhole = field !== 'f:metadata' && Object.keys(children ?? {}).length === 0;
    return heldWhole || holdsFieldOutside(children, rests, depth + 1);
  });
}
