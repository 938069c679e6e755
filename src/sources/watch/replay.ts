/** Writes a recording, and reads one: the guard's own, or the output of `kubectl get --watch`. */
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { messageOf, UserError } from '../../errors.ts';
import { MEBIBYTE, type Chunks } from '../../files.ts';
import { parseSpelling, spells } from '../../objects/kinds.ts';
import { textAt, valueAt } from '../../objects/objects.ts';
import { count, truncate } from '../../text/phrases.ts';
import { isoTime, utcTime } from '../../time.ts';
import { isTooDeep, MOST_LEVELS, toObject, type SavedObject } from '../saved/schema.ts';
import { note, PackedObject, typeOf, type ObjectEvent, type StreamEvent } from './events.ts';
import { jsonPieces, parsed } from './json-stream.ts';
import type { Redact } from './redaction.ts';

const HOW_TO_RECORD =
  'Record with "annotation-guard watch --record FILE", or with "kubectl get KIND --watch --output-watch-events --show-managed-fields -o json".';
const EVENT_TYPES = ['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR'];
/** Marks the ERROR events that hold a note, and are not the API server's. */
const NOTE_STATUS = { apiVersion: 'v1', kind: 'Status', reason: 'AnnotationGuardNote' };
// The API server stores no object above 3 MiB, and indentation can make that several times longer.
const EVENT_BYTES = 32 * MEBIBYTE;
// A file with no event in this many lines is something else.
const MOST_LINES_BEFORE_AN_EVENT = 100;

export interface Selection {
  readonly namespace?: string;
  readonly kinds?: readonly string[];
  readonly name?: string;
}

/** Writes each event at once, so that a recording is whole up to the moment that the process ends. */
export class Recorder {
  private descriptor?: number;

  constructor(
    private readonly path: string,
    private readonly redact: Redact,
  ) {}

  write(event: StreamEvent): void {
    const time = isoTime(event.time);
    const line =
      event.type === 'NOTE'
        ? { type: 'ERROR', time, object: { ...NOTE_STATUS, message: event.message } }
        : { type: event.type, time, object: this.redact(event.object.unpack()) };
    this.attempt((descriptor) => writeFileSync(descriptor, `${JSON.stringify(line)}\n`));
  }

  close(): void {
    this.attempt(closeSync);
  }

  /** The file is made with the first event, so a command that cannot start leaves none behind. */
  private attempt(step: (descriptor: number) => void): void {
    try {
      // An earlier recording may be the only evidence of an incident.
      step((this.descriptor ??= openSync(this.path, 'wx', 0o600)));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EEXIST')
        throw new UserError(`${this.path} already exists. Record to another file.`);
      throw new UserError(
        `cannot write ${this.path}: ${messageOf(error)}. Check the path, its permissions and the free space.`,
      );
    }
  }
}

export class Replay {
  private time = 0;
  /** By uid, for events that state no time. */
  private readonly latestTimes = new Map<string, number>();
  /** The line of the latest event. */
  private lastLine = 0;
  private damaged?: { readonly first: number; total: number };
  private hasObjects = false;
  private hasManagedFields = false;
  private hasSecrets = false;

  constructor(
    private readonly chunks: Chunks,
    private readonly label: string,
    private readonly selection: Selection = {},
  ) {}

  get isBlind(): boolean {
    return this.hasObjects && !this.hasManagedFields;
  }

  async *events(): AsyncGenerator<StreamEvent> {
    for await (const pieces of jsonPieces(this.chunks, this.label, EVENT_BYTES, HOW_TO_RECORD)) {
      for (const { line, text } of pieces) {
        const event = this.eventOf(text.toString().trim(), line);
        if (event) yield event;
      }
    }
    if (this.lastLine === 0) throw this.notARecording();
  }

  closingNotes(): StreamEvent[] {
    const { label, damaged } = this;
    const messages = [
      this.hasSecrets && `Skipped the Secrets in ${label}. Do not share that file: it holds their data.`,
      damaged &&
        (damaged.total === 1 && damaged.first > this.lastLine
          ? `${label} is cut off in the event that starts on line ${damaged.first}. It was read up to there.`
          : `Skipped ${count(damaged.total, 'piece')} of ${label} that could not be read as an event, the first on line ${damaged.first}. Changes may have been missed.`),
      !this.hasObjects && `${label} holds no matching object. Check -n, --kinds and the name.`,
      this.isBlind &&
        `${label} has no managedFields, so most conflicts cannot be told from an owner's own changes. Record again with kubectl's --show-managed-fields.`,
    ];
    return messages.flatMap((message) => (message ? note(message, this.time) : []));
  }

  private eventOf(text: string, line: number): StreamEvent | undefined {
    if (line === 1 && /^\[\s*(\{|$)/.test(text))
      throw new UserError(`${this.label} is one JSON array. Split it into events with: jq -c '.[]'`);
    const value = parsed(text);
    const type = textAt(value, ['type']) ?? '';
    if (!EVENT_TYPES.includes(type) || !valueAt(value, ['object'])) return void this.skip(line, value);
    this.lastLine = line;
    const stated = utcTime(textAt(value, ['time']));
    if (type === 'BOOKMARK') return undefined;
    if (type === 'ERROR') return note(errorNote(value), stated || this.time);

    if (isTooDeep(value))
      throw new UserError(
        `${this.label}, line ${line}: the event is nested more than ${MOST_LEVELS} levels deep, which is the limit. Take that event out.`,
      );
    const object = toObject(valueAt(value, ['object']));
    if (typeof object === 'string') return void this.skip(line, value);
    this.time = stated || this.timeOf(object);
    this.hasSecrets ||= object.kind === 'Secret';
    if (object.kind === 'Secret' || !isSelected(object, this.selection)) return undefined;
    this.hasObjects = true;
    this.hasManagedFields ||= Boolean(object.metadata.managedFields?.length);
    return { type: type as ObjectEvent['type'], time: this.time, object: new PackedObject(object) };
  }

  /** A write that leaves no time came after the event before it. The clock can go back, where recordings are joined. */
  private timeOf(object: SavedObject): number {
    const { uid = '' } = object.metadata;
    const [before = Infinity, latest] = [this.latestTimes.get(uid), latestTimeIn(object)];
    this.latestTimes.set(uid, latest);
    return latest > before ? latest : Math.max(this.time, latest);
  }

  private skip(line: number, value: unknown): void {
    this.damaged ??= { first: line, total: 0 };
    this.damaged.total++;
    if (this.lastLine > 0) return;
    if (textAt(value, ['kind']) !== undefined)
      throw new UserError(
        `${this.label} holds objects, not watch events. Give kubectl --output-watch-events, or read saved objects with "scan -f".`,
      );
    if (this.damaged.total > MOST_LINES_BEFORE_AN_EVENT) throw this.notARecording();
  }

  private notARecording(): UserError {
    return new UserError(
      `${this.label} ${this.damaged ? 'holds no watch event in JSON' : 'is empty'}. ${HOW_TO_RECORD}`,
    );
  }
}

function isSelected(object: SavedObject, { namespace, kinds, name }: Selection): boolean {
  return (
    object.metadata.namespace === (namespace ?? object.metadata.namespace) &&
    object.metadata.name === (name ?? object.metadata.name) &&
    (kinds?.some((kind) => spells(parseSpelling(kind), typeOf(object))) ?? true)
  );
}

function errorNote(event: unknown): string {
  const message = truncate(textAt(event, ['object', 'message']) ?? 'no message', 500);
  if (textAt(event, ['object', 'reason']) === NOTE_STATUS.reason) return message;
  return `The recorded watch failed (${message}), so changes may have been missed.`;
}

/** kubectl's events carry no time, so the newest one in the object has to do. */
function latestTimeIn({ metadata }: SavedObject): number {
  const times = [metadata.deletionTimestamp, ...(metadata.managedFields ?? []).map(({ time }) => time)];
  return times.reduce((latest, time) => Math.max(latest, Date.parse(time ?? '') || 0), 0);
}
