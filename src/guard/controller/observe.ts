import {
  findAnnotation,
  heldByOwner,
  heldByOwnerOfFields,
  type Annotation,
  type ObjectChange,
  type Subject,
} from '../../objects/subject.ts';
import type { ObjectState } from '../../state/object-state.ts';

/** What only a comparison of two versions shows. A reconcile sees the newest version, and this sees each one. */
export function observeChange(state: ObjectState, { before, after }: ObjectChange): ObjectState {
  if (!after) return { ...state, overwritten: undefined, recreatedWith: undefined };
  const recreated = before !== undefined && before.uid !== after.uid;
  return {
    ...state,
    overwritten: overwrittenKeys(state.overwritten, recreated ? undefined : before, after),
    recreatedWith:
      recreated || state.recreatedWith
        ? ownersKeys(after, recreated ? undefined : state.recreatedWith)
        : undefined,
  };
}

function overwrittenKeys(
  remembered: ObjectState['overwritten'],
  before: Subject | undefined,
  after: Subject,
): ObjectState['overwritten'] {
  const known = remembered?.uid === after.uid ? remembered.keys : undefined;
  if (!known && !before?.annotations.some((each) => heldByOwner(before, each))) return undefined;
  const wasTaken = (now: Annotation): boolean => {
    const earlier = before && findAnnotation(before, now.key);
    if (!before || !earlier) return false;
    return heldByOwnerOfFields(before, earlier) || (heldByOwner(before, earlier) && !heldByOwner(after, now));
  };
  const keys = after.annotations
    .filter(
      (each) =>
        each.location === 'metadata' &&
        each.known?.class !== 'protected' &&
        !heldByOwnerOfFields(after, each),
    )
    .filter((each) => known?.has(each.key) || wasTaken(each))
    .map(({ key }) => key);

  if (keys.length === 0) return undefined;
  const unchanged = keys.length === known?.size && keys.every((key) => known.has(key));
  return unchanged ? remembered : { uid: after.uid, keys: new Set(keys) };
}

function ownersKeys(subject: Subject, among?: ReadonlySet<string>): ReadonlySet<string> | undefined {
  const keys = subject.annotations
    .filter(
      (each) => each.location === 'metadata' && heldByOwner(subject, each) && (among?.has(each.key) ?? true),
    )
    .map(({ key }) => key);
  return keys.length > 0 ? new Set(keys) : undefined;
}
