/** The faults of a storm. `seconds` is about how long one takes to strike and heal. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  compactEtcd,
  deleteCrd,
  deny,
  interceptGuard,
  putKeysBack,
  STATE,
  takeRoleAway,
} from '../test/faults/cluster-faults.ts';
import {
  after,
  answerAsLoadBalancer,
  closeAtOnce,
  endInsideLine,
  everything,
  garble,
  loseAnswer,
  refuse,
  requestsTo,
  splitCharacters,
} from '../test/faults/misbehaviour.ts';
import { APPLICATION_CRD, statefulSet, waitFor } from '../test/support/index.ts';
import { WIDGET_CRD } from './actors.ts';
import { EVERYWHERE } from './cast.ts';
import { GRACE } from './checker.ts';
import { command, PROTECTIONS, replaceAcrossKill, replacing } from './replacements.ts';
import { failOver, killTwice } from './restarts.ts';

const aWhile = (die) => sleep(die.between(1500, 5000));

/** New requests meet the fault. The reset makes the watches new requests too. */
const onTheLink =
  (matches, misbehave) =>
  async ({ proxy }, die) => {
    const fault = proxy.inject(matches, misbehave);
    if (!matches({ verb: 'patch' }) || matches === everything) proxy.reset();
    await aWhile(die);
    fault.lift();
  };

const lasting =
  (begin) =>
  async ({ ns, proxy }, die) => {
    const end = await begin(ns, proxy);
    await aWhile(die);
    await end();
  };

const withoutCrd = (crd) =>
  lasting(async ({ plane }) => {
    await deleteCrd(plane, crd);
    return () => plane.installCrd(crd);
  });

const withoutRole = (name) =>
  lasting(async (ns, proxy) => {
    const giveBack = await takeRoleAway(ns, name);
    // A watch is authorised only when it opens.
    await sleep(200).then(proxy.reset);
    return giveBack;
  });

async function restartApiServer({ ns: { plane }, crowds }) {
  const restart = async () => {
    await plane.killApiServer();
    await plane.startApiServer();
  };
  await crowds.reduce((inner, crowd) => () => crowd.still(inner), restart)();
}

async function compactDuringOutage(stage, die) {
  await Promise.all([
    onTheLink(everything, refuse(503))(stage, die),
    sleep(1000).then(() => compactEtcd(stage.ns.plane)),
  ]);
}

async function damageState({ ns }, die) {
  await waitFor(() => ns.patch('ConfigMap', STATE, { data: { breaker: '[{"obj' } }));
  await aWhile(die);
  await ns.delete('ConfigMap', STATE);
}

async function hugeObject({ ns, crowd, cleaned }) {
  await ns.create(statefulSet('huge'));
  await crowd.annotate(
    { kind: 'StatefulSet', name: 'huge' },
    { [EVERYWHERE[0]]: 'x'.repeat(255 * 1024) },
    'scanner',
  );
  await cleaned('huge');
  await ns.delete('StatefulSet', 'huge');
}

async function fight({ crowd }, die) {
  const slot = die.pick(crowd.slots);
  for (let round = 0; round < 20; round++) {
    await crowd.annotate(slot, { [EVERYWHERE[0]]: `round ${round}` }, 'scanner');
    await sleep(150);
  }
}

async function pause({ ns }, die) {
  await command(ns, 'pause');
  await sleep(GRACE + die.between(1000, 3000));
  await command(ns, 'resume');
}

async function reload({ guard, config, restarts }) {
  const [from, reloads] = [Date.now(), () => guard.logged({ event: 'config-reloaded' }).length];
  const before = reloads();
  guard.writeConfig(`# ${from}\n${JSON.stringify(config)}`);
  await waitFor(() => reloads() > before);
  restarts.push({ replica: 'replica-1', from, by: Date.now() + GRACE });
}

const watches = requestsTo('watch');
const patches = requestsTo('patch');

export const FAULTS = [
  { name: 'the API server is killed', seconds: 25, strike: restartApiServer },
  { name: 'etcd compacts during an outage', seconds: 10, strike: compactDuringOutage },
  { name: 'the link goes half-open', seconds: 45, strike: ({ proxy }) => proxy.goHalfOpen() },
  { name: 'the link resets', seconds: 2, strike: ({ proxy }) => proxy.reset() },
  { name: 'watches close at once', seconds: 10, strike: onTheLink(watches, closeAtOnce) },
  { name: 'watches end inside a line', seconds: 10, strike: onTheLink(watches, endInsideLine) },
  { name: 'watches are garbled', seconds: 45, strike: onTheLink(watches, garble) },
  { name: 'characters are split', seconds: 5, strike: onTheLink(everything, splitCharacters) },
  { name: '429 with Retry-After', seconds: 10, strike: onTheLink(everything, refuse(429, 2)) },
  { name: '500 for patches', seconds: 10, strike: onTheLink(patches, refuse(500)) },
  { name: '502 from a load balancer', seconds: 10, strike: onTheLink(everything, answerAsLoadBalancer) },
  { name: 'answers to patches are lost', seconds: 5, strike: onTheLink(patches, loseAnswer) },
  {
    name: 'patches are slow',
    seconds: 5,
    strike: onTheLink(
      patches,
      after(() => sleep(700)),
    ),
  },
  { name: 'the token rotates', seconds: 2, strike: ({ rotate }) => rotate() },
  { name: 'the Role is taken away', seconds: 10, strike: withoutRole('annotation-guard') },
  {
    name: 'Applications are unreadable',
    seconds: 10,
    ownRoles: true,
    strike: withoutRole('annotation-guard-applications'),
  },
  { name: 'the Application CRD goes', seconds: 15, strike: withoutCrd(APPLICATION_CRD) },
  { name: 'a guarded CRD goes', seconds: 15, strike: withoutCrd(WIDGET_CRD) },
  { name: 'a policy denies patches', seconds: 10, strike: lasting((ns) => interceptGuard(ns, deny)) },
  { name: 'admission puts keys back', seconds: 10, strike: lasting((ns) => interceptGuard(ns, putKeysBack)) },
  { name: 'the leader freezes, its successor is killed', seconds: 50, strike: failOver },
  { name: 'kill -9 in a burst, twice', seconds: 50, strike: killTwice },
  { name: 'an Application is replaced', seconds: 12, strike: replacing(PROTECTIONS.application) },
  { name: "the team's allowlist is replaced", seconds: 12, strike: replacing(PROTECTIONS.allowlist) },
  { name: 'the exemptions are replaced', seconds: 12, strike: replacing(PROTECTIONS.exemption) },
  { name: 'a pause is replaced', seconds: 12, strike: replacing(PROTECTIONS.pause) },
  { name: 'kill -9 while all three are replaced', seconds: 60, strike: replaceAcrossKill },
  { name: 'the state is damaged, then deleted', seconds: 5, strike: damageState },
  { name: 'an object has 255 KiB of annotations', seconds: 2, strike: hugeObject },
  { name: 'a writer fights', seconds: 5, strike: fight },
  { name: 'someone pauses the guard', seconds: 10, strike: pause },
  { name: 'the configuration is reloaded', seconds: 5, strike: reload },
];
