import { difference, isEqual } from 'es-toolkit';
import type { JudgeInputs } from './judge.ts';
import type { StringMap } from '../objects/objects.ts';
import { preserveEntry, type PreserveEntry } from './policy.ts';
import { bareAnnotation, metadataAnnotations, type Annotation, type Subject } from '../objects/subject.ts';

/** An object as it was when it last had all of its preserved keys. */
export interface Preserved {
  readonly uid: string;
  readonly values: [key: string, value: string][];
  readonly labels: StringMap;
  readonly finalizers: string[];
}

export interface LostKey {
  readonly annotation: Annotation;
  readonly action: PreserveEntry['action'];
}

export interface Loss {
  readonly keys: readonly LostKey[];
  /** What else has gone. */
  readonly labels: readonly string[];
  readonly finalizers: readonly string[];
}

type PreserveInputs = Pick<JudgeInputs, 'policy' | 'exempt'>;
type Earlier = Pick<Subject, 'annotations' | 'labels' | 'finalizers'>;

/** The preserved keys that an object had, and has no more. The webhook compares a write with the stored object. */
export function findLoss(earlier: Earlier, subject: Subject, inputs: PreserveInputs): Loss | undefined {
  if (subject.deleting || inputs.policy.preserve.length === 0) return undefined;
  const present = metadataAnnotations(subject);
  // The write that wiped the key may have wiped or changed the label that the entry selects.
  const asItWas = { ...subject, labels: earlier.labels };
  const keys = earlier.annotations.flatMap((annotation) => {
    const { key, location } = annotation;
    const action = location === 'metadata' && !present.has(key) && actionFor(asItWas, key, inputs);
    return action ? { annotation, action } : [];
  });
  if (keys.length === 0) return undefined;
  return {
    keys,
    labels: Object.keys(earlier.labels).filter((label) => !Object.hasOwn(subject.labels, label)),
    finalizers: difference(earlier.finalizers, subject.finalizers),
  };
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
  return findLoss({ ...preserved, annotations }, subject, inputs);
}

/** What to remember of this version. A lost key stays in it, and it is `earlier` itself if nothing is new. */
export function preservedKeys(
  earlier: Preserved | undefined,
  subject: Subject,
  inputs: PreserveInputs,
): Preserved | undefined {
  if (inputs.policy.preserve.length === 0) return undefined;
  const lost = lossSince(earlier, subject, inputs)?.keys.map(({ annotation }) => annotation);
  const present = [...metadataAnnotations(subject).values()].filter(({ key }) =>
    actionFor(subject, key, inputs),
  );
  const values = [...present, ...(lost ?? [])]
    .flatMap(({ key, value }): Preserved['values'] => (value === undefined ? [] : [[key, value]]))
    .sort(([one], [other]) => one.localeCompare(other));
  if (values.length === 0) return undefined;

  const { labels, finalizers } = earlier && lost ? earlier : subject;
  const next = { uid: subject.uid, values, labels, finalizers: [...finalizers] };
  return isEqual(next, earlier) ? earlier : next;
}

function actionFor(
  subject: Subject,
  key: string,
  { policy, exempt }: PreserveInputs,
): LostKey['action'] | undefined {
  return exempt?.has(key) ? undefined : preserveEntry(policy, subject, key)?.action;
}
