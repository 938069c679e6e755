import { POD_ANNOTATIONS } from '../writers.ts';

export const prometheus = {
  id: 'prometheus-operator',
  name: 'prometheus-operator',
  program: 'operator',
  args: ['--web.listen-address=127.0.0.1:8080'],
  syncSeconds: 6,
  kind: 'Prometheus',
  workload: 'prometheus-db',
  deploy: (ns) =>
    ns.create(
      {
        apiVersion: 'monitoring.coreos.com/v1',
        kind: 'Prometheus',
        metadata: { name: 'db', annotations: { 'example.com/owner': 'shop' } },
        spec: {
          replicas: 1,
          version: 'v3.4.0',
          ruleSelector: {},
          serviceMonitorSelector: {},
          podMetadata: { annotations: POD_ANNOTATIONS },
          storage: { volumeClaimTemplate: { spec: { resources: { requests: { storage: '1Gi' } } } } },
        },
      },
      'deployer',
    ),
  scale: { spec: { replicas: 2 } },
  upgrade: { spec: { version: 'v3.5.0' } },
  upgraded: ':v3.5.0',
};
