import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { kubeconfigFor } from '../kube/clients.ts';
import { test } from '../support/fixtures.ts';
import { KAPPNAV, PROJECT, runCli, statefulSet } from '../support/index.ts';

const STORY = join(PROJECT, 'test/reports/rancher-ui-edit/events.jsonl');

async function polluted(ns, name, labels) {
  await ns.create(statefulSet(name), 'operator');
  await ns.patch('StatefulSet', name, { metadata: { labels } }, 'operator');
  return ns.annotate('StatefulSet', name, KAPPNAV, 'kappnav');
}

test('-l selects the same objects in a cluster and in a file', async ({ ns }) => {
  const items = [await polluted(ns, 'db', { tier: 'db' }), await polluted(ns, 'web', { tier: 'web' })];
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  for (const source of [[], ['-f', '-']]) {
    const { stdout } = await ns.cli(['scan', '-l', 'tier notin (web)', '-o', 'json', ...source], { input });
    expect(new Set(JSON.parse(stdout).findings.map(({ name }) => name))).toEqual(new Set(['db']));
  }
  const hidden = input.replace('"tier":"web"', '"tier":"***HIDDEN***"');
  expect(await runCli(['scan', '-l', 'tier=db', '-f', '-'], { input: hidden })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('hides its value'),
  });
});

test('watch -l follows an object that has lost its label', async () => {
  const events = readFileSync(STORY, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { metadata } = events.find(({ object }) => object.kind === 'StatefulSet').object;
  metadata.labels = { ...metadata.labels, once: 'here' };
  const input = events.map((event) => JSON.stringify(event)).join('\n');
  const effects = async (selector) => {
    const { stdout } = await runCli(['watch', '-f', '-', '-l', selector, '-o', 'yaml'], { input });
    return parse(stdout).risks.map(({ effect }) => effect);
  };
  expect(await effects('once=here')).toContain('recreate');
  expect(await effects('once=elsewhere')).toEqual([]);
});

test('-o yaml holds what -o json holds, and KIND NAME is KIND/NAME', async ({ ns }) => {
  await polluted(ns, 'db');
  for (const [command, ...object] of [
    ['scan'],
    ['status'],
    ['explain', 'sts', 'db'],
    ['history', 'sts', 'db'],
    ['exempt', 'sts', 'db'],
  ]) {
    const [json, yaml] = await Promise.all([
      ns.cli([command, ...(object.length > 0 ? [object.join('/')] : []), '-o', 'json']),
      ns.cli([command, ...object, '-o', 'yaml']),
    ]);
    expect(yaml.stdout).toMatch(/^\w+:/);
    expect([yaml.code, parse(yaml.stdout)]).toEqual([json.code, JSON.parse(json.stdout)]);
  }
  expect(await ns.cli(['undo', 'sts/db', 'sts/web'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is not one object'),
  });
});

test("--as and --as-group replace the kubeconfig's own", async ({ ns }) => {
  const kubeconfig = kubeconfigFor(ns, { user: { token: ns.plane.token, as: 'zoe' } });
  const scan = (...flags) => runCli(['scan', '--kubeconfig', kubeconfig, ...flags]);
  const [alone, inGroup, empty] = await Promise.all([
    scan('--as', 'jane'),
    scan('--as', 'jane', '--as-group', 'system:masters', '--as-group', 'readers'),
    scan('--as', ''),
  ]);
  expect(alone).toMatchObject({ code: 2, stderr: expect.stringContaining('jane lacks the right') });
  expect(inGroup.code).toBe(0);
  expect(empty).toMatchObject({ code: 2, stderr: expect.stringContaining('Name a user') });
});

test('--request-timeout gives up on a silent server, and 0 does not', async ({ ns }) => {
  const slow = createServer((_, response) => setTimeout(() => response.writeHead(418).end(), 1000));
  await once(slow.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => slow.close());
  const kubeconfig = kubeconfigFor(ns, { cluster: { server: `http://127.0.0.1:${slow.address().port}` } });
  const said = async (timeout) =>
    (await runCli(['scan', '--kubeconfig', kubeconfig, '--request-timeout', timeout])).stderr;
  expect(await Promise.all(['100ms', '0', '30'].map(said))).toEqual(
    ['silent for 0.1 s', 'HTTP 418', 'HTTP 418'].map((text) => expect.stringContaining(text)),
  );
});

test("version gives the package's version, without a cluster", async () => {
  const { version } = JSON.parse(readFileSync(join(PROJECT, 'package.json'), 'utf8'));
  expect(parse((await runCli(['version', '--client', '-o', 'yaml'])).stdout)).toMatchObject({ version });
});
