import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { PROJECT } from '../support/index.ts';

// Kubernetes and the guard are no third parties, and two entries stand for a whole sort of tool.
const NO_NAMES = /^(kubernetes|kubectl.*|annotation-guard|restart-stamp|workload-identity)$/;
// The guard's own chart and metrics.
const OWN_USES = /helm upgrade|prom-client/g;

const wordsOf = (text) =>
  ` ${text
    .replace(/([a-z0-9])([A-Z][a-z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, ' ')} `;

const NAMES = BUILT_IN_TOOLS.entries.map(({ id }) => id).filter((id) => !NO_NAMES.test(id));

/** Comments may give a tool as their reason. */
function namesIn(source) {
  const { code } = transformSync(source, { loader: 'ts', minifyWhitespace: true, legalComments: 'none' });
  const words = wordsOf(code.replace(OWN_USES, ''));
  return NAMES.filter((name) => words.includes(wordsOf(name)));
}

test('a name is found in a string and in an identifier, and not in a comment or inside a word', () => {
  expect(
    namesIn('export const isZalando = "kappnav.status"; // Strimzi\nexport const cache = 1;').sort(),
  ).toEqual(['kappnav', 'zalando']);
});

test("no tool's name is in the code outside tools/ and tagging", () => {
  const files = readdirSync(join(PROJECT, 'src'), { recursive: true }).filter(
    (file) => /(?<!\.d)\.ts$/.test(file) && !/^tools\/|\btagging\b/.test(file),
  );
  expect(files.length).toBeGreaterThan(100);
  const found = files.flatMap((file) =>
    namesIn(readFileSync(join(PROJECT, 'src', file), 'utf8')).map((name) => `${file}: ${name}`),
  );
  // These two are also platforms, each with its own form of audit log.
  expect(found.filter((each) => !/^sources\/audit\/.*: (aks|gke)$/.test(each))).toEqual([]);
});
