import type { Conflict, ConflictDetector } from '../../diagnosis/conflict/detector.ts';
import { delayUntil, type ReconcileRequest } from '../../kube/work-queue.ts';
import { conflictReport } from '../outcomes/conflict-report.ts';
import { status, type Emit } from '../outcomes/outcome.ts';
import { preservedKeys } from '../../policy/preserve.ts';
import { CANARY_KEY } from '../../objects/objects.ts';
import {
  findAnnotation,
  heldByOwner,
  heldByOwnerOfFields,
  type Annotation,
  type ObjectChange,
  type Subject,
} from '../../objects/subject.ts';
import type { NamespaceState } from '../../state/namespace-state.ts';
import type { ObjectState } from '../../state/object-state.ts';
import { MINUTE } from '../../time.ts';
import { pruneTallies, reviewFights } from './breaker.ts';
import type { Cache } from './cache.ts';
import type { Expectations } from './expectations.ts';
import type { InputCache } from './inputs.ts';
import type { OnChange } from './object-store.ts';

// The conflict detector remembers few keys of an object, and comparing thousands takes long.
const MOST_COMPARED_KEYS = 1000;
// Longer than a removal takes, whose reconcile then catches up.
const CATCH_UP_AFTER = 50;

/** What an owner does about the canary of `probe` is an experiment, and no incident. */
function isComparable({ annotations, labels }: Subject): boolean {
  return (
    annotations.length <= MOST_COMPARED_KEYS &&
    !(CANARY_KEY in labels) &&
    !annotations.some(({ key }) => key === CANARY_KEY)
  );
}

interface HistoryParts {
  readonly cache: Pick<Cache, 'get' | 'absenceOf'>;
  readonly inputs: Pick<InputCache, 'current'>;
  readonly state: NamespaceState;
  readonly expectations: Expectations;
  readonly conflicts: ConflictDetector;
  readonly isLeading: () => boolean;
}

/** Keeps what the guard remembers of an object in step with its versions, its deletion and the passing of time. */
export class History {
  /** Changes that the conflict detector has yet to see. It only reports, so a patch goes first. */
  private readonly unseen: Parameters<ConflictDetector['observe']>[] = [];
  /** The version that was seen last, if it only shows that a removal has landed. */
  private echo?: Subject;

  constructor(private readonly parts: HistoryParts) {}

  /** The echo of a removal leaves only reporting to do, so it waits behind a sweep. */
  ranked(request: ReconcileRequest): ReconcileRequest {
    const isEcho = this.echo && this.echo === this.parts.cache.get(request.id)?.subject;
    return isEcho ? { ...request, urgent: false } : request;
  }

  /** Sees every version of every object, on every replica. */
  record(change: Parameters<OnChange>[0]): void {
    const { state, expectations, isLeading } = this.parts;
    const { id, before, after, gap } = change;
    state.set(id, observeChange(state.get(id), change));
    const ours = expectations.observe(change);
    this.echo = ours && !after?.annotations.some(({ key }) => ours.has(key)) ? after : undefined;
    // A standby would take the leader's removals for another tool's.
    if (isLeading() && !gap && before && after && isComparable(before) && isComparable(after)) {
      if (this.unseen.length === 0) setTimeout(() => this.catchUp(), CATCH_UP_AFTER);
      this.unseen.push([change, ours, Date.now()]);
    }
    if (after && state.phase === 'leading') this.rememberPreserved(id, after);
  }

  rememberPreserved(id: string, subject: Subject): ObjectState {
    const { state, inputs } = this.parts;
    const { config, exempt } = inputs.current;
    const earlier = state.get(id);
    const preserved = preservedKeys(earlier.preserved, subject, { policy: config, exempt: exempt.get(id) });
    if (preserved !== earlier.preserved) state.set(id, { ...earlier, preserved });
    return state.get(id);
  }

  /** For an object that has left the cache. Returns the delay before the next reconcile, if one is needed. */
  release(id: string, emit: Emit): number | undefined {
    const { cache, state, inputs } = this.parts;
    const absence = cache.absenceOf(id);
    if (absence === 'unknown') return MINUTE;
    const { breaker, overwritten } = state.get(id);
    // A fight outlives its object by one window, since the owner may be about to recreate it.
    const clock = { now: Date.now(), settings: inputs.current.config.breaker };
    const { tallies, fights, wakeAt } = reviewFights(breaker, () => 'quiet', clock);
    // An object whose kind has left the configuration still exists, and may be guarded again.
    state.set(id, { breaker: tallies, overwritten: absence === 'unguarded' ? overwritten : undefined });
    emit(status(id, [], fights.length > 0 ? ['fight'] : []));
    return delayUntil(wakeAt);
  }

  /** Announces a fight between others. Returns the delay before the next reconcile, if one is needed. */
  reportConflict(id: string, emit: Emit): number | undefined {
    const { cache, conflicts, inputs } = this.parts;
    this.catchUp();
    const subject = cache.get(id)?.subject;
    const { config, exempt } = inputs.current;
    const conflict = conflicts.conflictOf(id, Date.now(), exempt.get(id));
    if (conflict) this.remember(id, conflict);
    // The gap between a deletion and a recreation must not resolve the alert.
    if (subject ?? !conflict)
      emit(status(`${id} conflict`, [subject && conflict && conflictReport(subject, conflict, config.tag)]));
    return conflict && delayUntil(conflict.until);
  }

  prune(): void {
    const { state, conflicts, inputs } = this.parts;
    const clock = { now: Date.now(), settings: inputs.current.config.breaker };
    for (const id of state.ids())
      state.set(id, { ...state.get(id), breaker: pruneTallies(state.get(id).breaker, clock) });
    conflicts.prune(clock.now);
    state.conflicts.flush();
  }

  private catchUp(): void {
    for (const change of this.unseen.splice(0)) this.parts.conflicts.observe(...change);
  }

  private remember(object: string, { pattern, histories }: Conflict): void {
    for (const { field, since, rounds, counts } of histories) {
      this.parts.state.conflicts.note({
        object,
        key: field.key,
        location: field.location,
        pattern,
        writers: [...field.writers],
        since,
        lastSeen: rounds.at(-1)?.at ?? since,
        rounds: counts[pattern] ?? 0,
      });
    }
  }
}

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
