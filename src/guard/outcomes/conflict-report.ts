import type { Conflict } from '../../diagnosis/conflict/detector.ts';
import { offered } from '../../diagnosis/assess.ts';
import { conflictAdvice } from '../../diagnosis/fixes/conflicts.ts';
import { thirdPartyOf } from '../../diagnosis/conflict/parties.ts';
import { effectOf } from '../../diagnosis/conflict/risk.ts';
import { objectLabel, type Annotation, type Subject } from '../../objects/subject.ts';
import type { TagTargets } from '../../tools/fixes.ts';
import { toolOf } from '../../tools/writers.ts';
import type { Report } from './outcome.ts';
import {
  describeFixes,
  describeKeys,
  describeWriters,
  guessRemover,
  reportOn,
  writersOf,
} from './reports.ts';

export function conflictReport(
  subject: Subject,
  conflict: Conflict,
  targets: TagTargets,
): Report<'conflict'> {
  const { pattern, histories } = conflict;
  const annotations = histories.map(({ field }) => field);
  const seen = { subject, history: histories[0], pattern, guarded: true };
  // The detector never counts the guard's own removals, so its rules are not in doubt.
  const of = { key: thirdPartyOf(seen), pattern, effect: effectOf(seen), outsider: false };
  const context = { subject, targets, conflicts: [seen] };
  return reportOn('conflict', subject, annotations, {
    summary: describe(subject, of, annotations),
    next: describeFixes(subject, offered(context, of.key, conflictAdvice(context, of))),
    see: 'explain',
  });
}

function describe(
  subject: Subject,
  { pattern, key }: { pattern: Conflict['pattern']; key: Annotation },
  annotations: readonly Annotation[],
): string {
  const [keys, object] = [describeKeys(annotations), objectLabel(subject)];
  const writers = describeWriters(subject, annotations);
  switch (pattern) {
    case 'flip': {
      const tool = toolOf(subject, key);
      const sides = writersOf(annotations).map((writer) => `"${writer}"`);
      return sides.length > 0
        ? `${sides.slice(0, 4).join(' and ')} keep overwriting each other's value of ${keys}${tool ? ` (${tool.name})` : ''} on ${object}.`
        : `The value of ${keys} on ${object} keeps changing back. The writers are unknown; probably two tools set different values.`;
    }
    case 'strip':
      return `${writers} keeps adding ${keys} to ${object}, and something keeps removing it. ${guessRemover(subject)}`;
    case 'recreation':
      return `${object} was recreated without ${keys} soon after ${writers} added it. The key is the likely cause.`;
  }
}
