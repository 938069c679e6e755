import { catalogueEntry } from '../policy/catalogue.ts';
import { patternWarnings } from '../policy/patterns.ts';
import type { Rule } from '../policy/policy.ts';
import type { Config } from './schema.ts';

/** What is valid, but probably not what was meant. */
export function configWarnings(config: Config, now: number): string[] {
  const at = (line: number | undefined, messages: string[]): string[] =>
    messages.map((message) => (line ? `line ${line}: ${message}` : message));
  const entries = [...config.allow, ...config.rules, ...config.preserve];
  const expired = config.allow.filter(({ until = Infinity }) => until <= now);
  return [
    ...entries.flatMap(({ line, keys }) => at(line, keys ? patternWarnings(keys) : [])),
    ...expired.flatMap(({ line }) => at(line, ['this "allow" entry has expired.'])),
    ...config.rules.flatMap((rule) => at(rule.line, ruleWarnings(rule, config))),
  ];
}

function ruleWarnings(rule: Rule, config: Config): string[] {
  const warnings = [...rule.keys.literals].flatMap((key) => {
    const known = catalogueEntry(key);
    if (known?.class === 'protected') return `"${key}" is protected, so no rule acts on it.`;
    const atRisk = known?.class === 'load-bearing' && rule.action === 'remove';
    return atRisk ? `"${key}" belongs to ${known.tool}. Without it, ${known.removal}.` : [];
  });
  if (rule.users) warnings.push(`rule "${rule.name}" has "users", so only the webhook applies it.`);
  if ((rule.action === 'tag' || rule.onFight === 'tag') && Object.keys(config.tag).length === 0) {
    warnings.push(`rule "${rule.name}" tags, but "tag" names nothing that the guard may write.`);
  }
  return warnings;
}
