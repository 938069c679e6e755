import {
  APPLICATIONS,
  USUAL_NAMESPACE,
  COMPARE_OPTIONS,
  TRACKING_ID,
  TRACKING_LABEL,
  trackingOf,
} from '../tools/hooks/argocd.ts';
import { removeCommand } from '../tools/commands.ts';
import type { Remedy } from '../tools/fixes.ts';
import { operatorOf } from '../tools/owners.ts';
import { isApplicationReference } from '../objects/attribution.ts';
import { groupOf, type KubeObject } from '../objects/objects.ts';
import type { Judgement } from '../policy/judge.ts';
import { findAnnotation, type Annotation, type Subject } from '../objects/subject.ts';
import { ANNOTATION_TRACKING, ignoreExtraneous } from '../diagnosis/prune-labels.ts';
import type { Input } from './input.ts';

/** Takes the place of a verdict. It needs a second object, so only the commands make it. */
export interface Diagnosis {
  readonly verdict: 'stale' | 'mistracked';
  /** For a tracking label, the label in the shape of an annotation. */
  readonly annotation: Annotation;
  readonly label?: true;
  readonly reason: string;
  readonly remedy: Remedy;
}

export async function diagnose(
  subject: Subject,
  judgements: readonly Judgement[],
  input: Input,
): Promise<Diagnosis[]> {
  return [...(await staleKeys(subject, judgements, input)), ...(await mistracking(subject, input))];
}

async function staleKeys(
  subject: Subject,
  judgements: readonly Judgement[],
  input: Input,
): Promise<Diagnosis[]> {
  const suspects = judgements
    .filter(
      ({ annotation, decision }) =>
        annotation.location === 'template' && ['owner', 'unattributed'].includes(decision.verdict),
    )
    .map(({ annotation }) => annotation);
  const owner = suspects.length > 0 ? operatorOf(subject) : undefined;
  const reference = subject.ownerReferences.find((each) => !isApplicationReference(each));
  if (!owner?.declaredTemplateKeys || !reference) return [];

  const { apiVersion, kind, name } = reference;
  const query = { group: groupOf(apiVersion), kind, namespace: subject.namespace, name };
  const [resource] = await input.find(query, 'Stale keys cannot be found');
  if (!resource && input.saved)
    input.notes.add(`An owning ${kind} is not in the input, so stale keys cannot be found. Save it too.`);
  const declared = resource && owner.declaredTemplateKeys(resource, subject);
  return suspects
    .filter(({ key }) => declared && !declared.includes(key))
    .map((annotation) => ({
      verdict: 'stale',
      annotation,
      reason: `${reference.kind}/${reference.name} no longer declares it, but ${owner.name} keeps the keys that it finds on the pod template.`,
      remedy: {
        text: 'Remove it at a time when the pods may restart. The guard does not remove it.',
        commands: removeCommand(subject, annotation),
      },
    }));
}

async function mistracking(subject: Subject, input: Input): Promise<Diagnosis[]> {
  const tracking = trackingOf(subject);
  const id = findAnnotation(subject, TRACKING_ID);
  if (tracking && id) {
    if (tracking.namesThisObject) return [];
    const reason = `The tracking id names another object, so it was copied here. It ties this object to the Argo CD Application "${tracking.application}", although that has no manifest for it.`;
    return [
      {
        verdict: 'mistracked',
        annotation: id,
        reason,
        remedy: ignoreExtraneous(subject, 'Stop the owner from copying argocd.argoproj.io/tracking-id.'),
      },
    ];
  }

  const instance = subject.labels[TRACKING_LABEL];
  if (!instance || subject.ownerReferences.length > 0 || !isOperatorMade(subject)) return [];
  const ignored = findAnnotation(subject, COMPARE_OPTIONS)?.value?.includes('IgnoreExtraneous');
  if (ignored || !(await isArgoApplication(instance, input))) return [];
  return [
    {
      verdict: 'mistracked',
      annotation: {
        key: TRACKING_LABEL,
        value: instance,
        location: 'metadata',
        writers: subject.owners,
        declared: false,
      },
      label: true,
      reason: `This label names the Argo CD Application "${instance}", and the object has no ownerReference. With label tracking, Argo CD counts it as its own, finds no manifest, and shows it OutOfSync. ignoreDifferences cannot help.`,
      remedy: ignoreExtraneous(subject, ANNOTATION_TRACKING),
    },
  ];
}

async function isArgoApplication(name: string, input: Input): Promise<boolean> {
  const list = (namespace?: string): Promise<readonly KubeObject[]> =>
    input.find({ ...APPLICATIONS, namespace, metadataOnly: true }, 'Mistracked labels may be missed');
  const all = await list();
  // A person may have rights in Argo CD's own namespace alone.
  const applications = all.length > 0 ? all : await list(USUAL_NAMESPACE);
  if (applications.length === 0 && input.saved)
    input.notes.add(
      'If Argo CD runs here, save "applications.argoproj.io" too, to check the tracking label.',
    );
  return applications.some(({ metadata }) => metadata.name === name);
}

function isOperatorMade(subject: Subject): boolean {
  // What Argo CD applied is in Git, whatever its labels say.
  if (subject.owners.some((owner) => owner.startsWith('argocd'))) return false;
  return (
    operatorOf(subject) !== undefined ||
    /operator/i.test(subject.labels['app.kubernetes.io/managed-by'] ?? '')
  );
}
