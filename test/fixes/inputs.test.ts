/** Inputs on which advice is easy to get wrong, and what real operators did. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { survey } from '../../src/commands/common/survey.ts';
import { assessmentsAsJson } from '../../src/views/json.ts';
import { expectRefusal, fileWith } from '../inspect/setup.ts';
import { PROJECT, publicFile, runCli } from '../support/index.ts';

const inputOf = (name) => join(PROJECT, 'test/advice', `${name}.yaml`);

async function scanned(filename, more) {
  const { objects } = await survey({ filename, ...more }, {});
  return JSON.parse(
    JSON.stringify(
      assessmentsAsJson(
        objects.flatMap(({ assessments }) => assessments),
        false,
      ),
    ),
  );
}

test.for([
  ['velero-restored', []],
  ['argocd-annotation-tracking', []],
  ['flux-if-not-present', []],
  ['argocd-ignore-without-group', ['drift']],
  ['argocd-replace', ['restart']],
  ['argocd-sync-options', ['drift']],
])('%s raises %j', async ([name, effects]) => {
  const { risks, findings } = await scanned([inputOf(name)]);
  expect(risks.map(({ effect }) => effect)).toEqual(effects);
  if (effects.length === 0) expect(findings).toEqual([]);
});

test("one broker's value is not declared for all brokers", async () => {
  const { risks } = await scanned([inputOf('broker-services')]);
  expect(risks).toHaveLength(2);
  for (const { remedy } of risks) expect(remedy).not.toMatch(/Declare|^[^#]/m);
});

test("Argo CD's own setting says how it tracks, also when only the claim is looked at", async () => {
  const settings = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'argocd-cm', namespace: 'argocd' },
    data: { 'application.resourceTrackingMethod': 'annotation+label' },
  };
  const told = await scanned([inputOf('argocd-sync-options'), fileWith([settings], 'cm.json')]);
  const shown = await scanned([inputOf('argocd-annotation-tracking')], { kinds: ['pvc'], name: 'data' });
  for (const { risks, findings } of [told, shown]) expect([...risks, ...findings]).toEqual([]);
});

test.for(['eks.amazonaws.com/*', 'example.com/team=red'])('%s is not taken for a key', async (key) => {
  const saved = join(PROJECT, 'test/reports/strimzi-wipes-cloud-role/objects.yaml');
  const [{ kind, name }] = (await scanned([saved])).risks;
  expectRefusal(
    await runCli(['fix', `${kind}/${name}`, '-f', saved, '-o', 'yaml', '--key', key, '--value', 'x']),
    /is not a key/,
  );
});

test('a tool that takes the spec over is not called by the name of the deployer', async () => {
  const recording = join(PROJECT, 'test/harder-reports/canary-selector-reverted/events.jsonl');
  const { stdout } = await runCli(['watch', '-f', recording]);
  expect(stdout).toMatch(/RISK on.*"flagger"/);
  expect(stdout).not.toContain('helm-controller ("flagger")');
});

test('the page does not call a tool that only reads a key its writer', async () => {
  const saved = join(PROJECT, 'test/reports/strimzi-wipes-cloud-role/objects.yaml');
  const { stdout } = await runCli(['report', '-f', saved, '-o', '-']);
  expect(stdout).toContain('Written by <b>manager</b>');
  expect(stdout).toContain(', for EKS');
});

test('a stale key is removed only if it is named', async () => {
  const saved = join(PROJECT, 'test/harder-reports/redis-loops-on-leftover-key/objects.yaml');
  const fix = (...args) => runCli(['fix', 'sts/quorum-sentinel', '-f', saved, '-o', 'yaml', ...args]);
  expect(await fix()).toMatchObject({ code: 1, stdout: '' });
  const key = 'kustomize.toolkit.fluxcd.io/prune';
  expect(await fix('--key', key)).toMatchObject({ code: 0, stdout: expect.stringContaining(`${key}: null`) });
});

test('the manifest for Git keeps Delete=false', async () => {
  const { code, stdout } = await runCli([
    'fix',
    'pvc/data-0-events-brokers-0',
    '-f',
    inputOf('argocd-sync-options'),
    '-o',
    'yaml',
  ]);
  expect([code, stdout]).toEqual([0, expect.stringContaining('sync-options: Delete=false,Prune=false\n')]);
});

test.skipIf(!publicFile('recordings'))(
  "the first incident's recording fits on a screen, and ends in one command",
  async () => {
    const { stdout } = await runCli(['watch', '-f', publicFile('recordings/zalando-kappnav.jsonl')]);
    expect(stdout.split('\n').length).toBeLessThanOrEqual(45);
    expect(stdout.match(/annotation-guard fix|kubectl/g)).toEqual(['annotation-guard fix']);
  },
);

const OPERATORS = join(PROJECT, '../shared/operators');
const cells = existsSync(OPERATORS) ? readdirSync(OPERATORS).filter((name) => name !== 'README.md') : [];
// The patterns are written for Python, where the flag comes first.
const pattern = (source) => new RegExp(source.replace('(?i)', ''), source.startsWith('(?i)') ? 'i' : '');

test.skipIf(cells.length === 0)('each cell of the real operators gets its risk and its advice', async () => {
  for (const cell of cells) {
    const expected = JSON.parse(readFileSync(join(OPERATORS, cell, 'expected.json'), 'utf8'));
    const definition = /^(dragonfly|hyperspike-valkey)/.exec(cell)?.[0];
    const files = [
      join(OPERATORS, cell, 'objects.yaml'),
      ...(definition ? [publicFile(`crds/${definition}.yaml`)] : []),
    ];
    const { risks, unknown } = await scanned(files);
    const events = join(OPERATORS, cell, 'events.jsonl');
    const watched = existsSync(events)
      ? (await scanned([events])).risks.filter(({ basis }) => basis === 'observed')
      : [];
    if (expected.healthy) expect.soft([...risks, ...watched], cell).toEqual([]);
    for (const [wanted, found] of [
      ...expected.risks.map((each) => [each, risks]),
      ...(expected.watched ?? []).map((each) => [each, watched]),
    ]) {
      const fits = ({ kind, name, key, field }) =>
        `${kind}/${name}` === wanted.object && key === wanted.key && field === wanted.field;
      if (found === risks && cell.startsWith('hyperspike') && unknown.some(fits)) continue;
      const risk = found.find(fits);
      expect.soft(wanted.effect, cell).toContain(risk?.effect);
      for (const name of wanted.names) expect.soft(JSON.stringify(risk), cell).toMatch(pattern(name));
      for (const harm of wanted.never) expect.soft(JSON.stringify(risk), cell).not.toMatch(pattern(harm));
    }
  }
});
