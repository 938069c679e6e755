import { objectLabel } from '../../objects/subject.ts';
import { shortList } from '../../text/phrases.ts';
import type { Condition, ConditionType, Report } from './outcome.ts';

/** Each claims only what is known: a key may be gone, allowed by now, or deleted with its object. */
function describeEnd({ report: { type, object, keys = [] }, scope }: Condition): string {
  const where = object ? objectLabel(object) : scope;
  const what = `${shortList(keys)} on ${where}`;
  const settled = `${what} no longer needs attention`;
  const endings: Record<ConditionType, string> = {
    fight: `the fight over ${what} has ended`,
    conflict: `the conflict over ${what} has ended`,
    polluted: settled,
    foreign: settled,
    lost: settled,
    'tag-pending': `the tag for ${shortList(keys)} is no longer pending`,
    'tag-failed': `the guard no longer fails to tag ${shortList(keys)}`,
    'patch-failed': object ? `patches of ${where} are no longer failing` : `the ${scope} is read again`,
    'unlisted-stopped': 'removals under "unlisted" are no longer stopped',
    'config-refused': `the ${scope} is no longer refused`,
    'state-unsaved': 'the guard stores its state again',
    'over-limit': `${object ? where : 'the namespace'} is no longer past a limit`,
    'webhook-bypassed': 'writes are no longer known to bypass the webhook',
    unguarded: 'the namespace is no longer known to be without a guard',
    paused: 'the pause has ended',
    blind: `the guard is no longer failing to read ${scope}`,
    suspended: 'the suspension has ended',
  };
  return endings[type];
}

/** The report for the end of a condition. The original summary would read as if it still held. */
export function endOf(condition: Condition, why = describeEnd(condition)): Report<ConditionType> {
  return { ...condition.report, summary: `Resolved: ${why}.`, next: 'No action is needed.', see: undefined };
}
