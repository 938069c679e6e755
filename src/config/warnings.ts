import { BUILT_IN_KINDS, findBuiltIn, spells } from '../objects/kinds.ts';
import { patternWarnings } from '../objects/patterns.ts';
import { needsApplications, type AllowEntry, type ObjectFilter, type Rule } from '../policy/policy.ts';
import type { Config } from './schema.ts';

const NO_TARGET = 'tags, but "tag" names nothing that the guard may write.';

function at(line: number | undefined, messages: string[]): string[] {
  return messages.map((message) => (line ? `line ${line}: ${message}` : message));
}

/** `guarded` is absent for a team's allowlist, which does not say what the guard's kinds are. */
function entryWarnings(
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

export function allowlistWarnings(entries: readonly AllowEntry[], now: number): string[] {
  return entries.length > 0
    ? entryWarnings(entries, now)
    : ['line 1: it has no entries, so it allows nothing.'];
}

/** What is valid, but probably not what was meant. */
export function configWarnings(config: Config, now: number): string[] {
  return [
    ...entryWarnings([...config.allow, ...config.rules, ...config.preserve], now, config.kinds),
    ...(config.applicationNamespaces.length > 0 && !needsApplications(config)
      ? ['"applicationNamespaces" has no effect, since nothing has "outside: applications".']
      : []),
    ...config.rules.flatMap((rule) => at(rule.line, ruleWarnings(rule, config))),
    ...at(
      config.unlisted.line,
      config.unlisted.action === 'tag' && !hasTagTarget(config) ? [`"unlisted" ${NO_TARGET}`] : [],
    ),
  ];
}

function hasTagTarget({ tag }: Config): boolean {
  return Boolean(tag.zalando ?? tag.strimzi ?? tag.marker);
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

function ruleWarnings(rule: Rule, config: Config): string[] {
  const warnings = [...rule.keys.literals].flatMap((key) => {
    const known = config.tools.catalogueEntry(key);
    if (known?.class === 'protected') return `"${key}" is protected, so no rule acts on it.`;
    const atRisk = known?.class === 'load-bearing' && rule.action === 'remove';
    return atRisk ? `"${key}" belongs to ${known.tool}. Without it, ${known.removal}.` : [];
  });
  if (rule.users) warnings.push(`rule "${rule.name}" has "users", so only the webhook applies it.`);
  if ((rule.action === 'tag' || rule.onFight === 'tag') && !hasTagTarget(config)) {
    warnings.push(`rule "${rule.name}" ${NO_TARGET}`);
  }
  const { shared, zalando } = config.tag;
  if ((rule.action === 'tag' || rule.onFight === 'tag') && shared && zalando && !rule.objects?.namespaces) {
    warnings.push(
      `rule "${rule.name}" has no "objects.namespaces", so it does not write Zalando's list, which all namespaces share.`,
    );
  }
  return warnings;
}
