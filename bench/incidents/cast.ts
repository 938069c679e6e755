import {
  eventDrivenOwner,
  kafkaStatefulSet,
  markerReadingOwner,
  postgresStatefulSet,
  STRIMZI_MANAGER,
  strimziOwner,
  zalandoOwner,
} from '../../test/models/owners.ts';
import { createKafka } from '../../test/models/resources.ts';
import {
  INJECTED,
  kappnavWriter,
  ONE_OFF,
  oneOffWriter,
  RANCHER,
  rancherWriter,
  templateWriter,
} from '../../test/models/writers.ts';
import { KAPPNAV, statefulSet } from '../../test/support/index.ts';

export const SECONDS = 30;
/** No simple fraction of the writers' 2 s, so that the two do not march in step. */
export const SYNC_PERIOD = 3300;

export const WRITERS = [
  { id: 'once', name: 'one-off', keys: ONE_OFF, start: oneOffWriter },
  { id: 'kappnav', name: 'returns in 2 s', keys: KAPPNAV, start: kappnavWriter },
  { id: 'rancher', name: 'returns at once', keys: RANCHER, start: rancherWriter },
  { id: 'template', name: 'pod template', keys: INJECTED, start: templateWriter, inTemplate: true },
];

/** `prepare` resolves with the StatefulSet that the owner wants, and the way to start the owner. */
export const OWNERS = [
  {
    id: 'zalando',
    name: 'Periodic and recreating, with an ignore list (a model of Zalando)',
    manager: 'postgres-operator',
    periodic: true,
    hasSetting: true,
    prepare: (ns, name) => ({
      desired: postgresStatefulSet(name),
      start: (ignored) => zalandoOwner(ns, name, { period: SYNC_PERIOD, ignored }),
    }),
  },
  {
    id: 'eager',
    name: 'Event-driven and recreating, with no setting (a model)',
    manager: 'operator',
    prepare: (ns, name) => ({
      desired: statefulSet(name),
      start: () => eventDrivenOwner(ns, statefulSet(name)),
    }),
  },
  {
    id: 'strimzi',
    name: 'Periodic, and strips by patch (a model of Strimzi)',
    manager: STRIMZI_MANAGER,
    periodic: true,
    hasSetting: true,
    async prepare(ns, name) {
      const kafka = await createKafka(ns, name);
      return {
        desired: kafkaStatefulSet(kafka.created),
        start: () => strimziOwner(ns, kafka, { period: SYNC_PERIOD }),
      };
    },
  },
  {
    id: 'marker',
    name: 'Recreating after 1 s, and reads the marker (a model)',
    manager: 'operator',
    hasSetting: true,
    prepare: (ns, name) => ({ desired: statefulSet(name), start: () => markerReadingOwner(ns, name) }),
  },
];

export const DEFENCES = [
  { id: 'none', name: 'none' },
  { id: 'hold', name: 'remove, hold', rule: { action: 'remove', onFight: 'hold' } },
  { id: 'persist', name: 'remove, persist', rule: { action: 'remove', onFight: 'persist' } },
  { id: 'tag', name: 'tag', rule: { action: 'tag' } },
  { id: 'prevent', name: 'prevent', rule: { action: 'remove' } },
  { id: 'policy', name: 'exported policy', rule: { action: 'remove' } },
];
