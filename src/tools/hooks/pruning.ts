/** How Argo CD and Tanka tell their objects by a key, and what they do when a controller copies that key. */
import { uniq } from 'es-toolkit';
import { MANAGED_BY, textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import { bareAnnotation, findAnnotation, type Key, type Subject } from '../../objects/subject.ts';
import type { Remedy } from '../fixes.ts';
import { operatorOf, ownerOf } from '../owners.ts';
import {
  applicationName,
  APPLICATIONS,
  COMPARE_OPTIONS,
  INSTANCE_LABEL,
  SETTINGS,
  SYNC_OPTIONS,
  TRACKING_ID,
  TRACKING_LABEL,
  trackingOf,
  USUAL_NAMESPACE,
} from './argocd.ts';

export interface DeployerApplication {
  /** Absent if only the objects that it deployed show that it exists. */
  readonly resource?: KubeObject;
  /** Absent if neither the deployer's settings nor one of those objects shows that. */
  readonly tracking?: 'label' | 'annotation';
}

type Applications = ReadonlyMap<string, DeployerApplication> | undefined;

interface Pruning {
  readonly deployer: string;
  readonly effect: 'recreate' | 'lost' | 'drift';
  readonly basis: 'known' | 'inferred';
  /** To follow the name of the controller that copied the label. */
  readonly story: string;
  /** Whether only the deployer uses the label, so that the object can do without it. */
  readonly isOwnLabel: boolean;
  /** The best change to the deployer, if it can be told to spare the object. */
  readonly cure?: string;
}

const TANKA_LABEL = 'tanka.dev/environment';
const EXTRANEOUS = { [COMPARE_OPTIONS]: 'IgnoreExtraneous', [SYNC_OPTIONS]: 'Prune=false' };
const ANNOTATION_TRACKING =
  'Switch Argo CD to annotation tracking: application.resourceTrackingMethod in argocd-cm, the default from 3.0.';

const UNLESS_RETAINED = "unless the volume's reclaim policy is Retain";
/** What follows a deletion, for the kinds that no controller can bring back. */
const DATA_LOSS = new Map([
  [
    'PersistentVolume',
    `. That is data loss: the volume goes once its claim lets go, and its data too, ${UNLESS_RETAINED}`,
  ],
  ['PersistentVolumeClaim', `. That is data loss, ${UNLESS_RETAINED}: a new claim starts empty`],
  ['VolumeSnapshot', ". That is data loss, unless the snapshot's deletion policy is Retain"],
]);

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
  settings: { group: '', kind: 'ConfigMap', name: SETTINGS },
  /** Without the setting, the method depends on the release. "annotation+label" tracks by the annotation too. */
  trackingIn: (settings: KubeObject | undefined): DeployerApplication['tracking'] => {
    const method = textAt(settings, ['data', 'application.resourceTrackingMethod']);
    return method === 'label' ? method : method?.startsWith('annotation') ? 'annotation' : undefined;
  },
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
  const loss = DATA_LOSS.get(subject.type.kind);
  if (label.key === TANKA_LABEL) {
    const story = `copied Tanka's label to an object that is not in Tanka's source. Tanka deletes the object when it prunes${loss ?? ', and it is made again'}.`;
    return { deployer: 'Tanka', effect: effectOn(subject, true), basis: 'known', story, isOwnLabel: true };
  }
  return argoPruning(subject, label, applications?.get(label.value ?? ''), loss);
}

/** `prunes` is whether the deployer deletes the object by itself. No controller makes a volume again. */
function effectOn({ type }: Subject, prunes: boolean): Pruning['effect'] {
  if (type.kind === 'PersistentVolume' || type.kind === 'VolumeSnapshot') return 'lost';
  return prunes ? 'recreate' : 'drift';
}

function argoPruning(
  subject: Subject,
  label: Key,
  application?: DeployerApplication,
  loss?: string,
): Pruning | undefined {
  // Charts and operators set the general label for reasons of their own.
  if (label.key === TRACKING_LABEL && !application) return undefined;
  if (application?.tracking === 'annotation' || hasOption(subject, COMPARE_OPTIONS)) return undefined;
  // Saved YAML is read as text throughout.
  const automated = (field: string): string =>
    String(valueAt(application?.resource, ['spec', 'syncPolicy', 'automated', field]));
  const prunes =
    automated('prune') === 'true' && automated('enabled') !== 'false' && !hasOption(subject, SYNC_OPTIONS);
  const outcome = prunes
    ? `prunes it${loss ?? ', and it is made again'}`
    : `shows it OutOfSync, and deletes it in a sync that prunes${loss ?? ''}`;
  return {
    deployer: 'Argo CD',
    effect: effectOn(subject, prunes),
    basis: 'inferred',
    story: `put Argo CD's tracking label on an object that has no manifest and no ownerReference. With label tracking, Argo CD ${outcome}.`,
    isOwnLabel: label.key === INSTANCE_LABEL,
    cure: ANNOTATION_TRACKING,
  };
}

export function mistrackingOf(
  subject: Subject,
  applications: Applications,
): { key: Key; reason: string; cure: string } | undefined {
  const tracking = trackingOf(subject);
  const id = findAnnotation(subject, TRACKING_ID);
  if (id && tracking && !tracking.namesThisObject) {
    return {
      key: id,
      reason: `The tracking id names another object, so it was copied here. It ties this object to the Argo CD Application "${tracking.application}", although that has no manifest for it.`,
      cure: `Stop the owner from copying ${TRACKING_ID}.`,
    };
  }
  const value = suspectInstance(subject);
  const application = value ? applications?.get(value) : undefined;
  if (!value || !application?.resource || application.tracking === 'annotation') return undefined;
  return {
    key: { ...bareAnnotation(TRACKING_LABEL, { value, writers: subject.owners }), label: true },
    reason: `This label names the Argo CD Application "${value}", and the object has no ownerReference. With label tracking, Argo CD counts it as its own, finds no manifest, and shows it OutOfSync. ignoreDifferences cannot help.`,
    cure: ANNOTATION_TRACKING,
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

/** The other way to make Argo CD spare the object. `settings` are those of its operator. */
export function ignoreExtraneous(subject: Subject, settings?: readonly KubeObject[]): Remedy {
  const place = operatorOf(subject)?.hook.placeFor?.(subject, { location: 'metadata' }, settings);
  const where = place
    ? `${place.path.join('.')} of the ${place.target.kind} resource`
    : "the owner's template";
  const text = `Add the options IgnoreExtraneous and Prune=false through ${where}. On the object itself, the owner would undo them.`;
  const options = Object.entries(EXTRANEOUS).map(([key, option]) => {
    // The owner then writes the whole annotation, so it must hold the options that the object has now.
    const present = findAnnotation(subject, key)?.value?.split(',') ?? [];
    return { key, entries: uniq([...present.map((each) => each.trim()).filter(Boolean), option]) };
  });
  if (!place) {
    const items = options.map(({ key, entries }) => `${key}: ${JSON.stringify(entries.join(','))}`);
    return { text, snippet: { head: '', items } };
  }
  const edits = options.flatMap(({ key, entries }) =>
    entries.map((entry) => ({ path: [...place.path, key], operation: 'comma-list' as const, entry })),
  );
  return { text, change: { target: place.target, edits, reach: 'every object of that template' } };
}
