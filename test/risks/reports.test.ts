import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { kindOf } from '../../src/objects/kinds.ts';
import { groupOf } from '../../src/objects/objects.ts';
import { readDetailedSubject } from '../../src/diagnosis/detail.ts';
import { PROJECT, publicFile, runCli } from '../support/index.ts';
import { risksOf } from './setup.ts';

const REPORTS = join(PROJECT, 'test');
const stories = ['reports', 'harder-reports'].flatMap((group) =>
  readdirSync(join(REPORTS, group)).flatMap((name) => (name === 'README.md' ? [] : `${group}/${name}`)),
);
const about = (entries, { object, key }) =>
  entries.filter((each) => `${each.kind}/${each.name}` === object && each.key === key);
// The patterns are written for Python, where the flag comes first.
const pattern = (source) => new RegExp(source.replace('(?i)', ''), source.startsWith('(?i)') ? 'i' : '');

test.for(stories)('the report %s gets its risks, and its quiet keys get none', async (story) => {
  const expected = JSON.parse(readFileSync(join(REPORTS, story, 'expected.json'), 'utf8'));
  const args = ['scan', '--all', '-o', 'json', '-c', '-', '-f', join(REPORTS, story, 'objects.yaml')];
  const { risks, findings } = JSON.parse(
    (await runCli(args, { input: 'unlisted: { action: remove }' })).stdout,
  );

  for (const wanted of expected.risks) {
    const risk = about(risks, wanted).find(({ field }) => field === wanted.field);
    expect(wanted.effect, wanted.key).toContain(risk?.effect);
    for (const name of wanted.names) expect(JSON.stringify(risk)).toMatch(pattern(name));
    for (const harm of wanted.never) expect(JSON.stringify(risk)).not.toMatch(pattern(harm));
  }
  for (const quiet of expected.quiet) {
    expect(about(risks, quiet)).toEqual([]);
    if (!expected.healthy) expect(about(findings, quiet).map(({ action }) => action)).not.toContain('remove');
  }
  if (expected.healthy) expect(risks).toEqual([]);
});

/** Each "KEY EFFECT" that any state of the recording raises. */
function raisedIn(recording) {
  const lines = readFileSync(publicFile(`recordings/${recording}.jsonl`), 'utf8')
    .trim()
    .split('\n');
  const risks = lines.flatMap((line) => {
    const { object } = JSON.parse(line);
    return risksOf(
      readDetailedSubject(kindOf(groupOf(object.apiVersion), object.kind), object, BUILT_IN_TOOLS),
    );
  });
  return [...new Set(risks.map(({ key, risk }) => `${key.key} ${risk.effect}`))];
}

const SCANNED = 'scanner.example.net/seen';

test.skipIf(!publicFile('recordings')).for([
  ...`zalando-healthy zalando-own-change zalando-guard-removes-inherited-key zalando-guard-removes-pod-key
    kappnav-healthy prometheus-healthy prometheus-metadata-key prometheus-rollout-restart percona-mongodb-healthy
    percona-mongodb-stale-key percona-xtradb-healthy zalando-reloader-env`
    .split(/\s+/)
    .map((name) => [name, []]),
  ['zalando-one-key', ['field.cattle.io/publicEndpoints recreate']],
  ['zalando-template-key', ['field.cattle.io/publicEndpoints recreate']],
  ['zalando-reloader-annotation', ['reloader.stakater.com/last-reloaded-from recreate']],
  ['prometheus-template-key', [`${SCANNED} restart`]],
  ['prometheus-reloader-annotation', ['reloader.stakater.com/last-reloaded-from restart']],
  ['percona-xtradb-metadata-key', [`${SCANNED} fight`]],
  ['percona-xtradb-template-key', [`${SCANNED} restart`]],
])('the real objects of %s raise %j', ([recording, expected]) => {
  expect(raisedIn(recording)).toEqual(expected);
});
