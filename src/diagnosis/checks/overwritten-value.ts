import { fieldId } from '../../objects/diff.ts';
import { eachKey, type Check } from '../check.ts';
import { adviceFor } from '../fixes/advice.ts';
import { isKubernetesKey } from '../foreign.ts';
import { leading, writerName } from '../wording.ts';

/** The manifest declares one value, and another writer has put its own there. */
export const overwrittenValue: Check = {
  code: 'overwritten-value',
  run(context) {
    const { subject, owner, resources } = context;
    const keys = subject.detail?.overwritten ?? [];
    if (keys.length === 0 || owner?.role === 'operator') return [];
    const overwritten = new Set(keys.map(fieldId));
    const deployer = owner?.name ?? 'kubectl apply';

    return eachKey((_, key) => {
      if (!overwritten.has(fieldId(key)) || isKubernetesKey(key)) return undefined;
      // Without a deployer, the same person probably applied the manifest and then edited the object.
      if (!owner && key.writers.every(subject.tools.isInteractive)) return undefined;
      if (owner?.knownReaction(subject, key, resources) === 'ignores') return undefined;
      const reason = `${leading(writerName(subject, key))} changed the value that the manifest declares. ${deployer} shows that as a difference, and sets it back when it next applies the object.`;
      return {
        risk: { effect: 'drift', basis: 'known', owner: deployer, reason },
        fixes: (known) => [
          { side: 'owner', text: 'Take the key out of the manifest, so that it has one writer.' },
          ...adviceFor(known, key, 'drift').filter(
            ({ side, does }) => side === 'owner' && does !== 'declares',
          ),
        ],
      };
    })(context);
  },
};
