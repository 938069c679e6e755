/** The signs by which one changed field counts as a round of a conflict. docs/watch.md lists them. */
import { difference } from 'es-toolkit';
import { isDeployer, isInteractive } from '../../objects/managers.ts';
import { heldByMainOwner } from '../../objects/subject.ts';
import { isKubernetesKey, isNeeded, isRequested } from '../foreign.ts';
import { hadSide, hadValue, type History, type Round } from './history.ts';
import {
  isAutoscaling,
  isByHand,
  isRestartStamp,
  isThirdParty,
  knownReaction,
  knownWriter,
} from './parties.ts';
import { changedHands, type Field, type FieldChange, type Write } from './write.ts';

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
  if (was && !is && mayBeStripped(was, write)) return strip(was, history, write);
  if (!write.detail) return undefined;
  // Before 1.22, a write to the scale subresource recorded no manager.
  if (is && write.detail.idle && is.key !== 'spec.replicas') return { pattern: 'echo', needed: 4 };
  if (is && isThirdParty(write.after, is)) return churn(is, history, write);
  const field = is ?? was;
  const loops = field && mayLoop(field, write) && !isByHand(field) && hadValue(history, is);
  return loops ? { pattern: 'loop', needed: 4 } : undefined;
}

function takesOver(was: Field, is: Field, { detail }: Write): boolean {
  // Without managedFields only the value can tell. A catalogued key is one tool's, and often a status.
  if (!detail && was.writers.length + is.writers.length === 0) return !is.known;
  return changedHands(was, is);
}

/** An operator may switch its own notes back and forth. A pod template, or what a deployer applies, should settle. */
function mayLoop({ location, writers }: Field, { detail }: Write): boolean {
  if (!detail || writers.length === 0) return false;
  return (location === 'template' && detail.rolls !== 'never') || writers.some(isDeployer);
}

function flip(is: Field, history: History): Round | undefined {
  // A field that only passes on to new hands is not being fought over.
  if (!hadSide(history, is) || (isAutoscaling(is) && isAutoscaling(history.field))) return undefined;
  // Nor is one that only moves forward, until a side puts its value back.
  if (!hadValue(history, is)) return { pattern: 'flip', needed: Infinity };
  // One deploy that resets an autoscaled workload already makes two rounds.
  return { pattern: 'flip', needed: is.path ? 3 : 2 };
}

function removersOf({ writers }: Field, { detail }: Write): string[] {
  return difference(detail?.by ?? [], writers).filter((manager) => !isInteractive(manager));
}

function mayBeStripped(was: Field, write: Write): boolean {
  if (write.detail?.by.some((manager) => was.writers.includes(manager))) return false;
  return (
    isThirdParty(write.before, was) ||
    removersOf(was, write).length > 0 ||
    (write.detail !== undefined && was.writers.some(isDeployer))
  );
}

/** Three removals make a conflict. It takes one less if the remover shows, and one less if a removal does harm. */
function strip(was: Field, history: History, write: Context): Round {
  const { before, detail, upgrade } = write;
  if (!detail) return { pattern: 'strip', needed: 3 };
  if (upgrade) return { pattern: 'strip', needed: 5 };
  const stamp = isRestartStamp(was);
  const reaction = knownReaction(before, was);
  const removerShows =
    removersOf(was, write).length > 0 ||
    reaction === 'strips' ||
    reaction === 'restarts' ||
    (stamp && !isRequested(was));
  const harms =
    (was.location === 'template' && detail.rolls !== 'never') || (removerShows && isNeeded(before, was));
  const manualEdit = isByHand(was) && !stamp;
  const needed = 3 - Number(removerShows) - Number(harms && !manualEdit);
  // The first removal of a field that was there all along could be a clean-up.
  return { pattern: 'strip', needed: history.last ? needed : Math.max(needed, 2) };
}

function churn(is: Field, history: History, { detail, upgrade, newImage }: Context): Round | undefined {
  if (is.location !== 'template' || detail?.rolls === 'never' || upgrade) return undefined;
  if (history.last?.type === 'removed' || history.last?.type === 'recreated') return undefined;
  if (isByHand(is) || is.writers.some(isDeployer) || isKubernetesKey(is) || is.writers.length === 0)
    return undefined;
  // A new image is a normal rollout, whoever sets it and whatever it notes beside it.
  if (is.path ? !isRestartStamp(is) : newImage) return undefined;
  // Someone asked a tool such as Reloader to restart the pods, so it gets the benefit of one more.
  return { pattern: 'churn', needed: knownWriter(is) ? 3 : 2 };
}
