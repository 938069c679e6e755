import { pruningOf } from '../../tools/hooks/pruning.ts';
import type { Advice } from '../assessment.ts';
import { eachKey, type Check } from '../check.ts';
import { leading, managerNames } from '../wording.ts';

/** A deployer deletes an object that has its label and is not in its source. Controllers copy labels to children. */
export const copiedPruneLabel: Check = {
  code: 'copied-prune-label',
  run: eachKey(({ subject, owner, applications, surroundings }, key) => {
    const pruning = key.label && pruningOf(subject, key, applications);
    if (!pruning) return undefined;
    const { deployer, prunes, basis, story, isOwnLabel, remedies } = pruning;
    const copier = owner?.role === 'operator' ? owner.name : `the field manager ${managerNames(key.writers)}`;
    const general = `Configure ${copier} not to copy this label to the objects that it makes.`;
    const stop = owner?.copyFilter ?? (isOwnLabel ? general : undefined);
    const fixes = (): Advice[] => [
      ...(stop ? [{ side: 'writer', text: stop } as const] : []),
      ...(remedies?.(surroundings?.()?.settings) ?? []).map((each) => ({ side: 'owner', ...each }) as const),
    ];
    const reason = `${leading(copier)} ${story}`;
    return {
      risk: { effect: prunes ? 'recreate' : 'drift', basis, owner: deployer, reason },
      fixes,
    };
  }),
};
