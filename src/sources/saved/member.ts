/** Which files of a folder or an archive are read, and how. None that may hold objects is passed over in silence. */
import { constants, gunzipSync } from 'node:zlib';
import { attempt } from 'es-toolkit';
import { messageOf, UserError } from '../../errors.ts';
import { decode, MEBIBYTE, tooLarge } from '../../files.ts';
import { startsLikeAuditLog } from '../audit/formats.ts';
import { startsLikeRecording } from '../watch/recording.ts';

export const FILE_BYTES = 128 * MEBIBYTE;
export const SMALLER_FILES =
  'Save one kind or one namespace in each file. For "kubectl cluster-info dump", use --output-directory.';
/** How much of a file tells what it is. An audit log can begin in the middle of a line, so its second one counts too. */
export const HEAD_BYTES = 4096;
// An audit event holds an object twice, and the API server stores none above 3 MiB.
const LONGEST_LINE = 8 * MEBIBYTE;
const START_OF_A_LINE = 512;
export const NAME_IT = 'To read one, name it with -f.';
const ONLY_EVENTS = 'If it is an audit log of Kubernetes, keep only its lines with "auditID".';
// As kubectl prints it in YAML or JSON, perhaps after a prompt or a warning.
const API_VERSION_LINE = /^(apiVersion: |\{? *"apiVersion":)/m;

const GZIP = '\x1f\x8b';
/** By their first bytes. Gzip is among them for what is left after one layer of it is off. */
const UNREAD_FORMATS: readonly (readonly [signature: string, is: string])[] = [
  ['PK\x03\x04', 'a zip archive'],
  ['7z\xbc\xaf\x27\x1c', 'a 7z archive'],
  ['Rar!\x1a\x07', 'a RAR archive'],
  ['\xfd7zXZ\x00', 'compressed with xz'],
  ['\x5d\x00\x00', 'compressed with lzma'],
  ['LZIP\x01', 'compressed with lzip'],
  ['BZh', 'compressed with bzip2'],
  ['\x28\xb5\x2f\xfd', 'compressed with zstd'],
  ['\x04\x22\x4d\x18', 'compressed with lz4'],
  ['\x1f\x9d', 'compressed with compress'],
  [GZIP, 'gzipped twice'],
];

const GIBIBYTE = 1024 * MEBIBYTE;
const LIMITS = {
  // Most of a bundle is logs, which pass by and are not kept.
  unpacked: [8 * GIBIBYTE, '8 GiB when unpacked'],
  text: [2 * GIBIBYTE, '2 GiB of YAML and JSON'],
  files: [1_000_000, '1000000 files'],
  objects: [500_000, '500000 objects'],
} as const;

/** Ends the command, where other errors only cost their file. */
export class PastLimit extends UserError {}

export function refuseBeyond(limit: keyof typeof LIMITS, amount: number, label = 'the input'): void {
  const [most, inWords] = LIMITS[limit];
  if (amount > most)
    throw new PastLimit(
      `${label} holds more than ${inWords}, which is the limit. Unpack any archive, and name only the folders that matter.`,
    );
}

export interface SavedFile {
  /** For messages. It ends with the file's path. */
  readonly label: string;
  /** They may be gzipped. */
  readonly bytes: Buffer;
}

/** It may hold objects, but also anything else. */
export interface Unopened {
  readonly label: string;
  readonly cure: string;
}

/** It is not read with the objects, since it can be of any size. */
export interface AuditLog {
  readonly label: string;
  /** Its first bytes, as text. */
  readonly start: string;
}

/** What a folder or an archive holds. An error stands for a file that cannot be read. */
export type Member = SavedFile | Unopened | AuditLog | UserError;

export function isHidden(name: string): boolean {
  return name.startsWith('.') && name !== '.' && name !== '..';
}

export function isNamedLikeObjects(path: string): boolean {
  return /\.(ya?ml|json)(\.(gz|xz|lzma|lz4?|bz2|zstd?|z))?$/i.test(path);
}

export function isGzip(head: Buffer): boolean {
  return head.toString('latin1', 0, GZIP.length) === GZIP;
}

export function isTar(head: Buffer): boolean {
  return /^ustar(\0| {2}\0)/.test(head.toString('latin1', 257, 265));
}

function unreadFormat(head: Buffer): string | undefined {
  const start = head.toString('latin1', 0, 8);
  const [, is] = UNREAD_FORMATS.find(([signature]) => start.startsWith(signature)) ?? [];
  return is && `is ${is}. Unpack it first: only tar and gzip are read.`;
}

export function refuseUnreadFormat(head: Buffer, label: string): void {
  const problem = unreadFormat(head);
  if (problem) throw new UserError(`${label} ${problem}`);
}

export function lacksSecondLine(plain: Buffer): boolean {
  const second = plain.indexOf('\n') + 1 || Infinity;
  return plain.length < Math.min(second + START_OF_A_LINE, LONGEST_LINE) && !isTar(plain);
}

export function headIn(plain: Buffer): Buffer {
  return plain.subarray(0, plain.subarray(0, LONGEST_LINE).indexOf('\n') + 1 + HEAD_BYTES);
}

/** Unpacks step by step, since gzip can expand a thousand times. */
function plainHead(bytes: Buffer, size = HEAD_BYTES): Buffer {
  if (!isGzip(bytes)) return headIn(bytes);
  const options = { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength: FILE_BYTES };
  const [, plain] = attempt(() => gunzipSync(bytes.subarray(0, size), options));
  if (plain && size < bytes.length && lacksSecondLine(plain)) return plainHead(bytes, 2 * size);
  return headIn(plain ?? bytes);
}

/** How much of a file `triage` needs, by its first HEAD_BYTES. */
export function bytesToTell(first: Buffer): number {
  return lacksSecondLine(plainHead(first)) ? LONGEST_LINE : HEAD_BYTES;
}

/** What to do about a file, by its name and its first bytes. Undefined for a program's log, a picture and the like. */
export function triage(
  label: string,
  first: Buffer,
  hidden: boolean,
): 'read' | Unopened | AuditLog | undefined {
  const head = plainHead(first);
  const start = isTar(head) ? '' : decode(head);
  if (!hidden && startsLikeAuditLog(start)) return { label, start };
  return !hidden && isNamedLikeObjects(label) ? 'read' : sniff(label, first, head, hidden);
}

/** For a file that is hidden, or not named like objects. `head` is `first` without gzip. */
function sniff(label: string, first: Buffer, head: Buffer, hidden: boolean): 'read' | Unopened | undefined {
  const name = label.replace(/^.*[/\\:]|\.gz$/gi, '');
  if (/\.log(\.[\w-]+)*$/i.test(name) && !(/audit|apiserver/i.test(name) && unreadFormat(head))) {
    if (/audit/i.test(name) && head.length > 0) return { label, cure: ONLY_EVENTS };
    // A program's log in JSON starts as an object does.
    return /^(apiVersion: |\{\s*"apiVersion":)/.test(decode(head)) ? { label, cure: NAME_IT } : undefined;
  }
  if (isTar(head) || /\.(tar|tgz)$/i.test(name))
    return { label, cure: 'To read an archive, name it with -f.' };
  if (isGzip(first) && head[0] === first[0]) return { label, cure: 'It is damaged, or gzipped twice.' };
  const problem = unreadFormat(head);
  if (problem) return { label, cure: `It ${problem}` };
  const verdict = sniffText(name, decode(head).replace(/^#.*/gm, ''), hidden);
  if (verdict === 'read') return verdict;
  return verdict === 'may hold objects' || isGzip(first) ? { label, cure: NAME_IT } : undefined;
}

function sniffText(name: string, text: string, hidden: boolean): 'read' | 'may hold objects' | undefined {
  const isObject = /^[\s[{-]*"?(apiVersion|kind|metadata|items)"?\s*:/.test(text);
  // Under any other ending it is as likely to be a backup copy or a template.
  if (isObject && !hidden && !name.includes('.')) return 'read';
  const mayHoldObjects =
    isObject ||
    API_VERSION_LINE.test(text) ||
    startsLikeRecording(text) ||
    /\.(ya?ml|json|tar)\.\w+$/i.test(name);
  return mayHoldObjects ? 'may hold objects' : undefined;
}

export function textOfMember({ label, bytes }: SavedFile): string {
  let plain = bytes;
  try {
    if (isGzip(bytes)) plain = gunzipSync(bytes, { maxOutputLength: FILE_BYTES });
  } catch (error) {
    throw error instanceof RangeError ? tooLarge(label, FILE_BYTES, SMALLER_FILES) : damaged(label, error);
  }
  refuseUnreadFormat(plain, label);
  return decode(plain);
}

export function sizeRefusal(label: string, size: number): UserError | undefined {
  return size > FILE_BYTES ? tooLarge(label, FILE_BYTES, SMALLER_FILES) : undefined;
}

export function damaged(label: string, cause: unknown): UserError {
  if (cause instanceof UserError) return cause;
  return new UserError(`${label} is damaged or cut short: ${messageOf(cause)}. Copy or download it again.`);
}
