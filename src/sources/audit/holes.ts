/** A log can lack writes: a policy leaves some out, a line is cut, or one API server's file is missing. */
import { isKubernetesKey } from '../../diagnosis/foreign.ts';
import { changesBetween, type FieldChange } from '../../objects/diff.ts';
import { valueAt, type ManagedFieldsEntry } from '../../objects/objects.ts';
import type { Tools } from '../../tools/tools.ts';
import { toObject, type SavedObject } from '../saved/schema.ts';
import { withClaims } from './claims.ts';
import { isApply, pathOf, touches } from './intent.ts';
import type { Request } from './request.ts';

export interface Step {
  readonly was: SavedObject;
  readonly is: SavedObject;
  /** Whether the writes up to this one are all known. Undefined if the log cannot show that. */
  readonly isChained?: boolean;
  /** Whether the managedFields of `is` are the API server's. */
  readonly hasClaims: boolean;
}

/** Whether this one request accounts for every difference between the two versions. */
export function accountsFor(request: Request, step: Step, tools: Tools): boolean {
  const { was, is, isChained, hasClaims } = step;
  if (isChained) return true;
  const isUpdate = request.verb === 'update' && request.subresource !== 'scale';
  if (isUpdate && !request.response && isChained === undefined)
    return agreesWithItsCopy(request, step, tools);
  const before = isUpdate && isChained === false ? withClaims(was, claimsAsSent(request)) : was;
  const patches = [request.sent(), ...request.mutations.map(({ patch }) => patch)];

  const isExplained = ({ was: old, is: fresh }: FieldChange): boolean => {
    const field = fresh ?? old;
    if (!field) return true;
    if (fresh && hasClaims) return fresh.writers.length === 0 || fresh.writers.includes(request.manager);
    // The client's own copy shows whether the field was still there when it read the object.
    if (isUpdate) return isChained === undefined || (!fresh && field.writers.length > 0);
    if (patches.some((patch) => touches(patch, pathOf(is.kind, field)))) return true;
    return fresh ? isKubernetesKey(fresh) : isApply(request) && field.writers.includes(request.manager);
  };
  return changesBetween(is.kind, before, is, tools).every(isExplained);
}

/** Without answers there are no versions to compare. The client's managedFields show which keys it read. */
function agreesWithItsCopy(request: Request, { was, is }: Step, tools: Tools): boolean {
  const claims = claimsAsSent(request);
  if (!claims?.length) return true;
  const changes = changesBetween(is.kind, withClaims(was, claims), withClaims(is, claims), tools);
  return changes.every(({ was: old, is: fresh }) =>
    old && fresh ? true : old ? old.writers.length > 0 : fresh?.writers.length === 0,
  );
}

function claimsAsSent({ sent }: Request): ManagedFieldsEntry[] | undefined {
  const metadata = { managedFields: valueAt(sent(), ['metadata', 'managedFields']) };
  const object = toObject({ apiVersion: 'v1', kind: 'Sent', metadata });
  return typeof object === 'string' ? undefined : object.metadata.managedFields;
}
