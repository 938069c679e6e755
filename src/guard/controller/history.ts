/** Keeps what the guard remembers of an object in step with its versions, its deletion and the passing of time. */
import { delayUntil } from '../../kube/work-queue.ts';
import { conflictReport } from '../outcomes/conflict-report.ts';
import { status, type Emit } from '../outcomes/outcome.ts';
import { preservedKeys } from '../../policy/preserve.ts';
import type { Subject } from '../../objects/subject.ts';
import type { ObjectState } from '../../state/object-state.ts';
import { MINUTE } from '../../time.ts';
import { pruneTallies, reviewFights } from './breaker.ts';
import type { OnChange } from './object-store.ts';
import { observeChange } from './observe.ts';
import type { NamespaceScope } from './scope.ts';

// The conflict detector remembers few keys of an object, and comparing thousands takes long.
const MOST_COMPARED_KEYS = 1000;

/** Sees every version of every object, on every replica. */
export function recordChange(change: Parameters<OnChange>[0], scope: NamespaceScope): void {
  const { state, expectations, conflicts, leadership } = scope;
  const { id, before, after, gap } = change;
  state.set(id, observeChange(state.get(id), change));
  const ours = expectations.observe(change);
  const isComparable =
    !gap && [before, after].every((each) => (each?.annotations.length ?? 0) <= MOST_COMPARED_KEYS);
  // A standby would take the leader's removals for another tool's.
  if (leadership.isLeading() && isComparable) conflicts.observe(change, ours, Date.now());
  if (after && state.phase === 'leading') rememberPreserved(id, after, scope);
}

export function rememberPreserved(
  id: string,
  subject: Subject,
  { state, inputs }: Pick<NamespaceScope, 'state' | 'inputs'>,
): ObjectState {
  const { config, exempt } = inputs.current;
  const earlier = state.get(id);
  const preserved = preservedKeys(earlier.preserved, subject, { policy: config, exempt: exempt.get(id) });
  if (preserved !== earlier.preserved) state.set(id, { ...earlier, preserved });
  return state.get(id);
}

/** For an object that has left the cache. Returns the delay before the next reconcile, if one is needed. */
export function release(
  id: string,
  { cache, state, inputs }: Pick<NamespaceScope, 'cache' | 'state' | 'inputs'>,
  emit: Emit,
): number | undefined {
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
export function reportConflict(
  id: string,
  { cache, conflicts, inputs }: Pick<NamespaceScope, 'cache' | 'conflicts' | 'inputs'>,
  emit: Emit,
): number | undefined {
  const subject = cache.get(id)?.subject;
  const { config, exempt } = inputs.current;
  const conflict = conflicts.conflictOf(id, Date.now(), exempt.get(id));
  // The gap between a deletion and a recreation must not resolve the alert.
  if (subject ?? !conflict)
    emit(status(`${id} conflict`, [subject && conflict && conflictReport(subject, conflict, config.tag)]));
  return conflict && delayUntil(conflict.until);
}

export function prune({
  state,
  conflicts,
  inputs,
}: Pick<NamespaceScope, 'state' | 'conflicts' | 'inputs'>): void {
  const clock = { now: Date.now(), settings: inputs.current.config.breaker };
  for (const id of state.ids())
    state.set(id, { ...state.get(id), breaker: pruneTallies(state.get(id).breaker, clock) });
  conflicts.prune(clock.now);
}
