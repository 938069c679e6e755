import { memoize, uniq } from 'es-toolkit';
import { getDomain } from 'tldts';
import { MERGED_MANAGERS } from '../objects/attribution.ts';
import { inDomain } from '../objects/keys.ts';
import { membership, type Applications, type Membership, type Scope } from './membership.ts';
import { groupOf } from '../objects/objects.ts';
import {
  allowsKey,
  allWritersMatch,
  coversObject,
  preserveEntry,
  ruleMatches,
  type Action,
  type AllowEntry,
  type Policy,
  type Rule,
  type Unlisted,
} from './policy.ts';
import { heldByMainOwner, heldByOwner, type Annotation, type Subject } from '../objects/subject.ts';
import { isGeneric } from '../tools/tools.ts';
import { isNamedLikeOperator } from '../tools/subject.ts';
import { bareKeyOwner, HIDING_MANAGERS, isThirdPartys, mayBeThirdPartys } from '../tools/writers.ts';

export interface JudgeInputs {
  readonly policy: Policy;
  readonly applications: Applications;
  readonly now: number;
  /** Keys of this object that `undo` or `exempt` took out of the guard's hands. */
  readonly exempt?: ReadonlySet<string>;
  /** Keys of this object that an owner held until another manager took them. */
  readonly overwritten?: ReadonlySet<string>;
  /** Present at admission, where nothing has been stored yet. Only a real review knows the user. */
  readonly admission?: { readonly user?: string };
}

/** Why the action is milder than the configured one. */
export type Restraint =
  | 'template'
  | 'overwritten'
  | 'editor'
  | 'no-owner'
  | 'operator-hidden'
  | 'operator-name'
  | 'kubectl'
  | 'out-of-scope'
  | 'applications-unknown';

export type Decision = { readonly action: Action; readonly restraint?: Restraint } & (
  | {
      readonly verdict: 'protected';
      readonly by: string;
      /** Whether an entry under `tools` could give the key to its writer. */
      readonly liftable?: true;
      /** The rule that would act then. */
      readonly blocks?: Rule;
    }
  | {
      readonly verdict: 'allowed';
      readonly by: 'allow' | 'preserve' | 'exemption';
      readonly line?: number;
      readonly team?: true;
    }
  | { readonly verdict: 'declared' | 'load-bearing' | 'owner' | 'unattributed' }
  | { readonly verdict: 'member'; readonly rule: Rule; readonly of: string }
  | { readonly verdict: 'polluted'; readonly rule: Rule }
  | { readonly verdict: 'foreign'; readonly unlisted: Unlisted }
);

export type Verdict = Decision['verdict'];

export interface Judgement {
  readonly annotation: Annotation;
  readonly decision: Decision;
}

/** With what depends on the object alone. A tenant's selectors can be long, so they are not tried for each key. */
interface ObjectInputs extends JudgeInputs {
  readonly allow: readonly AllowEntry[];
  readonly membershipIn: (scope: Scope | undefined) => Membership;
}

/** The one source of verdicts, for the controller, the webhook and the commands. */
export function judge(subject: Subject, given: JudgeInputs): Judgement[] {
  const { policy, applications, now } = given;
  const inputs: ObjectInputs = {
    ...given,
    allow: policy.allow.filter(
      ({ until = Infinity, objects }) => now < until && coversObject(objects, subject),
    ),
    membershipIn: memoize((scope: Scope | undefined) => membership(subject, scope, applications)),
  };
  const groups = [
    subject.type.group,
    ...subject.ownerReferences.map(({ apiVersion }) => groupOf(apiVersion)),
  ];
  const domains = ownerDomains(groups);
  return subject.annotations.map((annotation) => {
    const unprotected = (): Decision =>
      permission(subject, annotation, inputs) ?? byRules(subject, annotation, inputs);
    const decision =
      protection(subject, annotation) ??
      inOwnersDomain(subject, annotation, domains, unprotected) ??
      unprotected();
    return { annotation, decision: restrain(decision, annotation, inputs) };
  });
}

/** The registered domains of these API groups. */
export function ownerDomains(groups: readonly string[]): string[] {
  return uniq(groups.filter((group) => group.includes('.'))).flatMap(
    (group) => getDomain(group, { allowPrivateDomains: true }) ?? [],
  );
}

export function ruleOf(decision: Decision): Rule | undefined {
  return 'rule' in decision ? decision.rule : undefined;
}

/** The rule that matches a key which only the owner's domain protects. */
export function blockedRuleOf(decision: Decision): Rule | undefined {
  return decision.verdict === 'protected' ? decision.blocks : undefined;
}

export function isActionable({ action }: Decision): boolean {
  return action === 'remove' || action === 'tag';
}

/** Whether the guard acts only because no Application selects the object. */
export function restsOnApplications(decision: Decision): boolean {
  const { outside } = 'unlisted' in decision ? decision.unlisted : (ruleOf(decision) ?? {});
  return isActionable(decision) && outside === 'applications';
}

/** Whether it counts towards `breaker.unlistedObjects`. */
export function isUnlistedRemoval({ verdict, action }: Decision): boolean {
  return verdict === 'foreign' && action === 'remove';
}

/** The tool whose key this is, if no configuration can make the guard remove it. */
export function fixedProtection(subject: Subject, annotation: Annotation): string | undefined {
  const { known } = annotation;
  return bareKeyOwner(subject, annotation) ?? (known?.class === 'protected' ? known.tool : undefined);
}

function protection(subject: Subject, annotation: Annotation): Decision | undefined {
  const by = fixedProtection(subject, annotation);
  return by === undefined ? undefined : { verdict: 'protected', action: 'none', by };
}

/** Such a key is probably the owner's. But in one company every tool shares a domain, so `tools` can say otherwise. */
function inOwnersDomain(
  subject: Subject,
  annotation: Annotation,
  domains: readonly string[],
  unprotected: () => Decision,
): Decision | undefined {
  const domain = domains.find((each) => inDomain(annotation.key, each));
  if (!domain || isThirdPartys(subject, annotation)) return undefined;
  const decision = { verdict: 'protected', action: 'none', by: `the owner's domain ${domain}` } as const;
  if (!mayBeThirdPartys(subject, annotation)) return decision;
  const otherwise = unprotected();
  if (otherwise.verdict === 'polluted') return { ...decision, liftable: true, blocks: otherwise.rule };
  return otherwise.verdict === 'foreign' ? { ...decision, liftable: true } : decision;
}

function permission(subject: Subject, annotation: Annotation, inputs: ObjectInputs): Decision | undefined {
  const { policy, allow, exempt, admission } = inputs;
  const allowed = allow.find((entry) => allowsKey(entry, annotation, admission?.user));
  if (allowed)
    return { verdict: 'allowed', action: 'none', by: 'allow', line: allowed.line, team: allowed.team };
  const preserved = preserveEntry(policy, subject, annotation.key);
  if (preserved) return { verdict: 'allowed', action: 'none', by: 'preserve', line: preserved.line };
  if (exempt?.has(annotation.key)) return { verdict: 'allowed', action: 'none', by: 'exemption' };
  return annotation.declared ? { verdict: 'declared', action: 'none' } : undefined;
}

const FORCE: Record<Action, number> = { none: 0, report: 1, tag: 2, remove: 3 };

function byRules(subject: Subject, annotation: Annotation, inputs: ObjectInputs): Decision {
  const { policy, admission } = inputs;
  const matching = policy.rules.filter((rule) => ruleMatches(rule, subject, annotation, admission?.user));
  const [first] = matching;
  const unshielded = (): Decision =>
    first ? applyRule(first, inputs) : unlistedDecision(subject, annotation, inputs);
  const shield = shieldOf(subject, annotation);
  if (!shield) return unshielded();

  const exact = matching.find((rule) => rule.keys.literals.has(annotation.key));
  if (!first || !exact)
    return shield === 'editor' ? onlyReport(unshielded(), 'editor') : { verdict: shield, action: 'none' };
  // Naming a key in order to report it must not hand it to an earlier wildcard that removes.
  const [byFirst, byExact] = [applyRule(first, inputs), applyRule(exact, inputs)];
  return FORCE[byExact.action] < FORCE[byFirst.action] ? byExact : byFirst;
}

function shieldOf(subject: Subject, annotation: Annotation): 'load-bearing' | 'owner' | 'editor' | undefined {
  if (annotation.known?.class === 'load-bearing') return 'load-bearing';
  if (heldByOwner(subject, annotation)) return heldByMainOwner(subject, annotation) ? 'owner' : 'editor';
  // A scaler keeps the count to go back to in a key.
  return annotation.writers.some((writer) => subject.scalers.includes(writer)) ? 'editor' : undefined;
}

function onlyReport(decision: Decision, restraint: Restraint): Decision {
  return FORCE[decision.action] > FORCE.report ? { ...decision, action: 'report', restraint } : decision;
}

function applyRule(rule: Rule, { membershipIn }: ObjectInputs): Decision {
  const member = membershipIn(rule.outside);
  if (member.inside === true) return { verdict: 'member', action: 'none', rule, of: member.of };
  if (member.inside === 'unknown') {
    return { verdict: 'polluted', action: 'none', rule, restraint: 'applications-unknown' };
  }
  return { verdict: 'polluted', action: rule.action, rule };
}

function unlistedDecision(subject: Subject, { writers }: Annotation, inputs: ObjectInputs): Decision {
  if (writers.length === 0 || writers.some((writer) => HIDING_MANAGERS.includes(writer)))
    return { verdict: 'unattributed', action: 'none' };
  const { unlisted } = inputs.policy;
  const foreign = (action: Action, restraint?: Restraint): Decision => ({
    verdict: 'foreign',
    action,
    unlisted,
    restraint,
  });

  const { inside } = inputs.membershipIn(unlisted.outside);
  if (inside === true || !allWritersMatch(unlisted.managers, writers)) return foreign('none', 'out-of-scope');
  if (inside === 'unknown') return foreign('none', 'applications-unknown');
  if (FORCE[unlisted.action] <= FORCE.report) return foreign(unlisted.action);
  if (subject.owners.every((owner) => owner === MERGED_MANAGERS)) return foreign('report', 'no-owner');
  if (writers.some((writer) => writer.startsWith('kubectl') && !namesManager(unlisted, writer))) {
    return foreign('report', 'kubectl');
  }
  if (subject.operatorHidden && !writers.every((writer) => namesThirdParty(unlisted, writer)))
    return foreign('report', 'operator-hidden');
  if (writers.some((writer) => isNamedLikeOperator(subject, writer) && !namesManager(unlisted, writer)))
    return foreign('report', 'operator-name');
  return foreign(unlisted.action);
}

/** Whether the user has said that this writer is not the operator. */
function namesThirdParty(unlisted: Unlisted, writer: string): boolean {
  return !isGeneric(writer) && namesManager(unlisted, writer);
}

/** Its exact name names a manager, and `kubectl*` names kubectl's. Any other pattern merely matches it. */
function namesManager({ managers }: Unlisted, writer: string): boolean {
  if (!managers) return false;
  return (
    managers.literals.has(writer) ||
    managers.sources.some(
      (source) => /^kubectl[\w-]*\*$/.test(source) && writer.startsWith(source.slice(0, -1)),
    )
  );
}

function restrain(decision: Decision, { key, location }: Annotation, inputs: JudgeInputs): Decision {
  const { admission, overwritten } = inputs;
  // An unknown template key is often a restart that someone asked for, so only a rule may stop one.
  if (location === 'template' && (!admission || decision.verdict === 'foreign'))
    return onlyReport(decision, 'template');
  return !admission && overwritten?.has(key) ? onlyReport(decision, 'overwritten') : decision;
}
