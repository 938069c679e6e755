/** Writes what a command produces, which can be too large for one string. */
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { Readable, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { InvalidArgumentError } from 'commander';
import { chunk } from 'es-toolkit';
import { Document, Scalar, visit } from 'yaml';
import { messageOf, UserError } from '../../errors.ts';
import { printableJson, printableLines } from '../../text/escape.ts';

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

/** Prints the result of -o json or -o yaml. Its lists go in pieces, so that 100,000 findings never become one string. */
export async function writeData(
  format: 'json' | 'yaml',
  value: object,
  stream: Writable = process.stdout,
): Promise<void> {
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  for (const piece of (format === 'json' ? jsonPieces : yamlPieces)(fields))
    if (!stream.write(piece)) await once(stream, 'drain');
}

type Fields = readonly [name: string, field: unknown][];

function* yamlPieces(fields: Fields): Generator<string> {
  for (const [name, field] of fields) {
    const [first = field, ...rest] = Array.isArray(field) ? chunk(field, ITEMS_IN_A_WRITE) : [];
    yield printableYaml({ [name]: first });
    for (const items of rest) yield printableYaml(items);
  }
  if (fields.length === 0) yield '{}\n';
}

/** It parses to the same value as the JSON does, also in YAML 1.1, where a bare "no" is false. */
function printableYaml(value: unknown): string {
  const document = new Document(JSON.parse(JSON.stringify(value)), { compat: 'yaml-1.1' });
  visit(document, {
    Scalar(_, node) {
      // Only between double quotes can a character be spelled out. Parsers differ on the rest, such as what is a number.
      if (typeof node.value === 'string' && /[^\n -~]|^[\s\d+.-]|^(=|<<)$/.test(node.value))
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return printableLines(document.toString({ indentSeq: false, lineWidth: 0, doubleQuotedAsJSON: true }));
}

function* jsonPieces(fields: Fields): Generator<string> {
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
