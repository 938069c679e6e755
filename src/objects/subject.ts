import { uniq } from 'es-toolkit';
import {
  claimsByKey,
  holds,
  REPLICAS,
  hidesOperator,
  ownershipOf,
  UNKNOWN_MANAGER,
  type Claim,
  type Ownership,
} from './attribution.ts';
import type { CatalogueEntry, Knowledge } from './knowledge.ts';
import { qualifiedKind, type Kind } from './kinds.ts';
import {
  annotationsPath,
  valueAt,
  type KubeObject,
  type Location,
  type OwnerReference,
  type StringMap,
} from './objects.ts';
import { ownControllers } from './own-controllers.ts';

export interface Annotation {
  readonly key: string;
  readonly location: Location;
  /** Unknown for a pod-template key seen through managedFields, and dropped for a copy of the manifest. */
  readonly value?: string;
  /** What saved objects hold in place of a value that they hide. It is only good for comparing. */
  readonly mask?: string;
  readonly writers: readonly string[];
  readonly time?: string;
  /** In the last-applied manifest, or held by an owner or a known deployer through server-side apply. */
  readonly declared: boolean;
  readonly known?: CatalogueEntry;
}

/** An annotation, or a label in the shape of one. Labels are diagnosed, and never get a verdict. */
export interface Key extends Annotation {
  readonly label?: true;
}

export interface UnstoredField extends Key {
  /** An item of a list is found by the `value` of its `field`, or without a `field` by its index. */
  readonly path: readonly (string | { readonly field: string; readonly value: string | number })[];
  /** Whether the manifest says `false`, `0` or an empty text, which Go cannot tell from an absent field. */
  readonly isZero: boolean;
}

/** What only the whole object shows. Commands add it to a subject, and the controller does without it. */
export interface Detail {
  /** The labels of the object and of its pod template that could be a risk. */
  readonly labels: readonly Key[];
  /** The keys whose value is not the one in the last-applied manifest. */
  readonly overwritten: readonly Key[];
  /** The fields of that manifest that the object lacks. */
  readonly unstored: readonly UnstoredField[];
  /** The finalizers of third parties, in the shape of keys. */
  readonly finalizers: readonly Key[];
  /** When the main owner last changed one of its fields. */
  readonly ownerTime?: string;
  /** Whether a changed pod template leaves the running pods alone. */
  readonly onDelete: boolean;
  /** Present if saved objects hide some of its values. Without the `manifest`, `declared` is not certain. */
  readonly masked?: { readonly manifest: boolean };
  readonly serviceType?: string;
  /** The labels by which it selects pods. */
  readonly selector: readonly string[];
  readonly templateLabels?: StringMap;
  readonly revisionHistoryLimit?: number;
}

/** All that a verdict needs to know of an object, and all that the cache keeps of it. */
export interface Subject extends Ownership {
  /** What was known of tools when it was read. After a reload that changes them, the object is read again. */
  readonly tools: Knowledge;
  readonly type: Kind;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly generation?: number;
  readonly deleting: boolean;
  readonly hasManagedFields: boolean;
  /** Whether managedFields go back to the object's creation, so that a key without a manager came at admission. */
  readonly fullyTracked: boolean;
  /** The managers that use server-side apply. */
  readonly appliers: readonly string[];
  readonly labels: StringMap;
  readonly finalizers: readonly string[];
  readonly ownerReferences: readonly OwnerReference[];
  /** The managers of a custom resource's own controller and, from `readSubject`, of the recognised operator or deployer. */
  readonly operatorManagers: readonly string[];
  /** Nothing on it tells the operator from a third party, as on one that is made from a template or restored. */
  readonly operatorHidden: boolean;
  /** The managers that set the replicas, and are no owners. */
  readonly scalers: readonly string[];
  readonly annotations: readonly Annotation[];
  readonly detail?: Detail;
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const NONE: readonly never[] = [];
const NO_LABELS: StringMap = {};

export function toSubject(type: Kind, object: KubeObject, tools: Knowledge): Subject {
  const { catalogueEntry, isDeployer, isManifestCopy } = tools;
  const { metadata } = object;
  const entries = metadata.managedFields ?? NONE;
  const references = metadata.ownerReferences ?? NONE;
  const { owners, editors } = ownershipOf(entries, references, annotationsPath(type.kind, 'template'));
  const manifest = parseManifest(metadata.annotations?.[LAST_APPLIED]);
  const appliers = entries.flatMap(({ operation, manager }) => (operation === 'Apply' && manager) || []);
  const scalers = entries
    .filter((entry) => holds(entry, REPLICAS))
    .flatMap(({ manager }) => (manager && !owners.includes(manager) ? manager : []));

  const annotationsAt = (location: Location): Annotation[] => {
    const path = annotationsPath(type.kind, location);
    const claims = claimsByKey(entries, path);
    const values = valueAt(object, path) as StringMap | undefined;
    const inManifest = valueAt(manifest, path);
    // A metadata-only object has no template, but managedFields names its keys.
    const present =
      location === 'template' && object.spec === undefined ? claims.keys() : Object.keys(values ?? {});
    return [...present].map((key) => {
      const held: readonly Claim[] = claims.get(key) ?? NONE;
      return {
        key,
        location,
        value: isManifestCopy(key) ? undefined : values?.[key],
        writers: uniq(held.map(({ manager }) => manager)),
        time: held.at(-1)?.time,
        declared:
          valueAt(inManifest, [key]) !== undefined ||
          held.some(({ manager, applied }) => applied && (owners.includes(manager) || isDeployer(manager))),
        known: catalogueEntry(key),
      };
    });
  };

  return {
    tools,
    type,
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    generation: metadata.generation,
    deleting: Boolean(metadata.deletionTimestamp),
    hasManagedFields: entries.length > 0,
    fullyTracked: owners.length > 0 && entries.every(({ manager }) => manager !== UNKNOWN_MANAGER),
    appliers: appliers.length > 0 ? uniq(appliers) : NONE,
    labels: metadata.labels ?? NO_LABELS,
    finalizers: metadata.finalizers ?? NONE,
    ownerReferences: references,
    owners,
    editors,
    operatorManagers: ownControllers(type, entries, tools.builtIn) ?? NONE,
    scalers: scalers.length > 0 ? uniq(scalers) : NONE,
    operatorHidden: hidesOperator(type.kind, references, { owners, editors }),
    annotations: annotationsAt('metadata').concat(annotationsAt('template')),
    detail: undefined,
  };
}

// A command reads each manifest twice in a row: for the subject, and for its detail.
let latest: { readonly text: string; readonly manifest: unknown } | undefined;

export function parseManifest(text: string | undefined): unknown {
  if (text === undefined) return undefined;
  try {
    if (latest?.text !== text) latest = { text, manifest: JSON.parse(text) };
    return latest.manifest;
  } catch {
    // kubectl cannot read it either, so it declares nothing.
    return undefined;
  }
}

/** Names an object across recreations, in the cache and in stored state. */
export function objectId({ type, name }: Pick<Subject, 'type' | 'name'>): string {
  return `${qualifiedKind(type)}/${name}`;
}

export function objectLabel({ type, name }: Pick<Subject, 'type' | 'name'>): string {
  return `${type.kind}/${name}`;
}

function byKey(annotations: readonly Annotation[]): Map<string, Annotation> {
  return new Map(
    annotations.filter(({ location }) => location === 'metadata').map((each) => [each.key, each]),
  );
}

// Owners look for their marks once for each key, so a search of a long list would make the cost quadratic.
const indexes = new WeakMap<readonly Annotation[], Map<string, Annotation>>();
const INDEXED_FROM = 32;

export function metadataAnnotations({ annotations }: Subject): ReadonlyMap<string, Annotation> {
  const index = indexes.get(annotations) ?? byKey(annotations);
  if (annotations.length >= INDEXED_FROM) indexes.set(annotations, index);
  return index;
}

export function findAnnotation(subject: Subject, key: string): Annotation | undefined {
  if (subject.annotations.length >= INDEXED_FROM) return metadataAnnotations(subject).get(key);
  return subject.annotations.find((each) => each.key === key && each.location === 'metadata');
}

/** Tells a key of the object from the same key in its pod template. */
export function slotOf({ location, key }: Pick<Annotation, 'location' | 'key'>): string {
  return `${location} ${key}`;
}

export function heldByOwner({ owners, operatorManagers }: Subject, { writers }: Annotation): boolean {
  return writers.some((writer) => owners.includes(writer) || operatorManagers.includes(writer));
}

/** Without the operator's managers that hold nothing but annotations. */
export function heldByOwnerOfFields({ owners }: Subject, { writers }: Annotation): boolean {
  return writers.some((writer) => owners.includes(writer));
}

/** The managers that made the object, without those that only edited a field of it. */
export function mainManagers({ owners, editors }: Subject): readonly string[] {
  return editors.length === 0 ? owners : owners.filter((owner) => !editors.includes(owner));
}

/** Whether the operator or deployer that made the object wrote this key, and not one that edited a field of it. */
export function heldByMainOwner(subject: Subject, { writers }: Annotation): boolean {
  const { owners, editors, operatorManagers } = subject;
  return writers.some(
    (writer) => operatorManagers.includes(writer) || (owners.includes(writer) && !editors.includes(writer)),
  );
}

/** All the keys in the map that holds this one, with their values or masks. */
export function keysAt(subject: Subject, key: Key): Map<string, string | undefined> {
  if (key.label)
    return new Map(
      Object.entries(key.location === 'template' ? (subject.detail?.templateLabels ?? {}) : subject.labels),
    );
  const beside = subject.annotations.filter((each) => each.location === key.location);
  return new Map(beside.map((each) => [each.key, each.value ?? each.mask]));
}

export function isStatefulSet({ type }: Pick<Subject, 'type'>): boolean {
  return type.group === 'apps' && type.kind === 'StatefulSet';
}

/** A key that is not on the object now, but is remembered. */
export function bareAnnotation(
  key: string,
  rest?: Pick<Partial<Annotation>, 'value' | 'writers' | 'known'>,
): Annotation {
  return { key, location: 'metadata', writers: NONE, declared: false, ...rest };
}

/** A step in the life of a name. Across a recreation, `before` is the last version of the deleted object. */
export interface ObjectChange {
  readonly id: string;
  readonly before?: Subject;
  readonly after?: Subject;
}
