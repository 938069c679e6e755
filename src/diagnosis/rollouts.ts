/** Reads what each past rollout changed from a workload's ControllerRevisions or ReplicaSets. */
import { range } from 'es-toolkit';
import { changesBetween, changeType, fieldId, mapOf } from '../objects/diff.ts';
import { placeOf } from '../objects/keys.ts';
import { valueAt, type KeyField, type KubeObject } from '../objects/objects.ts';
import type { Key, Subject } from '../objects/subject.ts';
import { writerOfKey } from '../tools/writers.ts';
import { isCopy, isRolloutTrigger, ownersLabel } from './copies.ts';
import { keysOf } from './detail.ts';
import { isForeign, isInOwnGroup, isStamp } from './foreign.ts';

export interface TemplateChange {
  readonly field: KeyField | 'other';
  readonly key: string;
  readonly type: 'added' | 'changed' | 'removed';
}

/** One step from a revision to the next. It holds no values. */
export interface Rollout {
  readonly revision: number;
  /** Absent for a return to an earlier template, since Kubernetes then reuses that revision's object. */
  readonly time?: string;
  readonly changes: readonly TemplateChange[];
}

const REVISION = 'deployment.kubernetes.io/revision';
const DEFAULT_HISTORY_LIMIT = 10;
// Enough to show a pattern. A fight can reach any number.
const MOST_ROLLOUTS = 20;

/** The `fieldId` of the key that changed. */
export function changeId({ field, key }: TemplateChange): string {
  return `${field} ${key}`;
}

export function revisionKindOf({ type }: Subject): string | undefined {
  if (type.group !== 'apps') return undefined;
  if (type.kind === 'Deployment') return 'ReplicaSet';
  return type.kind === 'StatefulSet' || type.kind === 'DaemonSet' ? 'ControllerRevision' : undefined;
}

/** The oldest comes first. */
export function rolloutsOf(subject: Subject, revisions: readonly KubeObject[]): Rollout[] {
  const sequence = withAlternation(subject, revisions)
    .sort(([one], [other]) => one - other)
    .slice(-MOST_ROLLOUTS - 1);
  return sequence.flatMap(([revision, object], index) => {
    const [, before] = sequence[index - 1] ?? [];
    if (!before || before === object) return [];
    const time = object.metadata.creationTimestamp;
    const isNew =
      (time ?? '') >= (before.metadata.creationTimestamp ?? '') &&
      sequence.findIndex(([, each]) => each === object) === index;
    return {
      revision,
      time: isNew ? time : undefined,
      changes: templateChanges(subject, before, object),
    };
  });
}

type Numbered = [revision: number, object: KubeObject];

function numbersOf(object: KubeObject): Numbered[] {
  const { annotations = {} } = object.metadata;
  const earlier = annotations[`${REVISION}-history`]?.split(',') ?? [];
  return [object.revision ?? annotations[REVISION], ...earlier]
    .map(Number)
    .filter((number) => Number.isSafeInteger(number) && number > 0)
    .map((number) => [number, object]);
}

/** A reused ControllerRevision forgets its earlier numbers. If there only ever were two, they took turns. */
function withAlternation(subject: Subject, revisions: readonly KubeObject[]): Numbered[] {
  const numbered = revisions.flatMap(numbersOf);
  const [first, second, third] = numbered.toSorted(([one], [other]) => one - other);
  const pruned = (subject.detail?.revisionHistoryLimit ?? DEFAULT_HISTORY_LIMIT) < 2;
  if (!first || !second || third || pruned || first[1].revision === undefined || second[0] !== first[0] + 1)
    return numbered;
  // A value that changes makes a new revision each time, so here the older ones were deleted.
  if (templateChanges(subject, first[1], second[1]).some(({ type }) => type === 'changed')) return numbered;
  return range(Math.min(second[0], MOST_ROLLOUTS + 1)).map((age) => [
    second[0] - age,
    (age % 2 === 0 ? second : first)[1],
  ]);
}

/** A workload with nothing but the revision's pod template. */
function workloadOf(revision: KubeObject): KubeObject {
  const template = valueAt(revision, ['spec', 'template']) ?? valueAt(revision, ['data', 'spec', 'template']);
  const part = (...path: string[]): unknown => valueAt(template, path) ?? undefined;
  const metadata = { annotations: part('metadata', 'annotations'), labels: part('metadata', 'labels') };
  return { metadata: { name: '' }, spec: { template: { metadata, spec: part('spec') } } };
}

function templateChanges({ tools }: Subject, before: KubeObject, after: KubeObject): TemplateChange[] {
  return changesBetween('Deployment', workloadOf(before), workloadOf(after), tools).flatMap((change) => {
    const field = change.is ?? change.was;
    if (!field || field.key === 'pod-template-hash') return [];
    return { field: mapOf(field), key: field.key, type: changeType(change) };
  });
}

/** A run of rollouts that changed nothing of the owner's own. */
export interface Streak {
  readonly key: Key;
  /** The most rollouts in a row that changed this key and nothing but foreign or copied keys. */
  readonly length: number;
  readonly removed: boolean;
}

export function streaksOf(subject: Subject, rollouts: readonly Rollout[], resource?: KubeObject): Streak[] {
  const keyOf = keyFinder(subject, rollouts, resource);
  const longest = new Map<string, Streak>();
  let running = new Map<string, Streak>();
  for (const { changes } of rollouts) {
    const next = new Map<string, Streak>();
    for (const change of changes) {
      const [id, key] = [changeId(change), keyOf(change)];
      const { length = 0, removed = false } = running.get(id) ?? {};
      if (key) next.set(id, { key, length: length + 1, removed: removed || change.type === 'removed' });
    }
    running = next.size === changes.length ? next : new Map<string, Streak>();
    for (const [id, streak] of running)
      if (streak.length >= (longest.get(id)?.length ?? 0)) longest.set(id, streak);
  }
  return [...longest.values()];
}

/** Finds the key that a rollout changed, unless it is the owner's own. */
function keyFinder(
  subject: Subject,
  rollouts: readonly Rollout[],
  resource?: KubeObject,
): (change: TemplateChange) => Key | undefined {
  const stored = new Map(keysOf(subject).map((key) => [fieldId(key), key]));
  const latest = new Map(
    rollouts.flatMap(({ changes }) => changes).map((each) => [changeId(each), each.type]),
  );
  const copied = (key: Key): Key | undefined =>
    isCopy(subject, key, resource) && !isRolloutTrigger(subject, key) ? key : undefined;
  return (change) => {
    const { field, key: name } = change;
    if (field === 'other') return undefined;
    const key = stored.get(changeId(change));
    if (key) return isForeign(subject, key) && !key.declared ? key : copied(key);
    // A label that is there, and that the subject leaves out, is the owner's.
    if (latest.get(changeId(change)) !== 'removed')
      return field === 'template.labels' ? copied(ownersLabel(subject, name, 'template')) : undefined;
    // The key is gone, and so is the record of its writer.
    const known = subject.tools.catalogueEntry(name);
    const absent = { key: name, ...placeOf(field), writers: [], declared: false, known };
    const bookkeeping = known?.class === 'protected' || isInOwnGroup(subject, absent);
    return bookkeeping && !writerOfKey(subject, name) && !isStamp(subject, absent) ? undefined : absent;
  };
}
