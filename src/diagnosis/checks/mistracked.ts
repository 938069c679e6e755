import { mistrackingOf } from '../../tools/hooks/pruning.ts';
import type { Advice } from '../assessment.ts';
import type { Check } from '../check.ts';

/** A copied key ties the object to a deployer's application, which has no manifest for it. */
export const mistracked: Check = {
  code: 'mistracked',
  run({ subject, judgements, applications, surroundings }) {
    // It stands in for a verdict, so it is only for a caller that asks for those.
    const found = judgements && mistrackingOf(subject, applications);
    if (!found) return [];
    const { key, reason, remedies } = found;
    const fixes = (): Advice[] =>
      remedies(surroundings?.()?.settings).map((each) => ({ side: 'owner', ...each }));
    return [{ key, finding: { verdict: 'mistracked', reason }, fixes }];
  },
};
