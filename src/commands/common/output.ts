/** Writes what a command produces, which can be too large for one string. */
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { Readable, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { InvalidArgumentError } from 'commander';
import { chunk } from 'es-toolkit';
import { messageOf, UserError } from '../../errors.ts';
import { printableJson } from '../../text/escape.ts';

const ITEMS_IN_A_WRITE = 100;

/** Other commands take a format after -o, and nobody wants a file named "json". */
export function parseOutputPath(text: string): string {
  if (!/^(json|yaml|table|html)$/i.test(text)) return text;
  throw new InvalidArgumentError('This command has one format, and -o names a file.');
}

/** Writes a command's product to a file, or to standard output if there is no path or it is "-". */
export async function writeOutput(
  text: string | Iterable<string>,
  path = '-',
  { overwrite = true } = {},
): Promise<void> {
  if (path === '-') return pipeline(Readable.from(text), process.stdout, { end: false });
  try {
    await writeFile(path, text, { flag: overwrite ? 'w' : 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') {
      throw new UserError(`${path} already exists. Name another file, or replace it with --force.`);
    }
    throw new UserError(`cannot write ${path}: ${messageOf(error)}. Check the path and its permissions.`);
  }
}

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
