import { difference, memoize, partition, range, uniq } from 'es-toolkit';
import { compileGlob } from '../../objects/glob.ts';
import { wildcardsOf, type Patterns } from '../../objects/patterns.ts';
import { any, FALSE, isOneOf, quote, READ_COST, type Condition } from './cel.ts';
import { LARGEST_WRITE } from './limits.ts';

const WHOLE_PREFIX = /^[^*?[/]+\/\*$/;
const FIXED_START = /^[^*?[]*\*$/;
// From here on, one look-up of the key's prefix costs less than a test for each.
const LOOK_UP_FROM = 4;

/** Whether `text` matches. It agrees with `Patterns.matches` on printable ASCII, and without ? and [ on any text. */
export function matches(text: string, patterns: Patterns, length = LARGEST_WRITE.nameLength): Condition {
  const wildcards = uniq(wildcardsOf(patterns));
  const whole = wildcards.filter((each) => WHOLE_PREFIX.test(each));
  const prefixes = whole.length >= LOOK_UP_FROM ? whole : [];
  // A regular expression is charged by its length, so it is the last resort.
  const [starts, globs] = partition(difference(wildcards, prefixes), (each) => FIXED_START.test(each));
  const withoutStar = (each: string): string => each.slice(0, -1);
  const lookUp = isOneOf(`${text}.find("^[^/]*/")`, prefixes.map(withoutStar));
  return any(
    isOneOf(text, [...patterns.literals]),
    prefixes.length > 0 ? { ...lookUp, cost: lookUp.cost + 2 * traversal(length) } : FALSE,
    ...starts.map((each) => ({
      cel: `${text}.startsWith(${quote(withoutStar(each))})`,
      cost: READ_COST + traversal(length),
    })),
    globs.length > 0 ? matchesRegex(text, `^(?s:${globs.map(toRegex).join('|')})$`, length) : FALSE,
  );
}

/** These costs are cel-go's, in interpreter/runtimecost.go. */
function traversal(length: number): number {
  return Math.ceil((1 + length) / 10);
}

export function matchesRegex(text: string, regex: string, length: number): Condition {
  const cost = READ_COST + traversal(length) * Math.ceil(regex.length / 4);
  return { cel: `${text}.matches(${quote(regex)})`, cost };
}

/** Whether a pattern counts characters, which RE2 and JavaScript do differently outside ASCII. */
export function countsCharacters(patterns: Patterns | undefined): boolean {
  return patterns?.sources.some((source) => /[?[]/.test(source)) ?? false;
}

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$*+?()[\]{}|]/g, '\\$&').replaceAll('.', '[.]');
}

function toRegex(glob: string): string {
  return glob.replace(/\[[^\]]+\]|[*?]|[^[*?]+/g, (part) => {
    if (part === '*') return '.*';
    if (part === '?') return '.';
    return part.startsWith('[') ? toClass(part) : escapeRegex(part);
  });
}

/** Asks the guard's own matcher about each character, since a range means something else to it around "/". */
const toClass = memoize((glob: string): string => {
  const fits = compileGlob(glob);
  const codes = new Set(range(0x20, 0x7f).filter((code) => fits(String.fromCharCode(code))));
  const spelled = (code: number): string =>
    String.fromCharCode(code).replace(/\W/, `\\x${code.toString(16)}`);
  const runs = [...codes].map((code) => {
    if (!codes.has(code - 1)) return spelled(code);
    return codes.has(code + 1) ? '' : `-${spelled(code)}`;
  });
  return codes.size > 0 ? `[${runs.join('')}]` : '[^\\s\\S]';
});
