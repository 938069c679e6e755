/** Puts foreign keys on all that the operator makes, and compares what happens with what `scan` and `watch` say. */
import { REACTIONS } from '../../src/tools/reactions.ts';
import { runCli, sandbox } from '../../test/support/index.ts';
import { spawnWatch } from '../../test/watch/process.ts';
import { Probe } from './probe.ts';
import { KINDS, objectsIn } from './site.ts';

const ROUNDS = 3;
const isPod = ({ kind }) => kind === 'Pod';
const hasTemplate = ({ spec }) => spec?.template !== undefined;

// Each group has an instance to itself, so that the answer to one key cannot take another with it.
const GROUPS = [
  { fields: ['annotations'], on: (object) => !isPod(object) },
  { fields: ['labels'], on: (object) => !isPod(object) },
  { fields: ['template.annotations'], on: hasTemplate },
  { fields: ['template.labels'], on: hasTemplate },
  { fields: ['annotations', 'labels'], on: isPod },
];

/** The effects that a fate bears out. `undefined` stands for no risk. */
function effectsOf({ fate, inTemplate }) {
  return {
    recreates: ['recreate'],
    restarts: ['restart'],
    strips: ['fight', 'drift'],
    drops: inTemplate ? ['restart'] : [undefined],
    keeps: [undefined],
    leaves: [undefined],
  }[fate];
}

/** Where the owner never updated the object, nothing shows whether an update would drop the key. */
const reactionsOf = ({ fate, inTemplate }) =>
  ({ leaves: ['keeps', 'drops'], strips: inTemplate ? ['strips', 'restarts'] : ['strips'] })[fate] ?? [fate];

function mismatchesOf(probe, scanned, watched) {
  const [predicted, observed] = [scanned, watched].map(({ risks }) =>
    risks.find((risk) => probe.matches(risk)),
  );
  // Only an annotation has a finding, and only one on the operator's own object has a reaction.
  const sentence = scanned.findings.find((finding) => probe.matches(finding))?.reaction;
  const saysIt = (reaction) => sentence.endsWith(`${REACTIONS[reaction]}.`);
  const watchEffects = probe.isUndoneAtSync ? effectsOf(probe) : [undefined];
  return [
    !effectsOf(probe).includes(predicted?.effect) && `scan predicted ${predicted?.effect ?? 'no risk'}`,
    sentence && !reactionsOf(probe).some(saysIt) && `scan said "${sentence}"`,
    !watchEffects.includes(observed?.effect) && `watch found ${observed?.effect ?? 'no risk'}`,
  ]
    .filter(Boolean)
    .map(
      (said) =>
        `It ${probe.fate} ${probe.field} by ${probe.manager} on ${probe.kind} ${probe.name}, but ${said}.`,
    );
}

export async function checkPredictions(site) {
  const { plane, owner, operator } = site;
  const instances = await Promise.all(
    (owner.managers ?? ['scanner']).flatMap((manager) =>
      GROUPS.map(async (group) => ({ ...group, manager, ns: await sandbox(plane) })),
    ),
  );
  const forEachInstance = (step) => Promise.all(instances.map(({ ns }) => step(ns)));
  const everything = ['-A', '--kinds', KINDS.join(), '-o', 'json', '--kubeconfig', plane.kubeconfig];
  const watch = await spawnWatch(everything);
  await forEachInstance((ns) => site.deploy(ns, true));
  await site.sync();
  await forEachInstance(site.rolledOut);

  const probes = [];
  for (const { ns, fields, on, manager } of instances)
    for (const object of (await objectsIn(ns)).filter(on))
      probes.push(...fields.map((field) => new Probe(site, ns, object, field, manager)));
  const forEachProbe = (step) => Promise.all(probes.map((probe) => probe[step]()));

  // The write's own rollout ends before the owner sees the key, so any later one is the owner's.
  const write = () => forEachProbe('write').then(() => forEachInstance(site.rolledOut));
  const scan = await operator.whileFrozen(async () => {
    await write().then(() => forEachProbe('look'));
    return runCli(['scan', '--all', ...everything]);
  });
  await site
    .sync()
    .then(site.sync)
    .then(() => forEachInstance(site.rolledOut));
  await forEachProbe('afterSync');
  for (let round = 1; round < ROUNDS; round++) {
    await operator.whileFrozen(write);
    await site.sync().then(() => forEachInstance(site.rolledOut));
  }
  await forEachProbe('look');
  await forEachInstance(site.upgrade);
  await site.sync();
  await forEachProbe('afterUpgrade');
  await watch.interrupt();
  await forEachInstance(site.release);

  const [scanned, watched] = [scan, watch].map(({ stdout }) => JSON.parse(stdout));
  const invented = [scanned, watched].flatMap(({ risks }) =>
    risks.filter((risk) => !probes.some((probe) => probe.matches(risk))),
  );
  const mismatches = probes.map((probe) => mismatchesOf(probe, scanned, watched));
  return {
    fates: probes.map(({ kind, field, fate, manager }, index) => ({
      kind,
      field,
      fate,
      manager,
      held: mismatches[index].length === 0,
    })),
    failures: [
      ...mismatches.flat(),
      ...invented.map(
        ({ kind, name, key, reason }) =>
          `A risk that nobody caused, for ${key} on ${kind} ${name}: ${reason}`,
      ),
    ],
  };
}
