import { CLIENT_SIDE_APPLY } from '../../objects/managers.ts';
import { LAST_APPLIED, mainManagers, type Key, type Subject } from '../../objects/subject.ts';
import { keepsLastApplied, SERVER_SIDE_FLAGS } from '../../tools/hooks/signs.ts';
import { eachKey, type Check } from '../check.ts';
import { keysOf } from '../detail.ts';
import { managerNames } from '../wording.ts';

/** Two client-side appliers keep their records in one annotation, so each takes the other's keys for deleted ones. */
export const sharedLastApplied: Check = {
  code: 'shared-last-applied',
  run: eachKey(({ subject, owner }, key) => {
    const other = key.key === LAST_APPLIED && key.location === 'metadata' && rivalOfKubectl(subject, key);
    if (!other) return undefined;
    const reason = `kubectl apply and ${managerNames([other])} both keep their last manifest in this annotation. Each apply deletes the keys that the other declared.`;
    const text = `Make one of them use server-side apply: ${SERVER_SIDE_FLAGS}. Leave the annotation in place.`;
    return {
      risk: { effect: 'fight', basis: 'inferred', owner: owner?.name, reason },
      fixes: () => [{ side: 'writer', text }],
    };
  }),
};

function rivalOfKubectl(subject: Subject, { writers }: Key): string | undefined {
  const { tools, owners, appliers } = subject;
  if (writers.includes(CLIENT_SIDE_APPLY))
    return mainManagers(subject).find((manager) => keepsLastApplied(manager) && !appliers.includes(manager));
  const other = writers.find((writer) => !tools.isInteractive(writer) && !tools.isDeployer(writer));
  if (!other) return undefined;
  const managers = [...owners, ...keysOf(subject).flatMap((each) => each.writers)];
  return managers.includes(CLIENT_SIDE_APPLY) ? other : undefined;
}
