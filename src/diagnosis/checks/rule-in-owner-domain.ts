import { blockedRuleOf } from '../../policy/judge.ts';
import { entryToAdd } from '../../policy/reasons.ts';
import { toolsOf } from '../../tools/tools.ts';
import type { Check } from '../check.ts';

/** A rule matches a key that only the owner's domain protects, so the rule does nothing. */
export const ruleInOwnerDomain: Check = {
  code: 'rule-in-owner-domain',
  run: ({ subject, judgements = [] }) =>
    judgements.flatMap((judgement) => {
      const entry = blockedRuleOf(judgement.decision) && entryToAdd(judgement, toolsOf(subject));
      return entry ? { key: judgement.annotation, fixes: () => [{ side: 'guard', ...entry }] } : [];
    }),
};
