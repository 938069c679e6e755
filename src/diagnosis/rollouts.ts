/** Reads what each past rollout changed from a workload's ControllerRevisions or ReplicaSets. */
import { isEqual, isPlainObject, range, union } from 'es-toolkit';
import { textAt, valueAt, type KubeObject } from '../objects/objects.ts';
import type { Subject } from '../objects/subject.ts';
import type { Risk } from './risk.ts';

export interface Change extends Pick<Risk, 'field' | 'key'> {
  readonly type: 'added' | 'changed' | 'removed';
}

/** One step from a revision to the next. It holds no values. */
export interface Rollout {
  readonly revision: number;
  /** Absent for a return to an earlier template, since Kubernetes then reuses that revision's object. */
  readonly time?: string;
  readonly changes: readonly Change[];
}

const REVISION = 'deployment.kubernetes.io/revision';
const DEFAULT_HISTORY_LIMIT = 10;
// Enough to show a pattern. A fight can reach any number.
const MOST_ROLLOUTS = 20;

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
      changes: changesBetween(templateOf(before), templateOf(object)),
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
function withAlternation({ detail }: Subject, revisions: readonly KubeObject[]): Numbered[] {
  const numbered = revisions.flatMap(numbersOf);
  const [first, second, third] = numbered.toSorted(([one], [other]) => one - other);
  const pruned = (detail?.revisionHistoryLimit ?? DEFAULT_HISTORY_LIMIT) < 2;
  if (!first || !second || third || pruned || first[1].revision === undefined || second[0] !== first[0] + 1)
    return numbered;
  // A value that changes makes a new revision each time, so here the older ones were deleted.
  if (changesBetween(templateOf(first[1]), templateOf(second[1])).some(({ type }) => type === 'changed'))
    return numbered;
  return range(Math.min(second[0], MOST_ROLLOUTS + 1)).map((age) => [
    second[0] - age,
    (age % 2 === 0 ? second : first)[1],
  ]);
}

function templateOf(revision: KubeObject): unknown {
  return valueAt(revision, ['spec', 'template']) ?? valueAt(revision, ['data', 'spec', 'template']);
}

function changesBetween(before: unknown, after: unknown): Change[] {
  const keys = (['annotations', 'labels'] as const).flatMap((map) =>
    differences(valueAt(before, ['metadata', map]), valueAt(after, ['metadata', map]))
      .filter(({ key }) => key !== 'pod-template-hash')
      .map(({ key, type }): Change => ({ field: `template.${map}`, key, type })),
  );
  return [
    ...keys,
    ...changedPaths('spec.template.spec', valueAt(before, ['spec']), valueAt(after, ['spec'])),
  ];
}

function differences(
  before: unknown,
  after: unknown,
): { key: string; type: Change['type']; was: unknown; is: unknown }[] {
  const names = (map: unknown): string[] => (isPlainObject(map) ? Object.keys(map) : []);
  return union(names(before), names(after)).flatMap((key) => {
    const [was, is] = [valueAt(before, [key]), valueAt(after, [key])];
    if (isEqual(was, is)) return [];
    return { key, was, is, type: was === undefined ? 'added' : is === undefined ? 'removed' : 'changed' };
  });
}

/** Goes into containers and their variables by name, and no deeper. */
function changedPaths(path: string, before: unknown, after: unknown): Change[] {
  return differences(before, after).flatMap(({ key, type, was, is }): Change[] => {
    const whole: Change = { field: 'other', key: `${path}.${key}`, type };
    if (!['containers', 'initContainers', 'env'].includes(key)) return [whole];
    const items = differences(byName(was), byName(is)).flatMap((item): Change[] => {
      const inner = `${whole.key}[${item.key}]`;
      return key !== 'env' && item.type === 'changed'
        ? changedPaths(inner, item.was, item.is)
        : [{ field: 'other', key: inner, type: item.type }];
    });
    return items.length > 0 ? items : [whole];
  });
}

function byName(list: unknown): object {
  return Object.fromEntries(
    (Array.isArray(list) ? list : []).map((item: unknown) => [textAt(item, ['name']) ?? '', item]),
  );
}
