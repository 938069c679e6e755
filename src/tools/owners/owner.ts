import { isApplicationReference } from '../../objects/attribution.ts';
import { groupOf, type KeyField, type KubeObject, type OwnerReference } from '../../objects/objects.ts';
import type { OnFight } from '../../policy/policy.ts';
import type { Selector } from '../../objects/selector.ts';
import type { Key, Subject } from '../../objects/subject.ts';

/** What an owner does about a key that it did not write. */
export type Reaction = 'recreates' | 'restarts' | 'strips' | 'drifts' | 'drops' | 'keeps' | 'ignores';

export interface Remedy {
  /** Never holds an annotation's value, so it can leave the cluster in an alert. */
  readonly text: string;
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

/** A place where an owner can be told about a key. */
export interface Setting {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly path: readonly string[];
  /** `ignores` lists keys. `adopts` declares keys with their values, which the owner then writes itself. */
  readonly effect: 'ignores' | 'adopts';
  /** Present if the owner reads the setting only at start-up: any of these selects its pods. */
  readonly readAtStartBy?: readonly Selector[];
  entries(target: KubeObject): Map<string, string>;
  /** The field's new content in a merge patch. It keeps what is there. */
  adding(target: KubeObject, entries: ReadonlyMap<string, string>): unknown;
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

/** Any one of these on an object names its owner. */
export interface Marks {
  /** API groups of an ownerReference. `KIND.GROUP` takes only that kind. */
  readonly references?: readonly string[];
  /** `KEY`, or `KEY=TEXT`. */
  readonly labels?: readonly string[];
  readonly annotations?: readonly string[];
  /** Field managers that own the object. A `*` at the end stands for any text. */
  readonly managers?: readonly string[];
}

/** A label fares like an annotation in the same place, unless it has an entry of its own. */
export type Reactions = Readonly<Partial<Record<KeyField, Reaction>>>;

/** What is known of one operator or deployer. The manual's tables are made from these. */
export interface Profile {
  readonly id: string;
  readonly name: string;
  readonly marks: Marks;
  /** An operator's field managers, where their names are distinctive. Its keys are shielded like an owner's. */
  readonly managers?: readonly string[];
  readonly workloads: Reactions;
  /** By kind, with `*` for every other kind. Where there is no entry, the signs on the object decide. */
  readonly kinds?: Readonly<Record<string, Reactions>>;
  /** The version with which `npm run bench:operators` last bore out these tables. The others were only read. */
  readonly runWith?: string;
  /** For the manual: what the tables leave out. */
  readonly note?: string;
  readonly onFight?: OnFight;
  /** Overrules the marks, unless it returns undefined. */
  identifies?(subject: Subject): boolean | undefined;
  /** The resources that hold its version or its settings. */
  reads?(subject: Subject, targets: TagTargets): ResourceQuery[];
  /** Overrules the tables for a key, a version or a setting, unless it returns undefined. */
  exception?(subject: Subject, key: Key, resources: readonly KubeObject[]): Reaction | undefined;
  /** How to make this owner live with the key. Undefined leaves the general advice. */
  remedy?(of: Case): Remedy | undefined;
  /** The setting that the guard may write for this key, or the reason why there is none. */
  setting?(of: Case, namedExactly: boolean): Setting | string;
  /** The pod-template keys that the owning resource asks for, if this owner is known to keep deleted ones. */
  declaredTemplateKeys?(resource: KubeObject, subject: Subject): string[] | undefined;
}

export interface Owner extends Profile {
  readonly role: 'operator' | 'deployer';
  recognises(subject: Subject): boolean;
  /** Undefined where nobody has read or seen what this owner does, so that `reaction` is inferred. */
  knownReaction(subject: Subject, key: Key, resources?: readonly KubeObject[]): Reaction | undefined;
  reaction(subject: Subject, key: Key, resources?: readonly KubeObject[]): Reaction;
  remedy(of: Case): Remedy;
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

export const MANAGED_BY = 'app.kubernetes.io/managed-by';

export const REACTIONS: Record<Reaction, string> = {
  recreates: 'deletes and recreates the object at its next sync',
  restarts: 'restarts the pods',
  strips: 'takes the key out again',
  drifts: 'shows the key as a difference in each plan',
  drops: 'keeps the key until its next update',
  keeps: 'keeps the key',
  ignores: 'has been told to accept the key',
};

export function isDestructive(reaction: Reaction): boolean {
  return reaction === 'recreates' || reaction === 'restarts';
}

export function isTolerant(reaction: Reaction): boolean {
  return reaction === 'keeps' || reaction === 'drops' || reaction === 'ignores';
}
