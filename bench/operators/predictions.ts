/** Compares what becomes of foreign keys with what `scan` and `watch` say. */
import { REACTIONS } from '../../src/tools/reactions.ts';
import { runCli } from '../../test/support/index.ts';
import { spawnWatch } from '../../test/watch/process.ts';
import { KINDS } from './site.ts';
import { survey } from './survey.ts';

const ROUNDS = 3;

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

function scanMismatches(key, { risks, findings }) {
  const predicted = risks.find((risk) => key.matches(risk))?.effect;
  // Only an annotation has a finding, and only one on the operator's own object has a reaction.
  const sentence = findings.find((finding) => key.matches(finding))?.reaction;
  const saysIt = (reaction) => sentence.endsWith(`${REACTIONS[reaction]}.`);
  return [
    !effectsOf(key).includes(predicted) && `scan predicted ${predicted ?? 'no risk'}`,
    sentence && !reactionsOf(key).some(saysIt) && `scan said "${sentence}"`,
  ];
}

function watchMismatch(key, { risks }) {
  const observed = risks.find((risk) => key.matches(risk))?.effect;
  const effects = key.isUndoneAtSync ? effectsOf(key) : [undefined];
  return !effects.includes(observed) && `watch found ${observed ?? 'no risk'}`;
}

export async function checkPredictions(site) {
  const everything = ['-A', '--kinds', KINDS.join(), '-o', 'json', '--kubeconfig', site.plane.kubeconfig];
  const watch = await spawnWatch(everything);
  let scan;
  const keys = await survey(site, {
    rounds: ROUNDS,
    async whileAllStand(instances) {
      scan = await runCli(['scan', '--all', ...everything]);
      for (const [index, ns] of instances.entries()) await site.saveObjects(ns, `predictions-${index}`);
    },
    beforeRelease: watch.interrupt,
  });
  site.save('scan.json', scan.stdout);
  site.save('watch.json', watch.stdout);

  const [scanned, watched] = [scan, watch].map(({ stdout }) => JSON.parse(stdout));
  const invented = [scanned, watched].flatMap(({ risks }) =>
    risks.filter((risk) => !keys.some((key) => key.matches(risk))),
  );
  const judged = keys.map((key) => {
    // An entry may be silent, but not about a key that its operator undoes.
    const isUnknown =
      (site.owner.hasNoEntry || !key.isUndone) && scanned.unknown.some((entry) => key.matches(entry));
    const mismatches = [...(isUnknown ? [] : scanMismatches(key, scanned)), watchMismatch(key, watched)];
    return { key, isUnknown, mismatches: mismatches.filter(Boolean) };
  });
  return {
    fates: judged.map(({ key: { kind, field, fate, manager }, isUnknown, mismatches }) => ({
      kind,
      field,
      fate,
      manager,
      outcome: mismatches.length > 0 ? 'wrong' : isUnknown ? 'unknown' : 'held',
    })),
    failures: [
      ...judged.flatMap(({ key, mismatches }) =>
        mismatches.map((said) => `It ${key.fate} ${key.place}, but ${said}.`),
      ),
      ...invented.map(
        ({ kind, name, key, reason }) =>
          `A risk that nobody caused, for ${key} on ${kind} ${name}: ${reason}`,
      ),
    ],
  };
}
