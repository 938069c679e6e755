/** Finds the runs of past rollouts that changed nothing of the owner's own. */
import { fieldId } from '../objects/diff.ts';
import { placeOf } from '../objects/keys.ts';
import type { Key } from '../objects/subject.ts';
import { writerOfKey } from '../tools/writers.ts';
import type { Context } from './check.ts';
import { isCopy, isRolloutTrigger, ownersLabel } from './copies.ts';
import { keysOf } from './detail.ts';
import { isForeign, isInOwnGroup, isStamp } from './foreign.ts';
import { changeId, type Rollout, type TemplateChange } from './rollouts.ts';

interface Streak {
  readonly key: Key;
  /** The most rollouts in a row that changed this key and nothing but foreign or copied keys. */
  readonly length: number;
  readonly removed: boolean;
}

export function streaksOf(context: Context): Streak[] {
  const { rollouts } = context;
  if (!rollouts) return [];
  const keyOf = keyFinder(context, rollouts);
  const longest = new Map<string, Streak>();
  let running = new Map<string, Streak>();
  for (const { changes } of rollouts) {
    const next = new Map<string, Streak>();
    for (const change of changes) {
      const key = keyOf(change);
      const { length = 0, removed = false } = running.get(changeId(change)) ?? {};
      if (key)
        next.set(changeId(change), {
          key,
          length: length + 1,
          removed: removed || change.type === 'removed',
        });
    }
    running = next.size === changes.length ? next : new Map<string, Streak>();
    for (const [id, streak] of running)
      if (streak.length >= (longest.get(id)?.length ?? 0)) longest.set(id, streak);
  }
  return [...longest.values()];
}

function keyFinder(
  { subject, owningResource }: Context,
  rollouts: readonly Rollout[],
): (change: TemplateChange) => Key | undefined {
  const stored = new Map(keysOf(subject).map((key) => [fieldId(key), key]));
  const latest = new Map(
    rollouts.flatMap(({ changes }) => changes).map((each) => [changeId(each), each.type]),
  );
  const copied = (key: Key): Key | undefined =>
    isCopy(subject, key, owningResource) && !isRolloutTrigger(subject, key) ? key : undefined;
  return (change) => {
    const { field, key: name } = change;
    if (field === 'other') return undefined;
    const key = stored.get(changeId(change));
    if (key) return isForeign(subject, key) && !key.declared ? key : copied(key);
    // A label that is there, and that the subject leaves out, is the owner's.
    if (latest.get(changeId(change)) !== 'removed')
      return field === 'template.labels' ? copied(ownersLabel(subject, name, 'template')) : undefined;
    // The key is gone, and so is the record of its writer.
    const known = subject.tools.catalogueEntry(name);
    const absent = { key: name, ...placeOf(field), writers: [], declared: false, known };
    const bookkeeping = known?.class === 'protected' || isInOwnGroup(subject, absent);
    return bookkeeping && !writerOfKey(subject, name) && !isStamp(subject, absent) ? undefined : absent;
  };
}
