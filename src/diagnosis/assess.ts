/** Runs the checks on one object, and joins their results and the guard's verdicts into one assessment for each key. */
import { compact, groupBy, memoize, once, partition, uniqBy } from 'es-toolkit';
import { fieldId, type Field } from '../objects/diff.ts';
import {
  findAnnotation,
  LAST_APPLIED,
  mainManagers,
  objectId,
  type Key,
  type Subject,
} from '../objects/subject.ts';
import { ruleOf, type Judgement } from '../policy/judge.ts';
import { lineOf, reasonFor } from '../policy/reasons.ts';
import { isRemovedWhilePending, tagRoute, type TagRoute } from '../policy/tagging.ts';
import { stopsAtConflict } from '../tools/hooks/signs.ts';
import { mainOwnerOf } from '../tools/owners.ts';
import { isTolerant, REACTIONS } from '../tools/reactions.ts';
import { isAddedAtAdmission, toolOf } from '../tools/writers.ts';
import {
  withRisks,
  worstFirst,
  type Advice,
  type Assessment,
  type Finding,
  type Fix,
  type Risk,
  type WithRisk,
} from './assessment.ts';
import type { Context, Evidence, FixContext, Result, StoredJudgement } from './check.ts';
import { CHECKS } from './checks/index.ts';
import type { SeenConflict } from './conflict/history.ts';
import { copiedFrom } from './copies.ts';
import { keysOf } from './detail.ts';
import { adviceFor } from './fixes/advice.ts';
import { checkedAdvice } from './fixes/checks.ts';
import { pathAdvice } from './fixes/conflicts.ts';
import { shareFixes } from './fixes/sharing.ts';
import { reactionTo } from './foreign.ts';
import { streaksOf } from './rollouts.ts';
import { leading } from './wording.ts';

export interface Scope {
  /** Only these keys, each with an assessment. They need not be on the object, and it need not have `detail`. */
  readonly keys?: readonly Field[];
  /** Whether the user says that those keys do harm, which no check need bear out. No other key then shares their fix. */
  readonly harmful?: boolean;
  /** Also gives a finding for the keys that the guard keeps without a word. */
  readonly all?: boolean;
}

type Coded = Result & { readonly code: string };

/** All that was said about one key. */
interface Entry {
  readonly key: Field;
  readonly results: Coded[];
  judgement?: StoredJudgement;
  /** Whether the caller named the key, and so wants a fix for it. */
  asked: boolean;
}

type Draft = Omit<Assessment, 'fixes' | 'isFixable'> & { readonly advice?: Result['fixes'] };

const NONE: readonly never[] = [];
const noFixes = (): readonly Fix[] => NONE;

/** A risk does not depend on the verdict: an allowed or protected key can still make an owner recreate. */
export function assess(subject: Subject, evidence: Evidence, scope: Scope = {}): Assessment[] {
  const shared = once(() => fixesByDraft(subject, evidence, scope));
  return draftsOf(contextOf(subject, evidence, scope.keys), scope).map(({ advice, ...draft }, index) => ({
    isFixable: advice !== undefined,
    fixes: advice ? () => shared()[index] ?? NONE : noFixes,
    ...draft,
  }));
}

/** It runs the checks again. To keep their results until a fix is wanted would take 2 KB for each object. */
function fixesByDraft(subject: Subject, evidence: Evidence, scope: Scope): Fix[][] {
  const known: FixContext = { subject, ...evidence, ...evidence.surroundings?.() };
  const byKey = draftsOf(contextOf(subject, evidence, scope.keys), scope).map(({ key, advice }) =>
    advice ? checkedAdvice(known, key, advice(known)) : NONE,
  );
  return shareFixes(subject, byKey);
}

function draftsOf(context: Context, { keys, all, harmful }: Scope): Draft[] {
  const entries = new Map<string, Entry>();
  const entryOf = (key: Field): Entry => {
    const id = fieldId(key);
    const entry = entries.get(id) ?? { key, results: [], judgement: undefined, asked: false };
    entries.set(id, entry);
    return entry;
  };
  const { risksOnly } = context;
  const judgements = risksOnly ? undefined : context.judgements;
  for (const judgement of judgements ?? NONE) entryOf(judgement.annotation).judgement = judgement;
  // The caller's key may state another value than the object has.
  for (const key of keys ?? NONE) Object.assign(entryOf(key), { key, asked: true });
  for (const { code, run } of CHECKS)
    for (const result of run(context))
      if (!risksOnly || result.finding || !isAboutVerdict(result))
        entryOf(result.key).results.push({ code, ...result });

  const [replaced, others] = partition([...entries.values()], ({ results }) =>
    results.some(({ finding }) => finding),
  );
  for (const entry of others) if (!all && !isNotable(entry)) entry.judgement = undefined;
  return [...others, ...replaced]
    .filter(({ judgement, asked, results }) => asked || (!harmful && (judgement ?? results.length > 0)))
    .map((entry) => combine(context, entry, harmful));
}

/** What `watch` reports. It predicts nothing. */
export function assessConflicts(conflicts: readonly SeenConflict[]): WithRisk[] {
  const byObject = groupBy(conflicts, ({ subject }) => `${subject.namespace}/${objectId(subject)}`);
  return Object.values(byObject).flatMap(([first, ...others]) =>
    first
      ? withRisks(assess(first.subject, { targets: {}, conflicts: [first, ...others] }, { keys: [] }))
      : [],
  );
}

/** The fixes for one key that has no assessment. */
export function offered(context: FixContext, key: Field, advice: readonly Advice[]): Fix[] {
  return shareFixes(context.subject, [checkedAdvice(context, key, advice)]).flat();
}

function contextOf(subject: Subject, evidence: Evidence, asked: Scope['keys']): Context {
  const keys = asked?.filter(({ path }) => !path) ?? keysOf(subject);
  const unstored = (subject.detail?.unstored ?? NONE).filter(
    ({ key }) => asked?.some((each) => each.key === key) ?? true,
  );
  const owner = mainOwnerOf(subject);
  const reaction = memoize((key: Key) => owner && reactionTo(subject, owner, key, evidence));
  const streaks = evidence.rollouts ? streaksOf(subject, evidence.rollouts, evidence.owningResource) : NONE;
  // V8 is many times slower where fields follow a spread.
  return { subject, owner, keys, unstored, streaks, reactionTo: reaction, ...evidence };
}

/** Whether the guard's verdict is worth listing. A risk alone does not make it so. */
function isNotable({ judgement, results }: Entry): boolean {
  if (!judgement) return false;
  const { action, verdict, restraint } = judgement.decision;
  const isUndecided = restraint === 'applications-unknown' || judgement.doubt !== undefined;
  return action !== 'none' || verdict === 'polluted' || isUndecided || results.some(isAboutVerdict);
}

function isAboutVerdict({ risk, unknown }: Result): boolean {
  return !risk && !unknown;
}

function combine(context: Context, { key, results, judgement, asked }: Entry, harmful?: boolean): Draft {
  const { subject } = context;
  const worst = worstOf(results);
  const standing = worst ? [worst, ...results.filter(isAboutVerdict)] : results;
  const finding = findingOf(context, standing, judgement);
  const advice = (known: FixContext): Advice[] =>
    uniqBy(
      standing.flatMap(
        ({ fixes, risk }) => fixes?.(known) ?? (risk ? adviceFor(known, key, risk.effect) : []),
      ),
      ({ text }) => text,
    );
  const general = (known: FixContext): Advice[] =>
    key.path ? pathAdvice(known, key, key.path) : adviceFor(known, key, harmful ? 'fight' : undefined);
  const isExplained = standing.some(({ unknown }) => !unknown);
  const tool = toolOf(subject, worst?.key ?? key);
  const needsFix = asked || (judgement && isTroubled(context, judgement));
  return {
    subject,
    key,
    tool: tool?.name,
    isToolsWrite: tool?.wrote ?? false,
    checks: standing.length > 0 ? standing.map(({ code }) => code) : NONE,
    finding,
    risk: worst?.risk,
    unknown: standing.find(({ unknown }) => unknown)?.unknown,
    advice: isExplained ? advice : needsFix ? general : undefined,
  };
}

/** A conflict that was seen takes the place of a prediction, even of a worse one. */
function worstOf(results: readonly Coded[]): Coded | undefined {
  const risks = results.filter((each): each is Coded & { risk: Risk } => each.risk !== undefined);
  return risks.find(({ risk }) => risk.conflict) ?? risks.sort(worstFirst)[0];
}

/** Whether a key without a risk still calls for a fix. */
function isTroubled(context: Context, { annotation, decision }: Judgement): boolean {
  const reaction = context.reactionTo(annotation)?.reaction ?? 'keeps';
  if (reaction === 'ignores') return false;
  const minds = !isTolerant(reaction) && reaction !== 'unknown';
  return minds || decision.action !== 'none' || decision.verdict === 'polluted';
}

function findingOf(
  context: Context,
  results: readonly Result[],
  judgement?: StoredJudgement,
): Finding | undefined {
  const given = results.find(({ finding }) => finding)?.finding;
  if (given) return { verdict: given.verdict, action: 'report', reason: given.reason };
  if (!judgement) return undefined;

  const { annotation, decision, withheld, doubt } = judgement;
  const route = decision.action === 'tag' ? tagRoute(context.subject, judgement, context.targets) : undefined;
  const removesFirst = awaitsTag(context, judgement, route) || undefined;
  return {
    verdict: decision.verdict,
    // The other causes pass, but a deletion does not.
    action: withheld?.by === 'terminating' ? 'report' : decision.action,
    undecided: decision.restraint === 'applications-unknown' || doubt ? true : undefined,
    reason: fullReason(judgement, removesFirst),
    warning: results.find(({ warning }) => warning)?.warning,
    rule: ruleOf(decision)?.name,
    line: lineOf(decision),
    team: decision.verdict === 'allowed' ? decision.team : undefined,
    copiedFrom: copiedFrom(context.subject, annotation, context.owningResource),
    reaction: describeReaction(context, annotation),
    tag: route?.via === 'nothing' ? { status: route.status, reason: route.reason } : undefined,
    removesFirst,
    withheld: withheld?.by,
    doubt,
  };
}

function fullReason(judgement: StoredJudgement, removesFirst?: true): string {
  return compact([
    reasonFor(judgement),
    removesFirst && 'Until the operator has restarted with the tag, the guard removes the key.',
    judgement.withheld?.reason,
    judgement.doubt && `This is not certain: ${judgement.doubt}.`,
  ]).join(' ');
}

function awaitsTag({ subject, reactionTo }: Context, judgement: Judgement, route?: TagRoute): boolean {
  if (route?.via !== 'setting' || !route.setting.readAtStartBy) return false;
  return (
    isRemovedWhilePending(subject, judgement) && reactionTo(judgement.annotation)?.reaction !== 'ignores'
  );
}

function describeReaction({ subject, owner, reactionTo }: Context, key: Key): string | undefined {
  const { reaction, sign } = reactionTo(key) ?? {};
  if (!owner || !reaction) return undefined;
  // The webhook puts the key back into the write that takes it out, so only the risk can say what follows.
  if (reaction === 'restarts' && key.location === 'template' && isAddedAtAdmission(subject, key))
    return undefined;
  const probably = sign && reaction !== 'unknown' ? 'probably ' : '';
  const late =
    reaction === 'ignores' && owner.says('readsAtStart') ? ' It reads that setting only when it starts.' : '';
  const unless = reaction === 'keeps' && owner.role === 'deployer' ? unlessOverwritten(subject, key) : '';
  return `${leading(owner.name)} ${probably}${REACTIONS[reaction]}${unless}.${late}`;
}

/** Without a copy of the manifest, a key that was overwritten looks just like one that was added. */
function unlessOverwritten(subject: Subject, { declared, writers }: Key): string {
  if (declared || writers.some(subject.tools.isDeployer) || findAnnotation(subject, LAST_APPLIED)) return '';
  const fails = mainManagers(subject).some(
    (each) => subject.appliers.includes(each) && stopsAtConflict(each),
  );
  return `, unless what it deploys sets the key too. Then it ${fails ? 'fails with a conflict' : 'may set the value back'} at its next apply`;
}
