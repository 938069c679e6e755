/** The demo's first part: `watch` finds the cause, and the command that it prints ends it. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventDrivenOwner, postgresStatefulSet } from '../test/models/owners.ts';
import { installZalando, ZALANDO_CRD } from '../test/models/resources.ts';
import { RANCHER, rancherWriter } from '../test/models/writers.ts';
import { runCli, waitFor } from '../test/support/index.ts';
import { heading, say } from './printing.ts';
import { startWatch } from './watching.ts';

const POSTGRES = 'ledger-db';
const MANAGER = 'postgres-operator';
const QUIET_SECONDS = 2;

export async function findAndFix(ns) {
  await ns.plane.installCrd(ZALANDO_CRD);
  const settings = await installZalando(ns, 'OperatorConfiguration');
  const desired = postgresStatefulSet(POSTGRES);
  await ns.create(desired, MANAGER);
  const startOperator = async () => eventDrivenOwner(ns, desired, MANAGER, await settings.list());

  heading('1. Rancher annotates Postgres, and its operator recreates it. "annotation-guard watch":');
  const watch = await startWatch(ns);
  let operator = await startOperator();
  const writer = await rancherWriter(ns, POSTGRES);
  await watch.sees('(2 times so far)');
  assert((await watch.finish()) === 1, 'watch saw no conflict');

  heading('2. That command, with --yes. Then the operator is restarted.');
  await operator.stop();
  await waitFor(() => ns.get('StatefulSet', POSTGRES));
  const [, words] = /annotation-guard (fix[^]*?)\n\n/.exec(watch.stdout);
  const env = { KUBECONFIG: ns.plane.kubeconfig, COLUMNS: '97' };
  const { code, stdout, stderr } = await runCli([...words.split(/[\s\\]+/), '--yes'], { env });
  assert(code === 0, `fix failed: ${stderr}`);
  for (const line of stdout.split('\n').filter(Boolean)) console.log(`   ${line}`);

  const read = async () => (await ns.get('StatefulSet', POSTGRES)).metadata;
  const { uid } = await read();
  operator = await startOperator();
  await sleep(QUIET_SECONDS * 1000);
  await Promise.all([writer.stop(), operator.stop()]);
  const after = await read();
  assert(after.uid === uid, 'Postgres was recreated again');
  assert.deepEqual(after.annotations, RANCHER);
  say(`${QUIET_SECONDS} s later: Rancher's key is there, and the uid is the same: 0 recreations.`);
  await ns.delete('StatefulSet', POSTGRES);
}
