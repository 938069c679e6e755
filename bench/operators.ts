/**
 * `OPERATOR_ASSETS=FOLDER npm run bench:operators [-- OWNER... --parts PART,PART --jobs N]`
 * Holds the guard to real operators, prints Markdown, and exits 1 on a wrong result. It needs Linux, `unshare` and `ip`.
 * It waits a fixed time for each sync, so an overloaded machine can fail it.
 *
 * The parts are predictions, fixes, probe, own-keys and defences. Each takes a few minutes for each operator.
 * OPERATOR_LOGS=FOLDER keeps the logs, the commands' output and the objects.
 *
 * For each `id` and `program` in operators/programs and operators/writers.ts, the folder holds ID/PROGRAM, its version
 * in ID/VERSION, and its CRDs in ID/crds/. Flux also needs source-controller's CRDs, and Thanos those of ServiceMonitor
 * and PrometheusRule. A program that is absent is skipped, and named.
 *
 * The published figures are with Reloader 1.4.21, and with kAppNav 0.6.0 altered to read v1 CRDs and to do without
 * OpenShift. For predictions, fixes and probe, all operators but Aenix's used the Kubernetes client libraries 0.36.3,
 * which not all of their releases do.
 */
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { bundlePath, inParallel, scratchFolder } from '../test/support/index.ts';
import { controlPlaneFolder } from '../test/support/programs.ts';
import { assetsOf } from './operators/assets.ts';
import { runEnclosed } from './operators/enclosure.ts';
import { OWNERS } from './operators/owners.ts';
import { tables } from './operators/tables.ts';
import { WRITERS } from './operators/writers.ts';

const PARTS = ['predictions', 'fixes', 'probe', 'own-keys', 'defences'];

function refuse(message) {
  console.error(message);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { parts: { type: 'string', default: PARTS.join() }, jobs: { type: 'string', default: '2' } },
});
const ids = OWNERS.map(({ id }) => id);
if (!process.env.OPERATOR_ASSETS) refuse('Set OPERATOR_ASSETS to the folder with the programs.');
if (positionals.some((id) => !ids.includes(id))) refuse(`Name owners among: ${ids.join(', ')}.`);
if (values.parts.split(',').some((part) => !PARTS.includes(part))) refuse(`Parts are: ${PARTS.join(', ')}.`);

const wanted = OWNERS.filter(({ id }) => positionals.length === 0 || positionals.includes(id));
const programs = [...wanted, ...WRITERS.filter(({ program }) => program)];
for (const each of programs.filter((program) => !assetsOf(program)))
  console.log(`Skipped ${each.name}: the folder lacks ${each.id}/${each.program} or ${each.id}/VERSION.`);
const owners = wanted.filter(assetsOf);
if (owners.length === 0) refuse('The folder holds none of the owners.');

// Nothing can be fetched from inside an enclosure.
await controlPlaneFolder();
bundlePath();

const runs = new Map();
await inParallel(owners, Number(values.jobs), async (owner) => {
  const file = join(scratchFolder(), 'result.json');
  const code = await runEnclosed('./run.ts', [owner.id, values.parts, file]);
  runs.set(owner, code === 0 ? JSON.parse(readFileSync(file, 'utf8')) : { failures: ['The run broke off.'] });
});

const results = owners.map((owner) => ({
  name: `${owner.name} ${assetsOf(owner).version}`,
  ...runs.get(owner),
}));
console.log(`Node ${process.versions.node}, ${availableParallelism()} cores (${cpus()[0]?.model.trim()}).\n`);
console.log(await tables(results));
const failures = results.flatMap(({ name, failures: own }) => own.map((failure) => `${name}: ${failure}`));
console.error(failures.length > 0 ? failures.join('\n') : 'Every prediction and required result holds.');
process.exitCode = failures.length > 0 ? 1 : 0;
