/** The storm of a guard for many namespaces: one more crowd, and faults that strike a single namespace. */
import { setTimeout as sleep } from 'node:timers/promises';
import { STATE } from '../test/faults/cluster-faults.ts';
import { after, realPatches } from '../test/faults/misbehaviour.ts';
import { bodyOrFail, sandbox, statefulSet, waitFor } from '../test/support/index.ts';
import { configMap } from '../test/support/pollution.ts';
import { ALLOWLIST, EVERYWHERE } from './cast.ts';

export const SELECTING = ['--namespace-selector=storm=on'];

export async function selectedNamespace(home, name) {
  const ns = name === home.name ? home : await sandbox(home.plane, name);
  await ns.admit(home);
  await ns.label({ storm: 'on' });
  return ns;
}

let canaries = 0;

/** Milliseconds for which a key lives on a new object. */
export async function lifetime(ns) {
  const name = `timed-${++canaries}`;
  await ns.create(statefulSet(name));
  await ns.annotate('StatefulSet', name, { [EVERYWHERE[0]]: name }, 'scanner');
  const written = performance.now();
  while (EVERYWHERE[0] in (await ns.annotations('StatefulSet', name)) && performance.now() - written < 60_000)
    await sleep(2);
  const lived = performance.now() - written;
  await ns.delete('StatefulSet', name);
  return lived;
}

/** Times keys in the home, before the fault and while it lasts. */
const elsewhere = (begin) => async (stage, die) => {
  const time = async (list, rounds) => {
    for (let round = 0; round < rounds; round++)
      await Promise.all([lifetime(stage.ns).then((ms) => list.push(ms)), sleep(300)]);
  };
  await time(stage.lifetimes.quiet, 5);
  const end = await begin(stage);
  await time(stage.lifetimes.troubled, die.between(5, 15));
  await end?.();
};

async function takeRoleAway({ ns, neighbour }) {
  await neighbour.delete('RoleBinding', `annotation-guard-from-${ns.name}`);
  return () => neighbour.admit(ns);
}

async function damageState({ neighbour }) {
  await waitFor(() => neighbour.patch('ConfigMap', STATE, { data: { breaker: '[{"obj' } }));
  return () => neighbour.delete('ConfigMap', STATE);
}

async function spoilAllowlist({ neighbour }) {
  const spoilt = configMap(ALLOWLIST, { 'allow.yaml': 'rules: [{ keys: ["team.example.com/*"] }]' });
  await ((await neighbour.get('ConfigMap', ALLOWLIST))
    ? neighbour.patch('ConfigMap', ALLOWLIST, spoilt)
    : neighbour.create(spoilt));
  return () => neighbour.patch('ConfigMap', ALLOWLIST, { data: { 'allow.yaml': '{"allow":[]}' } });
}

async function relabel({ neighbour }) {
  await neighbour.label({ storm: null });
  return () => neighbour.label({ storm: 'on' });
}

async function deleteDuringPatch({ ns, proxy, guard }) {
  const doomed = await selectedNamespace(ns, `doomed-${++canaries}`);
  const remove = async () => bodyOrFail(await ns.plane.api('DELETE', `/api/v1/namespaces/${doomed.name}`));
  proxy.inject(
    (request) => realPatches(request) && request.path.includes(`/${doomed.name}/`),
    after(remove),
    1,
  );
  await doomed.create(statefulSet('db'));
  await doomed.annotate('StatefulSet', 'db', { [EVERYWHERE[0]]: 'x' }, 'scanner');
  return () => guard.waitForLog({ event: 'namespace-released', namespace: doomed.name }, 120_000);
}

export const NEIGHBOUR_FAULTS = [
  { name: 'another namespace loses its Role', seconds: 10, strike: elsewhere(takeRoleAway) },
  { name: "another namespace's state is damaged", seconds: 10, strike: elsewhere(damageState) },
  { name: "another namespace's allowlist is invalid", seconds: 10, strike: elsewhere(spoilAllowlist) },
  { name: 'another namespace is released and taken up', seconds: 10, strike: elsewhere(relabel) },
  { name: 'another namespace is deleted during a patch', seconds: 10, strike: elsewhere(deleteDuringPatch) },
];
