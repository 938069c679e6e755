import { eachKey, type Check } from '../check.ts';

/** No entry covers the operator, and nothing on the object says what it does about the key. */
export const unknownReaction: Check = {
  code: 'unknown-reaction',
  run: eachKey(({ owner, reactionTo }, key) =>
    owner && reactionTo(key)?.reaction === 'unknown' ? { unknown: { owner: owner.name } } : undefined,
  ),
};
