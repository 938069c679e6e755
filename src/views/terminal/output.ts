import { styleText } from 'node:util';
import { wrap } from '../../text/columns.ts';
import { printable } from '../../text/escape.ts';
import { foldCommands } from '../folding.ts';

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

/** What a view says, before it is fitted to a terminal. A string is a paragraph, and what is empty is left out. */
export type Text = string | false | undefined | readonly Text[] | ((terminal: Terminal) => string[]);

/** An empty line, if something follows. Several in a row are one. */
export const BLANK: Text = () => [''];

export const LABEL_WIDTH = 10;
const CODE_INDENT = '    ';

export function layOut(text: Text, terminal: Terminal): string[] {
  return linesOf(text, terminal).filter((line, index, lines) => line !== '' || lines[index + 1]);
}

function linesOf(text: Text, terminal: Terminal): string[] {
  if (!text) return [];
  if (typeof text === 'string') return hanging('', text, terminal);
  return typeof text === 'function' ? text(terminal) : text.flatMap((each) => linesOf(each, terminal));
}

export function led(lead: string, text: string | undefined, style?: Style): Text {
  return text && ((terminal) => hanging(lead, text, terminal, style));
}

export function styled(style: Style, text: string): Text {
  return led('', text, style);
}

export function labelled(label: string, text: string | undefined, style?: Style): Text {
  return led(`  ${label}`.padEnd(LABEL_WIDTH), text, style);
}

/** One line, however long. */
export function verbatim(text: string, style?: Style, indent = ''): Text {
  return ({ paint }) => [indent + paint(style, text)];
}

/** For a person to copy. */
export function code(text: string): Text {
  return text.split('\n').map((line) => verbatim(line, 'cyan', CODE_INDENT));
}

export function commands(text: string): Text {
  return (terminal) => linesOf(code(foldCommands(text, terminal.width - CODE_INDENT.length)), terminal);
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
