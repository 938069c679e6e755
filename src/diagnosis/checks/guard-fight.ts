import type { Check } from '../check.ts';
import { leading, writerName } from '../wording.ts';

/** The guard keeps removing the key, so at any one moment the object may look clean. */
export const guardFight: Check = {
  code: 'guard-fight',
  run: ({ subject, owner, fights = [] }) =>
    fights.map((key) => {
      const reason = `${leading(writerName(subject, key))} keeps undoing what the guard does about this annotation.`;
      return { key, risk: { effect: 'fight', basis: 'observed', owner: owner?.name, reason } };
    }),
};
