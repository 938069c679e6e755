import { setTimeout as sleep } from 'node:timers/promises';
import { postgresStatefulSet } from '../../test/models/owners.ts';
import { installZalando } from '../../test/models/resources.ts';
import { exportPolicy, installPolicy, sandbox, waitFor } from '../../test/support/index.ts';
import { OWNERS, SECONDS, WRITERS } from './cast.ts';
import { startCounting } from './counting.ts';

const PAIRS = OWNERS.flatMap((owner) => WRITERS.map((writer) => ({ owner, writer })));

/** Zalando's list is for all its clusters, so a spare one can bring the tag into force before the clock starts. */
async function primeZalando(ns, guard, operator) {
  const oldPod = await operator.startPod();
  const keys = Object.assign({}, ...WRITERS.map((writer) => writer.keys));
  await ns.create(postgresStatefulSet('spare'), 'postgres-operator');
  await ns.annotate('StatefulSet', 'spare', keys, 'primer');
  await guard.waitForLog({ event: 'tag-pending', status: 'firing' });
  await oldPod.stop();
  await operator.startPod();
  await guard.waitForLog({ event: 'tag-pending', status: 'resolved' });
}

async function defend(ns, { id, rule }, operator) {
  if (!rule) return;
  const rules = [{ keys: WRITERS.flatMap(({ keys }) => Object.keys(keys)), ...rule }];
  if (id === 'policy') await installPolicy(ns, await exportPolicy(ns, { rules }));
  else if (id === 'prevent') await ns.startGuardWithWebhook({ config: { rules } });
  else if (id !== 'tag') await ns.startGuard({ config: { rules } });
  else
    await primeZalando(
      ns,
      await ns.startGuard({ config: { rules, tag: { zalando: operator.target, strimzi: {}, marker: {} } } }),
      operator,
    );
}

/** Creates the cell's StatefulSet, and waits until kube-controller-manager has no more to say about it. */
async function setUpCell(ns, writer, owner) {
  const { desired, start } = await owner.prepare(ns, `${owner.id}-${writer.id}`);
  const { name } = (await ns.create(desired, owner.manager)).metadata;
  await waitFor(async () => (await ns.get('StatefulSet', name)).status.currentReplicas === 1, 120_000);
  return { name, writer, owner, startOwner: start };
}

/** The cells of one defence run side by side, in one namespace with one guard. They share no StatefulSet. */
export async function play(plane, defence, { pairs = PAIRS, seconds = SECONDS } = {}) {
  const ns = await sandbox(plane, defence.id);
  const operator = await installZalando(ns, 'OperatorConfiguration');
  const cells = await Promise.all(pairs.map(({ writer, owner }) => setUpCell(ns, writer, owner)));
  await defend(ns, defence, operator);
  const ignored = await operator.list();
  await sleep(1000);

  const finish = await startCounting(ns, cells);
  const owners = await Promise.all(cells.map(({ startOwner }) => startOwner(ignored)));
  const writers = await Promise.all(cells.map(({ writer, name }) => writer.start(ns, name)));
  await sleep(seconds * 1000);
  const counts = finish();
  await Promise.all([...writers, ...owners].map((model) => model.stop()));

  // A guard that died would pass for one that lost.
  for (const guard of ns.guards)
    if ((await guard.stop()) !== 0) throw new Error(`the guard failed:\n${guard.transcript()}`);
  await ns.close();
  return cells.map(({ name, writer, owner }) => ({ writer, owner, defence, ...counts.get(name) }));
}
