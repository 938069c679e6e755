import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT, publicFile, runCli } from '../support/index.ts';

const CASES = join(PROJECT, 'test/cases');
const stories = readdirSync(CASES).filter((name) => name !== 'README.md');

test.for(stories)('scan gives the expected verdicts for the case %s', async (story) => {
  const file = (name) => join(CASES, story, name);
  const config = existsSync(file('config.yaml')) ? ['-c', file('config.yaml')] : [];
  const { code, stdout } = await runCli([
    'scan',
    '--all',
    '-o',
    'json',
    '-f',
    file('objects.yaml'),
    ...config,
  ]);
  const { findings } = JSON.parse(stdout);

  const found = {};
  for (const { kind, name, key, location, verdict, action } of findings)
    (found[`${kind}/${name}`] ??= {})[location === 'template' ? `template:${key}` : key] =
      `${verdict} ${action}`;
  expect(found).toMatchObject(JSON.parse(readFileSync(file('expected.json'), 'utf8')));
  expect(code).toBe(findings.some(({ verdict }) => verdict === 'polluted') ? 1 : 0);
});

const publicObjects = publicFile('objects');

test.skipIf(!publicObjects)(
  "no object from other projects' test data loses a key to a strict allowlist",
  async () => {
    let judged = 0;
    for (const name of readdirSync(publicObjects)) {
      const args = ['scan', '--all', '-o', 'json', '-c', '-', '-f', join(publicObjects, name)];
      const { code, stdout, stderr } = await runCli(args, { input: 'unlisted: { action: remove }' });
      expect(code, `${name}: ${stderr}`).toBe(0);
      const { findings } = JSON.parse(stdout);
      expect(
        findings.filter(({ action }) => action === 'remove'),
        name,
      ).toEqual([]);
      judged += findings.length;
    }
    expect(judged).toBeGreaterThan(20);
  },
);
