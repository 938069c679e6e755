import { resolveToLoopback } from '../enclosure.ts';
import { POD_ANNOTATIONS } from '../writers.ts';
import { servePostgres } from './postgres.ts';

const isFirst = ({ metadata }) => metadata.name.endsWith('-0');
const clusterOf = ({ metadata }) => `${metadata.namespace}/${metadata.labels['cluster-name']}`;
const isDatabase = ({ metadata }) => metadata.labels?.application === 'spilo';

/** A stub of Patroni's API. The first pod always leads, and each setting is accepted. */
function patroni() {
  const configs = new Map();
  return ({ request: { method, url }, body, pod, pods }) => {
    if (!pod) return {};
    if (url === '/config' && method === 'PATCH') configs.set(clusterOf(pod), JSON.parse(body));
    if (url === '/config')
      return {
        ttl: 30,
        postgresql: { parameters: { max_connections: '100' } },
        ...configs.get(clusterOf(pod)),
      };
    if (url === '/patroni')
      return { state: 'running', role: isFirst(pod) ? 'primary' : 'replica', server_version: 180_000 };
    const members = pods
      .filter((each) => isDatabase(each) && clusterOf(each) === clusterOf(pod))
      .map((each) => ({
        name: each.metadata.name,
        role: isFirst(each) ? 'leader' : 'replica',
        state: isFirst(each) ? 'running' : 'streaming',
        timeline: 1,
        lag: 0,
      }));
    return { members };
  };
}

export const zalando = {
  id: 'zalando',
  name: 'Zalando',
  program: 'postgres-operator',
  args: ['-nodatabaseaccess', '-noteamsapi', '-kubeqps=500', '-kubeburst=1000'],
  env: { CONFIG_MAP_NAME: 'postgres-operator' },
  syncSeconds: 9,
  async prepare(home) {
    // It sets up the pooler's user whatever -nodatabaseaccess says.
    await servePostgres(home.dir);
    await home.create({
      kind: 'ConfigMap',
      metadata: { name: 'postgres-operator' },
      data: {
        watched_namespace: '*',
        enable_crd_registration: 'false',
        inherited_annotations: 'example.com/owner',
        workers: '16',
        // Its default is 30 minutes.
        resync_period: '6s',
        resource_check_interval: '300ms',
        ready_wait_interval: '300ms',
        pod_deletion_wait_timeout: '5s',
        pod_label_wait_timeout: '5s',
      },
    });
  },
  tag: { zalando: { namespace: 'operators', kind: 'ConfigMap', name: 'postgres-operator' } },
  inPods: {
    manager: 'Patroni',
    labels: (pod) => (isDatabase(pod) ? { 'spilo-role': isFirst(pod) ? 'master' : 'replica' } : undefined),
    port: 8008,
    answers: patroni(),
  },
  kind: 'postgresql',
  workload: 'db',
  deploy(ns, full) {
    resolveToLoopback(`db.${ns.name}.svc.cluster.local`);
    return ns.create(
      {
        apiVersion: 'acid.zalan.do/v1',
        kind: 'postgresql',
        metadata: { name: 'db', annotations: { 'example.com/owner': 'shop' } },
        spec: {
          teamId: 'shop',
          numberOfInstances: 1,
          dockerImage: 'example.invalid/spilo:old',
          postgresql: { version: '18' },
          volume: { size: '1Gi' },
          podAnnotations: POD_ANNOTATIONS,
          enableConnectionPooler: full,
          connectionPooler: { numberOfInstances: 1, dockerImage: 'example.invalid/pooler:old' },
          enableLogicalBackup: full,
        },
      },
      'deployer',
    );
  },
  scale: { spec: { numberOfInstances: 2, podAnnotations: { 'example.com/added': 'later' } } },
  upgrade: {
    spec: {
      dockerImage: 'example.invalid/spilo:new',
      connectionPooler: { dockerImage: 'example.invalid/pooler:new' },
    },
  },
  upgraded: ':new',
};
