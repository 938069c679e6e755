/** Finds the writes in the bytes of one log. It keeps each as text, which takes less room than its parsed form. */
import { textOf } from '../../files.ts';
import { textAt } from '../../objects/objects.ts';
import { utcTime } from '../../time.ts';
import type { Content } from '../saved/archive.ts';
import { parseDocuments } from '../saved/documents.ts';
import { FILE_BYTES } from '../saved/member.ts';
import { isTooDeep } from '../saved/schema.ts';
import { jsonPieces, parsed, type Piece } from '../watch/json-stream.ts';
import { eventsIn } from './formats.ts';
import type { writeFilter } from './request.ts';

export interface Entry {
  readonly time: number;
  /** An Event in the API server's own form. */
  readonly text: string;
}

/** What all the files of one run have shown so far. */
export class Tally {
  bytes = 0;
  /** Reads too. */
  events = 0;
  writes = 0;
  /** Writes to objects beyond the limit. */
  leftOut = 0;
  bodiless = 0;
  uncredited = 0;
  damaged = 0;
  firstDamage?: string;

  addDamage(where: string): void {
    this.damaged++;
    this.firstDamage ??= where;
  }
}

// The API server always writes these fields first. A node's name or an export's time may come before them.
const PLAIN =
  /^([^{[]*)\{"kind":"Event","apiVersion":"[^"]*","level":"\w+","auditID":"[^"]*","stage":"(\w+)","requestURI":"([^"]*)","verb":"(\w+)"/;
// A line of JSON that is cut can start like YAML too.
const YAML = /^[\s-]*\w+:\s(?!.*"\}+[\r\n])/;
const HEAD_BYTES = 640;
const TIME = '"stageTimestamp":"';
// Firehose writes its records with nothing between them.
const BETWEEN_RECORDS = /(?<=\})(?=\{"messageType")/;
const SPLIT_IT = "Put one event on each line, as jq -c '.[]' does for a list.";

export class LogReader {
  private line = 0;
  private entries: Entry[] = [];

  constructor(
    private readonly label: string,
    private readonly isWanted: ReturnType<typeof writeFilter>,
    private readonly tally: Tally,
  ) {}

  async *read({ start, chunks }: Content): AsyncGenerator<Entry[]> {
    if (YAML.test(start.replace(/^#.*/gm, ''))) {
      const text = await textOf(chunks, this.label, FILE_BYTES, 'Export it as JSON.');
      for (const document of parseDocuments(text, this.label)) this.addRecord(document);
      yield this.entries;
      return;
    }
    for await (const pieces of jsonPieces(chunks, this.label, FILE_BYTES, SPLIT_IT)) {
      for (const piece of pieces) this.addPiece(piece);
      yield this.entries.splice(0);
    }
  }

  private addPiece({ line, text }: Piece): void {
    this.line = line;
    this.tally.bytes += text.length;
    const head = typeof text === 'string' ? null : PLAIN.exec(text.toString('latin1', 0, HEAD_BYTES));
    if (head) this.addPlain(head, () => text.toString('utf8', head[1]?.length));
    else this.addOther(text.toString().trim());
  }

  private addPlain([, , stage = '', uri = '', verb = '']: RegExpExecArray, read: () => string): void {
    this.tally.events++;
    if (!this.isWanted(stage, verb, uri)) return;
    const text = read();
    const at = text.lastIndexOf(TIME) + TIME.length;
    if (at >= TIME.length) this.add(text.slice(at, text.indexOf('"', at)), text);
    else this.addRecord(parsed(text));
  }

  private addOther(text: string): void {
    if (/^\[?\]?$/.test(text)) return;
    const json = /^\[\s*[[{]/.test(text) ? text : text.slice(Math.max(0, text.indexOf('{')));
    const record = parsed(json);
    for (const each of record ? [record] : json.split(BETWEEN_RECORDS).map(parsed)) this.addRecord(each);
  }

  private addRecord(record: unknown): void {
    if (typeof record !== 'object' || record === null) return this.addDamage();
    for (const event of eventsIn(record)) {
      if (typeof event === 'object') this.addEvent(event);
      // An export also holds the other logs of the control plane, and a shipper's own fields.
      else if (event.startsWith('{') && event.includes('auditID')) {
        const head = event.endsWith('}') ? PLAIN.exec(event) : null;
        if (head) this.addPlain(head, () => event);
        else this.addRecord(parsed(event));
      }
    }
  }

  private addEvent(event: object): void {
    const field = (name: string): string | undefined => textAt(event, [name]);
    this.tally.events++;
    if (!this.isWanted(field('stage') ?? 'ResponseComplete', field('verb') ?? '', field('requestURI') ?? ''))
      return;
    const time = field('stageTimestamp') ?? field('requestReceivedTimestamp') ?? field('timestamp');
    if (time === undefined || isTooDeep(event)) this.addDamage();
    else this.add(time, JSON.stringify(event));
  }

  private add(stamp: string, text: string): void {
    // Two writes are often less than a millisecond apart.
    const time = utcTime(stamp) + Number(`0.${/\.\d{3}(\d+)/.exec(stamp)?.[1] ?? 0}`);
    if (Number.isNaN(time)) this.addDamage();
    else this.entries.push({ time, text });
  }

  private addDamage(): void {
    this.tally.addDamage(`line ${this.line} of ${this.label}`);
  }
}
