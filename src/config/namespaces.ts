/** How one configuration becomes that of each namespace. */
import { sumBy } from 'es-toolkit';
import { isAlias, isCollection, isNode, isPair, isScalar, type Document } from 'yaml';
import { UserError } from '../errors.ts';
import { SINGLE } from '../objects/glob.ts';
import { GUARD_NAME, textAt, valueAt, type KubeObject } from '../objects/objects.ts';
import { alternativesOf, compilePatterns } from '../objects/patterns.ts';
import type { AllowEntry } from '../policy/policy.ts';
import { YamlFile } from './parse.ts';
import { allowlistSchema, type Config } from './schema.ts';

export const ALLOWLIST_NAME = `${GUARD_NAME}-allow`;
export const ALLOWLIST_KEY = 'allow.yaml';
// Such a file holds its namespace in audit mode. A release that read it would start to remove keys there.
export const NOT_UTF8 =
  'it is not in UTF-8, so kubectl stores it as binary data, which the guard does not read. Save it as UTF-8.';
const ALLOW_NOTHING = 'To allow nothing, write "allow: []".';

// Every key is matched against every entry, in a process that other teams share.
const MOST_TEAM_PATTERNS = 1000;
const MOST_COSTLY_PATTERNS = 10;
const MOST_TEAM_STARS = 2000;
const MOST_TEAM_BYTES = 64 * 1024;
// A pattern with ? or brackets is tried at each place of a key, and a star is one search.
const COSTLY_STEPS = 300;

/** Stands in for an allowlist that may have allowed any key. */
export const ANY_KEY: AllowEntry = { keys: compilePatterns(['*']), team: true };

/** A team's `allow.yaml`. */
export function parseAllowlist(text: string, source: string): AllowEntry[] {
  if (Buffer.byteLength(text) > MOST_TEAM_BYTES)
    throw new UserError(
      `${source} is larger than the limit of ${MOST_TEAM_BYTES / 1024} KiB. Replace lists of keys with patterns.`,
    );
  const file = new YamlFile(text, source);
  const problem = documentProblem(file.document) ?? patternsProblem(file.data());
  if (problem) file.refuse(problem);
  const { allow } = file.parse(allowlistSchema);
  // A template whose loop finds nothing leaves "allow:".
  if (!valueAt(file.data(), ['allow'])) file.refuse(`it holds no list. ${ALLOW_NOTHING}`);
  return allow.map((entry, index) => file.located({ ...entry, team: true as const }, 'allow', index));
}

function documentProblem(document: Document | undefined): string | undefined {
  // A template or a redirection that fails leaves an empty file, and the team still believes its keys safe.
  if (!document) return `it holds no document. ${ALLOW_NOTHING}`;
  if (expandedLength(document) <= MOST_TEAM_BYTES) return undefined;
  return `it is larger than the limit of ${MOST_TEAM_BYTES / 1024} KiB with its aliases written out. Merge the entries that share a value.`;
}

/** About how long the document would be with its aliases written out. It takes one pass, however they nest. */
function expandedLength({ contents }: Document): number {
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

/** Reads the data before the schema does, since that compiles the patterns. */
function patternsProblem(data: unknown): string | undefined {
  const fields = [['keys'], ['managers'], ['users'], ['objects', 'names'], ['objects', 'namespaces']];
  const sources = [valueAt(data, ['allow'])]
    .flat()
    .flatMap((entry) => fields.flatMap((path) => valueAt(entry, path) ?? []));
  const patterns: string[] = [];
  for (const source of sources) {
    if (patterns.push(...(typeof source === 'string' ? alternativesOf(source) : [''])) > MOST_TEAM_PATTERNS)
      return `it has more than ${MOST_TEAM_PATTERNS} patterns, with its braces written out. Use *.`;
  }
  if (patterns.filter((each) => SINGLE.test(each)).length > MOST_COSTLY_PATTERNS)
    return `it has more than ${MOST_COSTLY_PATTERNS} patterns with ? or [ ]. Use *.`;
  if (sumBy(patterns, starsIn) <= MOST_TEAM_STARS) return undefined;
  return `its patterns have more than ${MOST_TEAM_STARS} stars in all. Use fewer and wider patterns.`;
}

function starsIn(pattern: string): number {
  return pattern.split('*').length - 1;
}

/** The most steps that a team's entries take to judge one key from one writer. */
export function stepsPerKey(allow: readonly AllowEntry[]): number {
  const patterns = allow
    .filter(({ team }) => team)
    .flatMap(({ keys, managers, users }) => [keys, managers, users].flatMap((each) => each?.sources ?? []))
    .flatMap(alternativesOf);
  return sumBy(patterns, (each) => (SINGLE.test(each) ? COSTLY_STEPS : Math.max(1, starsIn(each))));
}

export function allowlistLabel(namespace: string): string {
  return `${ALLOWLIST_KEY} of ConfigMap ${namespace}/${ALLOWLIST_NAME}`;
}

/** The entries of a team's ConfigMap. */
export function allowlistIn(configMap: KubeObject): AllowEntry[] {
  return parseAllowlist(allowlistTextIn(configMap), allowlistLabel(configMap.metadata.namespace ?? ''));
}

/** A ConfigMap that lacks the file is an error, since the team believes its keys safe. */
export function allowlistTextIn(configMap: KubeObject): string {
  const source = allowlistLabel(configMap.metadata.namespace ?? '');
  const [text, binary] = ['data', 'binaryData'].map((field) => textAt(configMap, [field, ALLOWLIST_KEY]));
  if (text !== undefined) return text;
  throw new UserError(
    binary === undefined ? `there is no ${source}. Store the file under that key.` : `${source}: ${NOT_UTF8}`,
  );
}

/** `team` is `unknown` while the team's allowlist cannot be read or is invalid. It may then allow any key. */
export function configIn<Receiver>(
  namespace: string,
  config: Config<Receiver>,
  team: readonly AllowEntry[] | 'unknown' = [],
): Config<Receiver> {
  const entries = config.teamAllowlists ? team : [];
  const audit = entries === 'unknown' || config.auditNamespaces?.matches(namespace);
  if (!audit && entries.length === 0) return config;
  return {
    ...config,
    mode: audit ? 'audit' : config.mode,
    allow: entries === 'unknown' ? config.allow : [...config.allow, ...entries],
  };
}
