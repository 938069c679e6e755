/** Tells a third party's key from those of the owner and of Kubernetes, and says what it is for and how the owner takes it. */
import { groupOf, MARKER_KEY, type KubeObject } from '../objects/objects.ts';
import { belongsToGroup } from '../objects/keys.ts';
import { isKubernetes } from '../objects/managers.ts';
import { isBuiltInGroup } from '../objects/own-controllers.ts';
import { compilePatterns } from '../objects/patterns.ts';
import { perSubject } from '../objects/per-subject.ts';
import {
  heldByMainOwner,
  heldByOwner,
  LAST_APPLIED,
  mainManagers,
  type Key,
  type Subject,
} from '../objects/subject.ts';
import type { Owner } from '../tools/owners.ts';
import { inferReaction, type Inference } from '../tools/reactions.ts';
import { isGeneric, toolsOf } from '../tools/tools.ts';
import { bareKeyOwner, isThirdPartys, writerOfKey, writerOn } from '../tools/writers.ts';

// The API server writes some of these under no manager, or under that of whoever made the request.
const KUBERNETES_KEYS = compilePatterns([
  '{deployment,pv,volume,volume.beta,endpoints,batch,statefulset,apps,autoscaling.alpha,control-plane.alpha}.kubernetes.io/*',
  'deprecated.daemonset.template.generation',
  'kubernetes.io/metadata.name',
  '{controller-uid,job-name,pod-template-hash,controller-revision-hash}',
]);

// Protected by their domain, although nothing reads them to do its work.
const RECORDS = new Set([
  LAST_APPLIED,
  MARKER_KEY,
  'kubernetes.io/change-cause',
  'kubernetes.io/description',
]);

export const DIGEST_NAME = /hash|checksum|sha\d|md5|digest/i;

const CONTROLLED = new Map([
  ['ReplicaSet', ['Deployment']],
  ['ControllerRevision', ['StatefulSet', 'DaemonSet']],
  ['Job', ['CronJob']],
]);

/** A Pod, a ReplicaSet or a claim from a template has a copy of its workload's marks, but Kubernetes makes it. */
export function isMadeByKubernetes(subject: Subject): boolean {
  return (
    subject.type.kind === 'Pod' ||
    subject.ownerReferences.some(({ kind }) => CONTROLLED.get(subject.type.kind)?.includes(kind)) ||
    (subject.owners.length > 0 && mainManagers(subject).every(isKubernetes))
  );
}

export function isKubernetesKey({ key, writers }: Key): boolean {
  return KUBERNETES_KEYS.matches(key) || (writers.length > 0 && writers.every(isKubernetes));
}

const ownGroups = perSubject(({ type, ownerReferences }) =>
  [type.group, ...ownerReferences.map(({ apiVersion }) => groupOf(apiVersion))].filter(
    (group) => !isBuiltInGroup(group),
  ),
);

/** Such a key is the controller's own, or a person's instruction to it. */
export function isInOwnGroup(subject: Subject, key: Key): boolean {
  return ownGroups(subject).some((group) => belongsToGroup(key.key, group)) && !isThirdPartys(subject, key);
}

/** On an object that it did not make, such as a volume, an operator is known by the label that it put there. */
const markers = perSubject((subject) => {
  const { isDeployer, isInteractive, recognise } = toolsOf(subject);
  const marks = recognise(subject)
    .flatMap(({ tool }) => (tool.role === 'deployer' ? [] : (tool.owns?.labels ?? [])))
    .map((mark) => mark.split('=')[0]);
  return (subject.detail?.labels ?? [])
    .flatMap(({ key, writers }) => (marks.includes(key) ? writers : []))
    .filter((manager) => !isDeployer(manager) && !isInteractive(manager) && !isGeneric(manager));
});

export function isForeign(subject: Subject, key: Key): boolean {
  const { writers, known } = key;
  const writer = (writers.length === 0 ? writerOn : writerOfKey)(subject, key.key);
  if (heldByMainOwner(subject, key)) {
    // Two programs named "manager" share one entry, and a restore makes Velero the maker of an object.
    // A tool that keeps state on an object may well own it, as KEDA does its autoscaler.
    return !writer?.needed && writers.every((manager) => writer?.managers.matches(manager));
  }
  if (isKubernetesKey(key) || isInOwnGroup(subject, key) || bareKeyOwner(subject, key)) return false;
  if (subject.detail?.labels.length && writers.some((each) => markers(subject).includes(each))) return false;
  // Without a record of the writers, only a key that gives its tool away is known not to be the owner's.
  if (writers.length === 0) return writer !== undefined || (subject.fullyTracked && key.key !== LAST_APPLIED);
  // An operator's manager can change its name between releases, and its bookkeeping stays with the old one.
  return !(
    known?.class === 'protected' &&
    !writer &&
    heldByOwner(subject, key) &&
    !writers.some(subject.tools.isInteractive)
  );
}

export function isStamp(subject: Subject, { key }: Pick<Key, 'key'>): boolean {
  return writerOfKey(subject, key)?.stamp === true || /restart(ed)?[-_]?at$/i.test(key);
}

/** Whether a person asked for this write. */
export function isRequested(subject: Subject, { key, writers }: Key): boolean {
  return (
    writerOfKey(subject, key)?.onRequest ?? (writers.length > 0 && writers.every(subject.tools.isInteractive))
  );
}

/** Whether something is known to read the key: it holds an identity, an address, a setting or state. */
export function isNeeded(subject: Subject, key: Key): boolean {
  const writer = writerOn(subject, key.key);
  if (writer) return writer.needed;
  if (isStamp(subject, key) || RECORDS.has(key.key)) return false;
  // Labels under kubernetes.io mostly describe, and annotations there mostly configure.
  return key.known?.class === 'load-bearing' || (key.known?.class === 'protected' && !key.label);
}

const HOLDS_DATA = /^(PersistentVolume(Claim)?|VolumeSnapshot\w*|Secret)$/;
const DUTY =
  /backup|snapshot|restor|recover|replicat|protect|canary|failover|balancer|(^|[^a-z])(dr|lb)([^a-z]|$)/i;

/** Also true where no entry knows the key, and its writer seems to protect data or to route traffic. */
export function seemsNeeded(subject: Subject, key: Key): boolean {
  if (isNeeded(subject, key)) return true;
  if (key.known ?? writerOn(subject, key.key) ?? isStamp(subject, key)) return false;
  const [domain = ''] = key.key.split('/');
  return (
    HOLDS_DATA.test(subject.type.kind) ||
    subject.detail?.serviceType === 'LoadBalancer' ||
    subject.finalizers.some((finalizer) => belongsToGroup(finalizer, domain)) ||
    [key.key, ...key.writers].some((name) => DUTY.test(name))
  );
}

/** What the owner does about a foreign key, given its settings and what it has already let pass. */
export function reactionTo(
  subject: Subject,
  owner: Owner,
  key: Key,
  { resources, tagged }: { resources?: readonly KubeObject[]; tagged?: (key: Key) => boolean | undefined },
): Inference | undefined {
  if (!isForeign(subject, key) || isMadeByKubernetes(subject)) return undefined;
  const inForce = tagged?.(key);
  if (inForce) return { reaction: 'ignores' };
  if (owner.role === 'deployer' && isInManifest(subject, key)) return { reaction: 'keeps' };
  // A setting that the owner has yet to read changes nothing.
  const known = owner.knownReaction(subject, key, inForce === false ? [] : resources);
  // A deployer may have been told to ignore the key, in a file that the cluster does not show.
  const certain =
    known !== undefined && known !== 'drops' && (owner.role === 'operator' || subject.appliers.length > 0);
  if (!certain && hasSurvived(subject, key) && known !== 'ignores') return { reaction: 'keeps' };
  return known ? { reaction: known } : inferReaction(subject, key);
}

function isInManifest(subject: Subject, { declared, writers }: Key): boolean {
  // A deployer that applies on the server does not read the manifest that kubectl left behind.
  const applies = mainManagers(subject).some((manager) => subject.appliers.includes(manager));
  return (declared && !applies) || writers.some(subject.tools.isDeployer);
}

/** A key that is older than the owner's last write has outlived that write. */
function hasSurvived({ detail }: Subject, { time }: Key): boolean {
  return Date.parse(time ?? '') < Date.parse(detail?.ownerTime ?? '');
}
