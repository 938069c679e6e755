/** Gives each key that the operator undoes to `fix`, on an instance of its own, and then writes the key again. */
import { chunk } from 'es-toolkit';
import { set } from 'es-toolkit/compat';
import { loadAll } from 'js-yaml';
import { ForeignKey, VALUE } from './foreign-key.ts';
import { objectsIn } from './site.ts';
import { newInstances, survey } from './survey.ts';

// More would slow the operator's sync.
const INSTANCES_AT_ONCE = 8;

async function servicesWithPods(ns) {
  const [services, pods] = await Promise.all(['Service', 'Pod'].map((kind) => objectsIn(ns, [kind])));
  const selects = (selector, { metadata: { labels } }) =>
    Object.entries(selector).every(([key, value]) => labels[key] === value);
  return services
    .filter(({ spec: { selector } }) => selector && pods.some((pod) => selects(selector, pod)))
    .map(({ metadata }) => metadata.name);
}

/** Does as a user would: where `fix` asks whether the value suits all objects, it does. */
async function runFix({ ns, kind, name, key }) {
  const run = async (...more) => {
    const { code, stdout, stderr } = await ns.cli(['fix', `${kind}/${name}`, '--key', key, '--yes', ...more]);
    return { code, stdout, output: stderr + stdout, said: (stdout + stderr).replaceAll(/\s+/g, ' ') };
  };
  const first = await run();
  return first.code === 1 && first.said.includes('--value') ? run('--value', VALUE) : first;
}

/** In a path, `[]` stands for the list's first item. */
async function declare({ owner }, { ns, key }, path) {
  const { metadata, spec } = await ns.get(owner.kind, 'db');
  const patch = { metadata: { labels: metadata.labels }, spec };
  set(patch, [...path.replaceAll('[]', '.0').split('.'), key], VALUE);
  await ns.patch(owner.kind, 'db', patch, 'deployer');
}

async function apply(site, trial) {
  const { owner } = site;
  const { ns } = trial.key;
  await trial.key.write();
  await site.rolledOut(ns);
  await site.saveObjects(ns, trial.name);
  Object.assign(trial, { services: await servicesWithPods(ns), podsLost: site.podsLostIn(ns) });
  Object.assign(trial, await runFix(trial.key));
  site.save(`${trial.name}.txt`, `It ${trial.fate} ${trial.key.place}.\n\n${trial.output}`);
  trial.isForGit = trial.code === 1 && trial.said.includes('Put this in Git');
  trial.isApplied = trial.code === 0 || trial.isForGit;
  trial.path = owner.placeOf?.(trial.key);
  if (trial.isForGit) await owner.commit(ns, loadAll(trial.stdout));
  // Where `fix` applies nothing, this shows that `placeOf` is right.
  else if (trial.code === 1 && trial.path) await declare(site, trial.key, trial.path);
}

async function writeAgain(site, trial) {
  const { key } = trial;
  trial.restarted = site.podsLostIn(key.ns) > trial.podsLost;
  // A write that changes nothing would wake nobody.
  await key.write(null);
  await key.write();
  await site.rolledOut(key.ns);
  await key.look();
}

async function harmsOf(site, { key, fate, isApplied, said, services, restarted }) {
  const { podsLost } = key.seen;
  await key.afterSync();
  const rolledAgain = key.seen.podsLost > podsLost;
  if (fate === 'drops')
    await site
      .upgrade(key.ns)
      .then(site.sync)
      .then(() => key.afterUpgrade());
  const served = await servicesWithPods(key.ns);
  return [
    key.isUndone && `it still ${key.fate} the key`,
    !key.isUndone && rolledAgain && 'it still restarts the pods',
    isApplied && restarted && !said.includes('Pods may restart') && 'pods restarted unannounced',
    ...services.filter((name) => !served.includes(name)).map((name) => `the Service ${name} has no pods`),
  ].filter(Boolean);
}

function outcomeOf({ code, isApplied, said, path, harms }) {
  if (isApplied) return harms.length === 0 ? 'fixed' : 'failed';
  if (code !== 1) return 'failed';
  if (!path) return said.includes('Candidates') ? 'no place, but candidates' : 'no place';
  return said.split(/[,.]? /).includes(path) ? 'place named' : 'place not named';
}

async function play(site, surveyed) {
  const { operator } = site;
  const instances = await newInstances(site, surveyed.length);
  // A setting of the operator holds for all instances, so each has a key of its own.
  const trials = surveyed.map(([number, key], index) => ({
    name: `fix-${number}`,
    fate: key.fate,
    key: new ForeignKey(site, instances[index], key, `-${number}`),
  }));
  await operator.whileFrozen(async () => {
    for (const trial of trials) await apply(site, trial);
    // A deployer that only thawed could apply its old source once more, before it learns of the commit.
    if (
      trials.some(
        ({ code, isForGit, said }) => isForGit || (code === 0 && /restart the operator/i.test(said)),
      )
    )
      await operator.stop().then(operator.start);
  });

  const changed = trials.filter(({ isApplied, path }) => isApplied || path);
  const settle = () => site.sync().then(() => site.settle(changed.map(({ key }) => key.ns)));
  if (changed.length > 0) {
    await settle();
    await operator.whileFrozen(() => Promise.all(changed.map((trial) => writeAgain(site, trial))));
    await settle();
    await Promise.all(changed.map(async (trial) => (trial.harms = await harmsOf(site, trial))));
  }
  for (const { key, name, harms } of changed)
    if (harms.length > 0) await site.saveObjects(key.ns, `${name}-after`);
  await Promise.all(instances.map(site.release));
  return trials;
}

export async function checkFixes(site) {
  const undone = (site.surveyed ?? (await survey(site))).filter((key) => key.isUndone);
  const trials = [];
  for (const batch of chunk([...undone.entries()], INSTANCES_AT_ONCE))
    trials.push(...(await play(site, batch)));
  return {
    fixes: trials.map((trial) => ({ place: trial.key.place, outcome: outcomeOf(trial) })),
    failures: trials.flatMap(({ name, key, code, isApplied, said, path, harms = [] }) => {
      if (code !== 0 && code !== 1) return `fix ended with ${code} for ${key.place} (${name}): ${said}`;
      const change = isApplied ? 'the fix' : `the benchmark's own change of ${path}`;
      return harms.map((harm) => `After ${change} for ${key.place} (${name}), ${harm}.`);
    }),
  };
}
