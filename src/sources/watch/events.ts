/** What a cluster and a recording both give. */
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Logged } from '../../diagnosis/conflict/write.ts';
import { kindOf, type Kind } from '../../objects/kinds.ts';
import { groupOf } from '../../objects/objects.ts';
import type { SavedObject } from '../saved/schema.ts';

/** One version of an object. Ten thousand parsed workloads would take hundreds of megabytes, so it is compressed. */
export class PackedObject {
  readonly id: string;
  readonly resourceVersion?: string;
  private readonly packed: string;

  /** Without compression it is several times as fast, and several times as large. */
  constructor(
    object: SavedObject,
    private readonly isCompressed = true,
  ) {
    this.id = idOf(typeOf(object), object.metadata.namespace ?? '', object.metadata.name);
    this.resourceVersion = object.metadata.resourceVersion;
    const text = JSON.stringify(object);
    this.packed = isCompressed ? compress(text) : text;
  }

  get size(): number {
    return this.packed.length;
  }

  unpack(): SavedObject {
    return JSON.parse(this.isCompressed ? decompress(this.packed) : this.packed) as SavedObject;
  }
}

/** A string, since zlib's result is a slice that keeps a buffer of 16 KiB alive. */
export function compress(text: string): string {
  return deflateRawSync(text, { level: 3, memLevel: 5 }).toString('latin1');
}

export function decompress(packed: string): string {
  return inflateRawSync(Buffer.from(packed, 'latin1')).toString();
}

export interface ObjectEvent {
  /** An object that is already known comes as ADDED after a new list, and may then have changed more than once. */
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED';
  readonly time: number;
  readonly object: PackedObject;
  /** Present if an audit log shows that one request made the whole change. */
  readonly logged?: Logged;
  /** The previous version and this one, where the source has unpacked them already. */
  readonly versions?: readonly [SavedObject, SavedObject];
}

/** Something that could not be seen. */
export interface NoteEvent {
  readonly type: 'NOTE';
  readonly time: number;
  readonly message: string;
}

export type StreamEvent = ObjectEvent | NoteEvent;

export function note(message: string, time = Date.now()): NoteEvent {
  return { type: 'NOTE', time, message };
}

export function typeOf({ apiVersion, kind }: SavedObject): Kind {
  return kindOf(groupOf(apiVersion), kind);
}

/** Names an object across recreations. */
export function idOf({ group, kind }: Kind, namespace: string, name: string): string {
  return [group, kind, namespace, name].join('/');
}
