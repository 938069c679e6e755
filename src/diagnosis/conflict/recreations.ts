/** Finds the write that made an owner delete and recreate an object. */
import { isTolerant } from '../../tools/owners/owner.ts';
import { isDeployer, isInteractive } from '../../objects/managers.ts';
import { heldByMainOwner, mainManagers } from '../../objects/subject.ts';
import { MINUTE } from '../../time.ts';
import { isKubernetesKey, isMadeByKubernetes } from '../foreign.ts';
import type { History, Round } from './history.ts';
import { isByHand, isRestartStamp, knownReaction } from './parties.ts';
import type { Context } from './rounds.ts';
import { fieldId, type Field, type FieldChange } from './write.ts';

// Zalando's sync, with some slack.
export const RECREATED_WITHIN = 35 * MINUTE;

interface Recreation extends Context {
  /** Whether the new object has a change of the owner's own, which is reason enough. */
  readonly ownReason: boolean;
}

export interface Cause {
  readonly field: Field;
  readonly round: Round;
}

/** The fields of the last third-party write that the recreation undid. Without one, the keys known to cause it. */
export function causesOf(context: Context, histories: ReadonlyMap<string, History>, now: number): Cause[] {
  if (isMadeByKubernetes(context.before)) return [];
  const write = { ...context, ownReason: context.upgrade || changesOwnTemplateKey(context, histories) };
  const undone = write.changes.flatMap((change) => {
    const field = change.was ?? change.is;
    const last = field && histories.get(fieldId(field))?.last;
    if (!field || !last || now - last.at >= RECREATED_WITHIN) return [];
    const round = roundOf(change, last, write);
    return round ? { field, round, order: last.write } : [];
  });
  const latest = undone.reduce((most, { order }) => Math.max(most, order), 0);
  return undone.length > 0 ? undone.filter(({ order }) => order === latest) : suspectsOf(write, now);
}

function roundOf(
  { was, is }: FieldChange,
  last: NonNullable<History['last']>,
  write: Recreation,
): Round | undefined {
  if (was) {
    // Kubernetes annotates a new Deployment or volume claim by itself, which is no reason for the next recreation.
    const blamed = last.thirdParty && !isKubernetesKey(was) && (!is || heldByMainOwner(write.after, is));
    return blamed ? { pattern: 'recreation', needed: neededFor(was, last.at, write) } : undefined;
  }
  const restored = is && write.detail && last.type === 'removed' && heldByMainOwner(write.after, is);
  const byOwner = last.by.some((manager) => write.before.owners.includes(manager));
  return restored && !byOwner ? { pattern: 'restoration', needed: neededFor(is, last.at, write) } : undefined;
}

function neededFor(
  field: Field,
  writtenAt: number,
  { before, after, detail, ownReason }: Recreation,
): number {
  if (!detail) return 1;
  if (ownReason) return 3;
  const reaction = knownReaction(before, field);
  if (reaction === 'recreates') return 1;
  const doubts = [
    reaction !== undefined && isTolerant(reaction),
    isByHand(field) && !isRestartStamp(field),
    mainManagers(after).some((manager) => isInteractive(manager) || isDeployer(manager)),
    // The owner has written since, and left the field alone.
    Date.parse(before.detail?.ownerTime ?? '') > writtenAt,
  ];
  return doubts.includes(true) ? 2 : 1;
}

/** For a key that came before the watch began, or that comes with each new object. */
function suspectsOf({ changes, detail, ownReason }: Recreation, now: number): Cause[] {
  if (!detail || ownReason) return [];
  const gone = new Set(changes.flatMap(({ was, is }) => (was && !is ? fieldId(was) : [])));
  return detail.suspects.map((field) => {
    const recent = gone.has(fieldId(field)) && now - Date.parse(field.time ?? '') < RECREATED_WITHIN;
    return { field, round: { pattern: 'recreation', needed: recent ? 1 : 3 } };
  });
}

function changesOwnTemplateKey(
  { before, after, changes }: Context,
  histories: ReadonlyMap<string, History>,
): boolean {
  return changes.some(({ was, is }) => {
    if (is?.location !== 'template' || !heldByMainOwner(after, is)) return false;
    return was ? heldByMainOwner(before, was) : histories.get(fieldId(is))?.last?.type !== 'removed';
  });
}
