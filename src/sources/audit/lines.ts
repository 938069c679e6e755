/** Finds the writes in the bytes of one log. It keeps each as text, which takes less room than its parsed form. */
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { textOf, tooLarge, type Chunks } from '../../files.ts';
import { textAt } from '../../objects/objects.ts';
import type { Content } from '../saved/archive.ts';
import { parseDocuments } from '../saved/documents.ts';
import { FILE_BYTES } from '../saved/member.ts';
import { isTooDeep } from '../saved/schema.ts';
import { eventsIn } from './formats.ts';
import { parsed, type writeFilter } from './request.ts';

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
const HEAD_BYTES = 640;
const TIME = '"stageTimestamp":"';
// Firehose writes its records with nothing between them.
const BETWEEN_RECORDS = /(?<=\})(?=\{"messageType")/;
const SPLIT_IT = "Put one event on each line, as jq -c '.[]' does for a list.";
const [NEWLINE, RETURN, CLOSING_BRACE] = [10, 13, 125];

export class LogReader {
  private line = 0;
  private entries: Entry[] = [];
  /** An indented record that has not ended yet. */
  private open?: { readonly indent: number; text: string };

  constructor(
    private readonly label: string,
    private readonly isWanted: ReturnType<typeof writeFilter>,
    private readonly tally: Tally,
  ) {}

  /** One batch for each chunk, since waiting for each line would take longer than skipping it. */
  async *read({ start, chunks }: Content): AsyncGenerator<Entry[]> {
    if (/^[\s-]*\w+:\s/.test(start.replace(/^#.*/gm, ''))) {
      const text = await textOf(chunks, this.label, FILE_BYTES, 'Export it as JSON.');
      for (const document of parseDocuments(text, this.label)) this.addRecord(document);
      yield this.entries;
      return;
    }
    const separator = start.includes('\r') && !start.includes('\n') ? RETURN : NEWLINE;
    let [rest, restBytes]: [Buffer[], number] = [[], 0];
    for await (const chunk of inUtf8(chunks)) {
      this.tally.bytes += chunk.length;
      let from = 0;
      for (let end; (end = chunk.indexOf(separator, from)) >= 0; from = end + 1) {
        const last = chunk.subarray(from, end);
        this.addLine(rest.length > 0 ? Buffer.concat([...rest, last]) : last);
        [rest, restBytes] = [[], 0];
      }
      rest.push(chunk.subarray(from));
      restBytes += chunk.length - from;
      if (restBytes + (this.open?.text.length ?? 0) > FILE_BYTES)
        throw tooLarge(`the record on line ${this.line + 1} of ${this.label}`, FILE_BYTES, SPLIT_IT);
      yield this.entries.splice(0);
    }
    this.addLine(Buffer.concat(rest));
    if (this.open) this.addDamage();
    yield this.entries;
  }

  private addLine(bytes: Buffer): void {
    this.line++;
    const head = this.open ? null : PLAIN.exec(bytes.toString('latin1', 0, HEAD_BYTES));
    const isWhole = bytes.at(bytes.at(-1) === RETURN ? -2 : -1) === CLOSING_BRACE;
    if (head && isWhole) this.addPlain(head, () => bytes.toString('utf8', head[1]?.length));
    else this.addOther(bytes.toString());
  }

  private addPlain([, , stage = '', uri = '', verb = '']: RegExpExecArray, read: () => string): void {
    this.tally.events++;
    if (!this.isWanted(stage, verb, uri)) return;
    const text = read();
    const at = text.lastIndexOf(TIME) + TIME.length;
    if (at >= TIME.length) this.add(text.slice(at, text.indexOf('"', at)), text);
    else this.addParsed(parsed(text));
  }

  /** An indented record ends at a brace as far in as its first, so a list of any length is read one item at a time. */
  private addOther(line: string): void {
    const [indent, content] = [line.search(/\S/), line.trim().replace(/,$/, '')];
    if (content === '{' && (!this.open || indent <= this.open.indent)) {
      if (this.open) this.addDamage();
      this.open = { indent, text: '{' };
    } else if (this.open) {
      const isEnd = content === '}' && indent <= this.open.indent;
      const text = (this.open.text += isEnd ? content : line);
      if (!isEnd) return;
      this.open = undefined;
      this.addParsed(parsed(text));
    } else if (!/^\[?\]?$/.test(content)) {
      const json = /^\[\s*[[{]/.test(content) ? content : content.slice(Math.max(0, content.indexOf('{')));
      const record = parsed(json);
      for (const each of record ? [record] : json.split(BETWEEN_RECORDS).map(parsed)) this.addParsed(each);
    }
  }

  private addParsed(record: unknown): void {
    if (typeof record === 'object' && record !== null) this.addRecord(record);
    else this.addDamage();
  }

  private addRecord(record: unknown): void {
    for (const event of eventsIn(record)) {
      if (typeof event === 'object') this.addEvent(event);
      // An export also holds the other logs of the control plane, and a shipper's own fields.
      else if (event.startsWith('{') && event.includes('auditID')) {
        const head = event.endsWith('}') ? PLAIN.exec(event) : null;
        if (head) this.addPlain(head, () => event);
        else this.addParsed(parsed(event));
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
    const time = Date.parse(stamp) + Number(`0.${/\.\d{3}(\d+)/.exec(stamp)?.[1] ?? 0}`);
    if (Number.isNaN(time)) this.addDamage();
    else this.entries.push({ time, text });
  }

  private addDamage(): void {
    this.tally.addDamage(`line ${this.line} of ${this.label}`);
  }
}

async function* inUtf8(chunks: Chunks): Chunks {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
    yield decoder.encoding === 'utf-8' ? chunk : Buffer.from(decoder.decode(chunk, { stream: true }));
  }
}
