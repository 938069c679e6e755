import { isDestructive, REACTIONS } from '../tools/reactions.ts';
import { mainOwnerOf } from '../tools/owners.ts';
import { ruleOf, type Judgement } from '../policy/judge.ts';
import { heldByMainOwner, type Subject } from '../objects/subject.ts';
import { leading } from '../diagnosis/wording.ts';

/** A rule that names a key exactly overrides its protection. This says what the removal would then cost. */
export function harmOfRemoval(subject: Subject, { annotation, decision }: Judgement): string | undefined {
  const rule = ruleOf(decision);
  if (!rule || decision.action !== 'remove') return undefined;
  const removes = `Rule "${rule.name}" removes ${annotation.key}`;
  if (heldByMainOwner(subject, annotation)) {
    const owner = mainOwnerOf(subject);
    const reaction = owner?.reaction(subject, annotation);
    const answer =
      owner && reaction && isDestructive(reaction)
        ? `To put it back, ${owner.name} ${REACTIONS[reaction]}.`
        : `${leading(owner?.name ?? 'the owner')} may put it back, and fight with the guard.`;
    return `${removes}, which the object's owner wrote. ${answer} Take the key out of the rule, or out of the place where the owner reads it.`;
  }
  const { known } = annotation;
  return known?.class === 'load-bearing'
    ? `${removes}, which ${known.tool} needs. Without it, ${known.removal}. Take the key out of the rule.`
    : undefined;
}
