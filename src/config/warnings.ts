import { inDomain } from '../objects/keys.ts';
import { BUILT_IN_KINDS, findBuiltIn, spells } from '../objects/kinds.ts';
import { compilePatterns, patternWarnings, wildcardsOf } from '../objects/patterns.ts';
import { ownerDomains } from '../policy/judge.ts';
import {
  needsApplications,
  type AllowEntry,
  type ObjectFilter,
  type PreserveEntry,
  type Rule,
} from '../policy/policy.ts';
import type { Tool } from '../tools/format.ts';
import type { Tools } from '../tools/tools.ts';
import type { Config } from './schema.ts';
import { tagWarnings } from './tagging.ts';

function at(line: number | undefined, messages: string[]): string[] {
  return messages.map((message) => (line ? `line ${line}: ${message}` : message));
}

/** `guarded` is absent for a team's allowlist, which does not say what the guard's kinds are. */
export function entryWarnings(
  entries: readonly Pick<AllowEntry, 'line' | 'keys' | 'objects' | 'until'>[],
  now: number,
  guarded?: Config['kinds'],
): string[] {
  const expired = entries.filter(({ until = Infinity }) => until <= now);
  return [
    ...entries.flatMap(({ line, keys }) => at(line, keys ? patternWarnings(keys) : [])),
    ...entries.flatMap(({ line, objects }) => at(line, objects ? filterWarnings(objects, guarded) : [])),
    ...expired.flatMap(({ line }) => at(line, ['this "allow" entry has expired.'])),
  ];
}

/** An `allow` entry in the wrong case keeps nothing, and a tool's name is often its manager's with a capital. */
export function caseWarnings(
  allow: readonly AllowEntry[],
  tools: Tools,
  rules: readonly Rule[] = [],
): string[] {
  const known = new Set([
    ...tools.entries.flatMap(({ managers = [] }) => managers),
    ...tools.catalogue.flatMap(({ keys = [] }) => keys),
    ...rules.flatMap(({ keys }) => keys.sources),
  ]);
  const spellings = new Map([...known].map((each) => [each.toLowerCase(), each]));
  const warning = (source: string): string | string[] => {
    const meant = known.has(source) ? undefined : spellings.get(source.toLowerCase());
    return meant ? `"${source}" does not match "${meant}", since patterns are case-sensitive.` : [];
  };
  return allow.flatMap(({ line, keys, managers }) =>
    at(line, [keys, managers].flatMap((each) => each?.sources ?? []).flatMap(warning)),
  );
}

/** What is valid, but probably not what was meant. */
export function configWarnings(config: Config, now: number): string[] {
  const { allow, rules, preserve, unlisted, tag, tools } = config;
  const domains = ownerDomains(tools.own.flatMap(({ owns }) => owns?.references ?? []));
  return [
    ...entryWarnings([...allow, ...rules, ...preserve], now, config.kinds),
    ...caseWarnings(allow, tools, rules),
    ...preserve.flatMap((entry) => at(entry.line, preserveWarnings(entry))),
    ...(config.applicationNamespaces.length > 0 && !needsApplications(config)
      ? ['"applicationNamespaces" has no effect, since nothing has "outside: applications".']
      : []),
    ...rules.flatMap((rule) =>
      at(rule.line, [...ruleWarnings(rule, config), ...domainWarnings(rule, tools, domains)]),
    ),
    ...(unlisted.action === 'tag' ? at(unlisted.line, tagWarnings('"unlisted"', tag)) : []),
    ...tools.own.flatMap(toolWarnings),
  ];
}

function filterWarnings({ kinds = [], names }: ObjectFilter, guardedKinds?: Config['kinds']): string[] {
  const guarded = guardedKinds?.map(findBuiltIn);
  // Only a cluster knows the other names of a custom kind.
  const unguarded = kinds.filter((spelling) => {
    const builtIn = BUILT_IN_KINDS.find((kind) => spells(spelling, kind));
    return guarded && !guarded.includes(builtIn);
  });
  const capitalised = names?.sources.filter((name) => /[A-Z]/.test(name)) ?? [];
  return [
    ...unguarded.map(({ name }) => `"${name}" is not among "kinds", so the guard sees no such object.`),
    ...capitalised.map((name) => `"${name}" has a capital letter, and the names of most kinds have none.`),
  ];
}

function preserveWarnings({ labels, finalizers, users, action }: PreserveEntry): string[] {
  const warnings = [labels, finalizers].flatMap(patternWarnings);
  if (action === 'report' || finalizers.sources.length === 0) return warnings;
  if (!users)
    warnings.push('without "users", a lost finalizer is only reported. Name the user that wipes it.');
  else if (users.matches('system:serviceaccount:any:any'))
    warnings.push(
      `"users" also matches the finalizer's own controller, which could then take it off only during a deletion. Name the user that wipes it.`,
    );
  return warnings;
}

function ruleWarnings(rule: Rule, config: Config): string[] {
  const warnings = [...rule.keys.literals].flatMap((key) => {
    const known = config.tools.catalogueEntry(key);
    if (known?.class === 'protected') return `"${key}" is protected, so no rule acts on it.`;
    const atRisk = known?.class === 'load-bearing' && rule.action === 'remove';
    return atRisk ? `"${key}" belongs to ${known.tool}. Without it, ${known.removal}.` : [];
  });
  if (rule.users) warnings.push(`rule "${rule.name}" has "users", so only the webhook applies it.`);
  if (rule.action === 'tag' || rule.onFight === 'tag')
    warnings.push(...tagWarnings(`rule "${rule.name}"`, config.tag, rule));
  return warnings;
}

/** A rule cannot act in an owner's domain until an entry names the writer. Only the user's own owners are certain to run. */
function domainWarnings({ name, keys }: Rule, tools: Tools, domains: readonly string[]): string[] {
  const isBlocked = (key: string): boolean =>
    domains.some((domain) => inDomain(key, domain)) &&
    !tools.writingsOf(key).some(({ isOwn, managers }) => isOwn && managers.sources.length > 0);
  const blocked = [...keys.literals, ...wildcardsOf(keys)].find(isBlocked);
  return blocked === undefined
    ? []
    : [
        `"${blocked}" is in the domain of an owner under "tools", so rule "${name}" leaves it on that owner's objects. Give its writer an entry with "managers" and "writes".`,
      ];
}

function toolWarnings({ name, writes = [], catalogue = [] }: Tool): string[] {
  const keys = [...writes, ...catalogue].flatMap((each) => each.keys ?? []);
  return patternWarnings(compilePatterns(keys)).map((warning) => `tool "${name}": ${warning}`);
}
