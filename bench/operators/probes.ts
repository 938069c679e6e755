/** Runs `probe`, built without the built-in entries, and compares its entry with what the survey saw. */
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { groupBy, uniqBy } from 'es-toolkit';
import { load } from 'js-yaml';
import { CANARY_KEY } from '../../src/objects/objects.ts';
import {
  isolatedEnvironment,
  PROJECT,
  runOrFail,
  runProgram,
  scratchFolder,
} from '../../test/support/index.ts';
import { ForeignKey } from './foreign-key.ts';
import { newInstances, survey } from './survey.ts';

const secondsOf = ({ owner }) => 2 * owner.syncSeconds;

async function bundleWithoutEntries() {
  const folder = scratchFolder();
  const filter = (file) => !/builtin.[^/]+\.ya?ml$/.test(file);
  for (const name of ['src', 'build.js', 'package.json', 'tsconfig.json'])
    cpSync(join(PROJECT, name), join(folder, name), { recursive: true, filter });
  symlinkSync(join(PROJECT, 'node_modules'), join(folder, 'node_modules'));
  await runOrFail(process.execPath, ['build.js'], { cwd: folder });
  return join(folder, 'dist', 'annotation-guard.js');
}

/** The keys of one object for each kind, and of each further one that the operator treats in another way. */
function objectsToProbe(surveyed) {
  // To an operator, the canary's writer is one more scanner.
  const keys = surveyed.filter(({ manager }) => manager === 'scanner');
  const objects = Object.values(groupBy(keys, ({ kind, name }) => `${kind}/${name}`));
  return uniqBy(objects, (own) => own.map(({ kind, field, fate }) => [kind, field, fate]).join());
}

/** Some operators undo a key only when something else wakes them, which `probe` must not do. */
async function isUndoneAlone(site, ns, surveyed) {
  const key = new ForeignKey(site, ns, surveyed);
  await site.rolledOut(ns);
  await key.look();
  await key.write();
  await sleep(secondsOf(site) * 1000);
  await key.afterSync();
  return key.isUndoneAtSync;
}

async function outcomeOf(site, ns, key, said) {
  const { fate, inTemplate } = key;
  const right = { leaves: ['keeps'], strips: inTemplate ? ['strips', 'restarts'] : ['strips'] }[fate] ?? [
    fate,
  ];
  if (said && !right.includes(said)) return 'contradicted';
  if (!key.isUndoneAtSync) return 'nothing to find';
  if (said) return 'found';
  return (await isUndoneAlone(site, ns, key)) ? 'missed' : 'needs another event';
}

async function probe(site, bundle, ns, keys) {
  const [{ kind, name }] = keys;
  const args = [
    ...[bundle, 'probe', `${kind}/${name}`, '-n', ns.name, '--kubeconfig', site.plane.kubeconfig],
    ...['--for', `${secondsOf(site)}s`, '--yes', '-o', 'yaml'],
    ...(keys.some(({ inTemplate }) => inTemplate) ? ['--template'] : []),
  ];
  const { code, stdout, stderr } = await runProgram(process.execPath, args, { env: isolatedEnvironment() });
  site.save(`probe-${kind}-${name}.txt`, stderr + stdout);
  await site.saveObjects(ns, `probe-${kind}-${name}`);
  if (code !== 0) return { probes: [], failures: [`probe of ${kind} ${name} ended with ${code}: ${stderr}`] };

  const { metadata, spec } = await ns.get(kind, name);
  const isLeft = [metadata, spec?.template?.metadata].some(
    (each) => CANARY_KEY in { ...each?.annotations, ...each?.labels },
  );
  const failures = isLeft ? [`probe left its canary on ${kind} ${name}.`] : [];
  const probes = [];
  for (const key of keys) {
    const said = load(stdout).tools[0].reactions?.[kind]?.[key.field];
    const outcome = await outcomeOf(site, ns, key, said);
    probes.push({ place: key.place, outcome });
    if (['contradicted', 'missed'].includes(outcome))
      failures.push(`It ${key.fate} ${key.place}, but probe found ${said ?? 'nothing'}.`);
  }
  return { probes, failures };
}

export async function checkProbe(site) {
  const objects = objectsToProbe(site.surveyed ?? (await survey(site)));
  const bundle = await bundleWithoutEntries();
  // Canaries on one instance would disturb each other.
  const instances = await newInstances(site, objects.length);
  const results = await Promise.all(
    objects.map((keys, index) => probe(site, bundle, instances[index], keys)),
  );
  await Promise.all(instances.map(site.release));
  return {
    probes: results.flatMap(({ probes }) => probes),
    failures: results.flatMap(({ failures }) => failures),
  };
}
