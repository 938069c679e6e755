/** Models of tools that annotate a StatefulSet which is not theirs. None of them is the real program. */
import { KAPPNAV } from '../support/index.ts';
import { LOST_RACE, onEvents, request } from './loop.ts';

export const ONE_OFF = { 'inventory.example.com/scanned': 'true' };
export const RANCHER = { 'field.cattle.io/publicEndpoints': '[{"port":5432,"protocol":"TCP"}]' };
export const INJECTED = { 'telemetry.example.com/inject': 'true' };

const metadataOf = (object) => object.metadata;
const templateOf = (object) => object.spec.template.metadata;

/** Watches, and answers a missing key with a GET and a PUT. `answers` holds the server's replies to the PUTs. */
async function returningWriter(ns, name, { keys, manager, place = metadataOf, delay, rest }) {
  const answers = [];
  const lacksKeys = (object) =>
    Object.entries(keys).some(([key, value]) => place(object).annotations?.[key] !== value);
  const loop = await onEvents(ns, name, { relevant: lacksKeys, delay, rest }, async () => {
    const live = await ns.get('StatefulSet', name);
    if (!live || !lacksKeys(live)) return undefined;
    place(live).annotations = { ...place(live).annotations, ...keys };
    const answer = await request(ns, 'PUT', ns.path('StatefulSet', name), live, {
      manager,
      tolerated: LOST_RACE,
    });
    answers.push(answer);
    // Like the originals, it does not look at whether an accepted write kept its keys.
    return answer.status === 409 ? 'again' : undefined;
  });
  return { ...loop, answers };
}

/** A script or a person: one patch, and no second look. */
export async function oneOffWriter(ns, name) {
  await ns.annotate('StatefulSet', name, ONE_OFF, 'inventory');
  return { stop: async () => {} };
}

/** kAppNav before 0.8.0 writes to members and strangers alike, 2 s after an event, as "controller". */
export function kappnavWriter(ns, name) {
  return returningWriter(ns, name, { keys: KAPPNAV, manager: 'controller', delay: 2000 });
}

/** Rancher answers at once. The rest keeps it to five writes a second, client-go's default rate. */
export function rancherWriter(ns, name) {
  return returningWriter(ns, name, { keys: RANCHER, manager: 'rancher', rest: 200 });
}

/** An injector that wants its key in the pod template, and returns in 2 s. */
export function templateWriter(ns, name) {
  return returningWriter(ns, name, { keys: INJECTED, manager: 'injector', place: templateOf, delay: 2000 });
}
