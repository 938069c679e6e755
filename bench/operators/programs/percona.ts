import { POD_ANNOTATIONS } from '../writers.ts';

const volumeSpec = { persistentVolumeClaim: { resources: { requests: { storage: '1Gi' } } } };
const common = {
  args: ['--metrics-bind-address=0', '--health-probe-bind-address=0', '--leader-elect=false'],
  env: { WATCH_NAMESPACE: '', DISABLE_TELEMETRY: 'true', MAX_CONCURRENT_RECONCILES: '10' },
  // Its period is fixed at 5 s.
  syncSeconds: 9,
  upgraded: ':new',
  // Kubernetes reads Ready. With no more than that, the operator takes the database as starting, and does not log in.
  inPods: { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } },
};

export const xtraDb = {
  ...common,
  id: 'percona-xtradb',
  name: 'Percona XtraDB',
  program: 'percona-xtradb-cluster-operator',
  kind: 'PerconaXtraDBCluster',
  workload: 'db-pxc',
  deploy: (ns) =>
    ns.create(
      {
        apiVersion: 'pxc.percona.com/v1',
        kind: 'PerconaXtraDBCluster',
        metadata: { name: 'db' },
        spec: {
          initContainer: { image: 'example.invalid/operator:1' },
          unsafeFlags: { tls: true, pxcSize: true, proxySize: true },
          tls: { enabled: false },
          updateStrategy: 'RollingUpdate',
          upgradeOptions: { apply: 'disabled' },
          pxc: {
            size: 1,
            image: 'example.invalid/pxc:old',
            volumeSpec,
            annotations: POD_ANNOTATIONS,
            configuration: '[mysqld]\n',
          },
          haproxy: { enabled: true, size: 1, image: 'example.invalid/haproxy:old' },
        },
      },
      'deployer',
    ),
  scale: { spec: { pxc: { size: 3 } } },
  upgrade: {
    spec: { pxc: { image: 'example.invalid/pxc:new' }, haproxy: { image: 'example.invalid/haproxy:new' } },
  },
};

const replicaSet = (size) => ({ name: 'rs0', size, volumeSpec, annotations: POD_ANNOTATIONS });

export const mongoDb = {
  ...common,
  id: 'percona-mongodb',
  name: 'Percona MongoDB',
  program: 'percona-server-mongodb-operator',
  placeOf: ({ kind, field }) =>
    kind === 'StatefulSet' ? `spec.replsets[].${field.split('.').at(-1)}` : undefined,
  kind: 'PerconaServerMongoDB',
  workload: 'db-rs0',
  deploy: (ns) =>
    ns.create(
      {
        apiVersion: 'psmdb.percona.com/v1',
        kind: 'PerconaServerMongoDB',
        metadata: { name: 'db' },
        spec: {
          image: 'example.invalid/mongod:old',
          initImage: 'example.invalid/operator:1',
          unsafeFlags: { tls: true, replsetSize: true },
          tls: { mode: 'disabled' },
          updateStrategy: 'RollingUpdate',
          upgradeOptions: { apply: 'disabled' },
          replsets: [replicaSet(1)],
        },
      },
      'deployer',
    ),
  scale: { spec: { replsets: [replicaSet(3)] } },
  upgrade: { spec: { image: 'example.invalid/mongod:new' } },
};
