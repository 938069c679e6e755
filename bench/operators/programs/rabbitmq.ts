import { POD_ANNOTATIONS } from '../writers.ts';

export const rabbitMq = {
  id: 'rabbitmq',
  name: 'RabbitMQ',
  program: 'manager',
  args: ['--metrics-bind-address=0', '--health-probe-bind-address=0'],
  env: {
    OPERATOR_NAMESPACE: 'operators',
    ENABLE_WEBHOOKS: 'false',
    DISABLE_DEPRECATED_FEATURES_CHECK: 'true',
    // It always elects a leader, and must outlast being frozen.
    LEASE_DURATION: '600',
    RENEW_DEADLINE: '500',
  },
  syncSeconds: 6,
  placeOf: ({ kind, name, field }) =>
    ({
      labels:
        {
          'StatefulSet/db-server': 'spec.override.statefulSet.metadata.labels',
          'Service/db': 'spec.service.labels',
        }[`${kind}/${name}`] ?? 'metadata.labels',
      'template.labels': 'spec.override.statefulSet.spec.template.metadata.labels',
    })[field],
  kind: 'RabbitmqCluster',
  workload: 'db-server',
  deploy: (ns) =>
    ns.create(
      {
        apiVersion: 'rabbitmq.com/v1beta1',
        kind: 'RabbitmqCluster',
        metadata: { name: 'db', annotations: { 'example.com/owner': 'shop' } },
        spec: {
          replicas: 1,
          image: 'example.invalid/rabbitmq:old',
          skipPostDeploySteps: true,
          override: { statefulSet: { spec: { template: { metadata: { annotations: POD_ANNOTATIONS } } } } },
        },
      },
      'deployer',
    ),
  scale: { spec: { replicas: 3 } },
  upgrade: { spec: { image: 'example.invalid/rabbitmq:new' } },
  upgraded: ':new',
};
