/** The resources in which owners are configured, and stand-ins for their CRDs that accept any field. */
import { looseCrd } from '../support/index.ts';
import { request } from './loop.ts';

export const KAFKA_CRD = looseCrd('kafka.strimzi.io', 'v1beta2', 'Kafka');
export const ZALANDO_CRD = looseCrd('acid.zalan.do', 'v1', 'OperatorConfiguration');

/** Creates a resource as its deployer, and resolves with a handle on it. */
export async function deploy(ns, object) {
  const created = await ns.create(object, 'deployer');
  const { kind, metadata } = object;
  return {
    created,
    read: () => ns.get(kind, metadata.name),
    patch: (changes) => ns.patch(kind, metadata.name, changes, 'deployer'),
  };
}

/** With the fields that Strimzi's own CRD requires. */
export function createKafka(ns, name, annotations = undefined) {
  const storage = { type: 'ephemeral' };
  const listeners = [{ name: 'plain', port: 9092, type: 'internal', tls: false }];
  const template = annotations && { statefulset: { metadata: { annotations } } };
  return deploy(ns, {
    apiVersion: 'kafka.strimzi.io/v1beta2',
    kind: 'Kafka',
    metadata: { name },
    spec: { kafka: { replicas: 1, listeners, storage, template }, zookeeper: { replicas: 1, storage } },
  });
}

const ZALANDO_FORMS = {
  OperatorConfiguration: {
    apiVersion: 'acid.zalan.do/v1',
    holding: (keys, watched) => ({
      configuration: { workers: 4, kubernetes: { ignored_annotations: keys, watched_namespace: watched } },
    }),
    listed: (object) => object.configuration.kubernetes.ignored_annotations,
  },
  ConfigMap: {
    apiVersion: 'v1',
    holding: (keys, watched) => ({
      data: { workers: '4', ignored_annotations: keys?.join(','), watched_namespace: watched },
    }),
    listed: (object) => object.data.ignored_annotations?.split(','),
  },
};

/**
 * The configuration of Zalando's operator in one of its two forms, and the operator's pods.
 * It watches one namespace, or the commands of other tests would take its ignore list for their own.
 */
export async function installZalando(ns, kind, ignored = undefined, watched = ns.name) {
  const { apiVersion, holding, listed } = ZALANDO_FORMS[kind];
  const name = 'postgres-operator';
  const resource = await deploy(ns, { apiVersion, kind, metadata: { name }, ...holding(ignored, watched) });
  const pods = `/api/v1/namespaces/${ns.name}/pods`;
  await deploy(ns, { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } });

  return {
    ...resource,
    target: { namespace: ns.name, kind, name },
    list: async () => listed(await resource.read()) ?? [],
    setList: (keys) => resource.patch(holding(keys)),
    async startPod(labels = { 'app.kubernetes.io/name': name }) {
      const spec = {
        serviceAccountName: name,
        automountServiceAccountToken: false,
        containers: [{ name, image: 'example.invalid/operator:1' }],
      };
      const { body } = await request(ns, 'POST', pods, {
        metadata: { generateName: `${name}-`, labels },
        spec,
      });
      return { stop: () => request(ns, 'DELETE', `${pods}/${body.metadata.name}?gracePeriodSeconds=0`) };
    },
  };
}

export const ARGO_SPEC = {
  project: 'default',
  destination: { name: 'in-cluster' },
  source: { repoURL: 'https://example.invalid/git' },
};

export function createArgoApplication(ns) {
  return deploy(ns, {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name: 'shop' },
    spec: ARGO_SPEC,
  });
}
