import { hash } from 'node:crypto';
import { once } from 'es-toolkit';
import {
  CST,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseAllDocuments,
  visit,
  type Document,
  type Node,
  type YAMLError,
} from 'yaml';
import * as z from 'zod';
import { messageOf, UserError } from '../errors.ts';
import { withLineFeeds } from '../files.ts';
import { textAt, valueAt } from '../objects/objects.ts';
import { alternativesOf } from '../objects/patterns.ts';
import { truncate } from '../text/phrases.ts';

export const CONFIG_VERSION = 1;
const MOST_ALIASES = 1000;
const MOST_VALUES = 50_000;
const TOO_LARGE = `it holds more than ${MOST_VALUES} values, with its aliases and braces written out. Replace lists of keys with patterns.`;

type Path = readonly PropertyKey[];
type Placed = Pick<Document, 'range'> | Node;

/** One YAML document, read in steps, so that a file from someone who is not trusted can be refused between them. */
export class YamlFile {
  /** Absent if the file is empty. */
  readonly document?: Document;
  /** With its aliases written out, and not yet checked. */
  readonly data = once((): unknown => (this.document ? this.read(this.document) : {}));
  private readonly lines = new LineCounter();

  constructor(
    text: string,
    private readonly source = '',
  ) {
    if (hasTooManyTokens(text)) this.refuse(TOO_LARGE);
    const documents = parseAllDocuments(withLineFeeds(text), {
      lineCounter: this.lines,
      prettyErrors: false,
      uniqueKeys: false,
      merge: true,
      schema: 'core',
    });
    const [error] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
    if (error) this.refuse(syntaxProblem(error, text), error.pos[0]);
    const [first, second] = documents.filter(
      ({ contents }) => !(contents === null || (isScalar(contents) && contents.value === null)),
    );
    if (second)
      this.refuseAt(second, 'a second document starts here. Merge the two: a configuration is one document.');
    this.document = first;
  }

  parse<Data>(schema: z.ZodType<Data>): Data {
    const data = this.data();
    if (isTooLarge(data)) this.refuse(TOO_LARGE);
    if (textAt(data, ['apiVersion']) && textAt(data, ['kind']))
      this.refuse(
        'this is a Kubernetes object, not a configuration. Of a ConfigMap, give the file under "data".',
      );
    const version = Number(valueAt(data, ['version']));
    if (version > CONFIG_VERSION)
      this.refuseAt(
        this.nodeAt(['version']),
        `version ${version} is newer than this guard reads (${CONFIG_VERSION}). Upgrade annotation-guard.`,
      );

    const result = schema.safeParse(data, { error: typeProblem });
    if (result.success) return result.data;
    const { path, message } = mostTelling(result.error.issues);
    return this.refuseAt(this.nodeAt(path), `${path.length > 0 ? `${formatPath(path)}: ` : ''}${message}`);
  }

  /** Adds the line on which the entry at this path starts. */
  located<Entry>(entry: Entry, ...path: Path): Entry {
    const node = this.document?.hasIn(path) ? this.nodeAt(path) : undefined;
    return { ...entry, line: this.lineAt(node?.range?.[0]) };
  }

  refuse(message: string, offset?: number): never {
    const line = this.lineAt(offset);
    throw new UserError(`${this.source}${line === undefined ? '' : `, line ${line}`}: ${message}`);
  }

  private refuseAt(node: Placed | undefined, message: string): never {
    this.refuse(message, node?.range?.[0]);
  }

  private lineAt(offset?: number): number | undefined {
    return offset === undefined ? undefined : this.lines.linePos(offset).line;
  }

  /** Where the deepest part of the path that the file holds begins. */
  private nodeAt(path: Path): Placed | undefined {
    let node: unknown = this.document?.contents;
    let start: unknown = node;
    for (const step of path) {
      if (isMap(node)) {
        const pair = node.items.find(({ key }) => isScalar(key) && String(key.value) === step);
        if (!pair) break;
        [start, node] = [pair.key, pair.value];
      } else if (isSeq(node) && typeof step === 'number') {
        start = node = node.items[step];
      }
    }
    return isNode(start) ? start : undefined;
  }

  private read(document: Document): unknown {
    let aliases = 0;
    const anchors = new Set<string | undefined>();
    try {
      visit(document, {
        Alias: (_key, alias) => {
          if (++aliases > MOST_ALIASES)
            this.refuseAt(alias, `more than ${MOST_ALIASES} YAML aliases. Write the values out.`);
          if (!anchors.has(alias.source))
            this.refuseAt(alias, `YAML reads *${alias.source} as an alias. Put a pattern in quotes.`);
        },
        Seq: (_key, list) => void anchors.add(list.anchor),
        Scalar: (_key, scalar) => {
          anchors.add(scalar.anchor);
          // The name 007 is not the name 7.
          const { value, source } = scalar;
          if ((typeof value === 'number' || typeof value === 'boolean') && String(value) !== source)
            scalar.value = source;
        },
        Map: (_key, map) => {
          anchors.add(map.anchor);
          const seen = new Set<unknown>();
          for (const key of map.items.map((pair) => pair.key).filter(isScalar)) {
            if (seen.has(key.value))
              this.refuseAt(key, `duplicate key "${String(key.value)}". Merge the two into one.`);
            seen.add(key.value);
          }
        },
      });
      return document.toJS({ maxAliasCount: MOST_ALIASES });
    } catch (error) {
      if (error instanceof UserError) throw error;
      this.refuse(
        `${messageOf(error)}. Use fewer YAML aliases (the limit is ${MOST_ALIASES}) and less nesting.`,
      );
    }
  }
}

/**
 * `digest` names a valid configuration, whatever its comments and layout, and whichever release reads it.
 * Without a file the defaults apply, and there is nothing to be blank.
 */
export function fingerprintOf(text: string | undefined): { digest: string; isBlank?: boolean } {
  const file = new YamlFile(text ?? '');
  return {
    digest: hash('sha256', JSON.stringify(file.parse(z.unknown()))).slice(0, 12),
    isBlank: text === undefined ? undefined : file.document === undefined,
  };
}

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
function hasTooManyTokens(text: string): boolean {
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    if (OPENERS.has(CST.tokenType(token) ?? '') && ++tokens > 2 * MOST_VALUES) return true;
  }
  return false;
}

/** Aliases and braces multiply, so a small file can stand for more than fits in memory. */
function isTooLarge(data: unknown): boolean {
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

function syntaxProblem({ code, message }: YAMLError, text: string): string {
  if (code === 'RESOURCE_EXHAUSTION') return 'it is nested too deeply. Close the brackets that are open.';
  const general = text.includes('\u00a0')
    ? 'The file has no-break spaces, as text from a web page does. Replace them with plain spaces.'
    : 'Check the indentation, and put patterns in quotes.';
  const hint = code === 'TAB_AS_INDENT' ? 'Indent with spaces.' : general;
  return `not valid YAML: ${truncate(message, 200)}. ${hint}`;
}

const TYPE_NAMES: Record<string, string> = {
  array: 'a list, such as [a, b]',
  object: 'a mapping, such as { name: value }',
  string: 'text, in quotes',
};

function typeProblem(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'invalid_type') return undefined;
  const expected = TYPE_NAMES[issue.expected] ?? issue.expected;
  return `${issue.input === undefined ? 'this field is required. Write' : 'write'} ${expected}.`;
}

/** A misspelled field also makes a required one look missing, so it is the one to report. */
function mostTelling(issues: readonly z.core.$ZodIssue[]): { path: Path; message: string } {
  const nested = issues.flatMap((issue) =>
    issue.code === 'invalid_union'
      ? issue.errors.flat().map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] }))
      : issue,
  );
  const unknown = nested.find((issue) => issue.code === 'unrecognized_keys');
  const [field = ''] = unknown?.keys ?? [];
  // With no space after the colon, YAML takes the value for a part of the name. It may be a secret URL.
  if (unknown && field.includes(':'))
    return { path: [...unknown.path, field.replace(/:.*/s, '')], message: 'put a space after the colon.' };
  if (unknown) return { path: [...unknown.path, field], message: unknown.message };
  return issues[0] ?? { path: [], message: 'not a configuration.' };
}

function formatPath(path: Path): string {
  return path
    .map((step, index) =>
      typeof step === 'number' ? `[${step}]` : `${index > 0 ? '.' : ''}${truncate(String(step), 100)}`,
    )
    .join('');
}
