import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from '../support/fixtures.ts';
import { eventually, freePort, inParallel, KAPPNAV, PROJECT, runCli, waitFor } from '../support/index.ts';
import { catchUp, configMap, history, isClean, pollute, STATUS } from '../support/pollution.ts';

test.concurrent(
  'a new configuration takes effect, and a bad one leaves the last good one in force',
  async ({ ns, expect }) => {
    const guard = await ns.startGuard();
    await pollute(ns, 'db', { 'tool.example.org/note': 'x' });
    await guard.waitForLog({ event: 'foreign' });

    guard.writeConfig('mode: audit\nalow: []\n');
    expect((await guard.waitForLog({ event: 'config-refused' })).msg).toMatch(/alow.*allow/);
    await catchUp(ns);

    guard.writeConfig({ rules: [{ keys: ['tool.example.org/*'] }] });
    await guard.waitForLog({ event: 'config-refused', status: 'resolved' });
    await eventually(async () => expect(await ns.annotations('StatefulSet', 'db')).toEqual({}));
  },
);

test.concurrent('at shutdown it does not say that its watches are synced', async ({ ns, expect }) => {
  const guard = await ns.startGuard({ args: ['--leader-elect'] });
  await catchUp(ns);
  await guard.waitForLog({ event: 'removed' });
  const before = guard.log.length;
  await guard.stop();
  expect(guard.log.slice(before).map(({ event }) => event)).toEqual(['stopped']);
});

test.concurrent('a reload starts watching a new kind, and lets go of an old one', async ({ ns, expect }) => {
  await ns.grant({ kinds: ['sts', 'cm'] });
  const guard = await ns.startGuard({ grant: false });
  await ns.create({ ...configMap('settings'), metadata: { name: 'settings', annotations: KAPPNAV } });
  await pollute(ns, 'db', { 'tool.example.org/note': 'x' });
  await guard.waitForLog({ event: 'foreign', status: 'firing' });

  guard.writeConfig({ kinds: ['cm'] });
  await eventually(async () => expect(await ns.annotations('ConfigMap', 'settings')).toEqual({}));
  await guard.waitForLog({ event: 'foreign', status: 'resolved' });
});

test.concurrent(
  'without its Role it is alive and unready, names the cure, and catches up',
  async ({ ns, expect }) => {
    await pollute(ns, 'db');
    const guard = await ns.startGuard({ grant: false, ready: false });
    expect((await guard.waitForLog({ event: 'blind', msg: /statefulsets/ })).msg).toContain(
      `annotation-guard rbac -n ${ns.name}`,
    );
    expect((await guard.probe('/healthz')).status).toBe(200);
    expect((await guard.probe('/readyz')).status).toBe(503);

    await ns.grant();
    await waitFor(isClean(ns, 'db'));
    await waitFor(async () => (await guard.probe('/readyz')).status === 200);
  },
);

test.concurrent('unreadable Applications suspend only the rules that need them', async ({ ns, expect }) => {
  const everywhere = { keys: ['tool.example.org/note'] };
  await ns.grant({ rules: [everywhere] });
  await pollute(ns, 'db', { ...KAPPNAV, 'tool.example.org/note': 'x' });
  const config = { rules: [everywhere, { keys: [STATUS], outside: 'applications' }] };
  const guard = await ns.startGuard({ config, grant: false, ready: false });
  await guard.waitForLog({ event: 'blind', msg: /applications/ });
  await eventually(async () => expect(await ns.annotations('StatefulSet', 'db')).toEqual(KAPPNAV));

  await ns.grant(config);
  await waitFor(isClean(ns, 'db'));
});

test.concurrent(
  'SIGTERM in a sweep finishes the patches in flight, stores them, and exits 0',
  async ({ ns, expect }) => {
    await inParallel(Array(300).keys(), 8, (index) => pollute(ns, `db-${index}`, { [STATUS]: 'x' }));
    const guard = await ns.startGuard({ ready: false });
    await guard.waitForLog({ event: 'removing' });
    expect(await guard.stop()).toBe(0);

    const cleaned = (await ns.get('StatefulSet')).items.filter(
      ({ metadata }) => !metadata.annotations,
    ).length;
    expect(guard.logged({ event: 'removing' })).toHaveLength(cleaned);
    expect((await history(ns)).entries).toHaveLength(cleaned);
  },
);

test.concurrent('with no API server it keeps trying, and still stops cleanly', async ({ ns, expect }) => {
  const guard = await ns.startGuard({ server: `https://127.0.0.1:${await freePort()}`, ready: false });
  await guard.waitForLog({ event: 'blind', msg: /cannot reach the API server/ });
  expect((await guard.probe('/readyz')).status).toBe(503);
  expect(await guard.stop()).toBe(0);
});

test.concurrent.for([
  [['run'], 'no kubeconfig'],
  [['run', '--listen', '8080'], 'HOST:PORT'],
  [['run', '--tls-cert', 'tls.crt'], 'Give all three'],
  [['run', '-c', 'absent.yaml'], 'absent.yaml'],
  [['rbac', '-n', 'Shop'], 'not a namespace name'],
])('%j is refused in one line', async ([args, cause], { expect }) => {
  const { code, stderr } = await runCli(args);
  expect(code).toBe(2);
  expect(stderr.trim().split('\n')).toEqual([expect.stringContaining(cause)]);
});

test.concurrent(
  'every command has help with examples, and --version is the package version',
  async ({ expect }) => {
    const { version } = JSON.parse(readFileSync(join(PROJECT, 'package.json'), 'utf8'));
    expect((await runCli(['--version'])).stdout).toBe(`${version}\n`);
    const overview = (await runCli(['--help'])).stdout.split('Examples:')[0];
    const commands = [...overview.matchAll(/^ {2}(?!help)([a-z][a-z-]+)/gm)].map(([, name]) => name);
    expect(commands.slice(0, 3)).toEqual(['scan', 'fix', 'init']);
    for (const command of commands)
      expect((await runCli([command, '--help'])).stdout).toMatch(
        new RegExp(`Examples:[^]*annotation-guard ${command}`),
      );
  },
);
