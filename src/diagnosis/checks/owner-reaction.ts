import { LAST_APPLIED, type Key, type Subject } from '../../objects/subject.ts';
import type { Owner } from '../../tools/owners.ts';
import type { Reaction } from '../../tools/reactions.ts';
import { isAddedAtAdmission, writerOfKey, writerOn } from '../../tools/writers.ts';
import type { Effect } from '../assessment.ts';
import { eachKey, type Check } from '../check.ts';
import { isNeeded, isRequested, isStamp } from '../foreign.ts';
import { leading, writerName } from '../wording.ts';

interface Case {
  readonly subject: Subject;
  readonly owner: Owner;
  readonly key: Key;
  readonly reaction: Reaction;
  /** A sign says what an operator does, but not when. */
  readonly inferred: boolean;
}

/** The effect, and what the owner does in words that follow its name. */
type Consequence = readonly [Effect, string];

/** What follows from the main owner's reaction to a third party's key. */
export const ownerReaction: Check = {
  code: 'owner-reaction',
  run: eachKey(({ subject, owner, reactionTo }, key) => {
    const { reaction = 'unknown', sign } = reactionTo(key) ?? {};
    const consequence = owner && consequenceOf({ subject, owner, key, reaction, inferred: Boolean(sign) });
    if (!consequence) return undefined;
    const [effect, deed] = consequence;
    const place = key.location === 'template' ? 'in the pod template' : `on the ${subject.type.kind}`;
    const wrote = `${leading(writerName(subject, key))} put this ${key.label ? 'label' : 'annotation'} ${place}.`;
    const who = sign ? `${owner.name} ${sign}, so it probably` : owner.name;
    const reason = `${wrote} ${leading(who)} ${deed}.`;
    return { risk: { effect, basis: sign ? 'inferred' : 'known', owner: owner.name, reason } };
  }),
};

function consequenceOf(of: Case): Consequence | undefined {
  const { subject, key, reaction } = of;
  if (reaction === 'keeps' || reaction === 'ignores' || reaction === 'unknown') return undefined;
  if (reaction === 'recreates') {
    const undone = isStamp(subject, key) && subject.detail?.onDelete ? ', and no pod restarts' : '';
    return ['recreate', `deletes and recreates the ${subject.type.kind} over it at its next sync${undone}`];
  }
  if (key.key === LAST_APPLIED && reaction !== 'restarts') return undefined;
  if (reaction === 'drifts') return ['drift', 'shows it as a difference, and an apply can end in an error'];
  if (writerOfKey(subject, key.key)?.refusesLoss)
    return ['conflict', 'leaves it out of its next update, and the webhook then refuses that update'];
  if (reaction === 'restarts' && key.location === 'metadata')
    return ['restart', 'takes it out again, and restarts every pod'];
  if (isAddedAtAdmission(subject, key)) return atAdmission(of);
  return reaction === 'drops' ? whenDropped(of) : whenStripped(of);
}

/** The webhook puts the key back into the very write that takes it out, so it is never lost. */
function atAdmission({ owner, key, reaction, inferred }: Case): Consequence | undefined {
  if (reaction === 'restarts' && key.key.endsWith('/restartedAt'))
    return ['restart', 'rolls the pods with each of its writes, since the webhook gives the key a new value'];
  if (reaction === 'drops') return undefined;
  return owner.role === 'deployer'
    ? ['drift', 'shows it as a difference for ever, since the webhook adds it to each write']
    : ['fight', `takes it out${inferred ? '' : ' at each sync'}, and the webhook adds it to that same write`];
}

function whenDropped({ subject, key }: Case): Consequence | undefined {
  const drops = 'takes it out when it next updates the object';
  if (key.location === 'template' && !subject.detail?.onDelete)
    return ['restart', `${drops}, which rolls the pods again${lossOf(subject, key)}`];
  return isNeeded(subject, key) ? ['lost', drops + lossOf(subject, key)] : undefined;
}

function whenStripped({ subject, owner: { role }, key, inferred }: Case): Consequence | undefined {
  const when = role === 'deployer' ? ' when it next applies the object' : ' at its next sync';
  const strips = `takes it out${inferred ? '' : when}`;
  const { persistent, returns } = writerOn(subject, key.key) ?? {};
  const loss = lossOf(subject, key);
  if (key.location === 'template' && !subject.detail?.onDelete) {
    const again = persistent ? `; the key comes back ${returns}, so that never ends` : loss;
    return ['restart', `${strips}, which rolls the pods again${again}`];
  }
  // It goes once, and is not written again.
  if (writerOn(subject, key.key)?.restores) return undefined;
  if (isNeeded(subject, key) && !persistent) return ['lost', strips + loss];
  if (role === 'deployer') return ['drift', strips];
  if (isStamp(subject, key) && key.location === 'template' && !persistent)
    return ['lost', `${strips}, so the restart may never happen`];
  if (isRequested(subject, key)) return ['lost', strips];
  const next = returns ? `the key comes back ${returns}` : 'the two undo each other if the writer returns';
  return ['fight', `${strips}, and ${next}`];
}

function lossOf(subject: Subject, key: Key): string {
  const { known } = key;
  if (!isNeeded(subject, key) || !known) return '';
  return known.class === 'load-bearing'
    ? `; without it, ${known.removal}`
    : `, although ${known.tool} reads it`;
}
