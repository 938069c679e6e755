/** Makes two versions of an object into what the conflict detector is fed. */
import { isEqual, uniq } from 'es-toolkit';
import { textAt, valueAt } from '../../objects/objects.ts';
import type { Key, Subject } from '../../objects/subject.ts';
import { keysOf, risksOf } from '../../diagnosis/assess.ts';
import { changesBetween, managersThatWrote } from '../../diagnosis/conflict/object-diff.ts';
import { fieldId, type Write, type WriteDetail } from '../../diagnosis/conflict/write.ts';
import { readDetailedSubject } from '../../diagnosis/detail.ts';
import type { SavedObject } from '../saved/schema.ts';
import { typeOf } from './events.ts';

// These make pods from their template, and never replace one because it changed.
const NEVER_ROLL = ['CronJob', 'Job', 'ReplicaSet', 'ReplicationController'];

/** Undefined if only the status changed. After a gap the versions may be many writes apart, so nobody is named. */
export function writeBetween(
  id: string,
  was: SavedObject,
  is: SavedObject,
  afterGap: boolean,
): Write | undefined {
  const changes = changesBetween(is.kind, was, is);
  const recreated = was.metadata.uid !== is.metadata.uid;
  if (changes.length === 0 && !recreated) return undefined;
  const before = readDetailedSubject(typeOf(was), was);
  const after = readDetailedSubject(typeOf(is), is);
  const by = uniq([...managersThatWrote(was, is), ...changes.flatMap((change) => change.is?.writers ?? [])]);
  const detail = {
    by: afterGap ? [] : by,
    idle:
      !afterGap &&
      by.length === 0 &&
      after.fullyTracked &&
      changes.every((each) => each.was && each.is) &&
      isEqual(was.status, is.status),
    rolls: rollsOf(is),
    suspects: recreated ? suspectsOn(before) : [],
  };
  return { id, before, after, changes, detail };
}

/** Flux first makes kubectl's fields its own, and only its next write removes them, as if they had been its own. */
export function takesOverFromKubectl(was: SavedObject, is: SavedObject): boolean {
  const entries = ({ metadata }: SavedObject): number =>
    metadata.managedFields?.filter(({ manager }) => manager?.startsWith('kubectl')).length ?? 0;
  return entries(is) < entries(was);
}

/** Whether pods went away that the workload still wants. */
export function lostPods(was: SavedObject, is: SavedObject): boolean {
  const ready = (object: SavedObject): number =>
    Number(valueAt(object, ['status', 'readyReplicas']) ?? valueAt(object, ['status', 'numberReady']) ?? 0);
  const wanted = Number(valueAt(is, ['spec', 'replicas']) ?? Infinity);
  return (
    rollsOf(is) === 'on delete' &&
    was.metadata.uid === is.metadata.uid &&
    ready(is) < Math.min(ready(was), wanted)
  );
}

function rollsOf(object: SavedObject): WriteDetail['rolls'] {
  const spec = (...path: string[]): unknown => valueAt(object, ['spec', ...path]);
  const idle = spec('paused') === true || spec('replicas') === 0;
  if (idle || NEVER_ROLL.includes(object.kind) || !spec('template', 'spec')) return 'never';
  return textAt(object, ['spec', 'updateStrategy', 'type']) === 'OnDelete' ? 'on delete' : 'at once';
}

function suspectsOn(subject: Subject): Key[] {
  const risks = risksOf(subject, { targets: {} }).filter(({ effect }) => effect === 'recreate');
  const ids = new Set(risks.map(({ field, key }) => `${field} ${key}`));
  return keysOf(subject).filter((key) => ids.has(fieldId(key)));
}
