import { valueAt, type StringMap } from '../../objects/objects.ts';
import type { Key, Subject } from '../../objects/subject.ts';
import { isDeclaredAt, referenceTo } from '../fixes.ts';
import { GROUP, POOL_LABEL, strimziResources, strimziTemplate } from './strimzi-templates.ts';
import type { Hook } from '../hook.ts';

export const KAFKA_KIND = `kafkas.${GROUP}`;
const APPLYING_MANAGER = 'strimzi-kafka-operator';

const SHARED_PART = /\.(persistentVolumeClaim|perPod\w+)\./;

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
    const resource = resources.find((each) => each.kind === template?.kind);
    return template && isDeclaredAt(resource, template.path, key) ? 'ignores' : undefined;
  },

  remedy({ subject, annotation, resources = [] }) {
    const applies = APPLIED_SINCE_0_51.has(subject.type.kind);
    if (applies && subject.appliers.includes(APPLYING_MANAGER)) return undefined;
    const template = strimziTemplate(subject, annotation, resources);
    const upgrade = applies
      ? " Strimzi 0.51 and later use server-side apply, and leave other tools' keys alone."
      : '';
    if (!template) return { text: `The guard knows no template of Strimzi's for this object.${upgrade}` };
    const rolls =
      annotation.location === 'template' || (annotation.label && subject.type.kind === 'StatefulSet');
    const unsure = POOL_LABEL in subject.labels && !resources.some(({ kind }) => kind === 'KafkaNodePool');
    return {
      text: [
        `Declare the key and its value at ${template.path.join('.')} of the ${template.kind} resource; Strimzi then resets any other value.`,
        unsure
          ? ' If its KafkaNodePool has a template for that part (up to 0.48: any template), declare it there instead.'
          : '',
        SHARED_PART.test(template.path.join('.'))
          ? ' That template covers every broker, so the value must suit them all.'
          : '',
        rolls ? ' That rolls the pods once.' : '',
        upgrade,
      ].join(''),
      does: 'declares',
      change: { target: template.target, path: template.path, operation: 'declare', key: annotation },
    };
  },

  setting({ subject, targets }) {
    const template =
      subject.type.kind === 'StatefulSet' ? strimziTemplate(subject, { location: 'metadata' }) : undefined;
    if (template?.kind !== 'Kafka')
      return "the guard writes only the templates of a Kafka resource's two StatefulSets";
    if (!targets.strimzi) return '"tag.strimzi" is not set';
    return {
      kind: KAFKA_KIND,
      namespace: subject.namespace,
      name: template.name,
      path: template.path,
      effect: 'adopts',
      entries: (kafka) => new Map(Object.entries((valueAt(kafka, template.path) ?? {}) as StringMap)),
      adding: (_kafka, entries) => Object.fromEntries(entries),
    };
  },
};
