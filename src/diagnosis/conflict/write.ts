/** What the conflict detector is fed: one write, as the fields that it changed. */
import type { Tools } from '../../tools/tools.ts';
import { isEqual, uniq } from 'es-toolkit';
import { changesBetween, managersThatWrote, type Field, type FieldChange } from '../../objects/diff.ts';
import { kindOf } from '../../objects/kinds.ts';
import { groupOf, textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import type { Key, Subject } from '../../objects/subject.ts';
import { assess } from '../assess.ts';
import { readDetailedSubject } from '../detail.ts';
import type { Author } from './history.ts';

type Version = KubeObject & { apiVersion: string; kind: string };

/** What an audit log knows of a write, beyond the two versions. */
export interface Logged extends Author {
  readonly manager: string;
  /** Who deleted the object that this write creates again. */
  readonly deleter?: Author & { readonly manager: string };
  /** Before a recreation: the last write by a third party, where the log does not show what that changed. */
  readonly unseen?: UnseenWrite;
  /** The webhook that last set this key. */
  readonly webhookOf: (field: Field) => string | undefined;
  /** Present if the write stored nothing, although it was meant to change these fields. */
  readonly failure?: Failure;
}

export interface UnseenWrite extends Author {
  readonly at: number;
  readonly manager: string;
  /** How often this user wrote to the object, and since when. */
  readonly total: number;
  readonly since: number;
}

export interface Failure {
  readonly fields: readonly Field[];
  /** Absent if the write was accepted, and admission undid it. */
  readonly refuser?: string;
}

/** What only two whole versions of an object show. The controller watches metadata, and does without it. */
export interface WriteDetail {
  /** The managers that managedFields give away. A write that only removes fields names nobody. */
  readonly by: readonly string[];
  /** Whether this is known to be one write, and no update of the status. */
  readonly isSingle: boolean;
  readonly logged?: Logged;
  /** When a changed pod template replaces the pods. */
  readonly rolls: 'at once' | 'on delete' | 'never';
  /** The keys over which the owner is expected to recreate the object. Only a recreation has any. */
  readonly suspects: readonly Key[];
}

/** Across a recreation, `before` is the last version of the deleted object. */
export interface Write {
  readonly id: string;
  readonly before: Subject;
  readonly after: Subject;
  readonly changes: readonly FieldChange[];
  readonly detail?: WriteDetail;
}

// These make pods from their template, and never replace one because it changed.
const NEVER_ROLL = ['CronJob', 'Job', 'ReplicaSet', 'ReplicationController'];

interface Circumstances {
  readonly logged?: Logged;
  /** Whether a write that changes no field is of interest. */
  readonly evenEmpty?: boolean;
}

/** Undefined if only the status changed. After a gap the versions may be many writes apart, so nobody is named. */
export function writeBetween(
  id: string,
  was: Version,
  is: Version,
  afterGap: boolean,
  tools: Tools,
  { logged, evenEmpty }: Circumstances = {},
): Write | undefined {
  const changes = changesBetween(is.kind, was, is, tools);
  const recreated = was.metadata.uid !== is.metadata.uid;
  const isSingle = !afterGap && (logged !== undefined || isEqual(was.status, is.status));
  if (changes.length === 0 && !recreated && !logged?.failure && !(evenEmpty && isSingle)) return undefined;
  const type = kindOf(groupOf(is.apiVersion), is.kind);
  const before = readDetailedSubject(type, was, tools);
  const after = readDetailedSubject(type, is, tools);
  const named = logged ? [logged.manager] : managersThatWrote(was, is);
  const detail: WriteDetail = {
    by: afterGap ? [] : uniq([...named, ...changes.flatMap((change) => change.is?.writers ?? [])]),
    isSingle,
    logged,
    // Some operators delete the pods themselves, as soon as the template differs.
    rolls: rollsOf(is) === 'on delete' && !after.detail?.onDelete ? 'at once' : rollsOf(is),
    suspects: recreated ? suspectsOn(before) : [],
  };
  return { id, before, after, changes, detail };
}

/** Flux first makes kubectl's fields its own, and only its next write removes them, as if they had been its own. */
export function takesOverFromKubectl(was: Version, is: Version): boolean {
  const entries = ({ metadata }: Version): number =>
    metadata.managedFields?.filter(({ manager }) => manager?.startsWith('kubectl')).length ?? 0;
  return entries(is) < entries(was);
}

export function readyPods(object: unknown): number {
  return Number(
    valueAt(object, ['status', 'readyReplicas']) ?? valueAt(object, ['status', 'numberReady']) ?? 0,
  );
}

/** Whether pods went away that the workload still wants. */
export function lostPods(was: Version, is: Version): boolean {
  if (rollsOf(is) !== 'on delete' || was.metadata.uid !== is.metadata.uid) return false;
  const wanted = Number(valueAt(is, ['spec', 'replicas']) ?? Infinity);
  return readyPods(is) < Math.min(readyPods(was), wanted);
}

function rollsOf(object: Version): WriteDetail['rolls'] {
  const spec = (...path: string[]): unknown => valueAt(object, ['spec', ...path]);
  const idle = spec('paused') === true || spec('replicas') === 0;
  if (idle || NEVER_ROLL.includes(object.kind) || !spec('template', 'spec')) return 'never';
  return textAt(object, ['spec', 'updateStrategy', 'type']) === 'OnDelete' ? 'on delete' : 'at once';
}

function suspectsOn(subject: Subject): Key[] {
  return assess(subject, { targets: {} }).flatMap(({ key, risk }) =>
    risk?.effect === 'recreate' ? key : [],
  );
}
