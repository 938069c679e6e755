import type { UnstoredField } from '../../objects/subject.ts';
import type { Owner } from '../../tools/owners.ts';
import { byOwner, type Advice } from '../assessment.ts';
import type { Check, FixContext } from '../check.ts';

const ZERO =
  'The manifest sets this field to false, 0 or an empty text, which the API server does not store.';
const UNKNOWN =
  'The manifest sets this field, and the stored object lacks it. The API server drops a field that it does not know, or whose feature gate is off.';

const STRING_DATA = 'The API server moves stringData into data.';

/** Each apply sends such a field again, so the object is never in sync. */
export const unstoredField: Check = {
  code: 'unstored-field',
  run(context) {
    const { subject, owner, resources, unstored } = context;
    const deployer = owner?.role === 'deployer' ? owner : undefined;
    const shows = deployer ? `${deployer.name} can show` : 'a deployer can show';
    const harm = `So "kubectl apply" says "configured" each time, and ${shows} a difference for ever.`;
    return unstored
      .filter((key) => deployer?.knownReaction(subject, key, resources) !== 'ignores')
      .map((key) => ({
        key,
        risk: {
          effect: 'drift',
          basis: key.isZero ? 'known' : 'inferred',
          owner: deployer?.name ?? 'kubectl apply',
          reason: `${key.isZero ? ZERO : isStringData(context, key) ? STRING_DATA : UNKNOWN} ${harm}`,
          isMild: true,
        },
        fixes: (known) => fixesFor(known, key, owner),
      }));
  },
};

function isStringData({ subject }: FixContext, { key }: UnstoredField): boolean {
  return subject.type.kind === 'Secret' && key === 'stringData';
}

function fixesFor(context: FixContext, field: UnstoredField, owner?: Owner): Advice[] {
  const [{ subject, resources }, { path, isZero }] = [context, field];
  if (isStringData(context, field))
    return [{ side: 'owner', text: 'Put the values under data in the manifest, in base64.' }];
  const text = isZero
    ? 'Take the field out of the manifest. The stored object stays as it is.'
    : "Correct the field's name or place in the manifest, or take it out. If a later CRD or Kubernetes has it, upgrade first.";
  // A deployer's setting cannot name an item by its place in a list.
  const isNamed = path.every((step) => typeof step === 'string' || step.field !== '');
  const ignore = isNamed ? owner?.hook.pathRemedy?.(subject, path, resources) : undefined;
  return (ignore ? [{ text }, ignore] : [{ text }]).map(byOwner);
}
