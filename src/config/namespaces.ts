/** How one configuration becomes that of each namespace. */
import { sum } from 'es-toolkit';
import { UserError } from '../errors.ts';
import { SINGLE } from '../objects/glob.ts';
import { GUARD_NAME, textAt, type KubeObject } from '../objects/objects.ts';
import { countAlternatives } from '../objects/patterns.ts';
import type { AllowEntry } from '../policy/policy.ts';
import { parseYaml } from './parse.ts';
import { allowlistSchema, type Config } from './schema.ts';

export const ALLOWLIST_NAME = `${GUARD_NAME}-allow`;
export const ALLOWLIST_KEY = 'allow.yaml';

// Every key is matched against every entry, in a process that other teams share.
const MOST_TEAM_PATTERNS = 1000;
const MOST_COSTLY_PATTERNS = 10;
const MOST_TEAM_BYTES = 64 * 1024;

/** A team's `allow.yaml`. */
export function parseAllowlist(text: string, source: string): AllowEntry[] {
  if (Buffer.byteLength(text) > MOST_TEAM_BYTES)
    throw new UserError(
      `${source} is larger than the limit of ${MOST_TEAM_BYTES / 1024} KiB. Replace lists of keys with patterns.`,
    );
  const { data, located } = parseYaml(text, source, allowlistSchema);
  const patterns = data.allow
    .flatMap(({ keys, managers, users, objects }) => [
      keys,
      managers,
      users,
      objects?.names,
      objects?.namespaces,
    ])
    .flatMap((each) => each?.sources ?? []);
  if (sum(patterns.map(countAlternatives)) > MOST_TEAM_PATTERNS)
    throw new UserError(
      `${source} has more than ${MOST_TEAM_PATTERNS} patterns, with its braces written out. Use *.`,
    );
  if (sum(patterns.filter((each) => SINGLE.test(each)).map(countAlternatives)) > MOST_COSTLY_PATTERNS)
    throw new UserError(`${source} has more than ${MOST_COSTLY_PATTERNS} patterns with ? or [ ]. Use *.`);
  return data.allow.map((entry, index) => located({ ...entry, team: true as const }, 'allow', index));
}

export function allowlistLabel(namespace: string): string {
  return `${ALLOWLIST_KEY} of ConfigMap ${namespace}/${ALLOWLIST_NAME}`;
}

/** The entries of a team's ConfigMap. One that lacks the file is an error, since the team believes its keys safe. */
export function allowlistIn(configMap: KubeObject): AllowEntry[] {
  const source = allowlistLabel(configMap.metadata.namespace ?? '');
  const text = textAt(configMap, ['data', ALLOWLIST_KEY]);
  if (text !== undefined) return parseAllowlist(text, source);
  throw new UserError(`there is no ${source}. Store the file under that key.`);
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
