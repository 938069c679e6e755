import { writeFile } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { InvalidArgumentError } from 'commander';
import { messageOf, UserError } from '../../errors.ts';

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
