import { groupBy } from 'es-toolkit';
import type { Config } from '../../config/schema.ts';
import type { KeyFight, Left } from '../outcomes/object-conditions.ts';
import { ownerOf } from '../../tools/owners.ts';
import { isRemovedWhilePending, type TagStatus } from '../../policy/tagging.ts';
import { REFUSALS, writeGate, type GateInputs } from '../../policy/gate.ts';
import {
  isActionable,
  isUnlistedRemoval,
  ruleOf,
  type Decision,
  type Judgement,
} from '../../policy/judge.ts';
import { MARKER_KEY } from '../../objects/objects.ts';
import type { Loss } from '../../policy/preserve.ts';
import { reasonFor } from '../../policy/reasons.ts';
import { bareAnnotation, heldByOwner, type Annotation, type Subject } from '../../objects/subject.ts';
import { countedBy, tallyId, type ObjectState, type Tally } from '../../state/object-state.ts';
import { heldUntil } from '../../state/stored.ts';
import type { UnlistedRoom } from '../../state/stops.ts';
import { REWRITE_INTERVAL } from '../tagging/tagger.ts';
import { describeTag, MARKED } from '../tagging/tags.ts';
import {
  concede,
  hasFight,
  hold,
  isFight,
  NEW_TALLY,
  reviewFights,
  rule,
  type Clock,
  type KeyStanding,
  type Review,
} from './breaker.ts';
import { planMarker } from './marker.ts';
import type { Patch } from './patch.ts';
import { awaitsApplications, whyNotRestore } from './verdicts.ts';

interface PlanInputs extends GateInputs {
  readonly config: Config;
  readonly judgements: readonly Judgement[];
  /** From `overruledByTeam`. These keys stay, and are reported. */
  readonly overruled?: readonly Judgement[];
  readonly loss?: Loss;
  /** How the owner's setting stands, for each of `keysToTag`. */
  readonly tags: ReadonlyMap<string, TagStatus>;
  readonly unlistedRoom: UnlistedRoom;
}

export interface Plan {
  /** What to do. */
  readonly patch: Patch;
  /** What to say. */
  readonly left: readonly Left[];
  readonly fights: readonly KeyFight[];
  /** How many keys a rule matches, and stay. */
  readonly polluted: number;
  /** What to remember, whether or not the patch lands. */
  readonly state: ObjectState;
  /** Whether this object is one more than `unlisted` may change. */
  readonly stopsUnlisted: boolean;
  /** When time alone could change the plan. */
  readonly wakeAt: number;
}

/** What to do about one key. */
interface Step {
  readonly act?: 'remove' | 'mark' | 'stop-unlisted';
  readonly left?: Omit<Left, 'annotation'>;
  /** The key's next tally, or null to forget it. */
  readonly tally?: Tally | null;
  readonly waitUntil?: number;
}

// About the time that a patch takes to be refused.
const BUSY_RETRY = 200;

/** Decides what happens to one object. It changes nothing, and reads no clock. */
export function plan(subject: Subject, inputs: PlanInputs, state: ObjectState, now: number): Plan {
  const { config, judgements, overruled = [], loss } = inputs;
  const clock = { now, settings: config.breaker };
  const refusal = writeGate({ via: 'patch', terminating: subject.deleting }, inputs, now);
  const lastRemoval = [...(state.breaker?.values() ?? [])].reduce(
    (last, { removals }) => Math.max(last, removals.at(-1) ?? 0),
    0,
  );

  let tallies: Map<string, Tally> | undefined;
  let wakeAt = Infinity;
  const left: Left[] = [];
  const take = (annotation: Annotation, step: Step): Step => {
    const key = tallyId(annotation);
    if (step.left) left.push({ ...step.left, annotation });
    if (step.tally === null && state.breaker?.has(key)) (tallies ??= new Map(state.breaker)).delete(key);
    else if (step.tally?.fight) (tallies ??= new Map(state.breaker)).set(key, step.tally);
    wakeAt = Math.min(wakeAt, step.waitUntil ?? Infinity);
    return step;
  };
  const breakerAllows = (annotation: Annotation): boolean =>
    !take(annotation, rule(tallyOf(state, annotation), { writers: [], onFight: 'hold' }, clock)).waitUntil;

  const {
    remove = [],
    mark: marked = [],
    ...rest
  } = groupBy(
    judgements,
    (judgement) =>
      take(judgement.annotation, planKey(subject, judgement, inputs, { state, lastRemoval, clock })).act ??
      'none',
  );

  for (const { annotation, decision } of overruled)
    take(annotation, leave(decision, "The team's allowlist keeps it, so the guard does not remove it."));

  const restore = (loss?.keys ?? []).flatMap((lost) => {
    const { annotation } = lost;
    const why = whyNotRestore(subject, lost) ?? (refusal && REFUSALS[refusal]);
    if (!why && breakerAllows(annotation)) return annotation;
    left.push({
      type: 'lost',
      annotation,
      why: why ?? 'The key is in a fight, so the guard waits before it restores it again.',
    });
    return [];
  });

  const { marker, left: unmarked = [] } =
    refusal || judgements.some(awaitsApplications)
      ? {}
      : planMarker(subject, marked, judgements, config.tag, () => breakerAllows(bareAnnotation(MARKER_KEY)));

  const patch = { remove, restore, marked, marker, loss };
  const review = fightsOn(subject, judgements, patch, tallies ?? state.breaker, clock);
  const staying = new Set([...left, ...unmarked].map(({ annotation }) => annotation));
  const stays = ({ annotation, decision }: Judgement): boolean =>
    decision.verdict === 'polluted' &&
    (staying.has(annotation) || now < heldUntil(review.tallies?.get(annotation.key)?.fight));
  return {
    patch,
    left: left.concat(unmarked),
    polluted: judgements.concat(overruled).filter(stays).length,
    fights: review.fights,
    state: { ...state, breaker: review.tallies, recreatedWith: unheld(state.recreatedWith, review.tallies) },
    stopsUnlisted: 'stop-unlisted' in rest,
    wakeAt: Math.min(wakeAt, review.wakeAt),
  };
}

/** The keys whose owner's setting must be read, and perhaps written, before there can be a plan. */
export function keysToTag(judgements: readonly Judgement[], state: ObjectState, clock: Clock): Judgement[] {
  return judgements.filter(
    ({ annotation, decision }) =>
      decision.action === 'tag' ||
      (decision.action === 'remove' &&
        ruleOf(decision)?.onFight === 'tag' &&
        isFight(tallyOf(state, annotation), clock)),
  );
}

interface KeyContext {
  readonly state: ObjectState;
  readonly lastRemoval: number;
  readonly clock: Clock;
}

function planKey(subject: Subject, judgement: Judgement, inputs: PlanInputs, context: KeyContext): Step {
  const { annotation, decision } = judgement;
  if (decision.action === 'none') return {};
  if (decision.action === 'report') return leave(decision, reasonFor(judgement));
  const write = {
    via: 'patch',
    terminating: subject.deleting,
    unlisted: isUnlistedRemoval(decision),
  } as const;
  const refusal = writeGate(write, inputs, context.clock.now);
  if (refusal) return leave(decision, REFUSALS[refusal]);

  const tag = inputs.tags.get(annotation.key);
  if (!tag) return decision.action === 'remove' ? planRemoval(subject, judgement, inputs, context) : {};
  if (tag.status === 'pending')
    return isRemovedWhilePending(subject, judgement)
      ? planRemoval(subject, judgement, inputs, context)
      : leave(decision, describeTag(tag));
  if (annotation.location === 'template' && tag.status === 'tagged') return {};

  const retry = context.clock.now + REWRITE_INTERVAL;
  if (tag.status === 'cannot-tag') {
    const step = decision.action === 'remove' ? planRemoval(subject, judgement, inputs, context) : {};
    return {
      ...step,
      left: { type: 'tag-failed', why: describeTag(tag) },
      waitUntil: Math.min(retry, step.waitUntil ?? retry),
    };
  }
  return {
    ...(tag.status === 'not-needed' && leave(decision, describeTag(tag))),
    act: tag === MARKED ? 'mark' : undefined,
    tally:
      decision.action === 'remove'
        ? concede(tallyOf(context.state, annotation), annotation.writers, context.clock)
        : null,
    waitUntil: tag.status === 'adopted' ? retry : undefined,
  };
}

function planRemoval(
  subject: Subject,
  { annotation, decision }: Judgement,
  inputs: PlanInputs,
  context: KeyContext,
): Step {
  const { state, lastRemoval, clock } = context;
  const { key, writers } = annotation;
  const earlier = tallyOf(state, annotation);
  const isRecreated = state.recreatedWith?.has(key) || wouldRecreateAgain(subject, annotation, earlier);
  const tally = isRecreated ? hold(earlier, 'recreated', writers, clock) : earlier;
  // Where no tag can be had, the owner's default stands in.
  const chosen = ruleOf(decision)?.onFight;
  const persists =
    isFight(tally, clock) &&
    (inputs.tags.get(key)?.status === 'pending' ||
      (chosen && chosen !== 'tag' ? chosen : ownerOf(subject)?.onFight) === 'persist');
  const ruling = rule(tally, { writers, onFight: persists ? 'persist' : 'hold', lastRemoval }, clock);
  if (ruling.waitUntil) return ruling;
  if (!isUnlistedRemoval(decision) || inputs.unlistedRoom === 'free') return { ...ruling, act: 'remove' };
  if (inputs.unlistedRoom === 'busy') return { ...ruling, waitUntil: clock.now + BUSY_RETRY };
  return { ...ruling, ...leave(decision, REFUSALS['unlisted-stopped']), act: 'stop-unlisted' };
}

/** Whether a removal has cost a recreation, or is known to. A person who made the object again is no such sign. */
function wouldRecreateAgain(subject: Subject, annotation: Annotation, { fight, removals }: Tally): boolean {
  if (fight?.cause !== 'recreated' || !heldByOwner(subject, annotation)) return false;
  if (annotation.writers.every(subject.tools.isInteractive)) return false;
  return removals.length > 0 || ownerOf(subject)?.knownReaction(subject, annotation) === 'recreates';
}

function leave({ verdict }: Decision, why: string): Step {
  return { left: { type: verdict === 'polluted' ? 'polluted' : 'foreign', why } };
}

function tallyOf({ breaker }: ObjectState, annotation: Annotation): Tally {
  return breaker?.get(tallyId(annotation)) ?? NEW_TALLY;
}

/** A key that came with a recreation is held once. After that the breaker has it. */
function unheld(
  keys: ObjectState['recreatedWith'],
  tallies: ObjectState['breaker'],
): ObjectState['recreatedWith'] {
  if (!keys) return undefined;
  const waiting = [...keys].filter((key) => tallies?.get(key)?.fight?.stance !== 'hold');
  return waiting.length > 0 ? new Set(waiting) : undefined;
}

/** The fights that go on over an object's keys, given their verdicts now. */
function fightsOn(
  { tools }: Subject,
  judgements: readonly Judgement[],
  { loss, marked }: Patch,
  tallies: ObjectState['breaker'],
  clock: Clock,
): Omit<Review, 'fights'> & { fights: KeyFight[] } {
  if (!hasFight(tallies)) return { tallies, fights: [], wakeAt: Infinity };
  const present = new Map(
    judgements
      .filter(({ annotation }) => annotation.location === 'metadata')
      .map((each) => [each.annotation.key, each]),
  );
  const lost = new Set(
    loss?.keys.filter(({ annotation }) => !annotation.finalizer).map(({ annotation }) => tallyId(annotation)),
  );
  const isPreserved = (key: string): boolean => {
    const decision = present.get(key)?.decision;
    if (lost.has(key) || countedBy(key).label) return true;
    return decision?.verdict === 'allowed' && decision.by === 'preserve';
  };
  const standingOf = (key: string): KeyStanding => {
    const judgement = present.get(key);
    if (lost.has(key)) return 'contested';
    if (key === MARKER_KEY) return judgement || marked.length === 0 ? 'quiet' : 'contested';
    if (!judgement || isPreserved(key)) return 'quiet';
    return isActionable(judgement.decision) || awaitsApplications(judgement) ? 'contested' : 'accepted';
  };

  const review = reviewFights(tallies, standingOf, clock);
  const fights = review.fights
    .filter(([key]) => key !== MARKER_KEY)
    .map(([id, fight]) => {
      const counted = countedBy(id);
      const facts = { writers: fight.writers, known: tools.catalogueEntry(counted.key) };
      const annotation = { ...bareAnnotation(counted.key, facts), ...counted };
      return { annotation, fight, preserved: isPreserved(id) };
    });
  return { ...review, fights };
}
