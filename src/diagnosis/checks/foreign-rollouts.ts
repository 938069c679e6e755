import { findAnnotation, type Key } from '../../objects/subject.ts';
import { isTolerant } from '../../tools/reactions.ts';
import { toolOf } from '../../tools/writers.ts';
import type { Check, Context } from '../check.ts';
import { isCopy, mayBeCopy } from '../copies.ts';
import { isForeign, isRequested } from '../foreign.ts';
import { writerName } from '../wording.ts';

/** Past rollouts that changed nothing but third parties' keys. */
export const foreignRollouts: Check = {
  code: 'foreign-rollouts',
  run: (context) =>
    context.streaks.flatMap(({ key, length, removed }) => {
      const { subject, owner, resources } = context;
      if (isOperators(context, key, removed)) return [];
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

/** Whether it is the operator that changed the key, which the checks of copied keys deal with. */
function isOperators({ subject, owningResource }: Context, key: Key, removed: boolean): boolean {
  if (key.writers.length > 0) return !isForeign(subject, key);
  if (!removed) return isCopy(subject, key, owningResource);
  // The record of its writer is gone from the template, but a copy on the object itself has one.
  const twin = findAnnotation(subject, key.key);
  return twin !== undefined && mayBeCopy(subject, twin);
}
