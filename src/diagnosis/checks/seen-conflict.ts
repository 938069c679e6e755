import type { Advice } from '../assessment.ts';
import type { Check } from '../check.ts';
import { conflictAdvice } from '../fixes/conflicts.ts';
import { conflictRisk, isOutsider, thirdPartyOf } from '../conflict/risk.ts';

/** What the conflict detector saw happen. conflict/signs.ts says what counts. */
export const seenConflict: Check = {
  code: 'seen-conflict',
  run: ({ conflicts = [], ...context }) =>
    conflicts.map((conflict) => {
      const { subject, pattern } = conflict;
      const [key, risk] = [thirdPartyOf(conflict), conflictRisk(conflict)];
      const outsider = pattern === 'strip' && isOutsider(conflict);
      const fixes = (): Advice[] =>
        conflictAdvice({ ...context, subject }, { key, pattern, effect: risk.effect, outsider });
      return { key, risk, fixes };
    }),
};
