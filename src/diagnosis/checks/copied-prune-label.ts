import type { Key } from '../../objects/subject.ts';
import { pruningOf } from '../../tools/hooks/pruning.ts';
import type { Advice } from '../assessment.ts';
import type { Check, Context, Result } from '../check.ts';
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

function resultFor({ subject, owner, applications, surroundings }: Context, key: Key): Result | undefined {
  const pruning = pruningOf(subject, key, applications);
  if (!pruning) return undefined;
  const { deployer, effect, basis, story, isOwnLabel, remedies } = pruning;
  const copier = owner?.role === 'operator' ? owner.name : `the field manager ${managerNames(key.writers)}`;
  const general = `Configure ${copier} not to copy this label to the objects that it makes.`;
  const stop = owner?.copyFilter ?? (isOwnLabel ? general : undefined);
  const fixes = (): Advice[] => [
    ...(stop ? [{ side: 'writer', text: stop } as const] : []),
    ...(remedies?.(surroundings?.()?.settings) ?? []).map((each) => ({ side: 'owner', ...each }) as const),
  ];
  const reason = `${leading(copier)} ${story}`;
  return {
    key,
    risk: { effect, basis, owner: deployer, reason },
    fixes,
  };
}
