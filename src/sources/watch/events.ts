/** What a cluster and a recording both give. */
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { kindOf, type Kind } from '../../objects/kinds.ts';
import { groupOf } from '../../objects/objects.ts';
import type { SavedObject } from '../saved/schema.ts';

/** One version of an object. Ten thousand parsed workloads would take hundreds of megabytes, so it is compressed. */
export class PackedObject {
  readonly id: string;
  readonly resourceVersion?: string;
  // A string, since zlib's result is a slice that keeps a buffer of 16 KiB alive.
  private readonly packed: string;

  constructor(object: SavedObject) {
    this.id = idOf(typeOf(object), object.metadata.namespace ?? '', object.metadata.name);
    this.resourceVersion = object.metadata.resourceVersion;
    this.packed = deflateRawSync(JSON.stringify(object), { level: 3, memLevel: 5 }).toString('latin1');
  }

  unpack(): SavedObject {
    return JSON.parse(inflateRawSync(Buffer.from(this.packed, 'latin1')).toString()) as SavedObject;
  }
}

export interface ObjectEvent {
  /** An object that is already known comes as ADDED after a new list, and may then have changed more than once. */
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED';
  readonly time: number;
  readonly object: PackedObject;
}

/** Something that could not be seen. */
export interface NoteEvent {
  readonly type: 'NOTE';
  readonly time: number;
  readonly message: string;
}

export type StreamEvent = ObjectEvent | NoteEvent;

export function note(message: string): NoteEvent {
  return { type: 'NOTE', time: Date.now(), message };
}

export function typeOf({ apiVersion, kind }: SavedObject): Kind {
  return kindOf(groupOf(apiVersion), kind);
}

/** Names an object across recreations. */
export function idOf({ group, kind }: Kind, namespace: string, name: string): string {
  return [group, kind, namespace, name].join('/');
}
