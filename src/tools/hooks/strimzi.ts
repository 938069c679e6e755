import { valueAt, type StringMap } from '../../objects/objects.ts';
import type { Key, Subject } from '../../objects/subject.ts';
import { declaring, isDeclaredAt, referenceTo } from '../fixes.ts';
import { GROUP, POOL_LABEL, strimziResources, strimziTemplate } from './strimzi-templates.ts';
import type { Hook } from '../hook.ts';

export const KAFKA_KIND = `kafkas.${GROUP}`;
const APPLYING_MANAGER = 'strimzi-kafka-operator';

/** Newer versions write these kinds by server-side apply. */
const APPLIED_SINCE_0_51 = new Set([
  'PersistentVolumeClaim',
  'Service',
  'ConfigMap',
  'Ingress',
  'ServiceAccount',
]);

/** On its external Services, Strimzi spares Rancher's annotations. */
function isSpared({ detail }: Subject, { key, label }: Key): boolean {
  const external = detail?.serviceType === 'NodePort' || detail?.serviceType === 'LoadBalancer';
  return !label && external && /^(cattle\.io\/|field\.cattle\.io)/.test(key);
}

/** Up to 0.16, a patch of the brokers' configuration restarted them. The API version v1beta2 came with 0.22. */
function restartsOverConfigMap(subject: Subject): boolean {
  const apiVersion = referenceTo(subject, GROUP)?.apiVersion ?? '';
  return /-(kafka|zookeeper)-config$/.test(subject.name) && !/\/v1(beta2)?$/.test(apiVersion);
}

export const strimzi: Hook = {
  reads: strimziResources,
  placeFor: strimziTemplate,

  exception(subject, key, resources) {
    const { kind } = subject.type;
    if (APPLIED_SINCE_0_51.has(kind) && subject.appliers.includes(APPLYING_MANAGER)) return 'keeps';
    if (isSpared(subject, key)) return 'keeps';
    if (kind === 'ConfigMap') return restartsOverConfigMap(subject) ? 'restarts' : undefined;
    const template = resources.length > 0 ? strimziTemplate(subject, key, resources) : undefined;
    const resource = resources.find((each) => each.kind === template?.target.kind);
    return template && isDeclaredAt(resource, template.path, key) ? 'ignores' : undefined;
  },

  remedy({ subject, annotation, resources = [] }) {
    const applies = APPLIED_SINCE_0_51.has(subject.type.kind);
    if (applies && subject.appliers.includes(APPLYING_MANAGER)) return undefined;
    const template = strimziTemplate(subject, annotation, resources);
    const instead = applies
      ? "Upgrade Strimzi to 0.51 or later, which leaves other tools' keys on this kind alone."
      : undefined;
    if (!template) return { text: 'Strimzi has no template for this object.', does: 'declines', instead };
    const { target, path } = template;
    const restarts =
      annotation.location === 'template' || (annotation.label && subject.type.kind === 'StatefulSet');
    const unsure = POOL_LABEL in subject.labels && !resources.some(({ kind }) => kind === 'KafkaNodePool');
    return {
      text: [
        `Declare the key and its value at ${path.join('.')} of the ${target.kind} resource; Strimzi then resets any other value.`,
        unsure
          ? ' If its KafkaNodePool has a template for that part (up to 0.48: any template), declare it there instead.'
          : '',
        restarts ? ' That rolls the pods once.' : '',
      ].join(''),
      does: 'declares',
      instead,
      // Which of the two resources counts depends on the pool.
      change: {
        ...declaring(unsure ? (strimziResources(subject)[1] ?? target) : target, path, annotation),
        restarts,
      },
    };
  },

  tagTarget: ({ subject }) =>
    subject.type.kind === 'StatefulSet' &&
    strimziTemplate(subject, { location: 'metadata' })?.target.kind === 'Kafka'
      ? 'strimzi: {}'
      : undefined,

  setting({ subject, targets }) {
    const template =
      subject.type.kind === 'StatefulSet' ? strimziTemplate(subject, { location: 'metadata' }) : undefined;
    if (template?.target.kind !== 'Kafka')
      return "the guard writes only the templates of a Kafka resource's two StatefulSets";
    if (!targets.strimzi) return '"tag.strimzi" is not set';
    return {
      kind: KAFKA_KIND,
      namespace: subject.namespace,
      name: template.target.name,
      path: template.path,
      effect: 'adopts',
      entries: (kafka) => new Map(Object.entries((valueAt(kafka, template.path) ?? {}) as StringMap)),
      adding: (_kafka, entries) => Object.fromEntries(entries),
    };
  },
};
