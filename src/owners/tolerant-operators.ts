import { findAnnotation, type Subject } from '../policy/subject.ts';
import { managedBy, referenceTo, type Owner, type Reaction } from './owner.ts';

/** Operators that never act on an added key. Some lose it when they next update the object for another reason. */
function tolerant(
  id: string,
  name: string,
  recognises: (subject: Subject) => boolean,
  reactions: { metadata: Reaction; template: Reaction },
): Owner {
  return {
    id,
    name,
    recognises,
    reaction: (_subject, { location }) => reactions[location],
    remedy: () => ({ text: 'No tag is needed: the operator does not act on an added key.' }),
  };
}

function by(group: string, tool?: string): (subject: Subject) => boolean {
  return (subject) =>
    referenceTo(subject, group) !== undefined || (tool !== undefined && managedBy(subject, tool));
}

const KEEPS = { metadata: 'keeps', template: 'keeps' } as const;
const DROPS_FROM_TEMPLATE = { metadata: 'keeps', template: 'drops' } as const;
const DROPS = { metadata: 'drops', template: 'drops' } as const;

export const tolerantOperators: readonly Owner[] = [
  tolerant('eck', 'ECK', by('elasticsearch.k8s.elastic.co'), DROPS_FROM_TEMPLATE),
  tolerant(
    'victoriametrics',
    'the VictoriaMetrics operator',
    by('operator.victoriametrics.com', 'vm-operator'),
    KEEPS,
  ),
  tolerant('rabbitmq', 'the RabbitMQ operator', by('rabbitmq.com'), KEEPS),
  tolerant('redis-operator', 'redis-operator', by('redis.redis.opstreelabs.in'), DROPS_FROM_TEMPLATE),
  tolerant(
    'cass-operator',
    'cass-operator',
    by('cassandra.datastax.com', 'cass-operator'),
    DROPS_FROM_TEMPLATE,
  ),
  tolerant('altinity', "Altinity's ClickHouse operator", by('clickhouse.altinity.com'), DROPS),
  tolerant(
    'opentelemetry',
    'the OpenTelemetry operator',
    by('opentelemetry.io', 'opentelemetry-operator'),
    KEEPS,
  ),
  tolerant(
    'objectmatcher',
    'an operator built on k8s-objectmatcher',
    (subject) => findAnnotation(subject, 'banzaicloud.com/last-applied') !== undefined,
    DROPS,
  ),
];
