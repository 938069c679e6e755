import { isEqual } from 'es-toolkit';
import { USUAL_TARGET } from '../../tools/owners/zalando.ts';
import { kindOf } from '../../objects/kinds.ts';
import { groupOf, GUARD_NAME } from '../../objects/objects.ts';
import { LAST_APPLIED, type Key, type Subject } from '../../objects/subject.ts';
import { keysOf } from '../../diagnosis/assess.ts';
import { readDetailedSubject } from '../../diagnosis/detail.ts';
import { isOtherVersion, REDACTED } from './collectors.ts';
import type { SavedObject } from './schema.ts';

export interface Saved {
  readonly subject: Subject;
  /** Present for the few objects whose content another object's result depends on. */
  readonly object?: SavedObject;
  readonly otherVersion: boolean;
  readonly redacted: boolean;
}

const REVISION_KINDS = ['ControllerRevision', 'ReplicaSet'];

/** Saved objects, each once. Bundles and backups hold many of them twice. */
export class Inventory {
  private readonly entries = new Map<string, Saved>();

  add(object: SavedObject, file: string): void {
    const read = readDetailedSubject(kindOf(groupOf(object.apiVersion), object.kind), object);
    const manifest = { value: object.metadata.annotations?.[LAST_APPLIED] };
    const redacted = isRedacted(manifest) || keysOf(read).some(isRedacted);
    const entry = {
      subject: redacted ? withoutRedacted(read) : read,
      object: isLookedUp(read) ? essentials(object) : undefined,
      otherVersion: isOtherVersion(file),
      redacted,
    };
    const id = [read.uid, read.type.group, read.type.kind, read.namespace, read.name].join('/');
    const earlier = this.entries.get(id);
    if (!earlier) this.entries.set(id, entry);
    // Without a uid, one name can stand for two manifests, such as a base and its overlay.
    else if (!read.uid && !isEqual(entry, earlier)) this.entries.set(`${id} ${this.entries.size}`, entry);
    else if (supersedes(entry, earlier)) this.entries.set(id, entry);
  }

  list(): Saved[] {
    return [...this.entries.values()];
  }
}

function supersedes(later: Saved, earlier: Saved): boolean {
  if (later.otherVersion !== earlier.otherVersion) return earlier.otherVersion;
  // Without two numbers to compare, the copy that was read last counts.
  return !(Number(later.subject.resourceVersion) < Number(earlier.subject.resourceVersion));
}

/** Applications and owning resources are of custom kinds, which have no known plural. */
function isLookedUp({ type, name }: Subject): boolean {
  if (type.kind === 'ConfigMap') return name.startsWith(GUARD_NAME) || name === USUAL_TARGET.name;
  return REVISION_KINDS.includes(type.kind) || (type.plural === undefined && type.kind !== 'Event');
}

function essentials(object: SavedObject): SavedObject {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined }, status: undefined };
}

/** A remedy must not write the mask to the cluster, so such a value counts as unknown. */
function withoutRedacted(subject: Subject): Subject {
  const blank = <Each extends Key>(key: Each): Each => (isRedacted(key) ? { ...key, value: undefined } : key);
  const detail = subject.detail && {
    ...subject.detail,
    labels: subject.detail.labels.map(blank),
    overwritten: subject.detail.overwritten.filter((key) => !isRedacted(key)),
  };
  return { ...subject, annotations: subject.annotations.map(blank), detail };
}

function isRedacted({ value }: Pick<Key, 'value'>): boolean {
  return value?.includes(REDACTED) ?? false;
}
