import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { ReadEntry } from 'tar/read-entry';
import { decode, MEBIBYTE, type Chunks } from '../../files.ts';
import { startsLikeAuditLog } from '../audit/formats.ts';
import { startsLikeRecording } from '../watch/recording.ts';
import {
  bytesToTell,
  damaged,
  HEAD_BYTES,
  headIn,
  isGzip,
  isHidden,
  isNamedLikeObjects,
  isTar,
  lacksSecondLine,
  PastLimit,
  refuseBeyond,
  refuseUnreadFormat,
  sizeRefusal,
  triage,
  type Member,
} from './member.ts';
import { TAR_BLOCK, TarReader } from './tar.ts';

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
  while (needsMore(start)) {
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
  return { head: headIn(start), chunks: chunks() };
}

/** A pipe that brings events as they happen must not be waited for. */
function needsMore(start: Buffer): boolean {
  if (start.length < TAR_BLOCK) return true;
  const text = decode(start.subarray(0, HEAD_BYTES));
  return lacksSecondLine(start) && !startsLikeRecording(text) && !startsLikeAuditLog(text);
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
  const sums = { unpacked: 0, announced: 0, text: 0, files: 0 };
  const reader = new TarReader((entry) => {
    const { path, size, type } = entry;
    const [member, hidden] = [`${label}:${path}`, path.split('/').some(isHidden)];
    const isFile = ['File', 'OldFile', 'ContiguousFile'].includes(type);
    const named = !hidden && isNamedLikeObjects(path);
    // By its header, a huge entry is refused before it is unpacked.
    refuseBeyond('unpacked', (sums.announced += size), label);
    if (isFile && named) refuseBeyond('text', (sums.text += size), label);
    refuseBeyond('files', ++sums.files, label);
    if (['SymbolicLink', 'Link'].includes(type) && named)
      ready.push({ label: member, cure: "An archive's links are not followed." });
    const refusal = isFile && named && sizeRefusal(member, size);
    if (refusal) ready.push(refusal);
    else if (isFile) take(entry, member, hidden, ready);
    entry.resume();
  });
  try {
    for await (const chunk of chunks) {
      refuseBeyond('unpacked', (sums.unpacked += chunk.length), label);
      reader.write(chunk);
      yield* ready.splice(0);
    }
    const problem = reader.problem(label);
    if (problem) yield problem;
  } catch (error) {
    if (error instanceof PastLimit) throw error;
    yield* [...ready, damaged(label, error)];
  }
}

/** Keeps the bytes of a file only if its first ones say that it is to be read. */
function take(entry: ReadEntry, label: string, hidden: boolean, ready: Member[]): void {
  const parts: Buffer[] = [];
  let received = 0;
  let needed: number | undefined;
  let isWanted: boolean | undefined;
  const decide = (): boolean => {
    const choice = triage(label, Buffer.concat(parts, Math.min(received, needed ?? HEAD_BYTES)), hidden);
    const instead = choice === 'read' ? sizeRefusal(label, entry.size) : choice;
    if (instead) ready.push(instead);
    return choice === 'read' && !instead;
  };
  entry.on('end', () => {
    if (isWanted ?? decide()) ready.push({ label, bytes: Buffer.concat(parts.splice(0)) });
  });
  entry.on('data', (part) => {
    if (isWanted !== false) parts.push(part);
    if ((received += part.length) < HEAD_BYTES) return;
    needed ??= bytesToTell(Buffer.concat(parts, HEAD_BYTES));
    if (received >= needed) isWanted ??= decide();
  });
}
