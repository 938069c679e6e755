import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect } from 'vitest';
import { parse } from 'yaml';
import { test } from '../support/fixtures.ts';
import {
  eventually,
  isolatedEnvironment,
  KAPPNAV,
  PROJECT,
  runOrFail,
  runProgram,
  scratchFolder,
  startChild,
  statefulSet,
} from '../support/index.ts';
import { copyOfProject } from './tools.ts';

// "npm test" exports settings that describe the checkout, and a Git hook exports its repository.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_(local_)?prefix|config_local)|GIT_)/.test(name),
  ),
);
const npm = (args, cwd) =>
  runOrFail('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd, env });

async function installGlobally(args, prefix = scratchFolder()) {
  await npm(['install', '--global', '--prefix', prefix, ...args], prefix);
  return join(prefix, 'bin');
}

async function expectScanAndRun(ns, bin) {
  const program = join(bin, 'annotation-guard');
  await ns.grant();
  const options = { cwd: ns.dir, env: isolatedEnvironment({ KUBECONFIG: await ns.guardKubeconfig() }) };
  await ns.create(statefulSet('db'), 'operator');
  await ns.annotate('StatefulSet', 'db', KAPPNAV, 'kappnav');
  expect(await runProgram(program, ['scan'], options)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('kappnav.status.value'),
  });

  // The readable log is a part of the bundle that is loaded on demand.
  const guard = startChild(program, ['run', '--log-format', 'pretty'], { ...options, stdio: 'ignore' });
  await eventually(async () => expect(await ns.annotations('StatefulSet', 'db')).toEqual({}));
  guard.kill('SIGTERM');
  expect(await guard.exited).toBe(0);
  expect(await runProgram(program, ['scan'], options)).toMatchObject({ code: 0 });
}

describe('the package from npm pack', () => {
  let packed;
  let bin;
  let tarball;
  beforeAll(async () => {
    const copy = copyOfProject();
    symlinkSync(join(PROJECT, 'node_modules'), join(copy, 'node_modules'));
    [packed] = Object.values(JSON.parse(await npm(['pack', '--json'], copy)));
    tarball = join(copy, packed.filename);
    bin = await installGlobally([tarball]);
  }, 600_000);

  test('holds the bundle, the schema and the licences, and nothing else', () => {
    const paths = packed.files.map(({ path }) => path);
    expect(paths).toContain('dist/annotation-guard.js');
    expect(paths.filter((path) => !/^(dist\/[\w-]+\.js|README\.md)$/.test(path)).sort()).toEqual([
      'LICENSE',
      'config/schema.json',
      'dist/THIRD-PARTY-LICENSES.txt',
      'dist/package.json',
      'package.json',
    ]);
  });

  test('takes under 10 MB, and brings no other package', () => {
    expect(packed.unpackedSize).toBeLessThan(10_000_000);
    expect(readdirSync(join(bin, '../lib/node_modules/annotation-guard'))).not.toContain('node_modules');
  });

  test('holds the files that its Krew manifest names', async () => {
    const script = ['--import', 'tsx', 'scripts/krew-manifest.ts', tarball, 'https://example.com/guard'];
    const { spec } = parse(await runOrFail(process.execPath, script, { cwd: PROJECT }));
    const [{ uri, files, bin: program }] = spec.platforms;
    expect(uri).toBe(`https://example.com/guard/releases/download/v${packed.version}/${packed.filename}`);
    const paths = (await runOrFail('tar', ['-tzf', tarball])).split('\n');
    expect(paths).toEqual(expect.arrayContaining(files.map(({ from }) => from.replace('*', program))));
  });

  test('scans and runs outside the checkout', ({ ns }) => expectScanAndRun(ns, bin));

  test('is a plugin of kubectl', async ({ ns }) => {
    await ns.create(statefulSet('db'), 'operator');
    await ns.annotate('StatefulSet', 'db', KAPPNAV, 'kappnav');
    const options = {
      env: isolatedEnvironment({ PATH: bin + delimiter + process.env.PATH, KUBECONFIG: ns.plane.kubeconfig }),
    };
    const plugin = (...args) =>
      runProgram(join(ns.plane.binaries, 'kubectl'), ['annotation-guard', ...args], options);
    expect(await plugin('scan', '-n', ns.name)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('kappnav.status.value'),
    });
    expect((await plugin('--help')).stdout).toContain('Usage: kubectl annotation-guard');
  });
});

test(
  'the package installs globally from a Git URL, then scans and runs',
  { timeout: 600_000 },
  async ({ ns }) => {
    const cwd = copyOfProject();
    const git = (...args) =>
      runOrFail('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
        cwd,
        env: isolatedEnvironment(),
      });
    await git('init');
    await git('add', '.');
    await git('commit', '-m', 'All');

    const url = `git+${pathToFileURL(cwd)}`;
    const prefix = scratchFolder();
    await expect(installGlobally([url], prefix)).rejects.toThrow('add --install-links');
    const bin = await installGlobally(['--install-links', url], prefix);
    expect(existsSync(join(bin, '../lib/node_modules/annotation-guard/src'))).toBe(false);
    await expectScanAndRun(ns, bin);
  },
);
