import type { Key } from '../../objects/subject.ts';
import { changesWithEachSync } from '../../tools/hooks/signs.ts';
import type { Basis } from '../assessment.ts';
import type { Check, Context, Result } from '../check.ts';
import { copyAdvice, isCopy, mayBeCopy, sourceName } from '../copies.ts';
import { leading } from '../wording.ts';

/** The operator copies a key from its resource to the pod template, so each new value rolls the pods. */
export const copiedKey: Check = {
  code: 'copied-key',
  run(context) {
    const { subject, keys, streaks, owningResource } = context;
    const seen = streaks
      .filter(({ key, length }) => length >= 2 && isCopy(subject, key, owningResource))
      .map(({ key, length }) =>
        resultFor(context, key, 'observed', `${length} rollouts in a row changed nothing but such keys.`),
      );
    const foreseen = keys
      .filter((key) => key.location === 'template' && !subject.detail?.onDelete)
      .filter(({ key }) => subject.tools.isManifestCopy(key) || changesWithEachSync(key))
      .filter((key) => mayBeCopy(subject, key))
      .map((key) => resultFor(context, key, 'known', 'Its value changes when nothing about the pods does.'));
    return [...seen, ...foreseen];
  },
};

function resultFor({ subject, owner }: Context, key: Key, basis: Basis, evidence: string): Result {
  const reason = `${leading(owner?.name ?? 'the operator')} copies this ${key.label ? 'label' : 'annotation'} from ${sourceName(subject)} to the pod template, so each new value rolls the pods. ${evidence}`;
  return {
    key,
    risk: { effect: 'restart', basis, owner: owner?.name, reason },
    fixes: () => copyAdvice(subject, key),
  };
}
