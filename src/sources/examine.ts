/** Gathers the evidence for each object of the input, and assesses it. Nothing is read for an object with no suspect key. */
import { groupBy, once } from 'es-toolkit';
import type { Config } from '../config/schema.ts';
import { assess, type Scope } from '../diagnosis/assess.ts';
import type { Assessment } from '../diagnosis/assessment.ts';
import type { Evidence, StoredJudgement, Surroundings } from '../diagnosis/check.ts';
import { possiblyStale } from '../diagnosis/checks/stale-key.ts';
import { keysOf } from '../diagnosis/detail.ts';
import { isForeign } from '../diagnosis/foreign.ts';
import { revisionKindOf, rolloutsOf, type Rollout } from '../diagnosis/rollouts.ts';
import { judgeStored } from '../guard/controller/verdicts.ts';
import type { KubeObject } from '../objects/objects.ts';
import { objectId, type Subject } from '../objects/subject.ts';
import { preserveEntry } from '../policy/policy.ts';
import { owningResource } from '../tools/fixes.ts';
import {
  APPLICATION_LOOKUP,
  applicationsNamedBy,
  trackingsAmong,
  type DeployerApplication,
} from '../tools/hooks/pruning.ts';
import { operatorOf, ownerName, ownerOf } from '../tools/owners.ts';
import { found, type Query } from './reader.ts';
import { doubtAbout } from './saved/masked.ts';
import type { Input } from './input.ts';
import { surroundingsFinder } from './surroundings.ts';

export interface Examination extends Pick<Scope, 'all' | 'harmful'>, Pick<Evidence, 'isValueStated'> {
  /** In place of the keys that are on each object. */
  readonly keysFor?: (subject: Subject) => Scope['keys'];
  /** Also keep what each past rollout changed. */
  readonly rollouts?: boolean;
  /** For a configuration that differs between namespaces. */
  readonly configFor?: (namespace: string) => Config;
}

export interface Examined {
  readonly subject: Subject;
  /** The owner's name, for people. */
  readonly owner?: string;
  readonly assessments: readonly Assessment[];
  readonly rollouts?: readonly Rollout[];
}

// The creation and two changes. Fewer cannot show a pattern.
const FEWEST_GENERATIONS = 3;

export async function examine(input: Input, config: Config, options: Examination): Promise<Examined[]> {
  const { all, harmful, isValueStated, keysFor, configFor = () => config } = options;
  const [targets, now] = [config.tag, Date.now()];
  for (const note of input.stopNotes(configFor, now)) input.notes.add(note);
  const idOf = (subject: Subject): string => `${subject.namespace}/${objectId(subject)}`;
  const conflicts = groupBy(input.conflicts ?? [], ({ subject }) => idOf(subject));
  const trackings = once(() => trackingsAmong(input.complete ?? input.subjects));
  const [surroundingsOf, around] = [surroundingsFinder(input, targets), new Map<Subject, Surroundings>()];

  const objects: Examined[] = [];
  for (const subject of input.subjects) {
    const stored = input.storedIn(subject.namespace);
    const policy = configFor(subject.namespace);
    const judgements = judgementsOf(subject, input, policy, now);
    const fights = stored.fightsOn(subject).map(({ annotation }) => annotation);
    const keys = keysFor?.(subject);
    const evidence: Evidence = {
      targets,
      isValueStated,
      surroundings: () => around.get(subject),
      judgements,
      fights,
      conflicts: conflicts[idOf(subject)],
      preserved: (key) => preserveEntry(policy, subject, key.key, key.label && 'labels') !== undefined,
      tagged: (annotation) => stored.isIgnoredByOwner({ subject, annotation, targets }),
      resources: await ownerSettings(subject, input, targets, fights.length > 0 || keys !== undefined),
      owningResource: await declaringResource(subject, input, judgements),
      rollouts: await rollouts(subject, input, options.rollouts ? 2 : FEWEST_GENERATIONS),
      applications: await applications(subject, input, trackings),
    };
    const assessments = assess(subject, evidence, { all, harmful, keys });
    if (assessments.some(({ isFixable }) => isFixable)) around.set(subject, await surroundingsOf(subject));
    objects.push({
      subject,
      owner: ownerName(subject),
      assessments,
      rollouts: options.rollouts ? evidence.rollouts : undefined,
    });
  }
  return objects;
}

export function assessmentsOf(objects: readonly Examined[]): Assessment[] {
  return objects.flatMap(({ assessments }) => assessments);
}

function judgementsOf(subject: Subject, input: Input, config: Config, now: number): StoredJudgement[] {
  const stored = input.storedIn(subject.namespace);
  const applications = input.applications(subject.namespace);
  return judgeStored(subject, { ...stored.inputsFor(subject), applications, config, now }).map(
    (judgement) => {
      const withheld = stored.withheld(subject, judgement, config, now);
      const doubt = doubtAbout(subject, judgement, config, applications);
      return (withheld ?? doubt) ? { ...judgement, withheld, doubt } : judgement;
    },
  );
}

async function ownerSettings(
  subject: Subject,
  input: Input,
  targets: Evidence['targets'],
  isAsked: boolean,
): Promise<KubeObject[] | undefined> {
  const owner = ownerOf(subject);
  if (!owner) return undefined;
  const matters =
    isAsked || subject.detail?.overwritten.length || keysOf(subject).some((key) => isForeign(subject, key));
  if (!matters) return undefined;
  const consequence = "A risk may be shown although the owner's settings rule it out";
  const settings: KubeObject[] = [];
  for (const query of owner.reads(subject, targets)) settings.push(...(await input.find(query, consequence)));
  return settings;
}

async function declaringResource(
  subject: Subject,
  input: Input,
  judgements: readonly StoredJudgement[],
): Promise<KubeObject | undefined> {
  const [query] = operatorOf(subject)?.declaredTemplateKeys ? owningResource(subject) : [];
  if (!query || possiblyStale(judgements).length === 0) return undefined;
  const [resource] = await input.find(query, 'Stale keys cannot be found');
  if (!resource && input.saved)
    input.notes.add(
      `An owning ${query.kind} is not in the input, so stale keys cannot be found. Save it too.`,
    );
  return resource;
}

async function rollouts(subject: Subject, input: Input, fewest: number): Promise<Rollout[] | undefined> {
  const kind = revisionKindOf(subject);
  if (!kind || (subject.generation ?? Infinity) < fewest) return undefined;
  const revisions = await input.revisionsOf(subject, kind);
  return revisions.length > 1 ? rolloutsOf(subject, revisions) : undefined;
}

async function applications(
  subject: Subject,
  input: Input,
  trackings: () => ReturnType<typeof trackingsAmong>,
): Promise<Evidence['applications']> {
  const names = applicationsNamedBy(subject);
  if (names.length === 0) return undefined;
  const { type, usualNamespace, settings, trackingIn, ifNotSaved } = APPLICATION_LOOKUP;
  const find = (query: Partial<Query>): Promise<readonly KubeObject[]> =>
    input.find({ ...type, ...query }, 'Mistracked labels may be missed');
  let all = await find({ metadataOnly: true });
  // A person may have rights in the deployer's own namespace alone.
  if (all.length === 0) all = await find({ metadataOnly: true, namespace: usualNamespace });

  const named = new Map<string, DeployerApplication>();
  for (const name of names) {
    const listed = all.find(({ metadata }) => metadata.name === name);
    const [resource = listed] = listed ? await find({ name, namespace: listed.metadata.namespace }) : [];
    const namespace = listed?.metadata.namespace ?? usualNamespace;
    const tracking =
      trackings().get(name) ?? trackingIn(found(await input.reader.get({ ...settings, namespace })));
    if (resource ?? trackings().has(name)) named.set(name, { resource, tracking });
  }
  const note = input.saved && all.length === 0 && ifNotSaved(subject);
  if (note) input.notes.add(note);
  return named;
}
