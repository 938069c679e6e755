import type { Config } from '../config/schema.ts';
import { judgeStored } from '../guard/controller/verdicts.ts';
import { isTolerant, REACTIONS, type Reaction } from '../tools/reactions.ts';
import type { Remedy } from '../tools/fixes.ts';
import { mainOwnerOf, ownerName, ownerOf } from '../tools/owners.ts';
import { pasteable, remedyFor, remedyForLoss } from '../tools/remedies.ts';
import { tagRoute, type TagStatus } from '../policy/tagging.ts';
import { blockedRuleOf, ruleOf, type Decision, type Judgement, type Verdict } from '../policy/judge.ts';
import type { Location } from '../objects/objects.ts';
import type { Action } from '../policy/policy.ts';
import { entryToAdd, lineOf, reasonFor } from '../policy/reasons.ts';
import { type Annotation, type Subject } from '../objects/subject.ts';
import { risksOf } from '../diagnosis/assess.ts';
import { isForeign, isMadeByKubernetes } from '../diagnosis/foreign.ts';
import type { Evidence } from '../diagnosis/hazard.ts';
import { reactionTo } from '../diagnosis/reactions.ts';
import { riskAsJson, worstFirst, type Risk } from '../diagnosis/risk.ts';
import type { Rollout } from '../diagnosis/rollouts.ts';
import { toolOf } from '../tools/writers.ts';
import { leading } from '../diagnosis/wording.ts';
import { diagnose, type Diagnosis } from './diagnoses.ts';
import { EvidenceReader } from './evidence.ts';
import type { Withheld } from './installation/stored.ts';
import { harmOfRemoval } from './harmful-rules.ts';
import { doubtAbout } from './saved/masked.ts';
import type { Input } from './input.ts';
import { mergerOf } from './watch/recording.ts';

/** One key of one object. As JSON, its fields are public. */
export interface Finding {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly key: string;
  readonly location: Location;
  /** Present if the key is a label, which only `mistracked` can name. */
  readonly label?: true;
  readonly writers: readonly string[];
  readonly verdict: Verdict | Diagnosis['verdict'];
  readonly action: Action;
  /** Why the running guard does not carry out the action now. `reason` ends with it in words. */
  readonly withheld?: Withheld['by'];
  /** Present if the verdict or the action depends on Applications that could not be read, or on a hidden value. */
  readonly undecided?: true;
  /** Which hidden value. */
  readonly doubt?: string;
  readonly reason: string;
  /** The harm that the removal itself would do. */
  readonly warning?: string;
  readonly rule?: string;
  /** The line of the configuration behind the verdict. */
  readonly line?: number;
  /** Present if that line is in the team's allowlist. */
  readonly team?: true;
  readonly tool?: string;
  /** When the writer last changed the object. */
  readonly time?: string;
  readonly owner?: string;
  /** What the owner does about this key, as a sentence. */
  readonly reaction?: string;
  /** Present where it is known without writing that no tag is needed or possible. */
  readonly tag?: TagStatus;
  readonly remedy?: Remedy;
  readonly value?: string;
}

export interface Examination {
  /** Also list the keys that are kept without a word. */
  readonly all: boolean;
  /** Without this, no finding holds a value, and a command that needs one reads it from the cluster. */
  readonly values: boolean;
  /** Leaves the remedies out of the findings, for a view that prints none. */
  readonly brief?: boolean;
  /** Also keep what each past rollout changed. */
  readonly rollouts?: boolean;
  /** For a configuration that differs between namespaces. */
  readonly configFor?: (namespace: string) => Config;
}

export interface Examined {
  readonly subject: Subject;
  /** The owner's name, for people. */
  readonly owner?: string;
  readonly findings: readonly Finding[];
  /** The worst comes first. */
  readonly risks: readonly Risk[];
  readonly rollouts?: readonly Rollout[];
}

/** Every object of the input, with its findings. */
export async function examine(
  input: Input,
  config: Config,
  { all, values, brief, rollouts, configFor = () => config }: Examination,
): Promise<Examined[]> {
  const objects: Examined[] = [];
  const now = Date.now();
  for (const note of input.stopNotes(configFor, now)) input.notes.add(note);
  const shown = (annotation: Annotation): Annotation =>
    values ? annotation : { ...annotation, value: undefined };
  const reader = new EvidenceReader(input, { targets: config.tag, values, everyRollout: rollouts });
  const withObserved = mergerOf(input.observations ?? []);
  for (const subject of input.subjects) {
    const evidence = await reader.read(subject);
    const stored = input.storedIn(subject.namespace);
    const inputs = {
      ...stored.inputsFor(subject),
      applications: input.applications(subject.namespace),
      config: configFor(subject.namespace),
      now,
    };
    const judgements = judgeStored(subject, inputs);
    const diagnoses = await diagnose(subject, judgements, input);
    const diagnosed = new Set(diagnoses.map(({ annotation }) => annotation));
    const judged = judgements.flatMap((judgement): Finding | [] => {
      const { annotation, decision } = judgement;
      const doubt = doubtAbout(subject, judgement, inputs.config, inputs.applications);
      const notable =
        decision.action !== 'none' ||
        decision.verdict === 'polluted' ||
        isUndecided(decision) ||
        blockedRuleOf(decision);
      if (diagnosed.has(annotation) || !(all || notable || doubt)) return [];
      const finding = withhold(
        fromJudgement(subject, judgement, shown(annotation), evidence, brief),
        stored.withheld(subject, judgement, config, now),
      );
      return doubt
        ? { ...finding, undecided: true, doubt, reason: `${finding.reason} This is not certain: ${doubt}.` }
        : finding;
    });
    const found = diagnoses.map(({ annotation, ...diagnosis }): Finding => ({
      ...about(subject, shown(annotation)),
      action: 'report',
      ...diagnosis,
    }));
    objects.push({
      subject,
      owner: ownerName(subject),
      findings: [...judged, ...found],
      risks: withObserved(subject, risksOf(subject, evidence)),
      rollouts: rollouts ? evidence.rollouts : undefined,
    });
  }
  return objects;
}

function withhold(finding: Finding, withheld: Withheld | undefined): Finding {
  if (!withheld) return finding;
  // The other causes pass, but a deletion does not.
  const action = withheld.by === 'terminating' ? 'report' : finding.action;
  return { ...finding, action, withheld: withheld.by, reason: `${finding.reason} ${withheld.reason}` };
}

function about(subject: Subject, annotation: Annotation): Omit<Finding, 'verdict' | 'action' | 'reason'> {
  const { key, location, writers, time, value } = annotation;
  const { type, namespace, name } = subject;
  const owner = ownerOf(subject)?.id ?? subject.owners[0];
  const tool = toolOf(subject, annotation)?.name;
  return { kind: type.kind, namespace, name, key, location, writers, tool, time, owner, value };
}

function isUndecided({ restraint }: Decision): boolean {
  return restraint === 'applications-unknown';
}

/** What the owner does about a third party's key. An allowed key upsets an owner as much as any other. */
function reactionOf(subject: Subject, annotation: Annotation, evidence: Evidence): [Reaction, string] | [] {
  const owner =
    isForeign(subject, annotation) && !isMadeByKubernetes(subject) ? mainOwnerOf(subject) : undefined;
  if (!owner) return [];
  const { reaction, sign } = reactionTo(subject, evidence, owner, annotation);
  const late =
    reaction === 'ignores' && owner.readsAtStart ? ' It reads that setting only when it starts.' : '';
  return [
    reaction,
    `${leading(owner.name)} ${sign && reaction !== 'unknown' ? 'probably ' : ''}${REACTIONS[reaction]}.${late}`,
  ];
}

function fromJudgement(
  subject: Subject,
  judgement: Judgement,
  shown: Annotation,
  evidence: Evidence,
  brief = false,
): Finding {
  const { annotation, decision } = judgement;
  const { verdict, action } = decision;
  const { targets, resources } = evidence;
  const of = { subject, annotation: shown, targets, resources };
  const [reaction = 'keeps', sentence] = reactionOf(subject, annotation, evidence);
  const warning = harmOfRemoval(subject, judgement);
  const troubled =
    action !== 'none' || verdict === 'polluted' || (!isTolerant(reaction) && reaction !== 'unknown');
  const preserved = decision.verdict === 'allowed' && decision.by === 'preserve';
  const lastingFix = preserved ? remedyForLoss : remedyFor;
  const remedy = troubled && !brief && reaction !== 'ignores' ? lastingFix(of) : undefined;
  const route = action === 'tag' ? tagRoute(subject, judgement, targets) : undefined;
  // A spread would make each of 100,000 findings several times as slow to build.
  return Object.assign(about(subject, shown), {
    verdict,
    action,
    undecided: isUndecided(decision) || undefined,
    reason: reasonFor(judgement),
    warning,
    rule: ruleOf(decision)?.name,
    line: lineOf(decision),
    team: decision.verdict === 'allowed' ? decision.team : undefined,
    reaction: sentence,
    tag: route?.via === 'nothing' ? { status: route.status, reason: route.reason } : undefined,
    remedy: entryToAdd(judgement) ?? beside(warning, remedy),
  });
}

/** "The owner does not react" would contradict a warning, which has the fix. */
function beside(warning: string | undefined, remedy: Remedy | undefined): Remedy | undefined {
  return warning && remedy?.does === 'nothing' ? undefined : remedy;
}

export function findingAsJson({ remedy, value, ...rest }: Finding, withValue: boolean): object {
  return { ...rest, remedy: remedy && pasteable(remedy), value: withValue ? value : undefined };
}

export function examinedAsJson(
  objects: readonly Examined[],
  notes: Iterable<string>,
  withValues: boolean,
): object {
  // Each entry is built as it is printed, so that they are never all in memory.
  const lazily = <Entry>(entries: Entry[], toJson: (entry: Entry) => object): object[] =>
    entries.map((entry) => ({ toJSON: () => toJson(entry) }));
  return {
    risks: lazily(objects.flatMap(({ risks }) => risks).sort(worstFirst), riskAsJson),
    findings: lazily(
      objects.flatMap(({ findings }) => findings),
      (each) => findingAsJson(each, withValues),
    ),
    notes: [...notes],
  };
}
