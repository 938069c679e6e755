import { writeFile } from 'node:fs/promises';
import { messageOf, UserError } from '../text/errors.ts';

/** Writes a command's product to a file, or to standard output if there is no path or it is "-". */
export async function writeOutput(text: string, path = '-', { overwrite = true } = {}): Promise<void> {
  if (path === '-') return void process.stdout.write(text);
  try {
    await writeFile(path, text, { flag: overwrite ? 'w' : 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') {
      throw new UserError(`${path} already exists. Name another file, or replace it with --force.`);
    }
    throw new UserError(`cannot write ${path}: ${messageOf(error)}. Check the path and its permissions.`);
  }
}
