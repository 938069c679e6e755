import { CLIENT_SIDE_APPLY, isKubernetes } from '../../objects/managers.ts';
import { LAST_APPLIED, type Subject } from '../../objects/subject.ts';
import { isFixedKey, stopsAtConflict } from '../../tools/hooks/signs.ts';
import { toolOfManager } from '../../tools/writers.ts';
import { eachKey, type Check } from '../check.ts';
import { isKubernetesKey } from '../foreign.ts';

const FAILS = 'A server-side apply that changes its value fails with a conflict, unless it is forced.';
const OVERWRITES = 'Once they want different values, each overwrites the other.';

/** Server-side apply lets managers share a key only while they agree on its value. */
export const sharedKey: Check = {
  code: 'shared-key',
  run: eachKey(({ subject, owner }, key) => {
    const { writers } = key;
    if (writers.length < 2 || isFixedKey(key.key) || key.key === LAST_APPLIED || isKubernetesKey(key))
      return undefined;
    const [applier, rival] = writers.filter((writer) => subject.appliers.includes(writer));
    const other = applier && (rival ?? writers.find((writer) => isActiveBeside(subject, applier, writer)));
    if (!applier || !other) return undefined;

    const both = `${named(subject, applier)} and ${named(subject, other)}`;
    const fails = rival !== undefined || stopsAtConflict(applier);
    const text = `Declare the key in one place: take it out of what one of ${both} writes. --force-conflicts gets one apply through, but only until the other writes again.`;
    return {
      risk: {
        effect: fails ? 'conflict' : 'fight',
        basis: fails ? 'known' : 'inferred',
        owner: owner?.name,
        reason: `${both} both hold this key. ${fails ? FAILS : OVERWRITES}`,
      },
      fixes: () => [{ side: 'writer', text }],
    };
  }),
};

/** What a person or an earlier deployer left behind does not write again, and kubectl takes over its own past. */
function isActiveBeside({ tools }: Subject, applier: string, writer: string): boolean {
  if (writer === applier || isKubernetes(writer)) return false;
  return stopsAtConflict(applier)
    ? !(applier === 'kubectl' && writer === CLIENT_SIDE_APPLY)
    : !tools.isInteractive(writer) && !tools.isDeployer(writer);
}

function named(subject: Subject, manager: string): string {
  const tool = toolOfManager(subject, manager);
  return tool && tool.toLowerCase() !== manager.toLowerCase() ? `${tool} ("${manager}")` : `"${manager}"`;
}
