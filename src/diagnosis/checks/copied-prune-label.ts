import { pruningOf } from '../../tools/hooks/pruning.ts';
import type { Fix } from '../assessment.ts';
import { eachKey, type Check } from '../check.ts';
import { leading, managerNames } from '../wording.ts';

/** A deployer deletes an object that has its label and is not in its source. Controllers copy labels to children. */
export const copiedPruneLabel: Check = {
  code: 'copied-prune-label',
  run: eachKey(({ subject, owner, applications }, key) => {
    const pruning = key.label && pruningOf(subject, key, applications);
    if (!pruning) return undefined;
    const { deployer, prunes, basis, story, isOwnLabel, remedy } = pruning;
    const copier = owner?.role === 'operator' ? owner.name : `the field manager ${managerNames(key.writers)}`;
    const general = `Configure ${copier} not to copy this label to the objects that it makes.`;
    const stop = owner?.copyFilter ?? (isOwnLabel ? general : undefined);
    const fixes: Fix[] = [];
    if (stop) fixes.push({ side: 'writer', text: stop });
    if (remedy) fixes.push({ side: 'owner', ...remedy });
    const reason = `${leading(copier)} ${story}`;
    return {
      risk: { effect: prunes ? 'recreate' : 'drift', basis, owner: deployer, reason },
      fixes: () => fixes,
    };
  }),
};
