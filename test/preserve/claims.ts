import { bodyOrFail, waitFor } from '../support/index.ts';

export const PVC = 'PersistentVolumeClaim';
export const NAME = 'data-0-events-kafka-0';
export const KEY = 'dr.example.com/id';
export const KEYS = { [KEY]: 'replica-7781', 'dr.example.com/site': '' };
export const STRIMZI = {
  'app.kubernetes.io/managed-by': 'strimzi-cluster-operator',
  'strimzi.io/cluster': 'events',
};
export const LABEL = 'dr.example.com/protected';
export const FINALIZER = 'dr.example.com/hold';
export const OPERATOR = 'fabric8-kubernetes-client';

export function preserving(action, rest = {}) {
  return {
    kinds: ['pvc', 'ConfigMap'],
    rules: [],
    preserve: [{ keys: ['dr.example.com/*'], action }],
    ...rest,
  };
}

export function createClaim(ns, { name = NAME, labels = STRIMZI } = {}) {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return ns.create({ kind: PVC, metadata: { name, labels }, spec }, OPERATOR);
}

/** What a disaster-recovery tool adds to an object that an operator made. */
export function enrol(ns, { kind, metadata: { name, finalizers = [] } }) {
  const metadata = {
    annotations: KEYS,
    labels: { [LABEL]: 'true' },
    finalizers: [...finalizers, FINALIZER],
  };
  return ns.patch(kind, name, { metadata }, 'dr-tool');
}

/** A model of an operator that replaces the object's metadata with what it declared. */
export async function wipe(ns, declared, options = {}) {
  const metadata = { ...declared.metadata, resourceVersion: undefined, managedFields: undefined };
  const path = ns.path(declared.kind, metadata.name);
  const answer = await ns.plane.api(
    'PUT',
    path,
    { ...declared, metadata },
    { manager: OPERATOR, ...options },
  );
  bodyOrFail(answer);
  return answer;
}

export function remembered(ns, text = KEYS[KEY]) {
  return waitFor(async () =>
    JSON.stringify(await ns.get('ConfigMap', 'annotation-guard-state')).includes(text),
  );
}

/** A claim whose keys the running guard has seen. Gives it as its operator declared it. */
export async function enrolledClaim(ns, options) {
  const declared = await createClaim(ns, options);
  await enrol(ns, declared);
  await remembered(ns, declared.metadata.uid);
  return declared;
}

export async function enrolledKafkaConfig(ns) {
  const metadata = { name: 'events-kafka-config', labels: STRIMZI };
  const declared = await ns.create({ kind: 'ConfigMap', metadata, data: { a: 'b' } }, OPERATOR);
  await enrol(ns, declared);
  await remembered(ns, declared.metadata.uid);
  return declared;
}
