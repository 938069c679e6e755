import { randomUUID } from 'node:crypto';
import { statefulSet } from '../../test/support/index.ts';

const TIME = '2026-03-04T05:06:07Z';
const OWNERS = [
  ['postgres-operator', { application: 'spilo' }],
  ['helm', { 'app.kubernetes.io/managed-by': 'Helm' }],
  ['in-house-operator', { tier: 'database' }],
];

/** The fields of a value, as managedFields lists them. */
function fieldsOf(value) {
  if (Array.isArray(value))
    return Object.fromEntries(value.map((item) => [`k:{"name":"${item.name}"}`, fieldsOf(item)]));
  if (typeof value !== 'object') return {};
  const present = Object.entries(value).filter(([, child]) => child !== undefined);
  return Object.fromEntries(present.map(([name, child]) => [`f:${name}`, fieldsOf(child)]));
}

function entry(manager, fields) {
  return { manager, operation: 'Update', apiVersion: 'apps/v1', time: TIME, fieldsV1: fieldsOf(fields) };
}

function withDefaults(spec) {
  const [container] = spec.template.spec.containers;
  const logs = { terminationMessagePath: '/dev/termination-log', terminationMessagePolicy: 'File' };
  const pod = {
    containers: [{ ...container, ...logs, imagePullPolicy: 'IfNotPresent', resources: {} }],
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    securityContext: {},
    terminationGracePeriodSeconds: 30,
  };
  return {
    ...spec,
    podManagementPolicy: 'OrderedReady',
    revisionHistoryLimit: 10,
    updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 0 } },
    template: { ...spec.template, spec: pod },
  };
}

/** StatefulSets of three owners. Without `full` they lack the server's defaults, so that 100,000 fit in one file. */
export function savedObjects(amount, { pollutedEvery, full = false }) {
  return Array.from({ length: amount }, (_, index) => {
    const [owner, labels] = OWNERS[index % OWNERS.length];
    const polluted = index % pollutedEvery === 0;
    const annotations = { [polluted ? 'kappnav.status.value' : 'example.com/revision']: String(index) };
    const { spec: given, ...object } = statefulSet(`db-${index}`, { labels, annotations });
    const spec = full ? withDefaults(given) : given;
    const metadata = {
      ...object.metadata,
      namespace: `team-${Math.floor(index / 1000)}`,
      uid: randomUUID(),
      resourceVersion: String(1000 + index),
      creationTimestamp: TIME,
      managedFields: polluted
        ? [entry(owner, { metadata: { labels }, spec }), entry('controller', { metadata: { annotations } })]
        : [entry(owner, { metadata: { labels, annotations }, spec })],
    };
    return { ...object, metadata, spec };
  });
}
