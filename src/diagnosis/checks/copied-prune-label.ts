import type { Key } from '../../objects/subject.ts';
import { ignoreExtraneous, pruningOf } from '../../tools/hooks/pruning.ts';
import { byOwner, type Advice } from '../assessment.ts';
import type { Check, Context, FixContext, Result } from '../check.ts';
import { isMadeByKubernetes } from '../foreign.ts';
import { leading, managerNames } from '../wording.ts';

/** A deployer deletes an object that has its label and is not in its source. Controllers copy labels to children. */
export const copiedPruneLabel: Check = {
  code: 'copied-prune-label',
  run: (context) =>
    // A deployer knows that Kubernetes makes a workload's Pods and claims, but not that it makes a volume.
    isMadeByKubernetes(context.subject) && context.subject.type.kind !== 'PersistentVolume'
      ? []
      : context.keys.filter(({ label }) => label).flatMap((key) => resultFor(context, key) ?? []),
};

function resultFor({ subject, owner, applications }: Context, key: Key): Result | undefined {
  const pruning = pruningOf(subject, key, applications);
  if (!pruning) return undefined;
  const { deployer, effect, basis, story, isOwnLabel, cure } = pruning;
  const copier = owner?.role === 'operator' ? owner.name : `the field manager ${managerNames(key.writers)}`;
  const general = `Configure ${copier} not to copy this label to the objects that it makes.`;
  const stop = owner?.says('copyFilter') ?? (isOwnLabel ? general : undefined);
  const fixes = ({ resources }: FixContext): Advice[] => [
    ...(stop ? [{ side: 'writer', text: stop } as const] : []),
    ...(cure ? [{ text: cure }, ignoreExtraneous(subject, resources)] : []).map(byOwner),
  ];
  return { key, risk: { effect, basis, owner: deployer, reason: `${leading(copier)} ${story}` }, fixes };
}
