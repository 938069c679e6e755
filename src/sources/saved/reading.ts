import type { Tools } from '../../tools/tools.ts';
import { stat } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { groupBy, sumBy, uniq } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { fileLabel, readChunks, textOf } from '../../files.ts';
import { textAt, valueAt } from '../../objects/objects.ts';
import { count, shortList, truncate } from '../../text/phrases.ts';
import { archiveMembers, refuseTooMuchText, unpack } from './archive.ts';
import { collectorErrors, typeFromPath } from './collectors.ts';
import { isList, itemsOf, listed, parseDocuments, wasStored } from './documents.ts';
import { folderMembers } from './folder.ts';
import {
  FILE_BYTES,
  isGzip,
  PastLimit,
  SMALLER_FILES,
  textOfMember,
  type AuditLog,
  type Member,
  type SavedFile,
  type Unopened,
} from './member.ts';
import { toObject, type SavedObject } from './schema.ts';
import { LogFile } from '../audit/files.ts';
import { startsLikeAuditLog } from '../audit/formats.ts';
import { replayLog } from '../audit/log.ts';
import type { Selection } from '../watch/replay.ts';
import { readRecording, recordingOf, startsLikeRecording, type Recording } from '../watch/recording.ts';

const MOST_OBJECTS = 500_000;
const MESSAGE_LENGTH = 200;
// Reading a folder blocks, and the line of progress needs a turn to be drawn.
const FILES_IN_A_TURN = 50;

export interface Sink {
  /** Gets each object as it is read, and keeps only what it needs of it. */
  readonly onObject: (object: SavedObject, file: string) => void;
  readonly onRecording: (recording: Recording, file: string) => void;
  readonly onProgress?: (status: string) => void;
  readonly tools: Tools;
  /** Narrows what is read of an audit log. */
  readonly selection: Selection;
}

export interface Remarks {
  readonly notes: readonly string[];
  /** A message for each file that could not be read, whole or in part. */
  readonly errors: readonly string[];
}

/** Reads files, folders, archives and standard input. What cannot be read does not keep the rest from being read. */
export async function readSavedObjects(paths: readonly string[], sink: Sink): Promise<Remarks> {
  const reading = new Reading(sink);
  for (const path of uniq(paths)) await reading.read(path).catch((error: unknown) => reading.fail(error));
  await reading.readLogs().catch((error: unknown) => reading.fail(error));
  return reading.remarks();
}

class Reading {
  private objects = 0;
  private lists = 0;
  private readonly errors: string[] = [];
  private readonly foreign = new Set<string>();
  private readonly empty: string[] = [];
  private readonly unopened: Unopened[] = [];
  private gunzipped = 0;
  private readonly uncollected: string[] = [];
  /** By path. They are read last and together, since each API server writes its own. */
  private readonly logs = new Map<string, LogFile>();

  constructor(private readonly sink: Sink) {}

  async read(path: string): Promise<void> {
    const label = fileLabel(path);
    if (path !== '-') this.sink.onProgress?.(`Reading ${label}`);
    const isFolder = path !== '-' && (await stat(path).catch(() => undefined))?.isDirectory();
    if (isFolder) return this.readBundle(folderMembers(path), `the folder ${label}`);
    const content = await unpack(readChunks(path), label);
    const { isTar, start, chunks } = content;
    if (isTar) return this.readBundle(archiveMembers(chunks, label), label, path);
    if (startsLikeAuditLog(start)) return void this.logs.set(path, new LogFile(path, start, content));
    if (startsLikeRecording(start))
      return this.sink.onRecording(await readRecording(chunks, label, this.sink.tools), label);

    const documents = parseDocuments(await textOf(chunks, label, FILE_BYTES, SMALLER_FILES), label);
    if (documents.length === 0) {
      throw new UserError(
        `${label} is empty. Check the command that ${path === '-' ? 'feeds' : 'wrote'} it.`,
      );
    }
    // A file that was named must be what it claims.
    this.addItems(documents, label, () => true);
  }

  async readLogs(): Promise<void> {
    const { tools, selection, onProgress, onRecording } = this.sink;
    if (this.logs.size === 0) return;
    const { session } = await replayLog([...this.logs.values()], {
      tools,
      selection,
      onProgress,
    });
    onRecording({ ...recordingOf(session), isAuditLog: true }, 'the audit log');
  }

  fail(error: unknown): void {
    if (!(error instanceof UserError) || error instanceof PastLimit) throw error;
    this.errors.push(error.message);
  }

  remarks(): Remarks {
    const about = (items: readonly string[], note: (list: string) => string): string[] =>
      items.length > 0 ? [note(shortList(items, 2))] : [];
    const notes = [
      ...about(this.uncollected, (list) => `The bundle's collector could not read everything: ${list}.`),
      ...Object.entries(groupBy(this.unopened, ({ cure }) => cure)).flatMap(([cure, files]) =>
        about(
          files.map(({ label }) => label),
          (list) => `Did not open ${list}. ${cure}`,
        ),
      ),
      ...about(this.empty, (list) => `Skipped ${count(this.empty.length, 'empty file')}: ${list}.`),
      ...about([...this.foreign], (list) => `Skipped what is not a Kubernetes object in ${list}.`),
    ];
    return { notes, errors: this.errors };
  }

  private async readBundle(
    members: Iterable<Member> | AsyncIterable<Member>,
    label: string,
    archive?: string,
  ): Promise<void> {
    const before = {
      found: this.objects + this.lists + this.logs.size,
      errors: this.errors.length,
      unopened: this.unopened.length,
    };
    let files = 0;
    for await (const member of members) {
      if (member instanceof UserError) this.errors.push(member.message);
      else if ('cure' in member) this.unopened.push(member);
      else if ('start' in member) this.addLog(member, archive);
      else {
        this.sink.onProgress?.(`Reading ${member.label}`);
        this.readMember(member);
        if (++files % FILES_IN_A_TURN === 0) await nextTurn();
      }
    }
    if (this.objects + this.lists + this.logs.size > before.found || this.errors.length > before.errors)
      return;
    const unopened = this.unopened[before.unopened];
    const lack = files > 0 ? 'Kubernetes object' : '.yaml, .yml or .json file';
    throw new UserError(
      `${label} holds no ${lack}. ${unopened ? `Did not open ${unopened.label}. ${unopened.cure}` : 'Check the path.'}`,
    );
  }

  private addLog({ label, start }: AuditLog, archive?: string): void {
    if (archive === '-')
      this.unopened.push({ label, cure: 'To read its audit logs, name the archive with -f.' });
    else this.logs.set(archive ?? label, new LogFile(archive ?? label, start));
  }

  private readMember(member: SavedFile): void {
    const { label, bytes } = member;
    let documents: unknown[];
    try {
      const text = textOfMember(member);
      if (isGzip(bytes)) refuseTooMuchText('the input', (this.gunzipped += text.length));
      documents = parseDocuments(text, label);
    } catch (error) {
      return this.fail(error);
    }
    const messages = collectorErrors(label, documents[0]);
    for (const message of messages) this.uncollected.push(`"${truncate(message, MESSAGE_LENGTH)}"`);
    if (documents.length === 0) this.empty.push(label);
    else if (messages.length === 0) this.addItems(documents, label, looksLikeObject);
  }

  private addItems(documents: unknown[], file: string, isMeant: (item: unknown) => boolean): void {
    this.lists += documents.filter(isList).length;
    // A list that is too long is refused before its first item is worked on.
    const announced = sumBy(documents, (document) => listed(document)?.filter(isMeant).length ?? 0);
    refuseBeyond(this.objects + announced);
    let [number, refused, first] = [0, 0, ''];
    for (const item of itemsOf(documents, typeFromPath(file))) {
      number++;
      if (!isMeant(item)) {
        this.foreign.add(file);
        continue;
      }
      refuseBeyond(++this.objects);
      const problem = this.add(item, file);
      if (problem && ++refused === 1) first = `${file}, object ${number} ${problem}`;
    }
    const others = refused > 1 ? ` ${count(refused - 1, 'more object')} of that file cannot be read.` : '';
    if (refused > 0) this.errors.push(first + others);
  }

  /** Gives what is wrong with an item that cannot be added. */
  private add(item: unknown, file: string): string | undefined {
    const object = toObject(item);
    if (typeof object === 'string') return object;
    try {
      this.sink.onObject(object, file);
      return undefined;
    } catch (error) {
      // JSON.parse takes any depth, and whatever walks the result runs out of stack.
      if (error instanceof RangeError) return 'is nested too deeply to be read.';
      throw error;
    }
  }
}

function refuseBeyond(objects: number): void {
  if (objects > MOST_OBJECTS) throw new PastLimit('the input', `${MOST_OBJECTS} objects`);
}

/** A folder also holds kustomizations, values files and a collector's own records. */
function looksLikeObject(item: unknown): boolean {
  return wasStored(item) || Boolean(textAt(item, ['kind']) && valueAt(item, ['metadata']));
}
