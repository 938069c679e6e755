/** Pieces of CEL. Text from a configuration enters an expression only through `quote` and `comment`. */
import { sumBy } from 'es-toolkit';

/** An expression, and the most that the API server charges for evaluating it once. */
export interface Condition {
  readonly cel: string;
  readonly cost: number;
  readonly inParentheses?: true;
}

/** One of a policy's `variables`. The API server evaluates each on first use, under a cost limit of its own. */
export interface Variable {
  readonly name: string;
  readonly about: string;
  readonly cel: string;
  /** Present if it grows with the configuration. */
  readonly cost?: number;
}

/** For reading a field some levels down, at 1 for each level. */
export const READ_COST = 8;

export const TRUE: Condition = { cel: 'true', cost: 0 };
export const FALSE: Condition = { cel: 'false', cost: 0 };

/** One line of printable ASCII, in the escapes that CEL reads. */
export function ascii(text: string): string {
  return text.replace(/[^ -~]/gu, (character) => {
    const digits = (character.codePointAt(0) ?? 0).toString(16);
    return digits.length > 4 ? `\\U${digits.padStart(8, '0')}` : `\\u${digits.padStart(4, '0')}`;
  });
}

export function quote(text: string): string {
  return `"${ascii(text.replace(/["\\]/g, '\\$&'))}"`;
}

export function comment(text: string): string {
  return `// ${ascii(text)}`;
}

const LINE = 90;

export function list(items: readonly string[]): string {
  const lines: string[] = [];
  for (const item of items) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + item.length < LINE) lines[lines.length - 1] = `${last}, ${item}`;
    else lines.push(item);
  }
  return lines.length > 1 ? `[\n${indent(lines.join(',\n'))}\n]` : `[${lines.join('')}]`;
}

export function indent(text: string): string {
  return text.replace(/^/gm, '  ');
}

/** A template for expressions of several lines. It drops the source's indentation, and indents what it is given. */
export function cel(parts: TemplateStringsArray, ...values: readonly (string | number)[]): string {
  const margin = /^\n */.exec(parts[0] ?? '')?.[0] ?? '\n';
  return parts
    .map((part) => part.replaceAll(margin, '\n'))
    .reduce((text, part, index) => {
      const depth = /^ */.exec(text.slice(text.lastIndexOf('\n') + 1))?.[0] ?? '';
      return text + String(values[index - 1]).replaceAll('\n', `\n${depth}`) + part;
    })
    .trim();
}

function joined(operator: '&&' | '||', terms: readonly (Condition | undefined)[]): Condition {
  const [neutral, decisive] = operator === '&&' ? [TRUE, FALSE] : [FALSE, TRUE];
  if (terms.includes(decisive)) return decisive;
  const needed = terms.filter((term): term is Condition => term !== undefined && term !== neutral);
  if (needed.length <= 1) return needed[0] ?? neutral;
  const texts = needed.map((term) => term.cel);
  const line = texts.join(` ${operator} `);
  const text = line.length < LINE ? line : texts.join(`\n${operator} `).replaceAll('\n', '\n  ');
  return { cel: `(${text})`, cost: sumBy(needed, ({ cost }) => cost), inParentheses: true };
}

export function all(...terms: readonly (Condition | undefined)[]): Condition {
  return joined('&&', terms);
}

export function any(...terms: readonly (Condition | undefined)[]): Condition {
  return joined('||', terms);
}

export function not({ cel, cost, inParentheses }: Condition): Condition {
  return { cel: inParentheses ? `!${cel}` : `!(${cel})`, cost: cost + 1 };
}

export function isOneOf(value: string, texts: readonly string[]): Condition {
  if (texts.length === 0) return FALSE;
  return { cel: `${value} in ${list(texts.map(quote))}`, cost: READ_COST + texts.length };
}

/** The optional value at `path` under a map. */
export function at(root: string, path: readonly string[]): string {
  return (
    root + path.map((field) => (/^[a-zA-Z]\w*$/.test(field) ? `.?${field}` : `[?${quote(field)}]`)).join('')
  );
}

export function mapAt(root: string, path: readonly string[]): string {
  return `${at(root, path)}.orValue({})`;
}

/** Kubernetes' CEL has no `cel.bind`. */
export function bind(name: string, value: string, body: string): string {
  return cel`
    [${value}].map(${name},
      ${body})[0]`;
}
