/** `npm run bench:incidents`: every writer against every owner under every defence. Prints Markdown. */
import { availableParallelism, cpus } from 'node:os';
import { KAFKA_CRD, ZALANDO_CRD } from '../models/resources.ts';
import { bodyOrFail, startControlPlane } from '../support/index.ts';
import { DEFENCES, SECONDS, SYNC_PERIOD } from './incidents/cast.ts';
import { AUDIT_POLICY } from './incidents/counting.ts';
import { play } from './incidents/play.ts';
import { unmet } from './incidents/required.ts';
import { tables } from './incidents/tables.ts';

console.error('Starting etcd, kube-apiserver and kube-controller-manager...');
const plane = await startControlPlane({ controllers: true, auditLog: AUDIT_POLICY });
await Promise.all([KAFKA_CRD, ZALANDO_CRD].map(plane.installCrd));

const cells = [];
for (const defence of DEFENCES) {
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
