/** Risks that have already happened. */
import { isTolerant } from '../tools/reactions.ts';
import { fieldOf, placeOf } from '../objects/keys.ts';
import type { Key, Subject } from '../objects/subject.ts';
import { writerOfKey } from '../tools/writers.ts';
import { isForeign, isInOwnGroup, isRequested, isStamp } from './foreign.ts';
import type { Hazard, Inputs } from './hazard.ts';
import { remedyForKey } from './remedy.ts';
import type { Change } from './rollouts.ts';
import { leading, writerName, writingTool } from './wording.ts';

interface Streak {
  readonly key: Key;
  /** The most rollouts in a row that changed this key and nothing but foreign keys. */
  readonly length: number;
  readonly removed: boolean;
}

export function rolloutHazards(inputs: Inputs): Hazard[] {
  const { subject, owner, resources } = inputs;
  return streaksOf(inputs).flatMap(({ key, length, removed }): Hazard[] => {
    const reaction = owner?.reaction(subject, key, resources) ?? 'keeps';
    // One removal alone could be a person's rollback, unless this owner is known to do it.
    if (length < 2 && !(removed && !isTolerant(reaction) && reaction !== 'unknown')) return [];
    if (isRequested(subject, key) && !removed) return [];
    const effect = reaction === 'recreates' ? 'recreate' : 'restart';
    const seen = length < 2 ? 'A rollout changed' : `${length} rollouts in a row changed`;
    const known = key.writers.length > 0 || writingTool(subject, key) !== undefined;
    const from = known ? `, which ${writerName(subject, key)} writes` : '';
    const cause = removed
      ? `Something took it out again${owner ? `, most likely ${owner.name}` : ''}.`
      : 'Each new value rolls the pods.';
    return [
      {
        key,
        effect,
        basis: 'observed',
        owner: owner?.name,
        reason: `${seen} only foreign keys of the pod template, this one among them${from}. ${cause}`,
        remedy: () => remedyForKey(inputs, key, effect),
      },
    ];
  });
}

function streaksOf({ subject, rollouts = [] }: Inputs): Streak[] {
  if (rollouts.length === 0) return [];
  const keyOf = foreignKeyFinder(
    subject,
    rollouts.flatMap(({ changes }) => changes),
  );
  const longest = new Map<string, Streak>();
  let running = new Map<string, Streak>();
  for (const { changes } of rollouts) {
    const keys = changes.map(keyOf);
    const next = new Map<string, Streak>();
    changes.forEach((change, index) => {
      const key = keys[index];
      if (!key) return;
      const { length = 0, removed = false } = running.get(idOf(change)) ?? {};
      next.set(idOf(change), { key, length: length + 1, removed: removed || change.type === 'removed' });
    });
    running = keys.includes(undefined) ? new Map<string, Streak>() : next;
    for (const [id, streak] of running)
      if (streak.length >= (longest.get(id)?.length ?? 0)) longest.set(id, streak);
  }
  return [...longest.values()];
}

function idOf({ field, key }: Pick<Change, 'field' | 'key'>): string {
  return `${field} ${key}`;
}

function foreignKeyFinder(subject: Subject, history: readonly Change[]): (change: Change) => Key | undefined {
  const stored = new Map(
    [...subject.annotations, ...(subject.detail?.labels ?? [])].map((key) => [
      idOf({ field: fieldOf(key), key: key.key }),
      key,
    ]),
  );
  const latest = new Map(history.map((change) => [idOf(change), change.type]));
  return ({ field, key: name }) => {
    if (field === 'other') return undefined;
    const key = stored.get(idOf({ field, key: name }));
    if (key) return isForeign(subject, key) && !key.declared ? key : undefined;
    // A label that is there, and that the subject leaves out, is the owner's.
    if (latest.get(idOf({ field, key: name })) !== 'removed') return undefined;
    // The key is gone, and so is the record of its writer.
    const absent = {
      key: name,
      ...placeOf(field),
      writers: [],
      declared: false,
      known: subject.tools.catalogueEntry(name),
    };
    const bookkeeping = absent.known?.class === 'protected' || isInOwnGroup(subject, absent);
    return bookkeeping && !writerOfKey(subject, name) && !isStamp(subject, absent) ? undefined : absent;
  };
}

/** The guard keeps removing the key, so at any one moment the object may look clean. */
export function fightHazards(inputs: Inputs): Hazard[] {
  const { subject, owner, fights = [] } = inputs;
  return fights.map((key) => ({
    key,
    effect: 'fight',
    basis: 'observed',
    owner: owner?.name,
    reason: `${leading(writerName(subject, key))} keeps undoing what the guard does about this annotation.`,
    remedy: () => remedyForKey(inputs, key, 'fight'),
  }));
}
