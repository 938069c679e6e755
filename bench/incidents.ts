/** `npm run bench:incidents [-- DEFENCE...]`: every writer against every owner under each defence. Prints Markdown. */
import { availableParallelism, cpus } from 'node:os';
import { KAFKA_CRD, ZALANDO_CRD } from '../test/models/resources.ts';
import { bodyOrFail, NATIVE_POLICY_FLAGS, startControlPlane } from '../test/support/index.ts';
import { DEFENCES, SECONDS, SYNC_PERIOD } from './incidents/cast.ts';
import { AUDIT_POLICY } from './incidents/counting.ts';
import { play } from './incidents/play.ts';
import { unmet } from './incidents/required.ts';
import { tables } from './incidents/tables.ts';

const wanted = process.argv.slice(2);
const ids = DEFENCES.map(({ id }) => id);
if (wanted.some((id) => !ids.includes(id))) {
  console.error(`Name defences among: ${ids.join(', ')}.`);
  process.exit(2);
}
const defences = DEFENCES.filter(({ id }) => wanted.length === 0 || wanted.includes(id));
const apiServerFlags = defences.some(({ id }) => id === 'policy') ? NATIVE_POLICY_FLAGS : [];

console.error('Starting etcd, kube-apiserver and kube-controller-manager...');
const plane = await startControlPlane({ controllers: true, auditLog: AUDIT_POLICY, apiServerFlags });
await Promise.all([KAFKA_CRD, ZALANDO_CRD].map(plane.installCrd));

const cells = [];
for (const defence of defences) {
  console.error(`Playing "${defence.name}" for ${SECONDS} s...`);
  cells.push(...(await play(plane, defence)));
}
const { gitVersion } = bodyOrFail(await plane.api('GET', '/version'));
await plane.stop();

const machine = `${availableParallelism()} cores (${cpus()[0]?.model.trim()})`;
console.log(
  `Kubernetes ${gitVersion}, Node ${process.versions.node}, ${machine}. Each cell ran once, for ${SECONDS} s. Periodic owners synced every ${SYNC_PERIOD / 1000} s.\n`,
);
console.log(await tables(cells));

const failures = unmet(cells);
console.error(failures.length > 0 ? failures.join('\n') : 'Every required result holds.');
process.exitCode = failures.length > 0 ? 1 : 0;
