import { hash } from 'node:crypto';
import {
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  visit,
  type Document,
  type YAMLError,
} from 'yaml';
import * as z from 'zod';
import { messageOf, UserError } from '../errors.ts';
import { textAt, valueAt } from '../objects/objects.ts';
import { truncate } from '../text/phrases.ts';
import { hasTooManyTokens, isTooLarge, TOO_LARGE } from './size.ts';

export const CONFIG_VERSION = 1;
export const MOST_ALIASES = 1000;

type Path = readonly PropertyKey[];
type Issue = z.core.$ZodIssue;

interface Parsed<Data> {
  readonly data: Data;
  /** Adds the line on which the entry at this path starts. */
  readonly located: <Entry>(entry: Entry, ...path: Path) => Entry;
}

/** For a file from someone who is not trusted. Each gives a problem, before the next step could cost too much. */
export interface Screening {
  readonly document: (document: Document | undefined) => string | undefined;
  readonly data: (data: unknown) => string | undefined;
}

export function parseYaml<Data>(
  text: string,
  source: string,
  schema: z.ZodType<Data>,
  screening?: Screening,
): Parsed<Data> {
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const refuse = (offset: number | undefined, message: string): never => {
    throw new UserError(`${source}${offset === undefined ? '' : `, line ${lineAt(offset)}`}: ${message}`);
  };

  if (hasTooManyTokens(text)) refuse(undefined, TOO_LARGE);
  // YAML counts a lone CR as a line break. The parser does not, and would read a file as one long comment.
  const documents = parseAllDocuments(text.replace(/\r\n?/g, '\n'), {
    lineCounter: lines,
    prettyErrors: false,
    uniqueKeys: false,
    merge: true,
    schema: 'core',
  });
  const [error] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (error) refuse(error.pos[0], syntaxProblem(error, text));
  const [document, second] = documents.filter(
    ({ contents }) => !(contents === null || (isScalar(contents) && contents.value === null)),
  );
  if (second)
    refuse(second.range[0], 'a second document starts here. Merge the two: a configuration is one document.');

  const unfit = screening?.document(document);
  if (unfit) refuse(undefined, unfit);
  const data = document ? readDocument(document, refuse) : {};
  const offsetOf = (path: Path): number | undefined => document && offsetIn(document, path);
  const problem = screening?.data(data) ?? wholeFileProblem(data);
  if (problem) refuse(undefined, problem);
  const version = Number(valueAt(data, ['version']));
  if (version > CONFIG_VERSION) {
    refuse(
      offsetOf(['version']),
      `version ${version} is newer than this guard reads (${CONFIG_VERSION}). Upgrade annotation-guard.`,
    );
  }

  const result = schema.safeParse(data, { error: typeProblem });
  if (!result.success) {
    const { path, message } = mostTelling(result.error.issues);
    return refuse(offsetOf(path), `${path.length > 0 ? `${formatPath(path)}: ` : ''}${message}`);
  }

  const located = <Entry>(entry: Entry, ...path: Path): Entry => {
    const offset = document?.hasIn(path) ? offsetOf(path) : undefined;
    return { ...entry, line: offset === undefined ? undefined : lineAt(offset) };
  };
  return { data: result.data, located };
}

/** Names a valid configuration, whatever its comments and layout, and whichever release reads it. */
export function digestOf(text: string): string {
  return hash('sha256', JSON.stringify(parseYaml(text, '', z.unknown()).data)).slice(0, 12);
}

function wholeFileProblem(data: unknown): string | undefined {
  if (isTooLarge(data)) return TOO_LARGE;
  if (textAt(data, ['apiVersion']) && textAt(data, ['kind'])) {
    return 'this is a Kubernetes object, not a configuration. Of a ConfigMap, give the file under "data".';
  }
  return undefined;
}

function readDocument(
  document: Document,
  refuse: (offset: number | undefined, message: string) => never,
): unknown {
  let aliases = 0;
  const anchors = new Set<string | undefined>();
  try {
    visit(document, {
      Alias(_key, alias) {
        if (++aliases > MOST_ALIASES)
          refuse(alias.range?.[0], `more than ${MOST_ALIASES} YAML aliases. Write the values out.`);
        if (!anchors.has(alias.source))
          refuse(alias.range?.[0], `YAML reads *${alias.source} as an alias. Put a pattern in quotes.`);
      },
      Seq: (_key, list) => void anchors.add(list.anchor),
      Scalar(_key, scalar) {
        anchors.add(scalar.anchor);
        // The name 007 is not the name 7.
        const { value, source } = scalar;
        if ((typeof value === 'number' || typeof value === 'boolean') && String(value) !== source)
          scalar.value = source;
      },
      Map(_key, map) {
        anchors.add(map.anchor);
        const seen = new Set<unknown>();
        for (const { key } of map.items) {
          if (!isScalar(key)) continue;
          if (seen.has(key.value))
            refuse(key.range?.[0], `duplicate key "${String(key.value)}". Merge the two into one.`);
          seen.add(key.value);
        }
      },
    });
    return document.toJS({ maxAliasCount: MOST_ALIASES });
  } catch (error) {
    if (error instanceof UserError) throw error;
    return refuse(
      undefined,
      `${messageOf(error)}. Use fewer YAML aliases (the limit is ${MOST_ALIASES}) and less nesting.`,
    );
  }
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
function mostTelling(issues: readonly Issue[]): { path: Path; message: string } {
  const nested = issues.flatMap((issue) =>
    issue.code === 'invalid_union'
      ? issue.errors.flat().map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] }))
      : issue,
  );
  const unknown = nested.find((issue) => issue.code === 'unrecognized_keys');
  if (unknown) return { path: [...unknown.path, ...unknown.keys.slice(0, 1)], message: unknown.message };
  return issues[0] ?? { path: [], message: 'not a configuration.' };
}

function formatPath(path: Path): string {
  return path
    .map((step, index) =>
      typeof step === 'number' ? `[${step}]` : `${index > 0 ? '.' : ''}${truncate(String(step), 100)}`,
    )
    .join('');
}

/** Where the deepest part of the path that the file holds begins. */
function offsetIn(document: Document, path: Path): number | undefined {
  let node: unknown = document.contents;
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
  return isNode(start) ? start.range?.[0] : undefined;
}
