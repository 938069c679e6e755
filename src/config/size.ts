import { CST, Lexer } from 'yaml';
import { countAlternatives } from '../objects/patterns.ts';

const MOST_VALUES = 50_000;

export const TOO_LARGE = `it holds more than ${MOST_VALUES} values, with its aliases and braces written out. Replace lists of keys with patterns.`;

const OPENERS = new Set([
  'scalar',
  'single-quoted-scalar',
  'double-quoted-scalar',
  'flow-seq-start',
  'flow-map-start',
  'seq-item-ind',
  'doc-start',
]);

/** Parsing a mebibyte of tiny values takes seconds. A value and its key or dash are two tokens. */
export function hasTooManyTokens(text: string): boolean {
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    if (OPENERS.has(CST.tokenType(token) ?? '') && ++tokens > 2 * MOST_VALUES) return true;
  }
  return false;
}

/** Aliases and braces multiply, so a small file can stand for more than fits in memory. */
export function isTooLarge(data: unknown): boolean {
  const waiting = [data];
  let values = 0;
  while (waiting.length > 0 && values <= MOST_VALUES) {
    const value = waiting.pop();
    if (typeof value === 'string') values += countAlternatives(value) - 1;
    if (typeof value !== 'object' || value === null) continue;
    for (const child of Object.values(value)) {
      waiting.push(child);
      values++;
    }
  }
  return values > MOST_VALUES;
}
