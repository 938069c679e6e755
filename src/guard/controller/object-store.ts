import { noop, union } from 'es-toolkit';
import type { Kind } from '../../objects/kinds.ts';
import { annotationsPath, type KubeObject, type Metadata } from '../../objects/objects.ts';
import { subjectBytes } from '../../objects/size.ts';
import {
  bareAnnotation,
  heldByOwner,
  objectId,
  toSubject,
  type ObjectChange,
  type Subject,
} from '../../objects/subject.ts';
import { isOwnConfigMap } from '../../state/configmaps.ts';
import { readSubject } from '../../tools/subject.ts';
import type { Tools } from '../../tools/tools.ts';
import { MEBIBYTE } from '../../files.ts';
import { claimsByKey } from '../../objects/attribution.ts';
import { objectExcess, ownershipExcess, type Excess } from './limits.ts';
import type { MemoryAccount } from './memory.ts';

export interface CacheEntry {
  readonly subject: Subject;
  /** When this version was first seen, by performance.now(). */
  readonly seenAt: number;
  /** Why the newest version cannot be read. `subject` is then the last that could, or only a name. */
  readonly error?: unknown;
  /** Why the newest version is left alone. `subject` is then only a name. */
  readonly leftAlone?: Excess & { readonly ownersKeys: OwnersKeys; readonly firstUid: string };
  readonly bytes: number;
}

/** With `gap`, versions were left alone in between, and `before` has only the owner's keys. */
export type OnChange = (change: ObjectChange & { readonly gap?: boolean }) => void;

/** The objects of one namespace, as far as its share of the memory goes. */
export class ObjectStore {
  readonly entries = new Map<string, CacheEntry>();
  /** For each kind, the least room that would let in an object that is left alone now. */
  readonly wanted = new Map<string, number>();
  /** The kinds that have objects of which not even the name is kept. */
  readonly incomplete = new Set<string>();
  private readonly tombstones: Tombstones;

  constructor(private readonly memory: MemoryAccount) {
    this.tombstones = new Tombstones(memory);
  }

  /** Returns the object's id, unless there is no room even for its name. */
  put(type: Kind, object: KubeObject, tools: Tools, onChange: OnChange): string | undefined {
    const { name, resourceVersion } = object.metadata;
    const id = objectId({ type, name });
    const earlier = this.entries.get(id);
    if (isOwnConfigMap({ type, name })) return id;
    const isKnown = earlier && earlier.subject.resourceVersion === resourceVersion && !earlier.leftAlone;
    if (isKnown && earlier.subject.tools === tools) return id;
    try {
      const excess = objectExcess(object, annotationsPath(type.kind, 'template'));
      if (excess)
        this.leaveAlone(
          nameOnly({ ...object.metadata, type, tools }),
          excess,
          ownersKeysIn(type, object, tools),
        );
      // The same version is no change, although other tools read it differently.
      else this.admit(id, readSubject(type, object, tools), isKnown ? noop : onChange);
    } catch (error) {
      // One object that cannot be read must not break the watch of its whole kind.
      const subject = nameOnly({ ...object.metadata, type, tools, resourceVersion: undefined });
      this.set(id, {
        subject,
        bytes: subjectBytes(subject),
        ...this.entries.get(id),
        seenAt: performance.now(),
        error,
      });
    }
    return this.entries.has(id) ? id : undefined;
  }

  drop(id: string, onChange: OnChange): void {
    const before = this.entries.get(id)?.subject;
    if (!before) return;
    this.forget(id);
    this.tombstones.add(id, before);
    onChange({ id, before });
  }

  forget(id: string): void {
    this.memory.resize(this.entries.get(id)?.bytes ?? 0, 0);
    this.entries.delete(id);
  }

  private admit(id: string, subject: Subject, onChange: OnChange): void {
    const earlier = this.entries.get(id);
    const bytes = subjectBytes(subject);
    const excess = this.memory.refusal(earlier?.bytes ?? 0, bytes);
    if (excess) {
      this.want(subject, bytes);
      return this.leaveAlone(nameOnly(subject), excess, ownersKeysOf(subject));
    }
    const gap = earlier?.leftAlone;
    const before = earlier?.subject ?? this.tombstones.take(id);
    this.set(id, { subject, seenAt: performance.now(), bytes });
    if (!gap) return onChange({ id, before, after: subject });
    // A recreation must still show, and so must what has been overwritten since.
    if (gap.firstUid !== subject.uid)
      onChange({ id, before: { ...subject, uid: gap.firstUid }, after: subject, gap: true });
    onChange({ id, before: standIn(subject, gap.ownersKeys), after: subject, gap: true });
  }

  private leaveAlone(outline: Subject, excess: Excess, held: OwnersKeys): void {
    const id = objectId(outline);
    const earlier = this.entries.get(id);
    const keys = earlier?.subject.uid === outline.uid ? bothKeys(ownersKeysSoFar(earlier), held) : held;
    const least = subjectBytes(outline);
    if (!earlier && this.memory.refusal(0, least)) {
      this.want(outline, least);
      return void this.incomplete.add(kindIn(id));
    }
    const ownersKeys = this.memory.hasRoomFor(least + (keys?.length ?? 0) - (earlier?.bytes ?? 0))
      ? keys
      : null;
    const bytes = least + (ownersKeys?.length ?? 0);
    const firstUid =
      earlier?.leftAlone?.firstUid ?? (earlier?.subject ?? this.tombstones.take(id) ?? outline).uid;
    this.set(id, {
      subject: outline,
      seenAt: performance.now(),
      bytes,
      leftAlone: { ...excess, ownersKeys, firstUid },
    });
  }

  private want(subject: Subject, bytes: number): void {
    const kind = kindIn(objectId(subject));
    this.wanted.set(kind, Math.min(bytes, this.wanted.get(kind) ?? Infinity));
  }

  private set(id: string, entry: CacheEntry): void {
    this.memory.resize(this.entries.get(id)?.bytes ?? 0, entry.bytes);
    this.entries.set(id, entry);
  }
}

export function kindIn(id: string): string {
  return id.slice(0, id.indexOf('/'));
}

function ownersKeysSoFar({ subject, leftAlone }: CacheEntry): OwnersKeys {
  return leftAlone ? leftAlone.ownersKeys : ownersKeysOf(subject);
}

const MOST_TOMBSTONES = 1000;
const MOST_BYTES = 2 * MEBIBYTE;

/** The last versions of deleted objects. The uid shows a recreation, and the keys may show its cause. */
class Tombstones {
  private readonly subjects = new Map<string, Subject>();
  /** The sizes of those that still have their keys, oldest first. */
  private readonly whole = new Map<string, number>();
  private bytes = 0;

  constructor(private readonly memory: Pick<MemoryAccount, 'charge'>) {}

  add(id: string, subject: Subject): void {
    this.take(id);
    const bytes = subjectBytes(subject);
    this.subjects.set(id, subject);
    this.whole.set(id, bytes);
    this.bytes += bytes;
    this.memory.charge(bytes);
    if (this.subjects.size > MOST_TOMBSTONES) this.take(this.subjects.keys().next().value ?? '');
    for (const oldest of this.whole.keys()) {
      if (this.bytes <= MOST_BYTES) break;
      const old = this.subjects.get(oldest);
      if (old) this.subjects.set(oldest, nameOnly(old));
      this.release(oldest);
    }
  }

  take(id: string): Subject | undefined {
    const subject = this.subjects.get(id);
    this.subjects.delete(id);
    this.release(id);
    return subject;
  }

  private release(id: string): void {
    const bytes = this.whole.get(id) ?? 0;
    this.whole.delete(id);
    this.bytes -= bytes;
    this.memory.charge(-bytes);
  }
}

/**
 * The keys that an owner held in any version, joined by commas. A key that someone has overwritten meanwhile must
 * stay once the object is judged again. Null stands for every key, where the list is unknown or does not fit.
 */
type OwnersKeys = string | null;

type Identity = Pick<Metadata, 'name' | 'namespace' | 'uid' | 'resourceVersion'> &
  Pick<Subject, 'type' | 'tools'>;

function nameOnly({ type, tools, name, namespace, uid, resourceVersion }: Identity): Subject {
  return toSubject(type, { metadata: { name, namespace, uid, resourceVersion } }, tools);
}

function ownersKeysOf(subject: Subject): OwnersKeys {
  const held = subject.annotations.filter(
    (each) => each.location === 'metadata' && heldByOwner(subject, each),
  );
  return held.map(({ key }) => key).join();
}

/** The same without judging a key, which is what takes the time. */
function ownersKeysIn(type: Kind, object: KubeObject, tools: Tools): OwnersKeys {
  if (ownershipExcess(object)) return null;
  const { owners, operatorManagers } = readSubject(
    type,
    {
      metadata: { ...object.metadata, annotations: {} },
      spec: {},
    },
    tools,
  );
  const managers = new Set([...owners, ...operatorManagers]);
  const entries = object.metadata.managedFields?.filter(({ manager = 'unknown' }) => managers.has(manager));
  return [...claimsByKey(entries ?? [], ['metadata', 'annotations']).keys()].join();
}

// Twice what the annotations of one version can hold.
const LONGEST_LIST = 512 * 1024;

function bothKeys(one: OwnersKeys, other: OwnersKeys): OwnersKeys {
  if (one === null || other === null) return null;
  const both = one === '' || one === other ? other : union(one.split(','), other.split(',')).join();
  return both.length <= LONGEST_LIST ? both : null;
}

/** A stand-in for the versions that were left alone, to compare the next one with. */
function standIn(next: Subject, ownersKeys: OwnersKeys): Subject {
  const owners = ['owner'];
  const known = ownersKeys === null ? undefined : new Set(ownersKeys.split(','));
  const annotations = next.annotations
    .filter(({ key }) => known?.has(key) ?? true)
    .map(({ key }) => bareAnnotation(key, { writers: owners }));
  return { ...next, owners, annotations };
}
