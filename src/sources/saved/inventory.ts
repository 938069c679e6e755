import type { Tools } from '../../tools/tools.ts';
import { isEqual, pick } from 'es-toolkit';
import { kindOf } from '../../objects/kinds.ts';
import { isMasked } from '../../objects/masks.ts';
import { groupOf, GUARD_NAME } from '../../objects/objects.ts';
import { LAST_APPLIED, type Subject } from '../../objects/subject.ts';
import { keysOf, readDetailedSubject } from '../../diagnosis/detail.ts';
import { refusalIn } from '../../diagnosis/refusals.ts';
import { isOtherVersion } from './collectors.ts';
import { withoutMasks } from './masked.ts';
import { isTooDeep, type SavedObject } from './schema.ts';

export interface Saved {
  readonly subject: Subject;
  /** Present for the few objects whose content another object's result depends on. */
  readonly object?: SavedObject;
  readonly otherVersion: boolean;
}

const LOOKED_UP = ['ControllerRevision', 'ReplicaSet', 'CustomResourceDefinition'];

// Strimzi's release decides which of two templates counts.
const READ_STATUS = ['operatorLastSuccessfulVersion'] as never[];

/** Saved objects, each once. Bundles and backups hold many of them twice. */
export class Inventory {
  private readonly entries = new Map<string, Saved>();

  constructor(private readonly tools: Tools) {}

  add(object: SavedObject, file: string): void {
    const read = readDetailedSubject(kindOf(groupOf(object.apiVersion), object.kind), object, this.tools);
    const redacted =
      isMasked(object.metadata.annotations?.[LAST_APPLIED]) ||
      [...keysOf(read).map(({ value }) => value), ...Object.values(read.labels)].some(isMasked);
    const entry = {
      subject: redacted ? withoutMasks(read, object) : read,
      object:
        isLookedUp(read, this.tools) || (object.kind === 'Event' && refusalIn(object))
          ? essentials(object)
          : undefined,
      otherVersion: isOtherVersion(file),
    };
    // Whatever compares two such objects would run out of stack.
    if (isTooDeep(entry.object)) throw new RangeError('too deep');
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
function isLookedUp({ type, name }: Subject, tools: Tools): boolean {
  if (type.kind === 'ConfigMap') return name.startsWith(GUARD_NAME) || tools.holdsSettings(name);
  return LOOKED_UP.includes(type.kind) || (type.plural === undefined && type.kind !== 'Event');
}

function essentials(object: SavedObject): SavedObject {
  return {
    ...object,
    metadata: { ...object.metadata, managedFields: undefined },
    status: pick(object.status ?? {}, READ_STATUS),
  };
}
