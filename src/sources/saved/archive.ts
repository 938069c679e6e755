import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { sumBy } from 'es-toolkit';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import { decode, MEBIBYTE, type Chunks } from '../../files.ts';
import {
  asAuditLog,
  damaged,
  HEAD_BYTES,
  isGzip,
  isHidden,
  isNamedLikeObjects,
  isTar,
  PastLimit,
  refuseUnreadFormat,
  sizeRefusal,
  sniff,
  type Member,
} from './member.ts';

const GIBIBYTE = 1024 * MEBIBYTE;
// Most of a bundle is logs, which pass by and are not kept.
const UNPACKED_BYTES = 8 * GIBIBYTE;
const OBJECT_BYTES = 2 * GIBIBYTE;
const MOST_ENTRIES = 1_000_000;
const TAR_BLOCK = 512;

export interface Content {
  readonly isTar: boolean;
  /** The first bytes, as text. */
  readonly start: string;
  readonly chunks: Chunks;
}

/** Takes off gzip. The first bytes decide, since standard input has no name, and browsers rename downloads. */
export async function unpack(input: Chunks, label: string): Promise<Content> {
  const outer = await peek(input);
  const { head, chunks } = isGzip(outer.head) ? await peek(gunzip(outer.chunks, label)) : outer;
  if (!isTar(head)) refuseUnreadFormat(head, label);
  return { isTar: isTar(head), start: decode(head), chunks };
}

async function peek(input: Chunks): Promise<{ head: Buffer; chunks: Chunks }> {
  const rest = input[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < TAR_BLOCK) {
    const next = await rest.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  async function* chunks(): Chunks {
    try {
      yield start;
      yield* { [Symbol.asyncIterator]: () => rest };
    } finally {
      await rest.return?.();
    }
  }
  // More than that tells an audit log, but a pipe must not be waited for.
  return { head: start.subarray(0, HEAD_BYTES), chunks: chunks() };
}

async function* gunzip(chunks: Chunks, label: string): Chunks {
  try {
    // A failure anywhere in the pipeline also ends its last stream, which is read here.
    yield* pipeline(chunks, createGunzip({ chunkSize: MEBIBYTE / 4 }), () => undefined) as Chunks;
  } catch (error) {
    throw damaged(label, error);
  }
}

/** The files of a tar archive, up to any damage. Nothing is written to disk, and links are not followed. */
export async function* archiveMembers(chunks: Chunks, label: string): AsyncGenerator<Member> {
  const ready: Member[] = [];
  const limits = new Limits(label);
  let complete = false;
  // The parser calls back, and throws, from within `write`.
  const parser = new Parser({ strict: true, onReadEntry: (entry) => take(entry, label, limits, ready) });
  parser.on('eof', () => (complete = true));
  try {
    for await (const chunk of chunks) {
      limits.countBytes(chunk.length);
      // The rest is still read, since gzip's checksum comes last.
      if (!complete) parser.write(chunk);
      yield* ready.splice(0);
    }
    if (!complete) yield damaged(label, 'its end is missing');
  } catch (error) {
    if (error instanceof PastLimit) throw error;
    yield* [...ready, damaged(label, error)];
  }
}

function take(entry: ReadEntry, archive: string, limits: Limits, ready: Member[]): void {
  const { path, size, type } = entry;
  const label = `${archive}:${path}`;
  const hidden = path.split('/').some(isHidden);
  const isFile = ['File', 'OldFile', 'ContiguousFile'].includes(type);
  const named = !hidden && isNamedLikeObjects(path);
  limits.countEntry(size, isFile && named);
  if (type === 'SymbolicLink' && named) ready.push({ label, cure: "An archive's links are not followed." });
  const refusal = sizeRefusal(label, size);
  if (isFile && named && refusal) ready.push(refusal);
  else if (isFile) {
    const parts: Buffer[] = [];
    let isWanted: boolean | undefined;
    const decide = (): boolean => {
      const head = Buffer.concat(parts, Math.min(size, HEAD_BYTES));
      const choice =
        (hidden ? undefined : asAuditLog(label, head)) ?? (named ? 'read' : sniff(label, head, hidden));
      const instead = choice === 'read' ? refusal : choice;
      if (instead) ready.push(instead);
      return choice === 'read' && !refusal;
    };
    entry.on('end', () => {
      if (isWanted ?? decide()) ready.push({ label, bytes: Buffer.concat(parts.splice(0)) });
    });
    entry.on('data', (part) => {
      if (isWanted !== false) parts.push(part);
      if (isWanted === undefined && sumBy(parts, ({ length }) => length) >= HEAD_BYTES) isWanted = decide();
    });
  }
  entry.resume();
}

export function refuseTooMuchText(label: string, bytes: number): void {
  if (bytes > OBJECT_BYTES) throw new PastLimit(label, `${OBJECT_BYTES / GIBIBYTE} GiB of YAML and JSON`);
}

/** Sizes are taken from the headers too, so that a huge entry is refused before it is unpacked. */
class Limits {
  private entries = 0;
  private unpacked = 0;
  private announced = 0;
  private wanted = 0;

  constructor(private readonly label: string) {}

  countBytes(size: number): void {
    this.unpacked += size;
    this.check();
  }

  countEntry(size: number, wanted: boolean): void {
    this.entries++;
    this.announced += size;
    if (wanted) this.wanted += size;
    this.check();
  }

  private check(): void {
    if (Math.max(this.unpacked, this.announced) > UNPACKED_BYTES)
      throw new PastLimit(this.label, `${UNPACKED_BYTES / GIBIBYTE} GiB when unpacked`);
    refuseTooMuchText(this.label, this.wanted);
    if (this.entries > MOST_ENTRIES) throw new PastLimit(this.label, `${MOST_ENTRIES} files`);
  }
}
