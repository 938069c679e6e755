import type { Advice } from '../assessment.ts';
import type { Check, FixContext } from '../check.ts';
import { conflictAdvice } from '../fixes/conflicts.ts';
import { thirdPartyOf } from '../conflict/parties.ts';
import { conflictRisk } from '../conflict/risk.ts';
import { isOutsider } from '../conflict/story.ts';

/** What the conflict detector saw happen. conflict/signs.ts says what counts. */
export const seenConflict: Check = {
  code: 'seen-conflict',
  run: ({ conflicts = [] }) =>
    conflicts.map((conflict) => {
      const { subject, pattern } = conflict;
      const [key, risk] = [thirdPartyOf(conflict), conflictRisk(conflict, conflicts)];
      const outsider = pattern === 'strip' && isOutsider(conflict);
      const fixes = (context: FixContext): Advice[] =>
        conflictAdvice({ ...context, subject }, { key, pattern, effect: risk.effect, outsider, conflict });
      return { key, risk, fixes };
    }),
};
