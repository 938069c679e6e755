import { ignoreExtraneous, mistrackingOf } from '../../tools/hooks/pruning.ts';
import { byOwner, type Advice } from '../assessment.ts';
import type { Check, FixContext } from '../check.ts';

/** A copied key ties the object to a deployer's application, which has no manifest for it. */
export const mistracked: Check = {
  code: 'mistracked',
  run({ subject, judgements, applications }) {
    // It stands in for a verdict, so it is only for a caller that asks for those.
    const found = judgements && mistrackingOf(subject, applications);
    if (!found) return [];
    const { key, reason, cure } = found;
    const fixes = ({ resources }: FixContext): Advice[] =>
      [{ text: cure }, ignoreExtraneous(subject, resources)].map(byOwner);
    return [{ key, finding: { verdict: 'mistracked', reason }, fixes }];
  },
};
