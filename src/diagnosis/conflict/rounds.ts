/** Tells which changes are rounds of a conflict, and by which sign. */
import { difference } from 'es-toolkit';
import { changedHands, fieldId, type Field, type FieldChange } from '../../objects/diff.ts';
import { heldByMainOwner, mainManagers } from '../../objects/subject.ts';
import { MINUTE } from '../../time.ts';
import { isTolerant } from '../../tools/reactions.ts';
import { isKubernetesKey, isMadeByKubernetes, isNeeded, isRequested } from '../foreign.ts';
import { hadSide, hadValue, type History } from './history.ts';
import {
  isAutoscaling,
  isByHand,
  isRestartStamp,
  isThirdParty,
  knownReaction,
  knownWriter,
} from './parties.ts';
import type { Round, Sign } from './signs.ts';
import type { Write } from './write.ts';

// The slowest known owner syncs every 30 minutes.
export const RECREATED_WITHIN = 35 * MINUTE;

/** A write, with what is the same for all of its fields. */
export interface Context extends Write {
  /** Whether the main owner changed its own part of the spec, as in an upgrade. */
  readonly upgrade: boolean;
  readonly newImage: boolean;
}

// Each new object gets these from the API server or from a controller.
const ASSIGNED = /^spec\.(clusterIPs?|volumeName|healthCheckNodePort|ports\[.*\]\.nodePort)$/;

export function contextOf(write: Write): Context {
  const { before, after, changes } = write;
  const upgrade = changes.some(
    ({ was, is }) =>
      (was ?? is)?.path !== undefined &&
      !ASSIGNED.test((was ?? is)?.key ?? '') &&
      (!was || heldByMainOwner(before, was)) &&
      (!is || heldByMainOwner(after, is)),
  );
  return { ...write, upgrade, newImage: changes.some(({ is }) => is?.path?.at(-1) === 'image') };
}

/** Whether a change could ever be part of a conflict. Heartbeats and scaling cost no memory. */
export function isWorthKeeping({ was, is }: FieldChange, write: Context): boolean {
  const { before, after, detail } = write;
  if (was && is) return takesOver(was, is, write) || mayLoop(is, write) || Boolean(detail?.idle);
  if (was) return Boolean(detail) || isThirdParty(before, was);
  return is !== undefined && (mayLoop(is, write) || isThirdParty(after, is));
}

/** `history` is as it was before this change, and knows the state that the change ended. */
export function roundOf({ was, is }: FieldChange, history: History, write: Context): Round | undefined {
  if (was && is && takesOver(was, is, write)) return flip(is, history);
  if (was && !is && mayBeStripped(was, write))
    return { pattern: 'strip', sign: removalSign(was, history, write) };
  if (!write.detail) return undefined;
  // Before 1.22, a write to the scale subresource recorded no manager.
  if (is && write.detail.idle && is.key !== 'spec.replicas') return { pattern: 'echo', sign: 'echoed' };
  if (is && isThirdParty(write.after, is)) return churn(is, history, write);
  const field = is ?? was;
  const loops = field && mayLoop(field, write) && !isByHand(write.before, field) && hadValue(history, is);
  return loops ? { pattern: 'loop', sign: 'switched-back' } : undefined;
}

function takesOver(was: Field, is: Field, { detail }: Write): boolean {
  // Without managedFields only the value can tell. A catalogued key is one tool's, and often a status.
  if (!detail && was.writers.length + is.writers.length === 0) return !is.known;
  return changedHands(was, is);
}

/** An operator may switch its own notes back and forth. A pod template, or what a deployer applies, should settle. */
function mayLoop({ location, writers }: Field, { before, detail }: Write): boolean {
  if (!detail || writers.length === 0) return false;
  return (location === 'template' && detail.rolls !== 'never') || writers.some(before.tools.isDeployer);
}

function flip(is: Field, history: History): Round | undefined {
  // A field that only passes on to new hands is not being fought over.
  if (!hadSide(history, is) || (isAutoscaling(is) && isAutoscaling(history.field))) return undefined;
  if (!hadValue(history, is)) return { pattern: 'flip', sign: 'moved-forward' };
  return { pattern: 'flip', sign: is.path ? 'field-taken-back' : 'key-taken-back' };
}

function removersOf({ writers }: Field, { before, detail }: Write): string[] {
  return difference(detail?.by ?? [], writers).filter((manager) => !before.tools.isInteractive(manager));
}

function mayBeStripped(was: Field, write: Write): boolean {
  if (write.detail?.by.some((manager) => was.writers.includes(manager))) return false;
  return (
    isThirdParty(write.before, was) ||
    removersOf(was, write).length > 0 ||
    (write.detail !== undefined && was.writers.some(write.before.tools.isDeployer))
  );
}

function removalSign(was: Field, history: History, write: Context): Sign {
  const { before, detail, upgrade } = write;
  if (!detail) return 'removed';
  if (upgrade) return 'removed-in-upgrade';
  const stamp = isRestartStamp(before, was);
  const reaction = knownReaction(before, was);
  const removerShows =
    removersOf(was, write).length > 0 ||
    reaction === 'strips' ||
    reaction === 'restarts' ||
    (stamp && !isRequested(before, was));
  const harms =
    (was.location === 'template' && detail.rolls !== 'never') || (removerShows && isNeeded(before, was));
  const manualEdit = isByHand(before, was) && !stamp;
  if (!harms || manualEdit) return removerShows ? 'removed-by-other' : 'removed';
  if (!removerShows) return 'removed-with-rollout';
  return history.last ? 'removed-by-other-with-harm' : 'old-field-removed';
}

function churn(
  is: Field,
  history: History,
  { before, detail, upgrade, newImage }: Context,
): Round | undefined {
  if (is.location !== 'template' || detail?.rolls === 'never' || upgrade) return undefined;
  if (history.last?.type === 'removed' || history.last?.type === 'recreated') return undefined;
  if (
    isByHand(before, is) ||
    is.writers.some(before.tools.isDeployer) ||
    isKubernetesKey(is) ||
    is.writers.length === 0
  )
    return undefined;
  // A new image is a normal rollout, whoever sets it and whatever it notes beside it.
  if (is.path ? !isRestartStamp(before, is) : newImage) return undefined;
  return { pattern: 'churn', sign: knownWriter(before, is) ? 'restarted-by-known-tool' : 'restarted' };
}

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
    const round = recreationRound(change, last, write);
    return round ? { field, round, order: last.write } : [];
  });
  const latest = undone.reduce((most, { order }) => Math.max(most, order), 0);
  return undone.length > 0 ? undone.filter(({ order }) => order === latest) : suspectsOf(write, now);
}

function recreationRound(
  { was, is }: FieldChange,
  last: NonNullable<History['last']>,
  write: Recreation,
): Round | undefined {
  if (was) {
    // Kubernetes annotates a new Deployment or volume claim by itself, which is no reason for the next recreation.
    const blamed = last.thirdParty && !isKubernetesKey(was) && (!is || heldByMainOwner(write.after, is));
    return blamed ? { pattern: 'recreation', sign: recreationSign(was, last.at, write) } : undefined;
  }
  const restored = is && write.detail && last.type === 'removed' && heldByMainOwner(write.after, is);
  const byOwner = last.by.some((manager) => write.before.owners.includes(manager));
  return restored && !byOwner
    ? { pattern: 'restoration', sign: recreationSign(is, last.at, write) }
    : undefined;
}

function recreationSign(
  field: Field,
  writtenAt: number,
  { before, after, detail, ownReason }: Recreation,
): Sign {
  if (!detail) return 'recreated';
  if (ownReason) return 'recreated-in-upgrade';
  const reaction = knownReaction(before, field);
  if (reaction === 'recreates') return 'recreated';
  const doubts = [
    reaction !== undefined && isTolerant(reaction),
    isByHand(before, field) && !isRestartStamp(before, field),
    mainManagers(after).some(
      (manager) => before.tools.isInteractive(manager) || before.tools.isDeployer(manager),
    ),
    // The owner has written since, and left the field alone.
    Date.parse(before.detail?.ownerTime ?? '') > writtenAt,
  ];
  return doubts.includes(true) ? 'recreated-in-doubt' : 'recreated';
}

/** For a key that came before the watch began, or that comes with each new object. */
function suspectsOf({ changes, detail, ownReason }: Recreation, now: number): Cause[] {
  if (!detail || ownReason) return [];
  const gone = new Set(changes.flatMap(({ was, is }) => (was && !is ? fieldId(was) : [])));
  return detail.suspects.map((field) => {
    const recent = gone.has(fieldId(field)) && now - Date.parse(field.time ?? '') < RECREATED_WITHIN;
    return { field, round: { pattern: 'recreation', sign: recent ? 'recreated' : 'recreated-with-suspect' } };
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
