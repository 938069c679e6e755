import { heldByMainOwner, type Key } from '../../objects/subject.ts';
import { ruleOf } from '../../policy/judge.ts';
import { isDestructive, REACTIONS } from '../../tools/reactions.ts';
import type { Check, Context } from '../check.ts';
import { leading } from '../wording.ts';

/** A rule that names a key exactly overrides its protection. This says what the removal would then cost. */
export const harmfulRule: Check = {
  code: 'harmful-rule',
  run: (context) =>
    (context.judgements ?? []).flatMap(({ annotation: key, decision }) => {
      const rule = decision.action === 'remove' ? ruleOf(decision) : undefined;
      const harm = rule && harmOfRemoval(context, key);
      return harm ? { key, warning: `Rule "${rule.name}" removes ${key.key}, ${harm}` } : [];
    }),
};

function harmOfRemoval({ subject, owner }: Context, key: Key): string | undefined {
  if (heldByMainOwner(subject, key)) {
    const reaction = owner?.reaction(subject, key);
    const answer =
      owner && reaction && isDestructive(reaction)
        ? `To put it back, ${owner.name} ${REACTIONS[reaction]}.`
        : `${leading(owner?.name ?? 'the owner')} may put it back, and fight with the guard.`;
    return `which the object's owner wrote. ${answer} Take the key out of the rule, or out of the place where the owner reads it.`;
  }
  const { known } = key;
  return known?.class === 'load-bearing'
    ? `which ${known.tool} needs. Without it, ${known.removal}. Take the key out of the rule.`
    : undefined;
}
