import { isDestructive } from '../owners/owner.ts';
import { ownerOf } from '../owners/registry.ts';
import type { TagStatus } from '../owners/tags.ts';
import { ruleOf, type Judgement } from '../policy/judge.ts';
import { GUARD_NAME, MARKER_KEY } from '../policy/objects.ts';
import { reasonFor } from '../policy/reasons.ts';
import { findAnnotation, type Annotation, type Subject } from '../policy/subject.ts';
import type { Contest, Moment, Ruling } from './breaker.ts';
import type { Tracked } from './inventory.ts';
import type { Loss } from './keepsakes.ts';
import type { Memory } from './memory.ts';
import { describeTag, MARKED } from './tags.ts';

export interface Situation extends Moment {
  readonly id: string;
  readonly tracked: Tracked;
  readonly judgements: readonly Judgement[];
  readonly loss?: Loss;
  /** Why nothing may be written, as a sentence. */
  readonly halted?: string;
  readonly resumed: string;
  /** Whether `tag.marker` is set. */
  readonly marks: boolean;
}

export interface Left {
  readonly type: 'polluted' | 'foreign' | 'tag-failed' | 'lost';
  readonly annotation: Annotation;
  readonly why: string;
}

/** What one look at one object comes to. All of its changes go into one patch. */
export interface Plan {
  readonly remove: Judgement[];
  readonly restore: Annotation[];
  /** The keys that the marker must list. */
  readonly marked: Judgement[];
  /** The marker's new value, or null to delete it. Absent if it is right as it is. */
  marker?: string | null;
  readonly left: Left[];
  wakeAt: number;
}

export function contestOf(id: string, { key, writers }: Annotation): Contest {
  return { id, key, writers };
}

/** Until a tag is in force removal must go on, and where none can be had the owner's default stands in. */
function stanceFor(
  subject: Subject,
  { decision }: Judgement,
  tag: TagStatus | undefined,
): 'hold' | 'persist' {
  const chosen = ruleOf(decision)?.onFight;
  const onFight = chosen && chosen !== 'tag' ? chosen : ownerOf(subject)?.onFight;
  return tag?.status === 'pending' || onFight === 'persist' ? 'persist' : 'hold';
}

export function keysToTag(situation: Situation, { breaker }: Memory): Judgement[] {
  return situation.judgements.filter(
    ({ annotation, decision }) =>
      decision.action === 'tag' ||
      (decision.action === 'remove' &&
        ruleOf(decision)?.onFight === 'tag' &&
        breaker.isFight(contestOf(situation.id, annotation), situation)),
  );
}

export function makePlan(situation: Situation, tags: ReadonlyMap<string, TagStatus>, memory: Memory): Plan {
  const plan: Plan = { remove: [], restore: [], marked: [], left: [], wakeAt: Infinity };
  for (const judgement of situation.judgements) {
    const { annotation, decision } = judgement;
    if (decision.action === 'report') leave(plan, judgement, reasonFor(judgement));
    else if (decision.action === 'none') continue;
    else if (situation.halted) leave(plan, judgement, situation.halted);
    else planKey(plan, judgement, tags.get(annotation.key), situation, memory);
  }
  planRestores(plan, situation, memory);
  if (!situation.halted) planMarker(plan, situation, memory);
  return plan;
}

function leave(plan: Plan, { annotation, decision }: Judgement, why: string): void {
  plan.left.push({ type: decision.verdict === 'polluted' ? 'polluted' : 'foreign', annotation, why });
}

function obey(plan: Plan, ruling: Ruling): boolean {
  if (!ruling.go) plan.wakeAt = Math.min(plan.wakeAt, ruling.until);
  return ruling.go;
}

function planKey(
  plan: Plan,
  judgement: Judgement,
  tag: TagStatus | undefined,
  situation: Situation,
  memory: Memory,
): void {
  const { annotation, decision } = judgement;
  const { id, tracked, resumed } = situation;
  const contest = contestOf(id, annotation);

  if (tag?.status === 'cannot-tag') {
    plan.left.push({ type: 'tag-failed', annotation, why: describeTag(tag) });
    if (decision.action === 'tag') return;
  } else if (tag && tag.status !== 'pending') {
    if (tag === MARKED) plan.marked.push(judgement);
    if (tag.status === 'not-needed') leave(plan, judgement, describeTag(tag));
    if (decision.action === 'remove') memory.breaker.concede(contest, situation);
    else memory.breaker.forget(id, annotation.key);
    return;
  }

  if (decision.action === 'tag' && !tag) return;
  if (tracked.rebornWith?.delete(annotation.key)) memory.breaker.hold(contest, 'recreated', situation);
  if (!obey(plan, memory.breaker.rule(contest, stanceFor(tracked.subject, judgement, tag), situation)))
    return;
  if (decision.verdict === 'foreign' && !memory.stops.admitUnlisted(id, resumed, situation)) {
    return leave(plan, judgement, 'Removals under "unlisted" have stopped.');
  }
  plan.remove.push(judgement);
}

export function whyNotRestore(subject: Subject, annotation: Annotation): string | undefined {
  const owner = ownerOf(subject);
  if (!owner || !isDestructive(owner.reaction(subject, annotation))) return undefined;
  return `It is not restored, because ${owner.name} would answer with a recreation or a restart.`;
}

function planRestores(plan: Plan, situation: Situation, { breaker }: Memory): void {
  const { id, tracked, loss, halted } = situation;
  for (const { annotation, action } of loss?.keys ?? []) {
    const why =
      action === 'report'
        ? 'It is not restored, because its "preserve" entry has the action "report".'
        : (halted ?? whyNotRestore(tracked.subject, annotation));
    if (!why && obey(plan, breaker.rule(contestOf(id, annotation), 'hold', situation)))
      plan.restore.push(annotation);
    else plan.left.push({ type: 'lost', annotation, why: why ?? 'The breaker holds.' });
  }
}

export function awaitsApplications({ decision }: Judgement): boolean {
  return decision.restraint === 'applications-unknown';
}

/** A marker that someone else wrote or declared is theirs. One with no known writer is, unless the guard writes markers. */
export function ownMarker({ tracked, marks }: Situation): Annotation | undefined {
  const marker = findAnnotation(tracked.subject, MARKER_KEY);
  if (!marker || marker.declared) return undefined;
  const { writers } = marker;
  return (writers.length > 0 ? writers.every((writer) => writer === GUARD_NAME) : marks) ? marker : undefined;
}

function planMarker(plan: Plan, situation: Situation, { breaker }: Memory): void {
  const { id, tracked, judgements } = situation;
  if (judgements.some(awaitsApplications)) return;
  const found = findAnnotation(tracked.subject, MARKER_KEY);
  const listed = new Set(found?.value?.split(',').map((key) => key.trim()));
  const fail = (reason: string): void => {
    for (const { annotation } of plan.marked.filter((each) => !listed.has(each.annotation.key)))
      plan.left.push({ type: 'tag-failed', annotation, why: `Cannot tag: ${reason}` });
  };
  if (found && !ownMarker(situation))
    return fail("the marker is someone else's. Add the key where it is set.");

  const wanted = plan.marked
    .map(({ annotation }) => annotation.key)
    .sort()
    .join(',');
  // An owner that strips the marker, or declares it, would otherwise be fought for ever.
  const mayWrite = (): boolean =>
    obey(plan, breaker.rule({ id, key: MARKER_KEY, writers: [] }, 'hold', situation));
  if (wanted === '') {
    if (found && (found.writers.length > 0 || mayWrite())) plan.marker = null;
  } else if (wanted !== found?.value) {
    if (mayWrite()) plan.marker = wanted;
    else fail('something keeps taking the marker off.');
  }
}

export function changesOf({ remove, restore, marker }: Plan): Map<string, string | null> {
  const changes = new Map<string, string | null>(remove.map(({ annotation }) => [annotation.key, null]));
  for (const { key, value = '' } of restore) changes.set(key, value);
  if (marker !== undefined) changes.set(MARKER_KEY, marker);
  return changes;
}
