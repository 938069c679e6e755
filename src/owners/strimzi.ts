import { valueAt, type StringMap } from '../policy/objects.ts';
import type { Subject } from '../policy/subject.ts';
import { mergeCommand, type Target } from './kubectl.ts';
import { managedBy, referenceTo, type Owner } from './owner.ts';

export const KAFKAS = { group: 'kafka.strimzi.io', plural: 'kafkas' };
const KAFKA_KIND = `${KAFKAS.plural}.${KAFKAS.group}`;

const TEMPLATES = new Map([
  ['StatefulSet', 'statefulset'],
  ['PersistentVolumeClaim', 'persistentVolumeClaim'],
  ['ClusterRoleBinding', 'clusterRoleBinding'],
]);

export interface Template {
  readonly cluster: string;
  readonly target: Target;
  readonly path: string[];
}

/** Where the Kafka resource declares annotations for this object, if it can. */
export function kafkaTemplate(
  subject: Subject,
  part = TEMPLATES.get(subject.type.kind),
): Template | undefined {
  const reference = referenceTo(subject, KAFKAS.group);
  const cluster = reference?.kind === 'Kafka' ? reference.name : subject.labels['strimzi.io/cluster'];
  const component = /-(kafka|zookeeper)(-\d+|-init)?$/.exec(subject.name)?.[1];
  if (!cluster || !component || !part) return undefined;
  // The binding is cluster-scoped, and named strimzi-NAMESPACE-CLUSTER-kafka-init.
  const namespace =
    subject.namespace || subject.name.slice('strimzi-'.length, -`-${cluster}-kafka-init`.length);
  return {
    cluster,
    target: { object: `${KAFKA_KIND}/${cluster}`, namespace },
    path: ['spec', component, 'template', part, 'metadata', 'annotations'],
  };
}

export const strimzi: Owner = {
  id: 'strimzi',
  name: 'Strimzi',

  recognises: (subject) =>
    managedBy(subject, 'strimzi-cluster-operator') || referenceTo(subject, KAFKAS.group) !== undefined,

  reaction: ({ type }, { location }) =>
    location === 'template' || type.kind === 'ConfigMap' ? 'restarts' : 'strips',

  remedy({ subject, annotation: { key, value, location } }) {
    const template = kafkaTemplate(subject, location === 'template' ? 'pod' : undefined);
    const upgrade =
      subject.type.kind === 'StatefulSet' ? '' : " Strimzi 0.51 and later leave other tools' keys alone.";
    if (!template)
      return { text: `Strimzi has no template for this object, so stop the write at admission.${upgrade}` };
    const rolls = location === 'template' ? ' That rolls the pods once.' : '';
    return {
      text: `Declare the key and its value at ${template.path.join('.')} of the Kafka resource.${rolls}${upgrade}`,
      commands: mergeCommand(template.target, [...template.path, key], value ?? 'VALUE'),
    };
  },

  setting({ subject, targets }) {
    const template = subject.type.kind === 'StatefulSet' ? kafkaTemplate(subject) : undefined;
    if (!template) return 'the guard writes only the StatefulSet template of a Kafka resource';
    if (!targets.strimzi) return '"tag.strimzi" is not set';
    return {
      kind: KAFKA_KIND,
      namespace: subject.namespace,
      name: template.cluster,
      path: template.path,
      effect: 'adopts',
      entries: (kafka) => new Map(Object.entries((valueAt(kafka, template.path) ?? {}) as StringMap)),
      adding: (_kafka, entries) => Object.fromEntries(entries),
    };
  },
};
