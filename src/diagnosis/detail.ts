import type { Tools } from '../tools/tools.ts';
import { ownerOf } from '../tools/owners.ts';
import { readSubject } from '../tools/subject.ts';
import { claimsByKey } from '../objects/attribution.ts';
import { finalizerOf } from '../objects/diff.ts';
import { inDomain, mapPath } from '../objects/keys.ts';
import type { Kind } from '../objects/kinds.ts';
import { areKnownToDiffer } from '../objects/masks.ts';
import { textAt, valueAt, type KubeObject, type Location, type StringMap } from '../objects/objects.ts';
import { fromLabelSelector } from '../objects/selector.ts';
import {
  bareAnnotation,
  heldByMainOwner,
  LAST_APPLIED,
  mainManagers,
  parseManifest,
  type Detail,
  type Key,
  type Subject,
} from '../objects/subject.ts';
import { writerOfKey } from '../tools/writers.ts';
import { mayBeCopiedPruneLabel } from '../tools/hooks/pruning.ts';
import { unstoredFields } from './unstored.ts';

const NONE: readonly never[] = [];

/** A subject with what only the whole object shows, for commands. It keeps nothing else of the object. */
export function readDetailedSubject(type: Kind, object: KubeObject, tools: Tools): Subject {
  const subject = readSubject(type, object, tools);
  return { ...subject, detail: detailOf(subject, object) };
}

export function keysOf({ annotations, detail }: Subject): readonly Key[] {
  return detail?.labels.length ? [...annotations, ...detail.labels] : annotations;
}

function detailOf(subject: Subject, object: KubeObject): Detail {
  const { type, annotations } = subject;
  const found = [...labelsAt('metadata', subject, object), ...labelsAt('template', subject, object)];
  const taken = [...found, ...annotations].filter(
    (key: Key) => (key.label ?? key.declared) && key.writers.length > 0 && !heldByMainOwner(subject, key),
  );
  const isCompared = found.length + taken.length > 0 || type.kind !== 'ConfigMap';
  const manifest = isCompared ? parseManifest(object.metadata.annotations?.[LAST_APPLIED]) : undefined;
  const unstored = manifest === undefined ? NONE : unstoredFields(subject, object, manifest);
  const inManifest = (key: Key): string | undefined =>
    textAt(manifest, [...mapPath(type.kind, key), key.key]);
  const overwritten = taken.filter((key) => areKnownToDiffer(inManifest(key), key.value));

  const managers = mainManagers(subject);
  const writes = (object.metadata.managedFields ?? []).filter(
    ({ manager = '', fieldsV1 }) => managers.includes(manager) && !valueAt(fieldsV1, ['f:status']),
  );
  // Saved YAML is read as text throughout.
  const limit = Number(valueAt(object, ['spec', 'revisionHistoryLimit']) ?? NaN);
  return {
    labels:
      found.length > 0 ? found.map((key) => ({ ...key, declared: inManifest(key) !== undefined })) : NONE,
    overwritten: overwritten.length > 0 ? overwritten : NONE,
    unstored: unstored.length > 0 ? unstored : NONE,
    finalizers: subject.finalizers.length > 0 ? foreignFinalizers(subject, object) : NONE,
    ownerTime: writes
      .flatMap(({ time }) => time ?? [])
      .sort()
      .at(-1),
    onDelete:
      textAt(object, ['spec', 'updateStrategy', 'type']) === 'OnDelete' &&
      !ownerOf(subject)?.says('restartsPods'),
    serviceType: type.kind === 'Service' ? textAt(object, ['spec', 'type']) : undefined,
    selector: selectorKeys(object),
    templateLabels: valueAt(object, mapPath(type.kind, { location: 'template', label: true })) as StringMap,
    revisionHistoryLimit: Number.isNaN(limit) ? undefined : limit,
  };
}

function foreignFinalizers(subject: Subject, object: KubeObject): Key[] {
  return subject.finalizers
    .map((name) => bareAnnotation(name, { writers: finalizerOf(object, name).writers }))
    .filter((key) => !heldByMainOwner(subject, key) && !inDomain(key.key, 'kubernetes.io'));
}

function selectorKeys(object: KubeObject): readonly string[] {
  const selector = valueAt(object, ['spec', 'selector']);
  if (!selector) return NONE;
  // A Service's selector is a plain map.
  const requirements = fromLabelSelector(selector);
  return requirements.length > 0 ? requirements.map(({ key }) => key) : Object.keys(selector);
}

/** Most labels are the main owner's alone, and those are left out. */
function labelsAt(location: Location, subject: Subject, object: KubeObject): Key[] {
  const path = mapPath(subject.type.kind, { location, label: true });
  const labels = valueAt(object, path);
  if (typeof labels !== 'object' || labels === null) return [];
  const claims = claimsByKey(object.metadata.managedFields ?? NONE, path);
  const selected = location === 'template' ? valueAt(object, ['spec', 'selector', 'matchLabels']) : undefined;

  return Object.entries(labels).flatMap(([name, value]): Key | Key[] => {
    if (valueAt(selected, [name]) !== undefined) return [];
    const held = claims.get(name) ?? NONE;
    const writers = [...new Set(held.map(({ manager }) => manager))];
    const key: Key = { key: name, location, label: true, value: String(value), writers, declared: false };
    const suspect =
      writers.length === 0 ? subject.fullyTracked : writers.length > 1 || !heldByMainOwner(subject, key);
    const matters =
      suspect || mayBeCopiedPruneLabel(subject, key) || (name.includes('/') && writerOfKey(subject, name));
    return matters ? { ...key, time: held.at(-1)?.time, known: subject.tools.catalogueEntry(name) } : [];
  });
}
