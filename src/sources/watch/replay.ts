/** Reads a recording: the guard's own, or the output of `kubectl get --watch`. */
import { UserError } from '../../errors.ts';
import type { Chunks } from '../../files.ts';
import { parseSpelling, spells } from '../../objects/kinds.ts';
import { textAt, valueAt } from '../../objects/objects.ts';
import { count, truncate } from '../../text/phrases.ts';
import { isTooDeep, MOST_LEVELS, toObject, type SavedObject } from '../saved/schema.ts';
import { PackedObject, typeOf, type ObjectEvent, type StreamEvent } from './events.ts';
import { jsonPieces } from './json-stream.ts';
import { NOTE_REASON } from './recorder.ts';

export const HOW_TO_RECORD =
  'Record with "annotation-guard watch --record FILE", or with "kubectl get KIND --watch --output-watch-events --show-managed-fields -o json".';
const OBJECT_EVENTS = ['ADDED', 'MODIFIED', 'DELETED'];
// A file with no event in this many lines is something else.
const MOST_LINES_BEFORE_AN_EVENT = 100;

export interface Selection {
  readonly namespace?: string;
  readonly kinds?: readonly string[];
  readonly name?: string;
}

export function isWatchEvent(value: unknown): boolean {
  return (
    [...OBJECT_EVENTS, 'BOOKMARK', 'ERROR'].includes(textAt(value, ['type']) ?? '') &&
    Boolean(valueAt(value, ['object']))
  );
}

export class Replay {
  /** Whether objects came, and none had managedFields. */
  lacksManagedFields = false;
  private time = 0;
  private events = 0;
  private objects = 0;
  private readonly notes = new Set<string>();
  private damaged?: { first: number; total: number; isLast: boolean };

  constructor(
    private readonly label: string,
    private readonly selection: Selection,
  ) {}

  async *read(chunks: Chunks): AsyncGenerator<StreamEvent> {
    for await (const { line, value } of jsonPieces(chunks, this.label)) {
      if (!isWatchEvent(value)) {
        this.skip(line, value);
        continue;
      }
      this.events++;
      if (this.damaged) this.damaged.isLast = false;
      const event = this.eventOf(value, line);
      if (event) yield event;
    }
    if (this.events === 0) throw this.notARecording();
    for (const message of this.closingNotes()) yield { type: 'NOTE', time: this.time, message };
  }

  private eventOf(value: unknown, line: number): StreamEvent | undefined {
    const type = textAt(value, ['type']);
    const stated = Date.parse(textAt(value, ['time']) ?? '');
    if (type === 'BOOKMARK') return undefined;
    if (type === 'ERROR') return { type: 'NOTE', time: stated || this.time, message: errorNote(value) };

    if (isTooDeep(value))
      throw new UserError(
        `${this.label}, line ${line}: the event is nested more than ${MOST_LEVELS} levels deep, which is the limit. Take that event out.`,
      );
    const object = toObject(valueAt(value, ['object']));
    if (typeof object === 'string') return void this.skip(line, undefined, false);
    this.time = stated || Math.max(this.time, latestTimeIn(object));
    if (!this.selects(object)) return undefined;
    this.lacksManagedFields =
      (this.objects++ === 0 || this.lacksManagedFields) && !object.metadata.managedFields?.length;
    return { type: type as ObjectEvent['type'], time: this.time, object: new PackedObject(object) };
  }

  private selects(object: SavedObject): boolean {
    const { namespace, kinds, name } = this.selection;
    if (object.kind === 'Secret') {
      this.notes.add(`Skipped the Secrets in ${this.label}. Do not share that file: it holds their data.`);
      return false;
    }
    return (
      object.metadata.namespace === (namespace ?? object.metadata.namespace) &&
      object.metadata.name === (name ?? object.metadata.name) &&
      (kinds?.some((kind) => spells(parseSpelling(kind), typeOf(object))) ?? true)
    );
  }

  private skip(line: number, value: unknown, isLast = true): void {
    if (this.events === 0 && textAt(value, ['kind']) !== undefined) {
      throw new UserError(
        `${this.label} holds objects, not watch events. Give kubectl --output-watch-events, or read saved objects with "scan -f".`,
      );
    }
    this.damaged = { first: this.damaged?.first ?? line, total: (this.damaged?.total ?? 0) + 1, isLast };
    if (this.events === 0 && this.damaged.total > MOST_LINES_BEFORE_AN_EVENT) throw this.notARecording();
  }

  private notARecording(): UserError {
    return new UserError(
      `${this.label} ${this.damaged ? 'holds no watch event in JSON' : 'is empty'}. ${HOW_TO_RECORD}`,
    );
  }

  private closingNotes(): string[] {
    const { label, damaged } = this;
    if (damaged?.total === 1 && damaged.isLast)
      this.notes.add(
        `${label} is cut off in the event that starts on line ${damaged.first}. It was read up to there.`,
      );
    else if (damaged)
      this.notes.add(
        `Skipped ${count(damaged.total, 'piece')} of ${label} that could not be read as an event, the first on line ${damaged.first}. Changes may have been missed.`,
      );
    if (this.objects === 0)
      this.notes.add(`${label} holds no matching object. Check -n, --kinds and the name.`);
    if (this.lacksManagedFields)
      this.notes.add(
        `${label} has no managedFields, so most conflicts cannot be told from an owner's own changes. Record again with kubectl's --show-managed-fields.`,
      );
    return [...this.notes];
  }
}

function errorNote(event: unknown): string {
  const message = truncate(textAt(event, ['object', 'message']) ?? 'no message', 500);
  if (textAt(event, ['object', 'reason']) === NOTE_REASON) return message;
  return `The recorded watch failed (${message}), so changes may have been missed.`;
}

/** kubectl's events carry no time, so the newest one in the object has to do. */
function latestTimeIn({ metadata }: SavedObject): number {
  const times = [metadata.deletionTimestamp, ...(metadata.managedFields ?? []).map(({ time }) => time)];
  return times.reduce((latest, time) => Math.max(latest, Date.parse(time ?? '') || 0), 0);
}
