/** How Argo CD and Tanka tell their objects by a key, and what they do when a controller copies that key. */
import { MANAGED_BY, valueAt, type KubeObject } from '../../objects/objects.ts';
import { findAnnotation, type Key, type Subject } from '../../objects/subject.ts';
import { commandFor } from '../commands.ts';
import type { Change, Remedy } from '../fixes.ts';
import { operatorOf, ownerOf } from '../owners.ts';
import {
  applicationName,
  APPLICATIONS,
  COMPARE_OPTIONS,
  INSTANCE_LABEL,
  SYNC_OPTIONS,
  TRACKING_ID,
  TRACKING_LABEL,
  trackingOf,
  USUAL_NAMESPACE,
} from './argocd.ts';

export interface DeployerApplication {
  /** Absent if only the objects that it deployed show that it exists. */
  readonly resource?: KubeObject;
  /** Absent if none of those objects shows that. */
  readonly tracking?: 'label' | 'annotation';
}

type Applications = ReadonlyMap<string, DeployerApplication> | undefined;

interface Pruning {
  readonly deployer: string;
  /** Whether it deletes the object by itself. */
  readonly prunes: boolean;
  readonly basis: 'known' | 'inferred';
  /** To follow the name of the controller that copied the label. */
  readonly story: string;
  /** Whether only the deployer uses the label, so that the object can do without it. */
  readonly isOwnLabel: boolean;
  readonly remedy?: Remedy;
}

const TANKA_LABEL = 'tanka.dev/environment';
const EXTRANEOUS = { [COMPARE_OPTIONS]: 'IgnoreExtraneous', [SYNC_OPTIONS]: 'Prune=false' };
const ANNOTATION_TRACKING =
  'Switch Argo CD to annotation tracking: application.resourceTrackingMethod in argocd-cm, the default from 3.0.';

export function mayBeCopiedPruneLabel(subject: Subject, { key, location, writers }: Key): boolean {
  const { isDeployer, isInteractive } = subject.tools;
  if (location !== 'metadata' || ![TANKA_LABEL, INSTANCE_LABEL, TRACKING_LABEL].includes(key)) return false;
  if (writers.some((writer) => isDeployer(writer) || isInteractive(writer))) return false;
  if (writers.length === 0 && !operatorOf(subject)) return false;
  // Argo CD spares an object that has an ownerReference. Tanka does not.
  return (
    key === TANKA_LABEL || (subject.ownerReferences.length === 0 && !trackingOf(subject)?.namesThisObject)
  );
}

/** The applications that `pruningOf` and `mistrackingOf` ask about. */
export function applicationsNamedBy(subject: Subject): string[] {
  const copied = (subject.detail?.labels ?? []).filter(
    (label) => label.key !== TANKA_LABEL && mayBeCopiedPruneLabel(subject, label),
  );
  return [...copied.map(({ value }) => value), suspectInstance(subject)].flatMap((name) => name || []);
}

export const APPLICATION_LOOKUP = {
  type: APPLICATIONS,
  usualNamespace: USUAL_NAMESPACE,
  ifNotSaved: (subject: Subject): string | undefined =>
    suspectInstance(subject) &&
    'If Argo CD runs here, save "applications.argoproj.io" too, to check the tracking label.',
};

/** The objects that an application really deployed show that it exists, and how it tracks them. */
export function trackingsAmong(
  subjects: readonly Subject[],
): Map<string | undefined, 'label' | 'annotation'> {
  return new Map(
    subjects
      .filter((subject) => ownerOf(subject)?.id === 'argocd')
      .map((subject) => [applicationName(subject), trackingOf(subject) ? 'annotation' : 'label']),
  );
}

export function pruningOf(subject: Subject, label: Key, applications: Applications): Pruning | undefined {
  if (!mayBeCopiedPruneLabel(subject, label) || subject.owners.some(subject.tools.isDeployer))
    return undefined;
  if (label.key === TANKA_LABEL) {
    const story =
      "copied Tanka's label to an object that is not in Tanka's source. Tanka deletes the object when it prunes, and it is made again.";
    return { deployer: 'Tanka', prunes: true, basis: 'known', story, isOwnLabel: true };
  }
  const application = applications?.get(label.value ?? '');
  // Charts and operators set the general label for reasons of their own.
  if (label.key === TRACKING_LABEL && !application) return undefined;
  if (application?.tracking === 'annotation' || hasOption(subject, COMPARE_OPTIONS)) return undefined;
  // Saved YAML is read as text throughout.
  const automated = (field: string): string =>
    String(valueAt(application?.resource, ['spec', 'syncPolicy', 'automated', field]));
  const prunes =
    automated('prune') === 'true' && automated('enabled') !== 'false' && !hasOption(subject, SYNC_OPTIONS);
  const outcome = prunes
    ? 'prunes it, and it is made again'
    : 'shows it OutOfSync, and deletes it in a sync that prunes';
  return {
    deployer: 'Argo CD',
    prunes,
    basis: 'inferred',
    story: `put Argo CD's tracking label on an object that has no manifest and no ownerReference. With label tracking, Argo CD ${outcome}.`,
    isOwnLabel: label.key === INSTANCE_LABEL,
    remedy: ignoreExtraneous(subject, ANNOTATION_TRACKING),
  };
}

export function mistrackingOf(
  subject: Subject,
  applications: Applications,
): { key: Key; reason: string; remedy: Remedy } | undefined {
  const tracking = trackingOf(subject);
  const id = findAnnotation(subject, TRACKING_ID);
  if (id && tracking && !tracking.namesThisObject) {
    return {
      key: id,
      reason: `The tracking id names another object, so it was copied here. It ties this object to the Argo CD Application "${tracking.application}", although that has no manifest for it.`,
      remedy: ignoreExtraneous(subject, `Stop the owner from copying ${TRACKING_ID}.`),
    };
  }
  const value = suspectInstance(subject);
  if (!value || !applications?.get(value)?.resource) return undefined;
  return {
    key: {
      key: TRACKING_LABEL,
      value,
      location: 'metadata',
      label: true,
      writers: subject.owners,
      declared: false,
    },
    reason: `This label names the Argo CD Application "${value}", and the object has no ownerReference. With label tracking, Argo CD counts it as its own, finds no manifest, and shows it OutOfSync. ignoreDifferences cannot help.`,
    remedy: ignoreExtraneous(subject, ANNOTATION_TRACKING),
  };
}

/** The value of the tracking label, on an object that an operator made and that Argo CD would not spare. */
function suspectInstance(subject: Subject): string | undefined {
  const { labels, ownerReferences, owners } = subject;
  const instance = labels[TRACKING_LABEL];
  if (!instance || ownerReferences.length > 0 || trackingOf(subject) || hasOption(subject, COMPARE_OPTIONS))
    return undefined;
  // What Argo CD applied is in Git, whatever its labels say.
  if (owners.some((owner) => owner.startsWith('argocd'))) return undefined;
  return operatorOf(subject) || /operator/i.test(labels[MANAGED_BY] ?? '') ? instance : undefined;
}

function hasOption(subject: Subject, key: keyof typeof EXTRANEOUS): boolean {
  return findAnnotation(subject, key)?.value?.includes(EXTRANEOUS[key]) ?? false;
}

function ignoreExtraneous(subject: Subject, firstChoice: string): Remedy {
  const text = `${firstChoice} Or set IgnoreExtraneous and Prune=false through the owner's template; on the object itself, the owner would undo them.`;
  const place = operatorOf(subject)?.placeFor?.(subject, { location: 'metadata' });
  if (!place) {
    const lines = Object.entries(EXTRANEOUS).map(([key, value]) => `${key}: ${value}`);
    return { text, snippet: lines.join('\n') };
  }
  const change: Change = { target: place.target, path: place.path, operation: 'merge', value: EXTRANEOUS };
  return { text, change, commands: commandFor(change, subject) };
}
