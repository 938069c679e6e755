import { statefulSet } from '../../test/support/index.ts';

export const NAMESPACES = 50;
export const FIGHTS = 10;

export const collection = (index) => `/apis/apps/v1/namespaces/team-${index % NAMESPACES}/statefulsets`;

export function workload(index) {
  const object = statefulSet(`db-${index}`, {
    labels: { 'app.kubernetes.io/managed-by': 'db-operator', team: `team-${index % NAMESPACES}` },
  });
  Object.assign(object.spec.template.spec.containers[0], {
    env: Array.from({ length: 12 }, (_, each) => ({
      name: `SETTING_${each}`,
      value: `value-${index}-${each}`,
    })),
    ports: [{ name: 'sql', containerPort: 5432 }],
    resources: { requests: { cpu: '100m', memory: '1Gi' }, limits: { memory: '1Gi' } },
    readinessProbe: { httpGet: { path: '/ready', port: 8008 } },
  });
  return object;
}

const stamps = new Map();
const inTemplate = (annotations) => ({ spec: { template: { metadata: { annotations } } } });

/** Of ten changes, one is a round of a fight. The rest is healthy, and goes round all the other objects. */
export function change(number, size) {
  const turn = Math.floor(number / 10);
  if (number % 10 === 0) {
    const index = turn % FIGHTS;
    stamps.set(index, !stamps.get(index));
    return [
      index,
      '',
      inTemplate({ 'example.com/stamp': stamps.get(index) ? `${number}` : null }),
      'stamper',
    ];
  }
  const index = FIGHTS + ((number * 7 + turn) % (size - FIGHTS));
  if (number % 10 <= 4)
    return [index, '', { metadata: { annotations: { 'example.com/seen': `${number}` } } }, 'agent'];
  if (number % 10 <= 7)
    return [index, '/status', { status: { collisionCount: number } }, 'kube-controller-manager'];
  if (number % 10 === 8)
    return [index, '/scale', { spec: { replicas: 2 + (turn % 97) } }, 'kube-controller-manager'];
  return [index, '', inTemplate({ 'checksum/config': `${number}` }), 'db-operator'];
}
