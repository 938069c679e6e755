/** Splits a file into the JSON records in it: one on each line, or indented as by kubectl and jq. */
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { tooLarge, type Chunks } from '../../files.ts';

export interface Piece {
  /** Where it starts. */
  readonly line: number;
  /** A line that ends with a brace stays as bytes, since most lines of an audit log are never decoded. */
  readonly text: Buffer | string;
}

const [NEWLINE, RETURN, CLOSING_BRACE] = [10, 13, 125];
const BOM = Buffer.from('\ufeff');

/** One batch for each chunk, since waiting for each line would take longer than skipping it. */
export async function* jsonPieces(
  chunks: Chunks,
  label: string,
  mostBytes: number,
  cure: string,
): AsyncGenerator<Piece[]> {
  const records = new Records();
  let [rest, restBytes]: [Buffer[], number] = [[], 0];
  let separator: number | undefined;
  for await (const chunk of inUtf8(chunks)) {
    separator ??= [NEWLINE, RETURN].find((byte) => chunk.subarray(0, -1).includes(byte));
    let from = 0;
    for (let end; (end = chunk.indexOf(separator ?? NEWLINE, from)) >= 0; from = end + 1) {
      const last = chunk.subarray(from, end);
      records.addLine(rest.length > 0 ? Buffer.concat([...rest, last]) : last);
      [rest, restBytes] = [[], 0];
    }
    rest.push(chunk.subarray(from));
    restBytes += chunk.length - from;
    if (restBytes + (records.open?.text.length ?? 0) > mostBytes)
      throw tooLarge(
        `the record on line ${records.open?.line ?? records.line + 1} of ${label}`,
        mostBytes,
        cure,
      );
    yield records.pieces.splice(0);
  }
  records.addLine(Buffer.concat(rest));
  records.close();
  yield records.pieces;
}

/** An indented record ends at a brace as far in as its first. So damage costs one record, and a list comes item by item. */
class Records {
  readonly pieces: Piece[] = [];
  line = 0;
  open?: { readonly line: number; readonly indent: number; text: string };

  addLine(bytes: Buffer): void {
    const line = ++this.line;
    if (!this.open && bytes.at(bytes.at(-1) === RETURN ? -2 : -1) === CLOSING_BRACE)
      return void this.pieces.push({ line, text: bytes });
    const text = bytes.toString();
    const [indent, content] = [text.search(/\S/), text.trim().replace(/,$/, '')];
    if (this.open && indent <= this.open.indent && content.startsWith('{')) this.close();
    if (this.open) {
      const isEnd = content === '}' && indent <= this.open.indent;
      this.open.text += isEnd ? content : text;
      if (isEnd) this.close();
    } else if (content === '{') this.open = { line, indent, text };
    else if (content !== '') this.pieces.push({ line, text: content });
  }

  close(): void {
    if (this.open) this.pieces.push(this.open);
    this.open = undefined;
  }
}

async function* inUtf8(chunks: Chunks): Chunks {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of chunks) {
    const start = !decoder && getBOMEncoding(chunk) === 'utf-8' ? BOM.length : 0;
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
    yield decoder.encoding === 'utf-8'
      ? chunk.subarray(start)
      : Buffer.from(decoder.decode(chunk, { stream: true }));
  }
}

/** Undefined if the text is not JSON. */
export function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
