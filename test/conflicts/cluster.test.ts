import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { test } from '../support/fixtures.ts';
import { statefulSet, staysTrue, waitFor } from '../support/index.ts';

const STS = 'StatefulSet';
const KEY = 'example.com/tier';
const OWNER = 'db-operator';

async function alertReceiver() {
  const bodies = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => response.end(void bodies.push(body)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { bodies, url: `http://127.0.0.1:${server.address().port}/` };
}

async function flip(ns, name, rounds) {
  for (let round = 0; round < rounds; round++)
    for (const tool of ['gold-tool', 'tin-tool']) await ns.annotate(STS, name, { [KEY]: tool }, tool);
}

test('two tools that flip a key raise one alert, and a rising counter raises none', async ({ ns }) => {
  const { bodies, url } = await alertReceiver();
  const guard = await ns.startGuard({
    config: { unlisted: { action: 'none' }, alerts: [{ type: 'webhook', url }] },
  });
  for (const name of ['counted', 'fought']) await ns.create(statefulSet(name), OWNER);
  for (let count = 0; count < 10; count++)
    await ns.annotate(STS, 'counted', { [KEY]: String(count) }, 'backup');
  await flip(ns, 'fought', 2);
  await waitFor(() => bodies[0]);
  await flip(ns, 'fought', 5);

  await staysTrue(() => bodies.length === 1, 2000);
  for (const named of ['conflict', KEY, 'gold-tool', 'tin-tool', 'give both sides the same value'])
    expect(bodies[0]).toContain(named);
  expect(guard.logged({ event: 'conflict' })).toMatchObject([
    { object: 'StatefulSet.apps/fought', status: 'firing' },
  ]);
  expect(await ns.annotations(STS, 'fought')).toEqual({ [KEY]: 'tin-tool' });

  await ns.cli(['exempt', 'sts/fought', '--key', KEY]);
  await guard.waitForLog({ event: 'conflict', status: 'resolved' });
});

test('an owner that strips what a writer adds again is noticed in audit mode', async ({ ns }) => {
  const guard = await ns.startGuard({ config: { mode: 'audit' } });
  await ns.create(statefulSet('db'), OWNER);
  for (let round = 0; round < 6; round++) {
    await ns.annotate(STS, 'db', { [KEY]: 'gold' }, 'labeller');
    await ns.annotate(STS, 'db', { [KEY]: null }, OWNER);
  }
  const { msg } = await guard.waitForLog({ event: 'conflict', keys: [KEY], writers: ['labeller'] });

  expect(msg).toContain(`it may be the object's owner, "${OWNER}"`);
  await staysTrue(() => guard.logged({ event: 'conflict' }).length === 1);
});

test('repeated recreations after a foreign key raise one alert with the fix', async ({ ns }) => {
  const guard = await ns.startGuard();
  const postgres = statefulSet('pg', { labels: { application: 'spilo', 'cluster-name': 'pg' } });
  await ns.create(postgres, 'postgres-operator');
  for (let round = 0; round < 3; round++) {
    await ns.annotate(STS, 'pg', { 'field.cattle.io/publicEndpoints': '[]' }, 'rancher');
    await ns.delete(STS, 'pg');
    await ns.create(postgres, 'postgres-operator');
    await guard.waitForLog({ event: 'conflict' });
  }

  await staysTrue(() => guard.logged({ event: 'conflict' }).length === 1);
  expect(guard.logged({ event: 'conflict' })[0]).toMatchObject({
    keys: ['field.cattle.io/publicEndpoints'],
    writers: ['rancher'],
    owner: 'zalando',
    next: expect.stringContaining('ignored_annotations'),
  });
});

test("the guard's own removals are no fight between others", async ({ ns }) => {
  const guard = await ns.startGuard({ config: { rules: [{ keys: [KEY] }], breaker: { removals: 20 } } });
  await ns.create(statefulSet('db'), OWNER);
  for (let round = 1; round <= 5; round++) {
    await ns.annotate(STS, 'db', { [KEY]: 'gold' }, 'labeller');
    await waitFor(() => guard.logged({ event: 'removed' }).length === round);
  }
  await staysTrue(() => guard.logged({ event: 'conflict' }).length === 0);
});
