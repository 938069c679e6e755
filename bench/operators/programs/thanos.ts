import { POD_ANNOTATIONS } from '../writers.ts';

export const thanos = {
  id: 'thanos',
  name: 'Thanos operator',
  program: 'manager',
  args: ['--metrics-bind-address=0', '--health-probe-bind-address=0'],
  // It has no period, and answers each event.
  syncSeconds: 4,
  hasNoEntry: true,
  placeOf: ({ kind, field }) =>
    ({
      labels: kind === 'ServiceAccount' ? undefined : 'spec.labels',
      annotations: 'spec.annotations',
      'template.labels': 'spec.labels',
    })[field],
  kind: 'ThanosStore',
  workload: 'thanos-store-db',
  deploy: (ns) =>
    ns.create(
      {
        apiVersion: 'monitoring.thanos.io/v1alpha1',
        kind: 'ThanosStore',
        metadata: { name: 'db' },
        spec: {
          // With one replica it makes no PodDisruptionBudget.
          replicas: 2,
          baseImage: 'example.invalid/thanos',
          version: 'v0.38.0',
          annotations: POD_ANNOTATIONS,
          objectStorageConfig: { name: 'bucket', key: 'bucket.yaml' },
          shardingStrategy: { type: 'block', shards: 1 },
          storage: { size: '1Gi' },
        },
      },
      'deployer',
    ),
  scale: { spec: { replicas: 3 } },
  upgrade: { spec: { version: 'v0.39.0' } },
  upgraded: ':v0.39.0',
};
