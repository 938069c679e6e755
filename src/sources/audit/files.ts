/** The files of an audit log: one, those in a folder, or those in an archive. */
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { attempt, uniq } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { fileLabel, readChunks, type Chunks } from '../../files.ts';
import { utcTime } from '../../time.ts';
import { unpack, type Content } from '../saved/archive.ts';
import { folderMembers, HIDDEN_FOLDER } from '../saved/folder.ts';
import { damaged, NAME_IT } from '../saved/member.ts';
import { TarReader } from '../saved/tar.ts';
import { startsLikeAuditLog } from './formats.ts';

export interface Log {
  readonly label: string;
  readonly content: Content;
}

export class LogFile {
  readonly label: string;
  /** No event in it is much older, if it is in the order of time. */
  readonly begins: number;
  private wasOpened = false;

  /** `opened` is for a file that has been looked into, and may be a pipe. An error says why it is not read. */
  constructor(
    private readonly path: string,
    start: string,
    private readonly opened?: Content | UserError,
  ) {
    this.label = fileLabel(path);
    this.begins = utcTime(/(?:stageTimestamp|StageReceivedTime)\\*":\s*\\*"([^"\\]+)/.exec(start)?.[1]) || 0;
  }

  /** One log, or each log of an archive. An error stands for one that cannot be unpacked. */
  async *logs(): AsyncGenerator<Log | UserError> {
    const content = await this.open();
    if (content.isTar) yield* logsInArchive(content, this.label);
    else yield { label: this.label, content };
  }

  private async open(): Promise<Content> {
    const isFirst = !this.wasOpened;
    this.wasOpened = true;
    if (this.opened instanceof UserError) throw this.opened;
    if (isFirst && this.opened) return this.opened;
    if (this.path === '-' || (await stat(this.path).catch(() => undefined))?.isFIFO())
      throw new CannotReread(
        `${this.label} goes back in time, and a pipe cannot be read twice to sort it. Save it to a file first.`,
      );
    return unpack(readChunks(this.path), this.label);
  }
}

/** The audit logs at these paths, or else the one file that is something else. */
export async function openLogs(paths: readonly string[]): Promise<LogFile[] | Content> {
  const logs: LogFile[] = [];
  for (const path of uniq(paths)) {
    if (path !== '-' && (await stat(path).catch(() => undefined))?.isDirectory()) {
      logs.push(...logsInFolder(path));
      continue;
    }
    const content = await unpack(readChunks(path), fileLabel(path));
    if (content.isTar || startsLikeAuditLog(content.start))
      logs.push(new LogFile(path, content.start, content));
    else if (paths.length === 1) return content;
    else throw new UserError(`${fileLabel(path)} is not an audit log. Replay one recording at a time.`);
  }
  return logs;
}

function logsInFolder(folder: string): LogFile[] {
  const logs: LogFile[] = [];
  for (const member of folderMembers(folder)) {
    if (member instanceof UserError) throw member;
    if ('start' in member) logs.push(new LogFile(member.label, member.start));
    if (!('cure' in member)) continue;
    const { label, cure } = member;
    // Reading it either works, as with an archive, or says why not.
    if (isNamedLikeLog(label) && cure !== HIDDEN_FOLDER) logs.push(new LogFile(label, ''));
    else if (cure !== NAME_IT)
      logs.push(new LogFile(label, '', new NotOpened(`did not open ${label}. ${cure}`)));
  }
  if (logs.length === 0)
    throw new UserError(`the folder ${folder} holds no audit log. To replay a recording, name its file.`);
  return logs;
}

function isNamedLikeLog(path: string): boolean {
  return /audit/i.test(basename(path));
}

export class CannotReread extends UserError {}

/** For a file that may be no log at all. */
export class NotOpened extends UserError {}

/** The parser calls back from within `write`, so each of its files is read by writing more. */
async function* logsInArchive({ chunks }: Content, archive: string): AsyncGenerator<Log | UserError> {
  const source = chunks[Symbol.asyncIterator]();
  const waiting: { label: string; parts: Buffer[]; isWhole: boolean; isSkipped?: boolean }[] = [];
  const reader = new TarReader((entry) => {
    const file: (typeof waiting)[number] = { label: `${archive}:${entry.path}`, parts: [], isWhole: false };
    waiting.push(file);
    entry
      .on('end', () => (file.isWhole = true))
      .on('data', (part) => file.isSkipped ?? file.parts.push(part));
  });
  let feeding = Promise.resolve(true);
  const feed = (): Promise<boolean> => (feeding = feedOne());
  const feedOne = async (): Promise<boolean> => {
    const next = await source.next();
    const [error] = next.done ? [] : attempt(() => reader.write(next.value));
    if (error) throw damaged(archive, error);
    return !next.done;
  };
  async function* partsOf(file: (typeof waiting)[number]): Chunks {
    while (!file.isSkipped && (file.parts.length > 0 || !file.isWhole)) {
      if (file.parts.length > 0) yield* file.parts.splice(0);
      else if (!(await feed())) throw damaged(archive, 'its end is missing');
    }
  }
  while (waiting.length > 0 || (await feed())) {
    const file = waiting.shift();
    if (!file) continue;
    const content = await unpack(partsOf(file), file.label).catch((error) => damaged(file.label, error));
    // A bundle also holds pictures and other archives.
    const path = file.label.slice(archive.length);
    if (content instanceof UserError) yield* /audit|apiserver/i.test(basename(path)) ? [content] : [];
    else if (content.isTar)
      yield new NotOpened(`did not open ${file.label}. Unpack the archive that holds it.`);
    else if (startsLikeAuditLog(content.start) || (isNamedLikeLog(path) && path.includes('.log')))
      yield { label: file.label, content };
    file.isSkipped = true;
    // Gzip reads ahead, and may still be waiting for a chunk.
    await feeding;
  }
  const problem = reader.problem(archive);
  if (problem) throw problem;
}
