import { CST, isAlias, isCollection, isNode, isPair, isScalar, Lexer, type Document } from 'yaml';
import { alternativesOf } from '../objects/patterns.ts';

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
    if (typeof value === 'string') values += alternativesOf(value).length - 1;
    if (typeof value !== 'object' || value === null) continue;
    for (const child of Object.values(value)) {
      waiting.push(child);
      values++;
    }
  }
  return values > MOST_VALUES;
}

/** About how long the document would be with its aliases written out. It takes one pass, however they nest. */
export function expandedLength({ contents }: Document): number {
  const anchors = new Map<string, number>();
  const lengthOf = (node: unknown): number => {
    if (isPair(node)) return lengthOf(node.key) + lengthOf(node.value);
    if (isAlias(node)) return anchors.get(node.source) ?? 0;
    if (!isNode(node)) return 0;
    // An alias inside its own anchor has no end.
    if (node.anchor) anchors.set(node.anchor, Infinity);
    let length = 1 + (isScalar(node) ? (node.source ?? '').length : 0);
    if (isCollection(node)) for (const item of node.items) length += lengthOf(item);
    if (node.anchor) anchors.set(node.anchor, length);
    return length;
  };
  return lengthOf(contents);
}
