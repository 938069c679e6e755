import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import { attempt } from 'es-toolkit';
import { UserError } from '../../errors.ts';

/** Asks on a terminal, and is true without one. `inputTaken`: standard input carried a file, so it cannot answer. */
export async function confirmed(question: string, inputTaken: boolean): Promise<boolean> {
  const { stdin, stderr } = process;
  if (!(inputTaken ? stderr.isTTY : stdin.isTTY)) return true;
  const [, input] = attempt(() => (inputTaken ? new ReadStream(openSync('/dev/tty', 'r')) : stdin));
  if (!input) throw new UserError('cannot ask on this terminal while reading standard input. Add --yes.');
  stderr.write(`${question} [y/N] `);
  try {
    for await (const answer of createInterface({ input })) return /^y(es)?$/i.test(answer.trim());
    return false;
  } finally {
    input.destroy();
  }
}

/** For a write that is never made unasked. */
export function consented(question: string): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new UserError('there is no terminal on which to ask, so nothing was written. Add --yes.');
  return confirmed(question, false);
}
