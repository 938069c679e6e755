import { ruleOf, type Judgement } from '../../policy/judge.ts';
import { objectId, objectLabel, type Key, type Subject } from '../../objects/subject.ts';
import type { JournalEntry } from '../../state/journal.ts';
import { isoTime } from '../../time.ts';
import type { Outcome } from './outcome.ts';
import { guardCommand } from '../../diagnosis/fixes/sharing.ts';
import { describeKeys, describeWriters, reportOn } from './reports.ts';

/** A key that the guard acts on. One that it restores has no verdict. */
export type ChangedKey = { readonly annotation: Key } & Partial<Pick<Judgement, 'decision'>>;

export function journalKeys(changes: readonly ChangedKey[]): JournalEntry['keys'] {
  return changes.map(({ annotation: { key, label, value, writers }, decision }) => ({
    key,
    ...(label && { label }),
    value,
    rule: decision && (ruleOf(decision)?.name ?? 'unlisted'),
    writers: [...writers],
  }));
}

export function journalEntry(
  action: JournalEntry['action'],
  subject: Subject,
  changes: readonly ChangedKey[],
  { now, resourceVersion }: { now: number; resourceVersion?: string },
): JournalEntry {
  const [object, keys] = [objectId(subject), journalKeys(changes)];
  return { time: isoTime(now), action, object, uid: subject.uid, resourceVersion, keys };
}

export function changeNotice(
  action: JournalEntry['action'],
  subject: Subject,
  changes: readonly ChangedKey[],
  {
    now,
    detail,
    resourceVersion,
    latency,
  }: { now: number; detail?: string; resourceVersion?: string; latency?: number },
): Outcome {
  const annotations = changes.map(({ annotation }) => annotation);
  const [keys, object] = [describeKeys(annotations), objectLabel(subject)];
  const [happened, next] = {
    removed: () => [
      `Removed ${keys} from ${object}, written by ${describeWriters(subject, annotations)}.`,
      `To put the keys back: ${guardCommand(subject, 'undo')}`,
    ],
    tagged: () => [
      `Asked the owner of ${object} to ignore ${keys}, written by ${describeWriters(subject, annotations)}.`,
      "If the owner's settings are kept in Git, add the key there too.",
    ],
    restored: () => [
      `Restored ${keys} on ${object}.`,
      `To delete a key on purpose, first run: ${guardCommand(subject, 'exempt', '--key', annotations[0]?.key ?? '')}`,
    ],
  }[action]() as [string, string];
  return {
    event: 'notice',
    report: reportOn(action, subject, annotations, {
      summary: detail ? `${happened} ${detail}` : happened,
      next,
      see: action === 'tagged' ? 'explain' : undefined,
    }),
    entry: journalEntry(action, subject, changes, { now, resourceVersion }),
    latency,
  };
}
