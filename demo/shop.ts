import assert from 'node:assert/strict';
import { join } from 'node:path';
import { follow } from '../test/models/loop.ts';
import { kafkaStatefulSet, STRIMZI_MANAGER } from '../test/models/owners.ts';
import { createKafka, KAFKA_CRD } from '../test/models/resources.ts';
import { application, bodyOrFail, PROJECT, sandbox, statefulSet, waitFor } from '../test/support/index.ts';
import { say } from './printing.ts';

export const MEMBER = 'orders';
export const KAFKA = 'events-kafka';
const GUARD = 'annotation-guard';

const statusKeysOf = ({ metadata }) =>
  Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith('kappnav.'));

/** Applies the manifests, and resolves with what makes a guard run as their Deployment would. */
async function install(ns) {
  // The manifests must bring their own.
  await ns.delete('ServiceAccount', GUARD);
  const applied = await ns.plane.kubectl([
    'apply',
    '-k',
    join(PROJECT, 'manifests/base'),
    '-n',
    ns.name,
    '-o',
    'name',
  ]);
  if (applied.code !== 0) throw new Error(`kubectl apply -k manifests/base: ${applied.stderr}`);
  const { gitVersion } = bodyOrFail(await ns.plane.api('GET', '/version'));
  const objects = applied.stdout.trim().split('\n').length;
  console.log(
    `kubectl apply -k manifests/base -n ${ns.name} made ${objects} objects on Kubernetes ${gitVersion}.`,
  );
  const { data } = await ns.get('ConfigMap', GUARD);
  return { config: data['config.yaml'], grant: false };
}

/** A namespace with the guard's manifests, an Application and its member, and a Kafka cluster beside them. */
export async function openShop(plane) {
  await plane.installCrd(KAFKA_CRD);
  const ns = await sandbox(plane, 'shop');
  const installed = await install(ns);

  const labels = { 'app.kubernetes.io/part-of': 'shop' };
  const kafka = kafkaStatefulSet((await createKafka(ns, 'events')).created);
  await ns.create(application('shop', labels), 'helm');
  const original = {
    [MEMBER]: await ns.create(statefulSet(MEMBER, { labels }), 'helm'),
    [KAFKA]: await ns.create(kafka, STRIMZI_MANAGER),
  };

  return {
    ns,
    kafka,
    installed,
    isAnnotated: async (name) => statusKeysOf(await ns.get('StatefulSet', name)).length > 0,

    async guardUser() {
      const spec = { token: await ns.guardToken() };
      return bodyOrFail(await plane.api('POST', '/apis/authentication.k8s.io/v1/tokenreviews', { spec }))
        .status.user.username;
    },

    /** Prints each StatefulSet, and fails unless it is still the one that was created. */
    async show(...names) {
      for (const name of names) {
        const live = await ns.get('StatefulSet', name);
        const { uid, generation } = live.metadata;
        const keys = statusKeysOf(live).length;
        say(
          `StatefulSet ${name.padEnd(KAFKA.length)}  uid ${uid.slice(0, 8)}  generation ${generation}  ${keys || 'no'} kappnav.status keys`,
        );
        const created = original[name].metadata;
        assert(uid === created.uid && generation === created.generation, `${name} was changed or recreated`);
      }
    },

    async watch(name, onChange) {
      const { stop } = await follow(ns, ns.path('StatefulSet'), ({ object }) => {
        if (object.metadata.name === name) onChange(statusKeysOf(object).length > 0);
      });
      return stop;
    },

    /** Waits for the guard's Event with this reason, and resolves with its words. */
    async event(reason) {
      const path = `${ns.path('Event')}?fieldSelector=reason=${reason}`;
      const { message } = await waitFor(async () => bodyOrFail(await plane.api('GET', path)).items[0]);
      return `Event ${reason}: ${message}`;
    },
  };
}
