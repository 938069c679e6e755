import { braceExpand } from 'minimatch';
import { UserError } from '../errors.ts';
import { compileGlob } from './glob.ts';

export interface Patterns {
  readonly sources: readonly string[];
  /** The alternatives that hold no wildcard: what the patterns name exactly. */
  readonly literals: ReadonlySet<string>;
  matches(text: string): boolean;
}

const WILDCARD = /[*?[]/;
const MOST_ALTERNATIVES = 64;
const MOST_CHARACTERS = 512;

export function compilePatterns(sources: readonly string[]): Patterns {
  const alternatives = sources.flatMap(expand);
  const literals = new Set(alternatives.filter((each) => !WILDCARD.test(each)));
  const globs = alternatives.filter((each) => WILDCARD.test(each)).map(compileGlob);
  return { sources, literals, matches: (text) => literals.has(text) || globs.some((glob) => glob(text)) };
}

/** The alternatives that are not among `literals`. */
export function wildcardsOf({ sources }: Patterns): string[] {
  return sources.flatMap(expand).filter((each) => WILDCARD.test(each));
}

/** For text that `checkPattern` has not seen yet. */
export function alternativesOf(source: string): string[] {
  return source.includes('{') && source.length <= MOST_CHARACTERS ? expand(source) : [source];
}

function expand(source: string): string[] {
  return braceExpand(source, { braceExpandMax: MOST_ALTERNATIVES + 1 }).map((each) =>
    each.replace(/\*+/g, '*'),
  );
}

type Trap = readonly [test: RegExp, explanation: string];

const TRAPS: readonly Trap[] = [
  [/^$/, 'is empty. Write a name, or take the entry out'],
  [/^!/, 'starts with "!", and patterns cannot be negated. Put the exception under "allow"'],
  [/^#/, 'starts with "#", which no name does. Move the comment outside the quotes'],
  [/^\s|\s$/, 'starts or ends with a space. Take the space out'],
  [/\{[^}]*(,\s|\s,)|\{\s|\s\}/, 'has a space inside braces. Write {a,b}'],
  [
    /^\^|^\.[*+]|\.\+|\/\.\*|[\\$|]/,
    'looks like a regular expression. Use * for any text and ? for one character',
  ],
  [/\[(?![^[\]]+\])|(^|\])[^[]*\]|\[[!^]\]/, 'has a bracket without its partner. Write a class as [a-z]'],
];

const KEY_TRAPS: readonly Trap[] = [
  [/\/$/, 'ends with a slash. Write a * after it for every key under that prefix'],
  [/^[./-]|\/[._-]|[._-]$|\/.*\//, 'has a shape that no key has. A key is NAME or DOMAIN/NAME'],
  [/,/, 'has a comma. Write one list item for each key'],
  [
    /[^\w./*?[\]!^-]|(?<!\[)[!^]/,
    'has a character that no key holds. Keys have letters, digits, "-", "_", "." and one "/"',
  ],
];

const NAME_TRAPS: readonly Trap[] = [
  [/\//, 'has a slash. Give the name alone, and the kind under "kinds"'],
  [/[,\s()+]|[^ -~]/, 'has a character that no name holds. Write one list item for each name'],
];

const NAMESPACE_TRAPS: readonly Trap[] = [
  [/,/, 'has a comma. Write one list item for each namespace'],
  [/[^a-z0-9*?[\]!^-]/, 'has a character that no namespace holds. Use lower-case letters, digits and "-"'],
];

const LIST_TRAPS: readonly Trap[] = [
  [/,/, 'has a comma. Write one list item for each name'],
  [/[\p{C}\u2018-\u201f]/u, 'has an invisible character or a curly quote. Type it again'],
];

/** Refuses a pattern that would match nothing, or nearly everything, without a word. */
export function checkPattern(source: string, target: 'key' | 'name' | 'namespace' | 'identity'): void {
  const refuse = (explanation: string): never => {
    throw new UserError(`the pattern "${source.slice(0, 100)}" ${explanation}.`);
  };
  if (source.length > MOST_CHARACTERS) refuse(`is longer than ${MOST_CHARACTERS} characters. Split it`);
  for (const [test, explanation] of TRAPS) if (test.test(source)) refuse(explanation);

  const alternatives = expand(source);
  if (alternatives.length > MOST_ALTERNATIVES)
    refuse(`has more than ${MOST_ALTERNATIVES} alternatives. Use *`);
  const traps = { key: KEY_TRAPS, name: NAME_TRAPS, namespace: NAMESPACE_TRAPS, identity: LIST_TRAPS }[
    target
  ];
  for (const alternative of alternatives) {
    if (/[{}]/.test(alternative)) refuse('has braces that offer no choice. Write {a,b}, or leave them out');
    if (hasBackwardRange(alternative)) refuse('has a range that runs backwards. Write it as [a-z]');
    for (const [test, explanation] of traps) if (test.test(alternative)) refuse(explanation);
  }
}

function hasBackwardRange(pattern: string): boolean {
  const classes = pattern.match(/\[[^\]]*\]/g) ?? [];
  return classes.some((set) =>
    [...set.slice(1, -1).matchAll(/(.)-(.)/g)].some(([, from = '', to = '']) => from > to),
  );
}

const UNRELATED_KEYS = ['a.example/b', 'quiz.vendor.test/Key-7', 'mm.invalid/0_x'];

export function matchesEveryKey(patterns: Patterns): boolean {
  return UNRELATED_KEYS.every((key) => patterns.matches(key));
}

/** Patterns that are legal, but rarely what was meant. */
export function patternWarnings({ sources }: Patterns): string[] {
  return sources.flatMap((source) => {
    if (/^[a-z0-9.-]+\.(io|com|org|net|dev|sh)$/.test(source)) {
      return `"${source}" matches only a key of exactly that name. For the keys under it, write "${source}/*".`;
    }
    if (/^[^/[]*[A-Z][^/]*\//.test(source)) {
      return `"${source}" has a capital letter in its prefix, and patterns are case-sensitive.`;
    }
    const bare = /^\*\.([a-z0-9.-]+\/\*)$/.exec(source)?.[1];
    return bare && !sources.includes(bare)
      ? `"${source}" matches subdomains only. Add "${bare}" as well.`
      : [];
  });
}
