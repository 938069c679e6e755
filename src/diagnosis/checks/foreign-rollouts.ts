import { fieldId } from '../../objects/diff.ts';
import { placeOf } from '../../objects/keys.ts';
import type { Key, Subject } from '../../objects/subject.ts';
import { isTolerant } from '../../tools/reactions.ts';
import { toolOf, writerOfKey } from '../../tools/writers.ts';
import type { Check } from '../check.ts';
import { keysOf } from '../detail.ts';
import { isForeign, isInOwnGroup, isRequested, isStamp } from '../foreign.ts';
import type { Rollout, TemplateChange } from '../rollouts.ts';
import { writerName } from '../wording.ts';

interface Streak {
  readonly key: Key;
  /** The most rollouts in a row that changed this key and nothing but foreign keys. */
  readonly length: number;
  readonly removed: boolean;
}

/** Past rollouts that changed nothing but third parties' keys. */
export const foreignRollouts: Check = {
  code: 'foreign-rollouts',
  run: ({ subject, owner, resources, rollouts }) =>
    (rollouts ? streaksOf(subject, rollouts) : []).flatMap(({ key, length, removed }) => {
      const reaction = owner?.reaction(subject, key, resources) ?? 'keeps';
      // One removal alone could be a person's rollback, unless this owner is known to do it.
      if (length < 2 && !(removed && !isTolerant(reaction))) return [];
      if (isRequested(subject, key) && !removed) return [];
      const effect = reaction === 'recreates' ? 'recreate' : 'restart';
      const seen = length < 2 ? 'A rollout changed' : `${length} rollouts in a row changed`;
      const known = key.writers.length > 0 || toolOf(subject, key)?.wrote;
      const from = known ? `, which ${writerName(subject, key)} writes` : '';
      const cause = removed
        ? `Something took it out again${owner ? `, most likely ${owner.name}` : ''}.`
        : 'Each new value rolls the pods.';
      const reason = `${seen} only foreign keys of the pod template, this one among them${from}. ${cause}`;
      return { key, risk: { effect, basis: 'observed', owner: owner?.name, reason } };
    }),
};

function streaksOf(subject: Subject, rollouts: readonly Rollout[]): Streak[] {
  const keyOf = foreignKeyFinder(subject, rollouts);
  const longest = new Map<string, Streak>();
  let running = new Map<string, Streak>();
  for (const { changes } of rollouts) {
    const next = new Map<string, Streak>();
    for (const change of changes) {
      const key = keyOf(change);
      const { length = 0, removed = false } = running.get(idOf(change)) ?? {};
      if (key)
        next.set(idOf(change), { key, length: length + 1, removed: removed || change.type === 'removed' });
    }
    running = next.size === changes.length ? next : new Map<string, Streak>();
    for (const [id, streak] of running)
      if (streak.length >= (longest.get(id)?.length ?? 0)) longest.set(id, streak);
  }
  return [...longest.values()];
}

function idOf({ field, key }: TemplateChange): string {
  return `${field} ${key}`;
}

function foreignKeyFinder(
  subject: Subject,
  rollouts: readonly Rollout[],
): (change: TemplateChange) => Key | undefined {
  const stored = new Map(keysOf(subject).map((key) => [fieldId(key), key]));
  const latest = new Map(rollouts.flatMap(({ changes }) => changes).map((each) => [idOf(each), each.type]));
  return (change) => {
    const { field, key: name } = change;
    if (field === 'other') return undefined;
    const key = stored.get(idOf(change));
    if (key) return isForeign(subject, key) && !key.declared ? key : undefined;
    // A label that is there, and that the subject leaves out, is the owner's.
    if (latest.get(idOf(change)) !== 'removed') return undefined;
    // The key is gone, and so is the record of its writer.
    const known = subject.tools.catalogueEntry(name);
    const absent = { key: name, ...placeOf(field), writers: [], declared: false, known };
    const bookkeeping = known?.class === 'protected' || isInOwnGroup(subject, absent);
    return bookkeeping && !writerOfKey(subject, name) && !isStamp(subject, absent) ? undefined : absent;
  };
}
