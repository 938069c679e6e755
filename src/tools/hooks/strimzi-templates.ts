/** Where Strimzi's resources declare keys for the objects that it makes of them. */
import { textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import type { Key, Subject } from '../../objects/subject.ts';
import type { ResourceQuery } from '../change.ts';
import { referenceTo } from '../fixes.ts';
import { nameIn } from '../format.ts';

export const GROUP = 'kafka.strimzi.io';
export const POOL_LABEL = 'strimzi.io/pool-name';

export interface Template {
  readonly target: Cluster;
  /** Of the map that holds the keys. */
  readonly path: string[];
}

type Part = readonly [kind: string, nameEnding: RegExp, part: string];

const SHARED_PARTS: readonly Part[] = [
  ['Deployment', /^$/, 'deployment'],
  ['StatefulSet', /^$/, 'statefulset'],
  ['StrimziPodSet', /^$/, 'podSet'],
  ['ServiceAccount', /^$/, 'serviceAccount'],
  ['PodDisruptionBudget', /^$/, 'podDisruptionBudget'],
  ['PersistentVolumeClaim', /^-\d+$/, 'persistentVolumeClaim'],
  ['ClusterRoleBinding', /^-init$/, 'clusterRoleBinding'],
];

const EXTERNAL_PARTS = ['Service', 'Route', 'Ingress'].flatMap((kind): Part[] => [
  [kind, /-bootstrap$/, `externalBootstrap${kind}`],
  [kind, /-\d+$/, `perPod${kind}`],
]);

/** By what follows the resource's name in the object's: the block of `spec` if there is one, and its own parts. */
const COMPONENTS: Record<string, { block?: string; parts: readonly Part[] }> = {
  kafka: {
    block: 'kafka',
    parts: [
      ['Service', /^-bootstrap$/, 'bootstrapService'],
      ['Service', /^-brokers$/, 'brokersService'],
      ...EXTERNAL_PARTS,
    ],
  },
  zookeeper: {
    block: 'zookeeper',
    parts: [
      ['Service', /^-client$/, 'clientService'],
      ['Service', /^-nodes$/, 'nodesService'],
    ],
  },
  'entity-operator': { block: 'entityOperator', parts: [] },
  'cruise-control': { block: 'cruiseControl', parts: [['Service', /^$/, 'apiService']] },
  'kafka-exporter': { block: 'kafkaExporter', parts: [] },
  connect: {
    parts: [
      ['Service', /^-api$/, 'apiService'],
      ['Service', /^$/, 'headlessService'],
    ],
  },
  mirrormaker2: {
    parts: [
      ['Service', /^-api$/, 'apiService'],
      ['Service', /^$/, 'headlessService'],
    ],
  },
  'mirror-maker': { parts: [] },
  bridge: { parts: [['Service', /^-service$/, 'apiService']] },
};

const POOL_PARTS = /^(pod|podSet|persistentVolumeClaim|perPod.*)$/;

interface Cluster extends ResourceQuery {
  readonly namespace: string;
  readonly name: string;
}

function clusterOf(subject: Subject): Cluster | undefined {
  const found = referenceTo(subject, GROUP);
  const reference = found?.kind === 'KafkaNodePool' ? undefined : found;
  const name = reference?.name ?? nameIn(subject.labels, 'strimzi.io/cluster');
  if (!name) return undefined;
  // The binding is cluster-scoped, and named strimzi-NAMESPACE-CLUSTER-kafka-init.
  const namespace =
    subject.type.kind === 'ClusterRoleBinding'
      ? subject.name.slice('strimzi-'.length, subject.name.lastIndexOf(`-${name}-`))
      : subject.namespace;
  const kind = reference?.kind ?? nameIn(subject.labels, 'strimzi.io/kind') ?? 'Kafka';
  return /^Kafka\w*$/.test(kind) ? { group: GROUP, kind, namespace, name } : undefined;
}

export function strimziResources(subject: Subject): ResourceQuery[] {
  const cluster = clusterOf(subject);
  const pool = nameIn(subject.labels, POOL_LABEL);
  if (!cluster) return [];
  return pool ? [cluster, { ...cluster, kind: 'KafkaNodePool', name: pool }] : [cluster];
}

function locate(subject: Subject, cluster: Cluster): { block?: string; part: string } | undefined {
  const pool = nameIn(subject.labels, POOL_LABEL);
  // "kafka-exporter" must be tried before "kafka".
  const names = pool ? [pool] : Object.keys(COMPONENTS).sort((one, other) => other.length - one.length);
  // Only claims and bindings have a prefix. A copy of Strimzi's object has its marks, but no template reaches it.
  const prefixed = ['PersistentVolumeClaim', 'ClusterRoleBinding'].includes(subject.type.kind);
  for (const name of names) {
    const stem = `${cluster.name}-${name}`;
    const at = subject.name.lastIndexOf(stem);
    const component = COMPONENTS[pool ? 'kafka' : name];
    if (!component || at < 0 || (at > 0 && !prefixed)) continue;
    const ending = subject.name.slice(at + stem.length);
    const found = [...SHARED_PARTS, ...component.parts].find(
      ([kind, pattern]) => kind === subject.type.kind && pattern.test(ending),
    );
    if (found) return { block: component.block, part: found[2] };
  }
  return undefined;
}

/** The place that declares such a key for this object, if Strimzi has one. */
export function strimziTemplate(
  subject: Subject,
  { location, label }: Pick<Key, 'location' | 'label'>,
  resources: readonly KubeObject[] = [],
): Template | undefined {
  const cluster = clusterOf(subject);
  const place = cluster && locate(subject, cluster);
  if (!cluster || !place) return undefined;
  const part = location === 'template' ? 'pod' : place.part;
  const at = (kind: string, name: string, ...block: string[]): Template => ({
    target: { ...cluster, kind, name },
    path: ['spec', ...block, 'template', part, 'metadata', label ? 'labels' : 'annotations'],
  });
  const pool = resources.find(({ kind }) => kind === 'KafkaNodePool');
  const inCluster = at(cluster.kind, cluster.name, ...(place.block ? [place.block] : []));
  return pool && POOL_PARTS.test(part) && poolDecides(pool, part, resources)
    ? at('KafkaNodePool', pool.metadata.name)
    : inCluster;
}

/** Up to 0.48 any template on a pool hides the Kafka resource's. From 0.49 it hides only the same part. */
function poolDecides(pool: KubeObject, part: string, resources: readonly KubeObject[]): boolean {
  const template = valueAt(pool, ['spec', 'template']);
  if (template === undefined) return false;
  if (valueAt(template, [part]) !== undefined) return true;
  const kafka = resources.find(({ kind }) => kind === 'Kafka');
  const version = textAt(kafka, ['status', 'operatorLastSuccessfulVersion']);
  if (version) return Number(/^0\.(\d+)/.exec(version)?.[1]) <= 48;
  // Where the Kafka resource has no such part to hide, the pool is right in every version.
  return kafka !== undefined && valueAt(kafka, ['spec', 'kafka', 'template', part]) === undefined;
}
