import { sortBy } from 'es-toolkit';
import { GUARD_NAME, textAt } from '../objects/objects.ts';
import { objectId, type Subject } from '../objects/subject.ts';
import type { JournalEntry } from '../state/journal.ts';
import type { Fight } from '../state/stored.ts';
import { isoSeconds } from '../time.ts';
import type { Source } from './source.ts';

/** What the running guard has done about one object. As JSON, its fields are public. */
export interface Activity {
  readonly history: readonly JournalEntry[];
  readonly fights: readonly OpenFight[];
  /** From the Events, which the API server keeps for about an hour. The latest comes first. */
  readonly prevented: readonly PreventedWrite[];
}

export interface OpenFight extends Pick<Fight, 'cause' | 'stance' | 'writers'> {
  readonly key: string;
  readonly until?: string;
}

export interface PreventedWrite {
  readonly time: string;
  readonly count: number;
  readonly message: string;
}

const PREVENTIONS = ['AnnotationPrevented', 'AnnotationDeletionAttempted'];

/** None of it needs a key to be on the object now. */
export async function activityOn(subject: Subject, { records, related }: Source): Promise<Activity> {
  const { entries } = await records.journal(subject.namespace, related, objectId(subject));
  const prevented = (await related.events(subject))
    .filter(
      (event) =>
        textAt(event, ['source', 'component']) === GUARD_NAME && PREVENTIONS.includes(String(event.reason)),
    )
    .map((event) => ({
      time: textAt(event, ['lastTimestamp']) ?? event.metadata.creationTimestamp ?? '',
      count: Number(event.count) || 1,
      message: textAt(event, ['message']) ?? '',
    }));
  return {
    history: entries,
    fights: records
      .fightsOn(subject)
      .map(({ annotation: { key }, fight: { cause, stance, writers, until } }) => ({
        key,
        writers,
        cause,
        stance,
        until: stance === 'hold' && until ? isoSeconds(until) : undefined,
      })),
    prevented: sortBy(prevented, ['time']).reverse(),
  };
}
