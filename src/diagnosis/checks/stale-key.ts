import type { Key } from '../../objects/subject.ts';
import type { Judgement } from '../../policy/judge.ts';
import type { Check } from '../check.ts';
import { removalOf } from '../fixes/removal.ts';

const REMOVE = 'Remove it at a time when the pods may restart. The guard does not remove it.';

/** Some operators never take a key off the pod template, although their resource no longer declares it. */
export const staleKey: Check = {
  code: 'stale-key',
  run({ subject, owner, owningResource: resource, judgements = [] }) {
    const declared = resource && owner?.declaredTemplateKeys?.(resource, subject);
    if (!declared) return [];
    const reason = `${resource.kind}/${resource.metadata.name} no longer declares it, but ${owner?.name} keeps the keys that it finds on the pod template.`;
    return possiblyStale(judgements)
      .filter(({ key }) => !declared.includes(key))
      .map((key) => ({
        key,
        finding: { verdict: 'stale', reason },
        fixes: () => [{ side: 'owner', text: REMOVE, change: removalOf(subject, key) }],
      }));
  },
};

export function possiblyStale(judgements: readonly Judgement[]): Key[] {
  return judgements.flatMap(({ annotation, decision: { verdict } }) =>
    annotation.location === 'template' && (verdict === 'owner' || verdict === 'unattributed')
      ? annotation
      : [],
  );
}
