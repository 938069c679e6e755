// A model of a cluster's audit log. Its lines have the form of a real API server's, and its mix is a guess.
import { closeSync, openSync, readFileSync, writeSync } from 'node:fs';

export const OBJECTS = 5000;
export const FIGHTS = 10;

/** Of 1,000 events. */
export const MIXES = {
  cluster: { read: 550, lease: 300, pod: 110, status: 25, heartbeat: 10, rollout: 4, fight: 1 },
  workloads: { status: 625, heartbeat: 250, rollout: 100, fight: 25 },
};

const SAMPLE = new URL('../../test/harder-reports/redis-loops-on-leftover-key/audit.jsonl', import.meta.url);
const STORED = JSON.parse(readFileSync(SAMPLE, 'utf8').trim().split('\n').at(-1)).responseObject;
const START = Date.parse('2026-01-01');
const holding = (manager, key) => ({
  manager,
  operation: 'Update',
  fieldsV1: { 'f:metadata': { 'f:annotations': { [`f:${key}`]: {} } } },
});

/** `@name@` is filled in for each line. */
function workload(stamped) {
  const object = structuredClone(STORED);
  const annotations = { 'example.com/seen': '@seen@', ...(stamped && { 'example.com/stamp': 'x' }) };
  Object.assign(object.metadata, {
    name: '@name@',
    uid: 'uid-@name@',
    resourceVersion: '@version@',
    annotations,
  });
  object.metadata.managedFields.push(holding('agent', 'example.com/seen'));
  if (stamped) object.metadata.managedFields.push(holding('stamper', 'example.com/stamp'));
  object.spec.template.spec.containers[0].image = 'example.com/database:@image@';
  return object;
}

function line(user, verb, [group, resource, subresource], requestObject, responseObject) {
  const path = `${group ? `/apis/${group}` : '/api'}/v1/namespaces/sessions/${resource}/@name@`;
  const resourceVersion = verb === 'update' ? '@sent@' : undefined;
  return JSON.stringify({
    kind: 'Event',
    apiVersion: 'audit.k8s.io/v1',
    level: responseObject ? 'RequestResponse' : 'Metadata',
    auditID: '00000000-0000-4000-8000-@number@',
    stage: 'ResponseComplete',
    requestURI: subresource ? `${path}/${subresource}` : path,
    verb,
    user: {
      username: `system:serviceaccount:tools:${user}`,
      groups: ['system:serviceaccounts', 'system:authenticated'],
    },
    sourceIPs: ['127.0.0.1'],
    userAgent: `${user}/v0.0.0 (linux/amd64) kubernetes/$Format`,
    objectRef: {
      resource,
      namespace: 'sessions',
      name: '@name@',
      apiGroup: group,
      apiVersion: 'v1',
      resourceVersion,
      subresource,
    },
    responseStatus: { metadata: {}, code: 200 },
    requestObject,
    responseObject,
    requestReceivedTimestamp: '@time@',
    stageTimestamp: '@time@',
    annotations: { 'authorization.k8s.io/decision': 'allow', 'authorization.k8s.io/reason': 'RBAC: allowed' },
  }).split('@');
}

const SETS = ['apps', 'statefulsets'];
const lease = {
  kind: 'Lease',
  metadata: { name: '@name@', managedFields: [holding('a', 'b')] },
  spec: { renewTime: '@time@' },
};
const stamp = (value) => ({ metadata: { annotations: { 'example.com/stamp': value } } });
const LINES = {
  read: line('reader', 'get', ['', 'configmaps']),
  lease: line('leader', 'update', ['coordination.k8s.io', 'leases'], lease, lease),
  pod: line(
    'kubelet',
    'patch',
    ['', 'pods', 'status'],
    { status: STORED.status },
    { ...workload(), kind: 'Pod' },
  ),
  status: line('kube-controller-manager', 'update', [...SETS, 'status'], workload(), workload()),
  heartbeat: line(
    'agent',
    'patch',
    SETS,
    { metadata: { annotations: { 'example.com/seen': '@seen@' } } },
    workload(),
  ),
  rollout: line('operator', 'update', SETS, workload(), workload()),
  stamp: line('stamper', 'patch', SETS, stamp('x'), workload(true)),
  strip: line('operator', 'patch', SETS, stamp(null), workload()),
};

/** Gives the share of the bytes that are writes to StatefulSets. */
export function writeLog(path, bytes, mix) {
  const turns = Object.entries(mix).flatMap(([sort, share]) => Array(share).fill(sort));
  const objects = Array.from({ length: OBJECTS }, (_, index) => ({
    name: `db-${index}`,
    version: 1,
    seen: 0,
    image: 0,
  }));
  const file = openSync(path, 'w');
  let [written, followed, batch, fights] = [0, 0, '', 0];
  for (let number = 0; written < bytes; number++) {
    let sort = turns[(number * 387) % turns.length];
    const isFollowed = !['read', 'lease', 'pod'].includes(sort);
    const object =
      objects[sort === 'fight' ? fights++ % FIGHTS : FIGHTS + ((number * 7919) % (OBJECTS - FIGHTS - 1))];
    const sent = object.version;
    if (isFollowed) object.version = number + 2;
    if (sort === 'heartbeat') object.seen++;
    if (sort === 'rollout') object.image++;
    if (sort === 'fight') [sort, object.stamped] = object.stamped ? ['strip', false] : ['stamp', true];
    const values = { ...object, sent, number, time: new Date(START + number * 10).toISOString() };
    const text = `${LINES[sort].map((part, index) => (index % 2 ? values[part] : part)).join('')}\n`;
    batch += text;
    written += text.length;
    if (isFollowed) followed += text.length;
    if (batch.length < 1 << 20 && written < bytes) continue;
    writeSync(file, batch);
    batch = '';
  }
  closeSync(file);
  return followed / written;
}
