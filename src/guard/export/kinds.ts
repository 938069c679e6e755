import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import { discoverGuardable } from '../../kube/discovery.ts';
import { BUILT_IN_KINDS, findBuiltIn, guessPlural, parseSpelling, spells } from '../../objects/kinds.ts';
import type { GuardedKind } from './objects.ts';

/** The configuration's `kinds`. Only a custom one needs a cluster, and not if it is written as PLURAL.GROUP. */
export function resolveKinds(config: Config, client: () => Client): Promise<GuardedKind[]> {
  return Promise.all(
    config.kinds.map(async (text) => {
      try {
        return findBuiltIn(text) ?? (await discoverGuardable(client(), text));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        const kind = withoutCluster(text, config);
        if (kind) return kind;
        throw new UserError(
          `cannot look up "${text}": ${error.message} Or write each custom kind as PLURAL.GROUP, under "objects" too.`,
        );
      }
    }),
  );
}

function withoutCluster(text: string, { kinds, allow, rules, preserve }: Config): GuardedKind | undefined {
  const { name: plural, group } = parseSpelling(text);
  if (!group || !plural.endsWith('s') || text !== text.toLowerCase()) return undefined;
  const spellings = [...allow, ...rules, ...preserve]
    .flatMap(({ objects }) => objects?.kinds ?? [])
    .filter((spelling) => (spelling.group ?? group) === group);
  const singular = spellings.find(({ name }) => guessPlural(name) === plural)?.name;
  const kind = { group, plural, kind: singular ?? plural };
  // Any other name could be a short name of this kind, and an "allow" entry must not miss it.
  const understood = spellings.every(
    (spelling) =>
      [kind, ...BUILT_IN_KINDS].some((known) => spells(spelling, known)) ||
      kinds.some((other) => parseSpelling(other).name === spelling.name),
  );
  return understood ? kind : undefined;
}
