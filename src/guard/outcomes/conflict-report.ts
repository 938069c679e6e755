import type { TagTargets } from '../../tools/fixes.ts';
import { heldByOwner, objectLabel, type Subject } from '../../objects/subject.ts';
import type { Conflict } from '../../diagnosis/conflict/detector.ts';
import type { Report } from './outcome.ts';
import { describeKeys, describeWriters, guessRemover, lastingFix, reportOn, writersOf } from './reports.ts';

export function conflictReport(
  subject: Subject,
  conflict: Conflict,
  targets: TagTargets,
): Report<'conflict'> {
  return reportOn('conflict', subject, conflict.annotations, {
    ...describe(subject, conflict, targets),
    see: 'explain',
  });
}

function describe(
  subject: Subject,
  { pattern, annotations }: Conflict,
  targets: TagTargets,
): Pick<Report, 'summary' | 'next'> {
  const [keys, object, writers] = [
    describeKeys(annotations),
    objectLabel(subject),
    describeWriters(annotations),
  ];
  const fix = lastingFix(subject, annotations, targets);
  switch (pattern) {
    case 'flip': {
      const sides = writersOf(annotations)
        .slice(0, 4)
        .map((writer) => `"${writer}"`);
      const withOwner = annotations.some((each) => heldByOwner(subject, each));
      return {
        summary:
          sides.length > 0
            ? `${sides.join(' and ')} keep overwriting each other's value of ${keys} on ${object}.`
            : `The value of ${keys} on ${object} keeps changing back. The writers are unknown; probably two tools set different values.`,
        next: withOwner ? fix : "Give both the same value, or take the key out of one tool's settings.",
      };
    }
    case 'strip':
      return {
        summary: `${writers} keeps adding ${keys} to ${object}, and something keeps removing it. ${guessRemover(subject)}`,
        next: fix,
      };
    case 'recreation':
      return {
        summary: `${object} was recreated without ${keys} soon after ${writers} added it. The key is the likely cause.`,
        next: fix,
      };
  }
}
