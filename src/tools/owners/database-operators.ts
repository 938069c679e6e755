/** Operators of databases, brokers and storage. The reactions were read in each project's source. */
import { textAt, valueAt } from '../../objects/objects.ts';
import { appendCommand, owningTarget } from './kubectl.ts';
import { MANAGED_BY, owningResource, type Profile } from './owner.ts';
import { DROPS, DROPS_FROM_TEMPLATE, KEEPS, STRIPS, STRIPS_FROM_TEMPLATE } from './reactions.ts';

const TYPESENSE_LIST = ['spec', 'ignoreAnnotationsFromExternalMutations'];

export const databaseOperators: readonly Profile[] = [
  {
    id: 'crunchy',
    name: "Crunchy's Postgres operator",
    marks: { references: ['postgres-operator.crunchydata.com'], managers: ['postgrescluster-controller'] },
    managers: ['postgrescluster-controller', 'postgres-operator'],
    workloads: KEEPS,
    kinds: { '*': KEEPS },
  },
  {
    id: 'eck',
    name: 'ECK',
    marks: {
      references: ['elasticsearch.k8s.elastic.co'],
      labels: ['elasticsearch.k8s.elastic.co/cluster-name'],
    },
    workloads: DROPS_FROM_TEMPLATE,
  },
  {
    id: 'rabbitmq',
    name: 'the RabbitMQ operator',
    runWith: '2.22.3',
    marks: { references: ['rabbitmq.com'] },
    workloads: { ...KEEPS, labels: 'strips', 'template.labels': 'restarts' },
    kinds: {
      ConfigMap: KEEPS,
      PersistentVolumeClaim: KEEPS,
      '*': { annotations: 'keeps', labels: 'strips' },
    },
  },
  {
    id: 'redis-operator',
    name: 'redis-operator',
    marks: { references: ['redis.redis.opstreelabs.in'] },
    workloads: DROPS_FROM_TEMPLATE,
  },
  {
    id: 'spotahome-redis',
    name: "Spotahome's Redis operator",
    marks: { references: ['databases.spotahome.com'] },
    workloads: STRIPS,
    kinds: { StatefulSet: { annotations: 'keeps', labels: 'strips' }, Service: { annotations: 'strips' } },
  },
  {
    id: 'dragonfly',
    name: 'the Dragonfly operator',
    marks: { references: ['dragonflydb.io'] },
    workloads: STRIPS_FROM_TEMPLATE,
  },
  {
    id: 'cass-operator',
    name: 'cass-operator',
    marks: { references: ['cassandra.datastax.com'], labels: [`${MANAGED_BY}=cass-operator`] },
    workloads: DROPS_FROM_TEMPLATE,
    kinds: { Service: { annotations: 'drops' } },
  },
  {
    id: 'scylla',
    name: 'the Scylla operator',
    marks: {
      references: ['scylla.scylladb.com'],
      annotations: ['scylla-operator.scylladb.com/managed-hash'],
    },
    workloads: DROPS_FROM_TEMPLATE,
  },
  {
    id: 'altinity',
    name: "Altinity's ClickHouse operator",
    marks: {
      references: ['clickhouse.altinity.com', 'clickhouse-keeper.altinity.com'],
      labels: ['clickhouse.altinity.com/chi', 'clickhouse-keeper.altinity.com/chk'],
    },
    workloads: DROPS,
    kinds: { Service: { annotations: 'keeps' } },
  },
  {
    id: 'mongodb-community',
    name: 'the MongoDB community operator',
    marks: { references: ['mongodbcommunity.mongodb.com'] },
    workloads: { ...KEEPS, labels: 'strips', 'template.labels': 'restarts' },
  },
  {
    id: 'mariadb',
    name: 'the MariaDB operator',
    marks: { references: ['k8s.mariadb.com'] },
    workloads: STRIPS_FROM_TEMPLATE,
    kinds: { Service: { annotations: 'keeps' } },
    note: 'It keeps template keys under `updateStrategy.type: Never`.',
    reads: owningResource,
    exception: (_subject, _key, [resource]) =>
      textAt(resource, ['spec', 'updateStrategy', 'type']) === 'Never' ? 'keeps' : undefined,
  },
  {
    id: 'oracle-mysql',
    name: "Oracle's MySQL operator",
    marks: { references: ['mysql.oracle.com'] },
    workloads: KEEPS,
  },
  {
    id: 'tidb',
    name: 'the TiDB operator',
    marks: { annotations: ['pingcap.com/last-applied-configuration'] },
    workloads: { ...DROPS, annotations: 'strips', labels: 'drops' },
    note: 'Version 1. Version 2 uses server-side apply, and keeps every key.',
  },
  {
    id: 'cockroachdb',
    name: 'the CockroachDB operator',
    marks: { references: ['crdb.cockroachlabs.com'], annotations: ['crdb.io/last-applied'] },
    workloads: DROPS_FROM_TEMPLATE,
  },
  {
    id: 'redpanda-cluster',
    name: "Redpanda's older operator",
    marks: { annotations: ['redpanda.com/last-applied'] },
    workloads: DROPS,
  },
  {
    id: 'redpanda',
    name: 'the Redpanda operator',
    marks: { references: ['cluster.redpanda.com'], managers: ['cluster.redpanda.com/operator'] },
    workloads: KEEPS,
  },
  {
    id: 'zookeeper',
    name: "Pravega's ZooKeeper operator",
    marks: { references: ['zookeeper.pravega.io'] },
    workloads: STRIPS_FROM_TEMPLATE,
    kinds: { Service: { annotations: 'strips', labels: 'keeps' } },
  },
  {
    id: 'solr',
    name: 'the Solr operator',
    marks: { references: ['solr.apache.org'] },
    workloads: STRIPS_FROM_TEMPLATE,
    kinds: { '*': KEEPS },
  },
  {
    id: 'typesense',
    name: 'the Typesense operator',
    marks: { references: ['ts.opentelekomcloud.com'] },
    workloads: {
      annotations: 'restarts',
      labels: 'keeps',
      'template.annotations': 'restarts',
      'template.labels': 'drops',
    },
    note: 'It overlooks annotations that contain `cattle.io`, or an entry of its ignore list.',
    reads: owningResource,
    exception(_subject, { key, label }, [resource]) {
      if (label) return undefined;
      const listed = [valueAt(resource, TYPESENSE_LIST)].flat();
      if (listed.some((part) => typeof part === 'string' && key.includes(part))) return 'ignores';
      return key.includes('cattle.io') ? 'drops' : undefined;
    },
    remedy({ subject, annotation: { key, label } }) {
      const target = owningTarget(subject);
      if (label || !target) return undefined;
      return {
        text: `Add the key to ${TYPESENSE_LIST.join('.')} of the TypesenseCluster (operator 0.3.8 and later).`,
        commands: appendCommand(target, TYPESENSE_LIST, key),
      };
    },
  },
  {
    id: 'minio',
    name: 'the MinIO operator',
    marks: { references: ['minio.min.io'] },
    workloads: STRIPS_FROM_TEMPLATE,
    kinds: { Service: { annotations: 'drops' } },
  },
  {
    id: 'seaweedfs',
    name: 'the SeaweedFS operator',
    marks: { references: ['seaweed.seaweedfs.com'] },
    workloads: STRIPS_FROM_TEMPLATE,
    kinds: { Service: { annotations: 'keeps', labels: 'strips' } },
  },
  {
    id: 'rook',
    name: 'Rook',
    marks: { references: ['ceph.rook.io'], labels: [`${MANAGED_BY}=rook-ceph-operator`] },
    workloads: DROPS,
    kinds: { Service: { annotations: 'strips' } },
  },
];
