import { createReadStream } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { messageOf, UserError } from './errors.ts';

export const MEBIBYTE = 1024 * 1024;

export type Chunks = AsyncIterable<Buffer>;

export function fileLabel(path: string): string {
  return path === '-' ? 'standard input' : path;
}

export function cannotRead(path: string, error: unknown): UserError {
  const problem =
    (error as NodeJS.ErrnoException).code === 'EISDIR'
      ? 'it is a directory. Name one file in it.'
      : `${messageOf(error)}. Check the path and its permissions.`;
  return new UserError(`cannot read ${fileLabel(path)}: ${problem}`);
}

export function tooLarge(label: string, limitBytes: number, cure: string): UserError {
  return new UserError(`${label} is larger than the limit of ${limitBytes / MEBIBYTE} MiB. ${cure}`);
}

/** The bytes of a file, or of standard input for "-". */
export async function* readChunks(path: string): Chunks {
  try {
    yield* (path === '-' ? process.stdin : createReadStream(path, { highWaterMark: MEBIBYTE / 4 })) as Chunks;
  } catch (error) {
    throw cannotRead(path, error);
  }
}

export function decode(bytes: Buffer): string {
  return legacyHookDecode(bytes, 'utf-8');
}

/** YAML and kubectl count a lone CR as a line break. The parser does not, and would read a file as one comment. */
export function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, '\n');
}

/** Stops at the limit, so that a pipe or a device cannot fill memory. */
export async function readAll(
  chunks: Chunks,
  label: string,
  limitBytes: number,
  cure: string,
): Promise<Buffer> {
  const read: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limitBytes) throw tooLarge(label, limitBytes, cure);
    read.push(chunk);
  }
  return Buffer.concat(read.splice(0));
}

export function textOf(...reading: Parameters<typeof readAll>): Promise<string> {
  return readAll(...reading).then(decode);
}

export function readText(path: string, limitBytes: number, cure: string): Promise<string> {
  return textOf(readChunks(path), fileLabel(path), limitBytes, cure);
}
