import { uniq } from 'es-toolkit';
import { belongsToGroup } from './keys.ts';
import { BUILT_IN_KINDS, type Kind } from './kinds.ts';
import type { Knowledge } from './knowledge.ts';
import { valueAt, type ManagedFieldsEntry } from './objects.ts';

const BUILT_IN_GROUPS = new Set(BUILT_IN_KINDS.map(({ group }) => group));

export function isBuiltInGroup(group: string): boolean {
  return BUILT_IN_GROUPS.has(group);
}

/**
 * The managers of the controller that a custom resource is for. It writes keys on the resource whoever deployed
 * that, and gives itself away by writing the status, or a key or a finalizer in the resource's API group.
 */
export function ownControllers(
  { group }: Kind,
  entries: readonly ManagedFieldsEntry[],
  { isDeployer, isInteractive }: Knowledge,
): string[] | undefined {
  if (isBuiltInGroup(group)) return undefined;
  const holdsOwnKey = ({ fieldsV1 }: ManagedFieldsEntry): boolean =>
    ['f:annotations', 'f:labels', 'f:finalizers'].some((map) =>
      Object.keys(valueAt(fieldsV1, ['f:metadata', map]) ?? {}).some((field) =>
        belongsToGroup(field.replace(/^(f:|v:")/, ''), group),
      ),
    );
  const managers = entries
    .filter((entry) => valueAt(entry.fieldsV1, ['f:status']) !== undefined || holdsOwnKey(entry))
    .flatMap(({ manager }) => manager ?? []);
  return uniq(managers).filter((manager) => !isInteractive(manager) && !isDeployer(manager));
}
