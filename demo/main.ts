/** `npm run demo`. A heading says what is done; each line under it is read back from the API server. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventDrivenOwner, STRIMZI_MANAGER } from '../test/models/owners.ts';
import { kappnavWriter } from '../test/models/writers.ts';
import { KAPPNAV, startControlPlane, waitFor } from '../test/support/index.ts';
import { findAndFix } from './fixing.ts';
import { heading, say } from './printing.ts';
import { KAFKA, MEMBER, openShop } from './shop.ts';
import { startWatch } from './watching.ts';

const QUIET_SECONDS = 3;

async function pollute(shop) {
  heading('3. Strimzi has no such list. kAppNav annotates Kafka, and "orders", which is in its Application.');
  const writers = await Promise.all([MEMBER, KAFKA].map((name) => kappnavWriter(shop.ns, name)));
  await waitFor(async () => (await shop.isAnnotated(MEMBER)) && (await shop.isAnnotated(KAFKA)));
  await Promise.all(writers.map((writer) => writer.stop()));
  await shop.show(MEMBER, KAFKA);
}

async function clean(shop) {
  heading(`4. The guard starts, as ${await shop.guardUser()}, and cleans only Kafka.`);
  const guard = await shop.ns.startGuard(shop.installed);
  await shop.event('AnnotationRemoved');
  await shop.show(MEMBER, KAFKA);
  assert(await shop.isAnnotated(MEMBER), 'the member lost its keys');
  assert(!(await shop.isAnnotated(KAFKA)), 'Kafka kept the keys');
  return guard;
}

async function fight(shop) {
  heading('5. kAppNav keeps adding its keys back, so the guard reports a fight.');
  const writer = await kappnavWriter(shop.ns, KAFKA);
  const event = await shop.event('AnnotationFight');
  await writer.stop();
  assert.match(event, /Upgrade kAppNav/);
  say(`${/^.*?once more\./.exec(event)[0]} [...]`);
}

async function prevent(shop) {
  heading('6. With the webhook on, nothing is stored, so even an operator that recreates stays calm.');
  const { ns } = shop;
  const cleared = Object.fromEntries(Object.keys(KAPPNAV).map((key) => [key, null]));
  const before = await ns.annotate('StatefulSet', KAFKA, cleared, 'kubectl-annotate');
  await ns.startGuardWithWebhook(shop.installed);

  const watch = await startWatch(ns);
  let events = 0;
  const stopWatch = await shop.watch(KAFKA, () => events++);
  const owner = await eventDrivenOwner(ns, shop.kafka, STRIMZI_MANAGER);
  const writer = await kappnavWriter(ns, KAFKA);
  const { status, headers } = await waitFor(() => writer.answers[0]);
  say(
    `PUT ${status}, with the warning: ${JSON.parse(/"(?:[^"\\]|\\.)*"/.exec(headers.warning ?? '"none"')[0])}`,
  );
  await sleep(QUIET_SECONDS * 1000);
  await Promise.all([writer.stop(), owner.stop()]);
  stopWatch();

  const versions = [before, await ns.get('StatefulSet', KAFKA)].map(
    ({ metadata }) => metadata.resourceVersion,
  );
  say(
    `${QUIET_SECONDS} s later: ${events} watch events, resourceVersion ${versions[0]} before and ${versions[1]} after`,
  );
  await shop.show(KAFKA);
  assert((await watch.finish()) === 0, 'watch still saw a conflict');
  assert(events === 0 && versions[0] === versions[1], 'the write changed the StatefulSet');
}

try {
  console.log('Starting a temporary etcd and kube-apiserver. The other tools are models.');
  const plane = await startControlPlane();
  const shop = await openShop(plane);
  await findAndFix(shop.ns);
  await pollute(shop);
  const guard = await clean(shop);
  await fight(shop);
  await guard.stop();
  await prevent(shop);
  await shop.ns.close();
  await plane.stop();
} catch (error) {
  console.error(`The demo failed: ${error.message}`);
  // Exiting ends every process that was started.
  process.exit(1);
}
