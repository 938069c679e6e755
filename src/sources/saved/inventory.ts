import { isEqual, pick } from 'es-toolkit';
import { refusalIn } from '../../diagnosis/refusals.ts';
import { GUARD_NAME, type KubeObject } from '../../objects/objects.ts';
import type { Subject } from '../../objects/subject.ts';
import { toolsOf } from '../../tools/tools.ts';
import { savedReader, withoutManagedFields, type Reader } from '../reader.ts';
import { isOtherVersion } from './collectors.ts';
import { isTooDeep } from './schema.ts';

interface Saved {
  readonly subject: Subject;
  /** Present for the few objects whose content another object's result depends on. */
  readonly object?: KubeObject;
  readonly otherVersion: boolean;
}

const LOOKED_UP = ['ControllerRevision', 'ReplicaSet', 'CustomResourceDefinition'];

// Strimzi's release decides which of two templates counts.
const READ_STATUS = ['operatorLastSuccessfulVersion'] as never[];

/** Saved objects, each once. Bundles and backups hold many of them twice. */
export class Inventory {
  private readonly entries = new Map<string, Saved>();

  add(subject: Subject, object: KubeObject, file: string): void {
    const kept = isLookedUp(subject, object) ? essentials(object) : undefined;
    // Whatever compares two such objects would run out of stack.
    if (isTooDeep(kept)) throw new RangeError('too deep');
    const entry = { subject, object: kept, otherVersion: isOtherVersion(file) };
    const { uid, type, namespace, name } = subject;
    const id = [uid, type.group, type.kind, namespace, name].join('/');
    const earlier = this.entries.get(id);
    if (!earlier) this.entries.set(id, entry);
    // Without a uid, one name can stand for two manifests, such as a base and its overlay.
    else if (!uid && !isEqual(entry, earlier)) this.entries.set(`${id} ${this.entries.size}`, entry);
    else if (supersedes(entry, earlier)) this.entries.set(id, entry);
  }

  subjects(): Subject[] {
    return [...this.entries.values()].map(({ subject }) => subject);
  }

  reader(): Reader {
    return savedReader([...this.entries.values()].flatMap(({ object }) => object ?? []));
  }
}

function supersedes(later: Saved, earlier: Saved): boolean {
  if (later.otherVersion !== earlier.otherVersion) return earlier.otherVersion;
  // Without two numbers to compare, the copy that was read last counts.
  return !(Number(later.subject.resourceVersion) < Number(earlier.subject.resourceVersion));
}

/** Applications and owning resources are of custom kinds, which have no known plural. */
function isLookedUp(subject: Subject, object: KubeObject): boolean {
  const { type, name } = subject;
  if (type.kind === 'Event') return Boolean(refusalIn(object));
  if (type.kind === 'ConfigMap') return name.startsWith(GUARD_NAME) || toolsOf(subject).holdsSettings(name);
  return LOOKED_UP.includes(type.kind) || type.plural === undefined;
}

function essentials(object: KubeObject): KubeObject {
  return { ...withoutManagedFields(object), status: pick(object.status ?? {}, READ_STATUS) };
}
