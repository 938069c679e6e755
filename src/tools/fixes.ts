/** How an owner is told to live with a key: as a value, and from the `fixes` of its entry. */
import { isApplicationReference } from '../objects/attribution.ts';
import { qualifiedKind } from '../objects/kinds.ts';
import { areKnownToDiffer } from '../objects/masks.ts';
import { groupOf, textAt, valueAt, type KubeObject, type OwnerReference } from '../objects/objects.ts';
import type { Selector } from '../objects/selector.ts';
import type { Key, Subject } from '../objects/subject.ts';
import { isKind, type Fix } from './format.ts';
import { isDestructive, type Reaction } from './reactions.ts';

export interface Target {
  /** As kubectl takes it: `KIND.GROUP/NAME`. */
  readonly object: string;
  readonly namespace: string;
}

/** One write to the cluster that keeps what is there. */
export type Change = { readonly target: Target; readonly path: readonly string[] } & (
  | { readonly operation: 'declare'; readonly key: Key }
  /** The fields of an entry must be in alphabetical order, as kubectl prints them. */
  | { readonly operation: 'list'; readonly entry: unknown }
  | { readonly operation: 'comma-list'; readonly entry: string }
  | { readonly operation: 'merge'; readonly value: unknown }
);

export interface Remedy {
  /** Never holds an annotation's value, so it can leave the cluster in an alert. */
  readonly text: string;
  readonly change?: Change;
  /** Shell commands, safely quoted. They may hold the value. */
  readonly commands?: string;
  /** For a file that lives outside the cluster. */
  readonly snippet?: string;
  /** `declares` fixes the key's value, and so cannot suit a key that changes. `nothing` says that no fix is needed. */
  readonly does?: 'declares' | 'nothing';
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

/** Without a namespace or a name it means every one. */
export interface ResourceQuery {
  readonly group: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name?: string;
}

export function referenceTo(subject: Subject, group: string): OwnerReference | undefined {
  return subject.ownerReferences.find(({ apiVersion }) => groupOf(apiVersion) === group);
}

export function owningReference(subject: Subject): OwnerReference | undefined {
  return subject.ownerReferences.find((reference) => !isApplicationReference(reference));
}

export function owningResource(subject: Subject): ResourceQuery[] {
  const reference = owningReference(subject);
  if (!reference) return [];
  const { apiVersion, kind, name } = reference;
  return [{ group: groupOf(apiVersion), kind, namespace: subject.namespace, name }];
}

/** The resource that a fix changes, if it has one and the object says which. */
export function resourceOf({ path, target }: Fix, subject: Subject): ResourceQuery | undefined {
  if (path === undefined) return undefined;
  return target ? { namespace: subject.namespace, ...target } : owningResource(subject)[0];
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

export function isInPlace(fix: Fix, subject: Subject, key: Key, resources: readonly KubeObject[]): boolean {
  const wanted = resourceOf(fix, subject);
  if (!wanted) return false;
  const resource = resources.find(
    ({ kind = '', metadata }) => metadata.name === wanted.name && isKind(wanted.kind, { group: '', kind }),
  );
  const path = fix.path?.split('.') ?? [];
  if (fix.operation === 'declare') return isDeclaredAt(resource, path, key);
  return listAt(resource, path).some((entry) =>
    fix.substrings ? key.key.includes(entry) : key.key === entry,
  );
}

export function remedyFrom(fix: Fix, { subject, annotation: key }: Case, reaction: Reaction): Remedy {
  const { operation, path, text } = fix;
  if (!path || !operation || operation === 'none') {
    const does = operation && (operation === 'none' ? 'nothing' : 'declares');
    return { text: text ?? '', does };
  }
  const resource = resourceOf(fix, subject);
  const place = resource && {
    target: { object: `${qualifiedKind(resource)}/${resource.name}`, namespace: resource.namespace ?? '' },
    path: path.split('.'),
  };
  const where = `${path} of ${fix.target ? `the ${fix.target.kind} ${fix.target.name}` : 'the owning resource'}`;
  const more = text ? ` ${text}` : '';
  if (operation !== 'declare')
    return {
      text: `Add the key to ${where}.${more}`,
      change: place && { ...place, operation, entry: key.key },
    };
  return {
    text: `If its value is fixed, declare the key under ${where}.${mayRoll(key, reaction)}${more}`,
    does: 'declares',
    change: place && { ...place, operation, key },
  };
}

/** Where a person says what the owner should write on this object. */
export function declaringPlace(subject: Subject): string {
  const reference = owningReference(subject);
  if (!reference) return "the owner's own resource or configuration";
  return `the ${reference.kind} resource (${groupOf(reference.apiVersion) || 'core'})`;
}

export function generalRemedy({ subject, annotation }: Case, reaction: Reaction): Remedy {
  if (reaction === 'keeps' || reaction === 'ignores')
    return { text: 'The owner does not react to an added key.', does: 'nothing' };
  return {
    text: `If the key should stay and its value is fixed, declare it in ${declaringPlace(subject)}, so that the owner writes it itself.${mayRoll(annotation, reaction)}`,
    does: 'declares',
  };
}

function mayRoll({ location }: Key, reaction: Reaction): string {
  return location === 'template' || isDestructive(reaction) ? ' That may roll the pods once.' : '';
}
