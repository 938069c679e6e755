/** What the conflict detector is fed: one write, as the fields that it changed. */
import { fieldOf } from '../../objects/keys.ts';
import { slotOf, type Annotation, type Key, type Subject } from '../../objects/subject.ts';
import type { Risk } from '../risk.ts';

/** A step into a map, or to the item of a list whose `field` has this `value`. */
export type Segment = string | { readonly field: string; readonly value: string | number };

/** An annotation, a label, or any other field in the shape of one. */
export interface Field extends Key {
  /** Present for other fields. Their `key` spells it out. */
  readonly path?: readonly Segment[];
}

export interface FieldChange {
  readonly was?: Field;
  readonly is?: Field;
}

/** What only two whole versions of an object show. The controller watches metadata, and does without it. */
export interface WriteDetail {
  /** The managers that managedFields give away. A write that only removes fields names nobody. */
  readonly by: readonly string[];
  /** Whether nothing changed but fields that have no manager. */
  readonly idle: boolean;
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

export function riskFieldOf(field: Field): Risk['field'] {
  return field.path ? 'other' : fieldOf(field);
}

export function fieldId(field: Field): string {
  return `${riskFieldOf(field)} ${field.key}`;
}

export function annotationChanges(before: Subject, after: Subject): FieldChange[] {
  const [earlier, later] = [bySlot(before), bySlot(after)];
  // A watch of metadata does not carry a pod template's values, so there only the writers can tell.
  const differs = (was: Annotation, is?: Annotation): boolean =>
    !is || was.value !== is.value || (was.location === 'template' && changedHands(was, is));
  return [
    ...[...earlier].flatMap(([slot, was]) =>
      differs(was, later.get(slot)) ? { was, is: later.get(slot) } : [],
    ),
    ...[...later].flatMap(([slot, is]) => (earlier.has(slot) ? [] : { is })),
  ];
}

/** A counter that one manager keeps raising changes its value, but not its hands. */
export function changedHands(was: Key, is: Key): boolean {
  const known = was.writers.length > 0 && is.writers.length > 0;
  return known && !is.writers.some((writer) => was.writers.includes(writer));
}

function bySlot({ annotations }: Subject): Map<string, Annotation> {
  return new Map(annotations.map((each) => [slotOf(each), each]));
}
