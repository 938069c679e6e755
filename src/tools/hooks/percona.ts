import { textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import { perSubject } from '../../objects/per-subject.ts';
import { heldByMainOwner, type Subject } from '../../objects/subject.ts';
import { owningResource } from '../fixes.ts';
import type { Reaction } from '../reactions.ts';
import type { Hook } from '../hook.ts';

/** The operator keeps a Service's keys until the resource declares some of its own, in one of these `blocks`. */
function onService(subject: Subject, resource: KubeObject | undefined, blocks: unknown[]): Reaction {
  const declares = resource
    ? blocks.some((block) =>
        ['annotations', 'labels', 'serviceAnnotations', 'serviceLabels'].some(
          (field) => Object.keys(valueAt(block, [field]) ?? {}).length > 0,
        ),
      )
    : writesAnnotations(subject);
  return declares ? 'strips' : 'keeps';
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

export const perconaMongoDb: Hook = {
  reads: owningResource,
  exception(subject, key, [resource]) {
    if (subject.type.kind !== 'Service')
      return key.location === 'template' && !key.label && isAtLeast(resource, 13) === false
        ? 'keeps'
        : undefined;
    // A replica set's own Service always keeps its keys. Those that `expose` describes are for mongos, or for one pod.
    const exposed = /^(.*-mongos)$|^(.*)-\d+$/.exec(subject.name);
    const part = resource && exposed ? podSpecFor(resource, exposed[1] ?? exposed[2] ?? '') : undefined;
    return exposed ? onService(subject, resource, [valueAt(part, ['expose'])]) : 'keeps';
  },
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

export const perconaXtraDb: Hook = {
  reads: owningResource,
  exception(subject, key, [resource]) {
    if (subject.type.kind === 'Service') return onService(subject, resource, xtraDbBlocks(subject, resource));
    return key.location === 'template' && isAtLeast(resource, 16) ? 'keeps' : undefined;
  },
};
