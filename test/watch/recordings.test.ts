import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readPath } from '../audit/setup.ts';
import { PROJECT, publicFile, runCli } from '../support/index.ts';
import { replay, storyFile } from './setup.ts';

const stories = readdirSync(storyFile('', '')).filter((story) => existsSync(storyFile(story)));
// The patterns are written for Python, where the flag comes first.
const pattern = (source) => new RegExp(source.replace('(?i)', ''), source.startsWith('(?i)') ? 'i' : '');

test.for(stories)('the events of %s give their risks, and no others', async (story) => {
  const { watched } = JSON.parse(readFileSync(storyFile(story, 'expected.json'), 'utf8'));
  const { code, stdout } = await runCli(['watch', '-f', storyFile(story), '-o', 'json']);
  const { risks, notes } = JSON.parse(stdout);

  expect({ code, notes, risks: risks.length }).toEqual({
    code: watched.length > 0 ? 1 : 0,
    notes: [],
    risks: watched.length,
  });
  for (const { object, field, key, effect, names, never } of watched) {
    const risk = risks.find((each) => `${each.kind}/${each.name}` === object && each.key === key);
    expect(risk).toMatchObject({ field, basis: 'observed' });
    expect(effect).toContain(risk.effect);
    for (const name of names) expect(JSON.stringify(risk)).toMatch(pattern(name));
    for (const harm of never) expect(JSON.stringify(risk)).not.toMatch(pattern(harm));
  }
});

const harder = (story, file) => join(PROJECT, 'test/harder-reports', story, file);
const streams = readdirSync(harder('', '')).flatMap((story) =>
  [
    [story, 'events.jsonl', 'watched'],
    [story, 'audit.jsonl', 'audited'],
  ].filter(([, file]) => existsSync(harder(story, file))),
);

test.for(streams)('%s gives the risks of its %s', async ([story, file, list]) => {
  const expected = JSON.parse(readFileSync(harder(story, 'expected.json'), 'utf8'));
  const { risks, notes } = await (list === 'watched'
    ? replay(readFileSync(harder(story, file)))
    : readPath(harder(story, file)));

  expect(notes).toEqual([]);
  if (expected.healthy) expect(risks).toEqual([]);
  for (const { key } of expected.quiet) expect(risks.map((risk) => risk.key)).not.toContain(key);
  for (const { object, field, key, effect, names, never } of expected[list]) {
    const risk = risks.find((each) => `${each.kind}/${each.name}` === object && each.key.startsWith(key));
    expect(risk).toMatchObject({ field, basis: 'observed' });
    expect(effect).toContain(risk.effect);
    for (const name of names) expect(JSON.stringify(risk)).toMatch(pattern(name));
    for (const harm of never) expect(JSON.stringify(risk)).not.toMatch(pattern(harm));
    expect(risk.users?.toSorted()).toEqual(list === 'audited' ? expected.actors.toSorted() : undefined);
    expect(risk.reason).not.toContain('helm-controller ("flagger")');
  }
});

const RANCHER = ['field.cattle.io/publicEndpoints'];
const KAPPNAV = ['flyover', 'flyover.nls', 'value'].map((key) => `kappnav.status.${key}`);
const SCANNED = ['scanner.example.net/seen'];
const RELOADED = ['reloader.stakater.com/last-reloaded-from'];
const risksOf = async (name) => (await replay(readFileSync(publicFile(`recordings/${name}.jsonl`)))).risks;
const recorded = test.skipIf(!publicFile('recordings'));

recorded.for(
  `zalando-healthy zalando-own-change zalando-ignored-key kappnav-healthy prometheus-healthy prometheus-metadata-key
  prometheus-rollout-restart percona-mongodb-healthy percona-mongodb-drops-key percona-mongodb-stale-key
  percona-xtradb-healthy`.split(/\s+/),
)('the real run %s gives no risk', async (name) => {
  expect(await risksOf(name)).toEqual([]);
});

recorded.for([
  ['zalando-one-key', RANCHER, 'recreate', /After Rancher.*: 1 recreation/],
  ['zalando-returning-key', RANCHER, 'recreate', /: 5 recreations/],
  ['zalando-template-key', RANCHER, 'recreate', /: 3 recreations/],
  ['zalando-guard-removes', RANCHER, 'fight', /5 rounds.*another tool, which prevents that/],
  [
    'zalando-guard-removes-inherited-key',
    ['example.com/owner'],
    'recreate',
    /something removed .* the owner's own/,
  ],
  [
    'zalando-guard-removes-pod-key',
    ['backup.example.com/volumes'],
    'fight',
    /7 rounds.*The owner wants it there/,
  ],
  ['zalando-rollout-restart', ['kubectl.kubernetes.io/restartedAt'], 'recreate', /restart .* never happens/],
  ['zalando-kappnav', KAPPNAV, 'recreate', /kAppNav.*: 5 recreations/],
  ['zalando-kappnav-guard', KAPPNAV, 'fight', /kAppNav.*another tool, which prevents that/],
  ['kappnav-cross-namespace-member', KAPPNAV, 'fight', /3 rounds.*Helm usually keeps/],
  ['zalando-reloader-annotation', RELOADED, 'recreate', /2 recreations.*never happens/],
  [
    'zalando-reloader-env',
    ['spec.template.spec.containers[postgres].env[STAKATER_SETTINGS_CONFIGMAP]'],
    'restart',
    /Reloader.*: 2 rollouts/,
  ],
  ['prometheus-template-key', SCANNED, 'restart', /prometheus-operator .* removes it: 4 rollouts/],
  ['prometheus-reloader-annotation', RELOADED, 'restart', /: 4 rollouts/],
  ['percona-mongodb-template-key', SCANNED, 'restart', /2 rollouts.*does not undo it/],
  ['percona-xtradb-metadata-key', SCANNED, 'fight', /XtraDB.* removes it.*no rollout/],
  ['percona-xtradb-template-key', SCANNED, 'restart', /: 2 rollouts/],
])('the real run %s gets its diagnosis', async ([name, keys, effect, reason]) => {
  expect(await risksOf(name)).toMatchObject(
    keys.map((key) => ({ key, effect, reason: expect.stringMatching(reason) })),
  );
});

test('report draws a recording with one lane for each writer', async () => {
  const files = ['helm-reflector-version', 'rancher-ui-edit'].flatMap((story) => ['-f', storyFile(story)]);
  const { code, stdout } = await runCli(['report', ...files]);
  const timelines = stdout.match(/<article class="card timeline[^]*?<\/article>/g);
  const lanes = timelines.map((each) => [...each.matchAll(/<li>([^<(]*)/g)].map(([, name]) => name.trim()));

  expect(code).toBe(0);
  expect(lanes).toEqual([
    ['Rancher', 'Zalando&#39;s Postgres operator', 'Recreations'],
    ['Reflector', 'Helm'],
  ]);
  expect(timelines[0].match(/class="cost"/g)).toHaveLength(4);
  expect(stdout).toContain('2 of 2 objects are at risk');
});
