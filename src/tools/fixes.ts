/** How an owner is told to live with a key, as a value. */
import { isApplicationReference } from '../objects/attribution.ts';
import { areKnownToDiffer } from '../objects/masks.ts';
import { groupOf, textAt, valueAt, type KubeObject, type OwnerReference } from '../objects/objects.ts';
import type { Selector } from '../objects/selector.ts';
import type { Key, Subject } from '../objects/subject.ts';
import type { Change, ResourceQuery } from './change.ts';

/** Text for a file outside the cluster. Two with the same frame become one, since a file cannot hold the frame twice. */
export interface Snippet {
  readonly head: string;
  readonly items?: readonly string[];
  /** Between two items. Default: a line break. */
  readonly separator?: string;
  readonly tail?: string;
}

export interface Remedy {
  /** Never holds an annotation's value, so it can leave the cluster in an alert. It makes sense without the rest. */
  readonly text: string;
  readonly change?: Change;
  readonly snippet?: Snippet;
  /** Another way for the owner to give way, which stands if the checks refuse this one. */
  readonly instead?: string;
  /**
   * - `declares` fixes the key's value, and so cannot suit a key that changes.
   * - `defends` leaves the cause, and has the guard deal with the key.
   * - `declines` is no fix, and says why there is none.
   * - `nothing` says that no fix is needed.
   */
  readonly does?: 'declares' | 'defends' | 'declines' | 'nothing';
}

export interface ZalandoTarget {
  readonly namespace: string;
  readonly kind: 'OperatorConfiguration' | 'ConfigMap';
  readonly name: string;
  readonly podSelector?: Selector;
}

/** The settings that the configuration lets the guard write. */
export interface TagTargets {
  readonly zalando?: ZalandoTarget;
  readonly strimzi?: object;
  readonly marker?: object;
  /** Set by a guard for many namespaces, where one tenant's key must not change a setting for all. */
  readonly shared?: true;
}

export interface Case {
  readonly subject: Subject;
  readonly annotation: Key;
  readonly targets: TagTargets;
  /** What was found of the resources that the owner's `reads` names. */
  readonly resources?: readonly KubeObject[];
}

type Owned = Pick<Subject, 'namespace' | 'ownerReferences'>;

export function snippetText({ head, items = [], separator = '\n', tail = '' }: Snippet): string {
  return head + items.join(separator) + tail;
}

export function referenceTo(subject: Subject, group: string): OwnerReference | undefined {
  return subject.ownerReferences.find(({ apiVersion }) => groupOf(apiVersion) === group);
}

export function owningReference(subject: Owned): OwnerReference | undefined {
  return subject.ownerReferences.find((reference) => !isApplicationReference(reference));
}

export function owningResource(subject: Owned): ResourceQuery[] {
  const reference = owningReference(subject);
  if (!reference) return [];
  const { apiVersion, kind, name } = reference;
  return [{ group: groupOf(apiVersion), kind, namespace: subject.namespace, name }];
}

/** Whether the owner writes this key itself now. It would reset a value that differs from the declared one. */
export function isDeclaredAt(resource: KubeObject | undefined, path: readonly string[], key: Key): boolean {
  const declared = textAt(resource, [...path, key.key]);
  return declared !== undefined && !areKnownToDiffer(declared, key.value ?? key.mask);
}

/** The entries of a list, or of a text with commas. */
export function listAt(resource: KubeObject | undefined, path: readonly string[]): string[] {
  const list = valueAt(resource, path);
  const entries: unknown[] = typeof list === 'string' ? list.split(',') : [list].flat();
  return entries.filter((entry) => typeof entry === 'string').filter(Boolean);
}

/** `map` is the path of the map that is to hold the key. */
export function declaring(target: ResourceQuery, map: readonly string[], { key, value }: Key): Change {
  return { target, edits: [{ path: [...map, key], operation: 'declare', entry: value }] };
}
