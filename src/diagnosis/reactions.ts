/** The risk that follows from what the main owner does about a third party's key. */
import type { Owner } from '../tools/owners.ts';
import { inferReaction, type Reaction } from '../tools/reactions.ts';
import { LAST_APPLIED, mainManagers, type Key, type Subject } from '../objects/subject.ts';
import { writerOfKey, writerOn } from '../tools/writers.ts';
import { isAddedAtAdmission, isNeeded, isRequested, isStamp } from './foreign.ts';
import type { Evidence, Hazard, Inputs } from './hazard.ts';
import { remedyForKey } from './remedy.ts';
import type { Effect } from './risk.ts';
import { leading, whoWrote } from './wording.ts';

/** The effect, and what the owner does in words that follow its name. */
type Consequence = readonly [Effect, string];

/** What the owner does about a foreign key, given its settings and what it has already let pass. */
export function reactionTo(
  subject: Subject,
  { resources, tagged }: Evidence,
  owner: Owner,
  key: Key,
): { reaction: Reaction; sign?: string } {
  const inForce = tagged?.(key);
  if (inForce) return { reaction: 'ignores' };
  if (owner.role === 'deployer' && isInManifest(subject, key)) return { reaction: 'keeps' };
  // A setting that the owner has yet to read changes nothing.
  const known = owner.knownReaction(subject, key, inForce === false ? [] : resources);
  // Terraform and kapp may have been told to ignore the key, in a file that the cluster does not show.
  const certain =
    known !== undefined && known !== 'drops' && (owner.role === 'operator' || subject.appliers.length > 0);
  if (!certain && hasSurvived(subject, key) && known !== 'ignores') return { reaction: 'keeps' };
  return known ? { reaction: known } : inferReaction(subject, key);
}

export function reactionHazard(inputs: Inputs, key: Key): Hazard | undefined {
  const { subject, owner } = inputs;
  if (!owner) return undefined;
  const { reaction, sign } = reactionTo(subject, inputs, owner, key);
  const consequence = consequenceOf(reaction, subject, owner, key);
  if (!consequence) return undefined;
  const [effect, deed] = consequence;
  const who = sign ? `${owner.name} ${sign}, so it probably` : owner.name;
  return {
    key,
    effect,
    basis: sign ? 'inferred' : 'known',
    owner: owner.name,
    reason: `${whoWrote(subject, key)} ${leading(who)} ${deed}.`,
    remedy: () => remedyForKey(inputs, key, effect),
  };
}

function isInManifest(subject: Subject, { declared, writers }: Key): boolean {
  // A deployer that applies on the server does not read the manifest that kubectl left behind.
  const applies = mainManagers(subject).some((manager) => subject.appliers.includes(manager));
  return (declared && !applies) || writers.some(subject.tools.isDeployer);
}

/** A key that is older than the owner's last write has outlived that write. */
function hasSurvived({ detail }: Subject, { time }: Key): boolean {
  return Date.parse(time ?? '') < Date.parse(detail?.ownerTime ?? '');
}

function consequenceOf(
  reaction: Reaction,
  subject: Subject,
  owner: Owner,
  key: Key,
): Consequence | undefined {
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
  if (isAddedAtAdmission(subject, key)) return atAdmission(reaction, owner, key);
  return reaction === 'drops' ? whenDropped(subject, key) : whenStripped(subject, owner, key);
}

/** The webhook puts the key back into the very write that takes it out, so it is never lost. */
function atAdmission(reaction: Reaction, { role }: Owner, { key }: Key): Consequence | undefined {
  if (reaction === 'restarts' && key.endsWith('/restartedAt'))
    return ['restart', 'rolls the pods with each of its writes, since the webhook gives the key a new value'];
  if (reaction === 'drops') return undefined;
  return role === 'deployer'
    ? ['drift', 'shows it as a difference for ever, since the webhook adds it to each write']
    : ['fight', 'takes it out at each sync, and the webhook adds it to that same write'];
}

function whenDropped(subject: Subject, key: Key): Consequence | undefined {
  if (key.location === 'template' && !subject.detail?.onDelete)
    return [
      'restart',
      `takes it out when it next updates the object, which rolls the pods again${lossOf(subject, key)}`,
    ];
  return isNeeded(subject, key)
    ? ['lost', `takes it out when it next updates the object${lossOf(subject, key)}`]
    : undefined;
}

function whenStripped(subject: Subject, { role }: Owner, key: Key): Consequence {
  const strips = `takes it out ${role === 'deployer' ? 'when it next applies the object' : 'at its next sync'}`;
  const writer = writerOn(subject, key.key);
  const loss = lossOf(subject, key);
  if (key.location === 'template' && !subject.detail?.onDelete) {
    const again = writer?.persistent ? `; the key comes back ${writer.returns}, so that never ends` : '';
    return ['restart', `${strips}, which rolls the pods again${again || loss}`];
  }
  if (isNeeded(subject, key) && !writer?.persistent) return ['lost', strips + loss];
  if (role === 'deployer') return ['drift', strips];
  if (isStamp(subject, key) && key.location === 'template' && !writer?.persistent)
    return ['lost', `${strips}, so the restart may never happen`];
  if (isRequested(subject, key)) return ['lost', strips];
  return [
    'fight',
    `${strips}${writer ? `, and the key comes back ${writer.returns}` : ', and the two undo each other if the writer returns'}`,
  ];
}

function lossOf(subject: Subject, key: Key): string {
  const { known } = key;
  if (!isNeeded(subject, key) || !known) return '';
  return known.class === 'load-bearing'
    ? `; without it, ${known.removal}`
    : `, although ${known.tool} reads it`;
}
