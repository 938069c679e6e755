/** Splits text into the JSON objects that follow each other in it, as kubectl and jq print them. */
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { UserError } from '../../errors.ts';
import { MEBIBYTE, tooLarge, type Chunks } from '../../files.ts';

// The API server stores no object above 3 MiB, and indentation can make that several times longer.
const EVENT_BYTES = 32 * MEBIBYTE;
const CURE = 'Check that the file is a recording of watch events.';

export interface Piece {
  /** Where it starts. */
  readonly line: number;
  /** Absent if the text is not JSON. */
  readonly value?: unknown;
}

/** An object ends on its first line, or at a brace as far in as its first. So damage costs one object, not the rest. */
export async function* jsonPieces(chunks: Chunks, label: string): AsyncGenerator<Piece> {
  let open: { line: number; indent: number; text: string } | undefined;
  let line = 0;
  for await (const text of linesOf(chunks, label)) {
    line++;
    const [indent, content] = [text.search(/\S/), text.trim()];
    if (content === '') continue;
    if (line === 1 && /^\[\s*(\{|$)/.test(content))
      throw new UserError(`${label} is one JSON array. Split it into events with: jq -c '.[]'`);
    if (open && indent <= open.indent && content.startsWith('{')) {
      yield { line: open.line };
      open = undefined;
    }
    if (!open) {
      if (content === '{') open = { line, indent, text };
      else yield parse(line, content);
      continue;
    }
    open.text += text;
    if (open.text.length > EVENT_BYTES)
      throw tooLarge(`${label}, line ${open.line}: the event`, EVENT_BYTES, CURE);
    if (indent > open.indent || content !== '}') continue;
    yield parse(open.line, open.text);
    open = undefined;
  }
  if (open) yield { line: open.line };
}

function parse(line: number, text: string): Piece {
  try {
    return { line, value: JSON.parse(text) };
  } catch {
    return { line };
  }
}

async function* linesOf(chunks: Chunks, label: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let rest = '';
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
    const lines = decoder.decode(chunk, { stream: true }).split(/[\r\n](?<=\n)|\r(?!\n|$)/);
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    if (rest.length > EVENT_BYTES) throw tooLarge(`a line of ${label}`, EVENT_BYTES, CURE);
    yield* lines;
  }
  yield rest;
}
