import { difference, isEqual, omitBy, union } from 'es-toolkit';
import type { JudgeInputs } from './judge.ts';
import type { StringMap } from '../objects/objects.ts';
import { coversObject, preserveEntry, type PreserveEntry } from './policy.ts';
import { bareAnnotation, metadataAnnotations, type Key, type Subject } from '../objects/subject.ts';

/** An object as it was when it last had all that is preserved, with each value that was preserved since. */
export interface Preserved {
  readonly uid: string;
  /** Only the preserved annotations. */
  readonly values: [key: string, value: string][];
  /** All of them, since an entry can select the object by any label. */
  readonly labels: StringMap;
  readonly finalizers: string[];
  /** Which of the labels were preserved when they were last seen. */
  readonly labelKeys?: string[];
}

/** An annotation, or a label or a finalizer in the shape of one. */
export interface MetadataKey extends Key {
  readonly finalizer?: true;
}

export interface LostKey {
  readonly annotation: MetadataKey;
  readonly action: PreserveEntry['action'];
}

export interface Loss {
  readonly keys: readonly LostKey[];
  /** What else has gone. No entry preserves it. */
  readonly labels: readonly string[];
  readonly finalizers: readonly string[];
}

type PreserveInputs = Pick<JudgeInputs, 'policy' | 'exempt' | 'admission'>;
type Earlier = Pick<Subject, 'annotations' | 'labels' | 'finalizers'> & Pick<Preserved, 'labelKeys'>;

// They only say how to delete the object, and the API server refuses a write that has both.
const DELETION_POLICIES = ['orphan', 'foregroundDeletion'];

/** What is preserved, and an object had and has no more. The webhook compares a write with the stored object. */
export function findLoss(earlier: Earlier, subject: Subject, inputs: PreserveInputs): Loss | undefined {
  if (subject.deleting || inputs.policy.preserve.length === 0) return undefined;
  const present = metadataAnnotations(subject);
  const labels = Object.entries(earlier.labels).filter(([key]) => !Object.hasOwn(subject.labels, key));
  const gone: MetadataKey[] = [
    ...earlier.annotations.filter(({ key, location }) => location === 'metadata' && !present.has(key)),
    ...labels.map(asLabel),
    ...difference(earlier.finalizers, subject.finalizers).map(asFinalizer),
  ];
  // The write that wiped the key may have wiped or changed the label that the entry selects.
  const asItWas = { ...subject, labels: earlier.labels };
  const wasPreserved = ({ key, label }: MetadataKey): boolean =>
    !label || (earlier.labelKeys?.includes(key) ?? true);
  const judged = gone.map((annotation) => ({
    annotation,
    action: wasPreserved(annotation) ? actionFor(asItWas, annotation, inputs) : undefined,
  }));
  const keys = judged.filter((each): each is LostKey => each.action !== undefined);
  if (keys.length === 0) return undefined;
  const others = (sort: 'label' | 'finalizer'): string[] =>
    judged.flatMap(({ annotation, action }) => (annotation[sort] && !action ? annotation.key : []));
  return { keys, labels: others('label'), finalizers: others('finalizer') };
}

/** The controller compares an object with what it remembers, so that a loss while it was down shows too. */
export function lossSince(
  preserved: Preserved | undefined,
  subject: Subject,
  inputs: PreserveInputs,
): Loss | undefined {
  // A new object under the same name, such as an empty volume, must not inherit the old one's keys.
  if (preserved?.uid !== subject.uid) return undefined;
  const annotations = preserved.values.map(([key, value]) => bareAnnotation(key, { value }));
  return findLoss({ labelKeys: [], ...preserved, annotations }, subject, inputs);
}

/** What to remember of this version. What is lost stays in it, and it is `earlier` itself if nothing is new. */
export function preservedKeys(
  earlier: Preserved | undefined,
  subject: Subject,
  inputs: PreserveInputs,
): Preserved | undefined {
  if (inputs.policy.preserve.length === 0) return undefined;
  const lost = lossSince(earlier, subject, inputs)?.keys.map(({ annotation }) => annotation) ?? [];
  const present: MetadataKey[] = [
    ...metadataAnnotations(subject).values(),
    ...Object.entries(subject.labels).map(asLabel),
    ...subject.finalizers.map(asFinalizer),
  ];
  const kept = [...present.filter((key) => actionFor(subject, key, inputs)), ...lost];
  const pairs = (keys: MetadataKey[]): Preserved['values'] =>
    keys.flatMap(({ key, value }): Preserved['values'] => (value === undefined ? [] : [[key, value]]));
  const values = pairs(kept.filter(({ label }) => !label)).sort(([one], [other]) => one.localeCompare(other));
  const labels = pairs(kept.filter(({ label }) => label));
  const finalizers = kept.flatMap(({ key, finalizer }) => (finalizer ? key : []));
  if (values.length + labels.length + finalizers.length === 0) return undefined;

  const whole = earlier && lost.length > 0 ? earlier : subject;
  // What was deleted under an exemption must not return when that is lifted.
  const isReleased = (key: string): boolean =>
    Boolean(inputs.exempt?.has(key)) && !present.some((each) => each.key === key);
  const next = {
    uid: subject.uid,
    values,
    labels: {
      ...(omitBy(whole.labels, (_, key) => isReleased(key)) as StringMap),
      ...Object.fromEntries(labels),
    },
    finalizers: union(whole.finalizers, finalizers).filter((key) => !isReleased(key)),
    ...(labels.length > 0 && { labelKeys: labels.map(([key]) => key).sort() }),
  };
  return isEqual(next, earlier) ? earlier : next;
}

function asLabel([key, value]: [string, string]): MetadataKey {
  return { ...bareAnnotation(key, { value }), label: true };
}

function asFinalizer(key: string): MetadataKey {
  return { ...bareAnnotation(key), finalizer: true };
}

function actionFor(
  subject: Subject,
  { key, label, finalizer }: MetadataKey,
  { policy, exempt, admission }: PreserveInputs,
): LostKey['action'] | undefined {
  if (exempt?.has(key)) return undefined;
  if (!finalizer) return preserveEntry(policy, subject, key, label && 'labels')?.action;
  if (DELETION_POLICIES.includes(key) || !preserveEntry(policy, subject, key, 'finalizers')) return undefined;
  // A finalizer's own controller must be able to take it off. Only admission knows who is asking.
  const user = admission?.user;
  const keeps = ({ action, finalizers, users, objects }: PreserveEntry): boolean =>
    action === 'restore' &&
    user !== undefined &&
    Boolean(users?.matches(user)) &&
    finalizers.matches(key) &&
    coversObject(objects, subject);
  return policy.preserve.some(keeps) ? 'restore' : 'report';
}
