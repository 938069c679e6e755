/** The run of one owner, inside its enclosure. It writes its results to a file. */
import { writeFileSync } from 'node:fs';
import { playDefences } from './defences.ts';
import { checkFixes } from './fixes.ts';
import { checkOwnKeys } from './own-keys.ts';
import { OWNERS } from './owners.ts';
import { checkPredictions } from './predictions.ts';
import { checkProbe } from './probes.ts';
import { openSite } from './site.ts';

const PARTS = {
  predictions: checkPredictions,
  fixes: checkFixes,
  probe: checkProbe,
  'own-keys': checkOwnKeys,
  defences: playDefences,
};

const [id, parts, file] = process.argv.slice(2);
const site = await openSite(OWNERS.find((owner) => owner.id === id));
const result = { failures: [] };
for (const part of parts.split(',')) {
  console.error(`${site.owner.name}: ${part}...`);
  const { failures, ...found } = await PARTS[part](site).catch((error) => ({
    failures: [`The part "${part}" broke off: ${error.stack}`],
  }));
  Object.assign(result, found).failures.push(...failures);
}
writeFileSync(file, JSON.stringify(result));
// This also ends the control plane and the programs.
process.exit(0);
