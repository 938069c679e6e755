import { changeNotice, journalEntry, type ChangedKey } from '../outcomes/changes.ts';
import type { Outcome } from '../outcomes/outcome.ts';
import { describeLoss } from '../outcomes/reports.ts';
import type { Judgement } from '../../policy/judge.ts';
import { MARKER_KEY } from '../../objects/objects.ts';
import type { Loss } from '../../policy/preserve.ts';
import {
  bareAnnotation,
  findAnnotation,
  isStatefulSet,
  type Annotation,
  type Key,
  type Subject,
} from '../../objects/subject.ts';
import type { JournalEntry } from '../../state/journal.ts';
import { tallyId, type ObjectState } from '../../state/object-state.ts';
import { describeTag, MARKED } from '../tagging/tags.ts';
import { countRemoval, hold, NEW_TALLY, type Clock } from './breaker.ts';
import { notInMarker } from './marker.ts';

/** All of the changes to one object go into one patch. */
export interface Patch {
  readonly remove: readonly Judgement[];
  /** Annotations and labels. */
  readonly restore: readonly Key[];
  /** The marker's new value, or null to delete it. Absent if it is right as it is. */
  readonly marker?: string | null;
  /** The keys that the marker must list. */
  readonly marked: readonly Judgement[];
  /** What the restored keys went with. */
  readonly loss?: Loss;
}

/** What it does to the annotations. */
export function changesOf({ remove, restore, marker }: Patch): Map<string, string | null> {
  const changes = new Map<string, string | null>(remove.map(({ annotation }) => [annotation.key, null]));
  for (const { key, label, value = '' } of restore) if (!label) changes.set(key, value);
  if (marker !== undefined) changes.set(MARKER_KEY, marker);
  return changes;
}

export function metadataOf(patch: Patch): object {
  const labels = patch.restore.flatMap(({ key, label, value = '' }) =>
    label ? [[key, value] as const] : [],
  );
  return {
    annotations: Object.fromEntries(changesOf(patch)),
    ...(labels.length > 0 && { labels: Object.fromEntries(labels) }),
  };
}

export function isEmpty({ remove, restore, marker }: Patch): boolean {
  return remove.length === 0 && restore.length === 0 && marker === undefined;
}

export function annotationsOf({ remove, restore }: Patch): Annotation[] {
  return [...remove.map(({ annotation }) => annotation), ...restore];
}

/** The values that the patch destroys, as the journal stores them before it is sent. */
export function intentOf(subject: Subject, { remove }: Patch, now: number): JournalEntry | undefined {
  const { resourceVersion } = subject;
  return remove.length > 0 ? journalEntry('removed', subject, remove, { now, resourceVersion }) : undefined;
}

/** The object as a patch left it. */
export interface Landed {
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly valueOf: (key: Pick<Key, 'key' | 'label'>) => string | undefined;
  /** Milliseconds since the guard saw the version that it patched. */
  readonly latency?: number;
}

/** Annotations leave a StatefulSet's generation alone, so something else changed its spec in the same write. */
export function changedSpec(subject: Subject, { generation }: Pick<Landed, 'generation'>): boolean {
  return isStatefulSet(subject) && generation !== subject.generation;
}

/** Counts and announces what a patch did, which is less than it asked for if admission undid a part. */
export function afterPatch(
  subject: Subject,
  patch: Patch,
  { resourceVersion, valueOf, latency }: Landed,
  state: ObjectState,
  clock: Clock,
): { state: ObjectState; notices: Outcome[] } {
  const tallies = new Map(state.breaker);
  const count = (annotation: Key, done: boolean): boolean => {
    const [key, { writers }] = [tallyId(annotation), annotation];
    const tally = tallies.get(key) ?? NEW_TALLY;
    tallies.set(key, done ? countRemoval(tally, writers, clock) : hold(tally, 'admission', writers, clock));
    return done;
  };
  const removed = patch.remove.filter(({ annotation }) =>
    count(annotation, valueOf(annotation) === undefined),
  );
  const restored = patch.restore.filter((annotation) => count(annotation, valueOf(annotation) !== undefined));

  const found = patch.marker === undefined ? undefined : findAnnotation(subject, MARKER_KEY);
  // A marker that is put on may be stripped. One with no known writer may be someone else's, who puts it back.
  if (patch.marker ? !found : found?.writers.length === 0) count(bareAnnotation(MARKER_KEY), true);
  else if (patch.marker === null) tallies.delete(MARKER_KEY);
  const marked = patch.marker ? notInMarker(patch.marked, found) : [];

  const notice = (action: JournalEntry['action'], keys: readonly ChangedKey[], rest: object): Outcome[] =>
    keys.length > 0
      ? [changeNotice(action, subject, keys, { now: clock.now, resourceVersion, ...rest })]
      : [];
  return {
    state: { ...state, breaker: tallies.size > 0 ? tallies : undefined },
    notices: [
      ...notice('removed', removed, { latency }),
      ...notice(
        'restored',
        restored.map((annotation) => ({ annotation })),
        { detail: patch.loss && describeLoss(subject, patch.loss) },
      ),
      ...notice('tagged', marked, { detail: describeTag(MARKED) }),
    ],
  };
}
