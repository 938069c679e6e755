import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually, KAPPNAV, PROJECT, waitFor } from '../test/support/index.ts';
import {
  annotate,
  annotationsOf,
  createNamespaces,
  createStatefulSet,
  get,
  GUARD,
  IMAGE,
  imageIn,
  kubectl,
  podsOf,
  rolledOut,
  webhookFlags,
} from './cluster.ts';
import { expectRemoved, KEY, problemsIn, test } from './fixtures.ts';

const NS = 'e2e-webhook';
// Release 0.1.0.
const RELEASED = '13a8b73';

/** Two replicas, behind the webhook's Service. The StatefulSet "db" is polluted before, and "web" is not. */
async function install(sh, chart, image) {
  await createNamespaces(NS);
  for (const name of ['db', 'web']) await createStatefulSet(NS, name);
  await annotate(NS, 'db', KAPPNAV);
  const flags = `-n ${NS} --set replicas=2 ${await webhookFlags(sh, NS)}`;
  await sh(`helm install ${GUARD} ${chart} ${flags} ${image.flags}`);
  await rolledOut(NS);
  await expectRemoved(NS, 'db');
  // The Service leads to a pod a moment after that is ready.
  const attempt = `kubectl -n ${NS} annotate statefulset/web ${KEY}=test --dry-run=server`;
  await eventually(async () => expect((await sh.attempt(attempt)).stderr).toContain('Warning'));
  return flags;
}

/** Gives the number of polluting writes that were sent during `work`, and of those that were stored. */
async function underWrites(work) {
  const writes = { sent: 0, landed: 0 };
  let done = false;
  const write = async () => {
    for (; !done; await sleep(100)) {
      const value = String(++writes.sent);
      if ((await annotate(NS, 'web', { [KEY]: value }))[KEY] === value) writes.landed++;
    }
  };
  await Promise.all([write(), work().finally(() => (done = true))]);
  return writes;
}

const leader = async () => (await get(`lease/${GUARD}`, '-n', NS)).spec.holderIdentity;

/** The webhook lets the key in during a pause, and the leader takes it out afterwards. */
async function expectLeaderRemoves(sh) {
  await sh(`annotation-guard pause -n ${NS}`);
  await eventually(async () => expect(await annotate(NS, 'web', { [KEY]: 'paused' })).toHaveProperty([KEY]));
  await sh(`annotation-guard resume -n ${NS}`);
  await expectRemoved(NS, 'web');
}

test('no write lands while the leader is replaced, and the new one removes', async ({ sh }) => {
  await install(sh, 'manifests/chart', IMAGE);
  const first = await leader();
  const { name } = (await podsOf(NS)).find((pod) => first.startsWith(pod.name));
  const { sent, landed } = await underWrites(async () => {
    await kubectl('delete', 'pod', '-n', NS, name);
    await waitFor(async () => ![first, ''].includes(await leader()));
    await rolledOut(NS);
  });
  expect(sent).toBeGreaterThan(10);
  expect(landed).toBe(0);
  await expectLeaderRemoves(sh);
  const { entries } = await sh.json(`annotation-guard history -n ${NS} sts db`);
  expect(entries).toMatchObject([{ action: 'removed' }]);
});

test('a webhook with the wrong caBundle is reported within a minute', async ({ sh }) => {
  await install(sh, 'manifests/chart', IMAGE);
  await sh('openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout other.key -out other.crt');
  await sh(
    `helm upgrade ${GUARD} manifests/chart -n ${NS} --reuse-values --set-file webhook.caBundle=other.crt`,
  );
  await eventually(async () => {
    await annotate(NS, 'web', { [KEY]: String(Date.now()) });
    expect(await problemsIn(sh, NS)).toContain('webhook-bypassed');
  }, 60_000);
});

test('an upgrade from 0.1.0 goes on preventing writes, and undo reads its journal', async ({
  sh,
  annotate: note,
}) => {
  const old = imageIn('E2E_OLD_IMAGE', `an image of the commit ${RELEASED}`);
  await sh(
    `mkdir old && git -C '${PROJECT}' archive -o "$PWD/old.tar" ${RELEASED} manifests/chart && tar -xf old.tar -C old`,
  );
  const flags = await install(sh, 'old/manifests/chart', old);
  const before = (await podsOf(NS)).map(({ uid }) => uid);

  const { sent, landed } = await underWrites(async () => {
    await sh(`helm upgrade ${GUARD} manifests/chart ${flags} ${IMAGE.flags}`);
    await rolledOut(NS);
    await waitFor(async () => (await podsOf(NS)).every(({ uid }) => !before.includes(uid)));
  });
  await note(`${landed} of ${sent} writes landed`);
  expect(sent).toBeGreaterThan(10);
  // A pod of 0.1.0 ends by closing the API server's connection, and a review that is sent just then fails open.
  expect(landed).toBeLessThanOrEqual(before.length);
  await expectRemoved(NS, 'web');

  await sh(`annotation-guard undo -n ${NS} statefulset db`);
  await expectLeaderRemoves(sh);
  expect(await annotationsOf(NS, 'db')).toEqual(KAPPNAV);
  expect(await podsOf(NS)).toMatchObject([{ restarts: 0 }, { restarts: 0 }]);
});
