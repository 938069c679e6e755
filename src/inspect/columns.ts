import { printable } from '../text/escape.ts';

const DOUBLE_WIDTH = /[\p{Script=Han}\p{Script=Hangul}\u3000-\u30ff\uff01-\uff60\p{Emoji_Presentation}]/gu;

export function columnsOf(text: string): number {
  return [...text.replace(DOUBLE_WIDTH, '  ')].length;
}

export function padded(text: string, columns: number): string {
  return text + ' '.repeat(Math.max(0, columns - columnsOf(text)));
}

/** Printable lines of at most `width` columns, broken between words where that is possible. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of printable(text).split(' ')) {
    const last = lines.at(-1);
    if (last !== undefined && columnsOf(`${last} ${word}`) <= width)
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(...chopped(word, width));
  }
  return lines;
}

function chopped(word: string, width: number): string[] {
  if (columnsOf(word) <= width) return [word];
  const pieces = [''];
  let used = 0;
  for (const character of word) {
    used += columnsOf(character);
    if (used > width) {
      pieces.push('');
      used = columnsOf(character);
    }
    pieces[pieces.length - 1] += character;
  }
  return pieces;
}
