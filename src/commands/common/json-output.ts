import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { chunk } from 'es-toolkit';
import { printableJson } from '../../text/escape.ts';

const ITEMS_IN_A_WRITE = 100;

/** Prints an object as indented JSON. Its lists go in pieces, so that 100,000 findings never become one string. */
export async function writeJson(stream: Writable, value: object): Promise<void> {
  for (const piece of piecesOf(value)) if (!stream.write(piece)) await once(stream, 'drain');
}

function* piecesOf(value: object): Generator<string> {
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  for (const [index, [name, field]] of fields.entries()) {
    yield index === 0 ? '{\n' : ',\n';
    const member = (content: unknown): string => printableJson({ [name]: content }, 2).slice(2, -2);
    if (!Array.isArray(field) || field.length === 0) {
      yield member(field);
      continue;
    }
    const [opening, closing] = [member([]).slice(0, -1), '\n  ]'];
    for (const [number, items] of chunk(field, ITEMS_IN_A_WRITE).entries())
      yield (number === 0 ? opening : ',') + member(items).slice(opening.length, -closing.length);
    yield closing;
  }
  yield fields.length > 0 ? '\n}\n' : '{}\n';
}
