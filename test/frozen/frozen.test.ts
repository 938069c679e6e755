// The JSON for every saved input, as it was last reviewed. After a deliberate change:
//   npx vitest run test/frozen -u && git diff test/frozen
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { stringify } from 'yaml';
import { PROJECT, runCli } from '../support/index.ts';

const inputs = ['cases', 'reports', 'dumps'].flatMap((group) =>
  readdirSync(join(PROJECT, 'test', group))
    .filter((name) => name !== 'README.md')
    .map((name) => `${group}/${name}`),
);

/** Paths are relative, since notes and errors repeat them. */
function commandsFor(input) {
  const file = (name) => (existsSync(join(PROJECT, 'test', input, name)) ? `${input}/${name}` : undefined);
  const config = file('config.yaml') ? ['-c', file('config.yaml')] : [];
  const scan = ['scan', '--all', '-f', file('objects.yaml') ?? input, ...config];
  return file('events.jsonl') ? [scan, ['watch', '-f', file('events.jsonl')]] : [scan];
}

test.concurrent.for(inputs)('the JSON for %s is unchanged', async (input, { expect }) => {
  const results = {};
  for (const args of commandsFor(input)) {
    const { code, stdout, stderr } = await runCli([...args, '-o', 'json'], { cwd: join(PROJECT, 'test') });
    results[args[0]] = { exit: code, ...(stdout ? JSON.parse(stdout) : { stderr }) };
  }
  // YAML holds the same data, and shows a remedy line by line.
  await expect(stringify(results, { lineWidth: 0 })).toMatchFileSnapshot(`snapshots/${input}.yaml`);
});
