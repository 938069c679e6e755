/** kAppNav annotates Kafka's objects outside its Application, and Strimzi restarts the brokers. Both are models. */
import { expect } from 'vitest';
import { parse } from 'yaml';
import { kafkaStatefulSet, STRIMZI_MANAGER } from '../models/owners.ts';
import { scanned } from '../risks/setup.ts';
import { test } from '../support/fixtures.ts';
import { application, KAPPNAV, statefulSet } from '../support/index.ts';

const KAFKA = { apiVersion: 'kafka.strimzi.io/v1beta1', kind: 'Kafka', metadata: { name: 'bus', uid: 'a1' } };
const OF_KAFKA = [
  ['StatefulSet', 'bus-kafka'],
  ['ConfigMap', 'bus-kafka-config'],
];
const MEMBER = ['StatefulSet', 'barista'];

test('from restarting brokers to a writer whose keys never land, and a member that keeps them', async ({
  ns,
}) => {
  const labels = { 'app.kubernetes.io/part-of': 'coffeeshop' };
  await ns.create(application('coffeeshop', labels, ['StatefulSet', 'ConfigMap']));
  await ns.create(statefulSet('barista', { labels }), 'helm');
  const brokers = kafkaStatefulSet(KAFKA);
  await ns.create(brokers, STRIMZI_MANAGER);
  const metadata = { ...brokers.metadata, name: 'bus-kafka-config' };
  await ns.create({ kind: 'ConfigMap', metadata, data: { a: 'b' } }, STRIMZI_MANAGER);

  const kappnav = () =>
    Promise.all([...OF_KAFKA, MEMBER].map((each) => ns.annotate(...each, KAPPNAV, 'controller')));
  /** Strimzi 0.16 patches foreign keys away, and restarts the brokers if it had to patch their ConfigMap. */
  async function strimziRestartsBrokers() {
    const restarts = Object.keys(await ns.annotations(...OF_KAFKA[1])).length > 0;
    for (const each of OF_KAFKA) await ns.annotate(...each, null, STRIMZI_MANAGER);
    return restarts;
  }

  // The symptom, and its cause without a flag.
  await kappnav();
  const { risks, findings } = await scanned(ns);
  expect(risks[0]).toMatchObject({
    name: 'bus-kafka-config',
    effect: 'restart',
    tool: 'kAppNav',
    owner: 'Strimzi',
  });
  expect(new Set(findings.map(({ name, verdict }) => `${name} ${verdict}`))).toEqual(
    new Set(['bus-kafka polluted']),
  );
  const draft = (await ns.cli(['init'])).stdout;
  expect(parse(draft).kinds).toEqual(['StatefulSet', 'ConfigMap']);
  expect(await strimziRestartsBrokers()).toBe(true);

  // The draft, with one word changed.
  await ns.startGuardWithWebhook({ config: draft.replace('mode: audit', 'mode: enforce') });
  const stored = () => Promise.all(OF_KAFKA.map((each) => ns.get(...each)));
  const before = await stored();
  await ns.annotate(...MEMBER, null, 'helm');
  await kappnav();
  expect(await stored()).toEqual(before);
  expect(await strimziRestartsBrokers()).toBe(false);
  expect(await ns.annotations(...MEMBER)).toEqual(KAPPNAV);
  expect((await scanned(ns)).risks).toEqual([]);
});
