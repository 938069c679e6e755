import { sortBy } from 'es-toolkit';
import { EVENTS } from '../kube/resource.ts';
import { GUARD_NAME, textAt, type KubeObject } from '../objects/objects.ts';
import { objectId, type Subject } from '../objects/subject.ts';
import type { JournalEntry } from '../state/journal.ts';
import type { Fight } from '../state/stored.ts';
import { isoSeconds } from '../time.ts';
import type { Input } from './input.ts';

/** What the running guard has done about one object. As JSON, its fields are public. */
export interface Activity {
  readonly history: readonly JournalEntry[];
  /** Removals that may or may not have landed. */
  readonly unconfirmed?: readonly JournalEntry[];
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
export async function activityOn(subject: Subject, input: Input): Promise<Activity> {
  const stored = input.storedIn(subject.namespace);
  const { entries, unconfirmed } = await input.journalOf(subject.namespace, objectId(subject));
  const prevented = (await eventsOn(subject, input))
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
    unconfirmed: unconfirmed.length > 0 ? unconfirmed : undefined,
    fights: stored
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

async function eventsOn({ namespace, type, name }: Subject, input: Input): Promise<readonly KubeObject[]> {
  const escaped = name.replace(/[\\,=]/g, '\\$&');
  const fieldSelector = `involvedObject.kind=${type.kind},involvedObject.name=${escaped}`;
  return namespace
    ? input.find({ ...EVENTS, namespace, fieldSelector }, 'Prevented writes are left out')
    : [];
}
