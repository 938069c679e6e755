import { textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import { perSubject } from '../../objects/per-subject.ts';
import { heldByMainOwner, type Key, type Subject } from '../../objects/subject.ts';
import { appendCommand, owningTarget } from './kubectl.ts';
import { MANAGED_BY, owningResource, type Case, type Profile, type Reaction, type Remedy } from './owner.ts';
import { DROPS_FROM_TEMPLATE, STRIPS } from './reactions.ts';

const SERVICE = { Service: { annotations: 'strips' } } as const;
const SERVICE_AND_BUDGET = { ...SERVICE, PodDisruptionBudget: { annotations: 'strips' } } as const;
const SERVICE_NOTE = 'It keeps keys on a Service while the resource declares none for that Service.';

function ignoreListPath({ label }: Key): string[] {
  return ['spec', label ? 'ignoreLabels' : 'ignoreAnnotations'];
}

/** Percona's ignore lists cover Services only. */
function serviceRemedy({ subject, annotation }: Case): Remedy | undefined {
  if (subject.type.kind !== 'Service') return undefined;
  const [target, path] = [owningTarget(subject), ignoreListPath(annotation)];
  return {
    text: `Add the key to ${path.join('.')} of the Percona resource (MongoDB operator 1.14.0, XtraDB operator 1.12.0, and later).`,
    commands: target && appendCommand(target, path, annotation.key),
  };
}

function ignoredOnService({ type }: Subject, key: Key, resource?: KubeObject): Reaction | undefined {
  const listed = [valueAt(resource, ignoreListPath(key))].flat().includes(key.key);
  return type.kind === 'Service' && listed ? 'ignores' : undefined;
}

/** The operator keeps a Service's keys until the resource declares some of its own, in one of these `blocks`. */
function onService(
  subject: Subject,
  key: Key,
  resource: KubeObject | undefined,
  blocks: unknown[],
): Reaction {
  const declares = resource
    ? blocks.some((block) =>
        ['annotations', 'labels', 'serviceAnnotations', 'serviceLabels'].some(
          (field) => Object.keys(valueAt(block, [field]) ?? {}).length > 0,
        ),
      )
    : writesAnnotations(subject);
  return ignoredOnService(subject, key, resource) ?? (declares ? 'strips' : 'keeps');
}

/** Without the resource, what the operator wrote on the Service shows what it declares. */
const writesAnnotations = perSubject((subject) =>
  subject.annotations.some((each) => !each.key.startsWith('percona.com/') && heldByMainOwner(subject, each)),
);

/** Whether the resource asks for the behaviour of operator 1.MINOR or later. Undefined if it does not say. */
function isAtLeast(resource: KubeObject | undefined, minor: number): boolean | undefined {
  const [, major, found] = /^(\d+)\.(\d+)/.exec(textAt(resource, ['spec', 'crVersion']) ?? '') ?? [];
  return major === undefined ? undefined : Number(major) > 1 || Number(found) >= minor;
}

/** The part of a PerconaServerMongoDB that describes the pods of the StatefulSet with this name. */
function podSpecFor(resource: KubeObject, name: string): unknown {
  const part = name.slice(resource.metadata.name.length + 1);
  if (part === 'cfg') return valueAt(resource, ['spec', 'sharding', 'configsvrReplSet']);
  if (part === 'mongos') return valueAt(resource, ['spec', 'sharding', 'mongos']);
  const replicaSets = valueAt(resource, ['spec', 'replsets']);
  return Array.isArray(replicaSets) ? replicaSets.find((each) => textAt(each, ['name']) === part) : undefined;
}

export const perconaMongoDb: Profile = {
  id: 'percona-mongodb',
  name: "Percona's MongoDB operator",
  runWith: '1.22.0',
  marks: { references: ['psmdb.percona.com'], labels: [`${MANAGED_BY}=percona-server-mongodb-operator`] },
  managers: ['percona-server-mongodb-operator'],
  workloads: { ...DROPS_FROM_TEMPLATE, labels: 'strips' },
  kinds: SERVICE_AND_BUDGET,
  note: `Up to 1.12 it keeps template annotations. ${SERVICE_NOTE}`,
  reads: owningResource,
  exception(subject, key, [resource]) {
    if (subject.type.kind !== 'Service')
      return key.location === 'template' && !key.label && isAtLeast(resource, 13) === false
        ? 'keeps'
        : undefined;
    // A replica set's own Service always keeps its keys. Those that `expose` describes are for mongos, or for one pod.
    const exposed = /^(.*-mongos)$|^(.*)-\d+$/.exec(subject.name);
    const part = resource && exposed ? podSpecFor(resource, exposed[1] ?? exposed[2] ?? '') : undefined;
    return exposed ? onService(subject, key, resource, [valueAt(part, ['expose'])]) : 'keeps';
  },
  remedy: serviceRemedy,
  declaredTemplateKeys(resource, subject) {
    const pods = podSpecFor(resource, subject.name);
    // The operator adds last-applied-secret itself, to restart pods when their credentials change.
    return pods ? [...Object.keys(valueAt(pods, ['annotations']) ?? {}), 'last-applied-secret'] : undefined;
  },
};

function xtraDbBlocks({ name }: Subject, resource: KubeObject | undefined): unknown[] {
  const [, component = '', replicas] = /-(haproxy|proxysql|pxc)(-replicas)?(-\d+)?$/.exec(name) ?? [];
  const part = valueAt(resource, ['spec', component]);
  if (replicas)
    return [
      valueAt(part, ['exposeReplicas']),
      { annotations: valueAt(part, ['replicasServiceAnnotations']) },
    ];
  // Before 1.14 these two fields sat beside the pods' own annotations and labels.
  const older = {
    annotations: valueAt(part, ['serviceAnnotations']),
    labels: valueAt(part, ['serviceLabels']),
  };
  return [valueAt(part, ['expose']), valueAt(part, ['exposePrimary']), older];
}

export const perconaXtraDb: Profile = {
  id: 'percona-xtradb',
  name: "Percona's XtraDB Cluster operator",
  runWith: '1.19.0',
  marks: {
    references: ['pxc.percona.com'],
    labels: [`${MANAGED_BY}=percona-xtradb-cluster-operator`],
    managers: ['percona-xtradb-cluster-operator'],
  },
  managers: ['percona-xtradb-cluster-operator'],
  workloads: STRIPS,
  kinds: SERVICE_AND_BUDGET,
  note: `From 1.16 it keeps template keys. ${SERVICE_NOTE}`,
  reads: owningResource,
  exception(subject, key, [resource]) {
    if (subject.type.kind === 'Service')
      return onService(subject, key, resource, xtraDbBlocks(subject, resource));
    return key.location === 'template' && isAtLeast(resource, 16) ? 'keeps' : undefined;
  },
  remedy: (of) =>
    of.annotation.location === 'template' && !of.annotation.label
      ? {
          text: 'Upgrade the operator to 1.16 or later, which keeps template annotations. Or, if its value is fixed, declare the key under "annotations" of that component in the PerconaXtraDBCluster.',
        }
      : serviceRemedy(of),
};

export const perconaMySql: Profile = {
  id: 'percona-mysql',
  name: "Percona's MySQL operator",
  marks: { references: ['ps.percona.com'] },
  workloads: { ...DROPS_FROM_TEMPLATE, annotations: 'strips' },
  kinds: SERVICE,
  reads: owningResource,
  exception: (subject, key, [resource]) => ignoredOnService(subject, key, resource),
  remedy: serviceRemedy,
};
