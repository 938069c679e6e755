import { setTimeout as sleep } from 'node:timers/promises';
import { interceptGuard } from '../faults/cluster-faults.ts';
import { kafkaStatefulSet, STRIMZI_MANAGER, strimziOwner } from '../models/owners.ts';
import { createKafka, KAFKA_CRD } from '../models/resources.ts';
import { test } from '../support/fixtures.ts';
import { consistently, eventually, statefulSet } from '../support/index.ts';
import { KEY, ONE_RECHECK, pollute, polluteAndSeeItStay, polluteUntilRemoved, rules } from './setup.ts';

const NAME = 'events-kafka';

async function kafkaCluster(ns, { declared, rule } = {}) {
  await ns.plane.installCrd(KAFKA_CRD);
  const kafka = await createKafka(ns, 'events', declared);
  await ns.create(kafkaStatefulSet(kafka.created), STRIMZI_MANAGER);
  const guard = await ns.startGuard({ config: { rules: rules(rule), tag: { strimzi: {} } } });
  const template = async (part = 'kafka') =>
    (await kafka.read()).spec[part].template?.statefulset.metadata.annotations;
  return { kafka, guard, template };
}

test.concurrent(
  "the key is adopted beside the user's entries, and the model of Strimzi then leaves it",
  async ({ ns, expect }) => {
    const { kafka, guard, template } = await kafkaCluster(ns, { declared: { 'example.com/mine': 'kept' } });
    await pollute(ns, NAME, 'first');
    expect((await guard.waitForLog({ event: 'tagged' })).msg).toContain('Adopted');
    const adopted = { 'example.com/mine': 'kept', [KEY]: 'first' };
    expect(await template()).toEqual(adopted);

    await ns.annotate('StatefulSet', NAME, { stranger: 'x' }, 'someone');
    const owner = strimziOwner(ns, kafka, { period: 200 });
    await eventually(async () => expect(await ns.annotations('StatefulSet', NAME)).toEqual(adopted)).finally(
      owner.stop,
    );
    expect((await kafka.read()).metadata.generation).toBe(2);
    expect(guard.logged({ event: 'removing' })).toEqual([]);
  },
);

test.concurrent(
  "ZooKeeper's StatefulSet has a template of its own, and a stranger with Strimzi's marks has none",
  async ({ ns, expect }) => {
    const { kafka, guard, template } = await kafkaCluster(ns);
    const { labels, ownerReferences } = kafkaStatefulSet(kafka.created).metadata;
    for (const name of ['events-zookeeper', 'copy-of-events-kafka']) {
      await ns.create(statefulSet(name, { labels, ownerReferences }), STRIMZI_MANAGER);
      await pollute(ns, name);
    }
    await guard.waitForLog({ event: 'tagged', object: /events-zookeeper$/ });
    await guard.waitForLog({ event: 'tag-failed', object: /copy-of-events-kafka$/ });
    expect([await template('zookeeper'), await template('kafka')]).toEqual([{ [KEY]: 'x' }, undefined]);
  },
);

test.concurrent('a changing value is adopted again, but not at each change', async ({ ns, expect }) => {
  const { kafka, guard, template } = await kafkaCluster(ns);
  await pollute(ns, NAME, 'first');
  await guard.waitForLog({ event: 'tagged' });
  // As after a sync, the owner holds the key when the writer changes it.
  await ns.annotate('StatefulSet', NAME, { [KEY]: null }, STRIMZI_MANAGER);
  await ns.annotate('StatefulSet', NAME, { [KEY]: 'first' }, STRIMZI_MANAGER);
  for (const value of ['second', 'third', 'last']) await pollute(ns, NAME, value);
  await eventually(async () => expect(await template()).toEqual({ [KEY]: 'last' }), 90_000);
  expect((await kafka.read()).metadata.generation).toBe(3);
});

test.concurrent('a value that the user declared is never replaced', async ({ ns, expect }) => {
  const { kafka, guard } = await kafkaCluster(ns, { declared: { [KEY]: 'mine' } });
  await pollute(ns, NAME, 'theirs');
  expect((await guard.waitForLog({ event: 'tag-failed' })).msg).toContain('another value');
  expect(await kafka.read()).toEqual(kafka.created);
});

test.concurrent('an adopted value that Git has declared since is never replaced', async ({ ns, expect }) => {
  const { kafka, guard, template } = await kafkaCluster(ns);
  await pollute(ns, NAME, 'first');
  await guard.waitForLog({ event: 'tagged' });
  await guard.stop();
  const {
    apiVersion,
    kind,
    metadata: { name },
  } = kafka.created;
  const spec = { kafka: { template: { statefulset: { metadata: { annotations: { [KEY]: 'first' } } } } } };
  const path = `${ns.path(kind, name)}?fieldManager=helm`;
  const applied = await ns.plane.api(
    'PATCH',
    path,
    { apiVersion, kind, metadata: { name }, spec },
    { contentType: 'application/apply-patch+yaml' },
  );
  expect(applied.status).toBe(200);
  await pollute(ns, NAME, 'second');
  const next = await ns.startGuard({ config: { rules: rules(), tag: { strimzi: {} } }, grant: false });
  expect((await next.waitForLog({ event: 'tag-failed' })).msg).toContain('another value');
  expect(await template()).toEqual({ [KEY]: 'first' });
});

test.concurrent('a revert of the Kafka resource is reported and not fought', async ({ ns, expect }) => {
  const { kafka, guard } = await kafkaCluster(ns);
  await pollute(ns, NAME);
  await guard.waitForLog({ event: 'tagged' });
  const reverted = await kafka.patch({ spec: { kafka: { template: null } } });
  expect((await guard.waitForLog({ event: 'tag-failed' })).msg).toContain('Git');
  await pollute(ns, NAME, 'again');
  await consistently(async () => expect(await kafka.read()).toEqual(reverted), ONE_RECHECK);
});

test.concurrent('onFight: tag removes three times, then adopts', async ({ ns, expect }) => {
  const { guard, template } = await kafkaCluster(ns, { rule: { action: 'remove', onFight: 'tag' } });
  for (let round = 0; round < 3; round++) await polluteUntilRemoved(ns, NAME);
  expect(await template()).toBeUndefined();
  await polluteAndSeeItStay(ns, NAME);
  await guard.waitForLog({ event: 'fight', msg: /now uses the owner's setting/ });
  expect(await template()).toEqual({ [KEY]: 'x' });
});

test.concurrent('a Kafka resource that is made again is tagged again', async ({ ns, expect }) => {
  const { guard, template } = await kafkaCluster(ns);
  await pollute(ns, NAME);
  await guard.waitForLog({ event: 'tagged' });
  await ns.plane.api(
    'DELETE',
    `/apis/kafka.strimzi.io/${KAFKA_CRD.spec.versions[0].name}/namespaces/${ns.name}/kafkas/events`,
  );
  await createKafka(ns, 'events');
  await eventually(async () => expect(await template()).toEqual({ [KEY]: 'x' }), 90_000);
});

test.concurrent('so is one that was made again while no guard ran', async ({ ns, expect }) => {
  const { kafka, guard, template } = await kafkaCluster(ns);
  await pollute(ns, NAME);
  await guard.waitForLog({ event: 'tagged' });
  await guard.stop();
  await ns.plane.api('DELETE', ns.path(kafka.created.kind, kafka.created.metadata.name));
  // Timestamps count whole seconds.
  await sleep(1100);
  await createKafka(ns, 'events');
  await ns.startGuard({ config: { rules: rules(), tag: { strimzi: {} } }, grant: false });
  await eventually(async () => expect(await template()).toEqual({ [KEY]: 'x' }));
});

test.concurrent('a refusal that quotes the value reaches the log and no alert', async ({ ns, expect }) => {
  const { guard } = await kafkaCluster(ns);
  const quote = ({ object }) => ({ allowed: false, status: { message: JSON.stringify(object.spec) } });
  await interceptGuard(ns, quote, { apiGroups: ['kafka.strimzi.io'], resources: ['kafkas'] });
  await pollute(ns, NAME, 'hunter2');
  expect((await guard.waitForLog({ event: 'tag-refused' })).msg).toContain('hunter2');
  expect(JSON.stringify(await guard.waitForLog({ event: 'tag-failed' }))).not.toContain('hunter2');
});
