import { styleText } from 'node:util';
import { wrap } from '../../text/columns.ts';
import { printable } from '../../text/escape.ts';

export type Style = 'bold' | 'dim' | 'red' | 'yellow' | 'green' | 'cyan';

/** Where text for a person goes. Whatever passes through `paint` or `wrap` is safe on it. */
export interface Terminal {
  readonly width: number;
  readonly paint: (style: Style | undefined, text: string) => string;
}

const USUAL_WIDTH = 80;
const NARROWEST = 40;
// Longer lines of prose are hard to read.
const WIDEST = 120;

export function terminalOf(stream: NodeJS.WriteStream, environment: NodeJS.ProcessEnv): Terminal {
  const coloured = stream.isTTY && !environment.NO_COLOR && environment.TERM !== 'dumb';
  const columns = Number(environment.COLUMNS) || stream.columns || USUAL_WIDTH;
  return {
    width: Math.min(Math.max(columns, NARROWEST), WIDEST),
    paint: (style, text) =>
      style && coloured ? styleText(style, printable(text), { validateStream: false }) : printable(text),
  };
}

/** Puts `lead` before the first line, and aligns the others under it. */
export function hanging(lead: string, text: string, { width, paint }: Terminal, style?: Style): string[] {
  const indent = ' '.repeat(lead.length);
  return wrap(text, width - lead.length).map(
    (line, index) => (index === 0 && lead.trim() ? paint('dim', lead) : indent) + paint(style, line),
  );
}

export function writeLines(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  if (lines.length > 0) stream.write(`${lines.join('\n')}\n`);
}

/** Notes go to standard error, so that standard output stays what a pipe expects. */
export function printNotes(notes: Iterable<string>): void {
  const terminal = terminalOf(process.stderr, process.env);
  // In a log, a message on one line can be searched for.
  const lines = [...notes].flatMap((note) =>
    process.stderr.isTTY ? hanging('note: ', note, terminal) : `note: ${printable(note)}`,
  );
  writeLines(process.stderr, lines);
}
