import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { test } from '../support/fixtures.ts';
import { eventually, PROJECT, runOrFail } from '../support/index.ts';
import { BASE_IMAGE, innermostProcess, localBuildah } from './buildah.ts';
import { commandOf, expectRemoval, mountVolumes } from './kubelet.ts';
import { MANIFESTS, outputOf } from './tools.ts';

const buildah = await localBuildah();

describe.skipIf(!buildah)('the image', () => {
  let container;
  let config;
  const inside = (...command) => buildah.run('run', container, '--', ...command);

  beforeAll(async () => {
    const cache = join((await runOrFail('npm', ['config', 'get', 'cache'])).trim(), '_cacache');
    await buildah.run(
      'build',
      '--pull-never',
      '--build-arg',
      `BASE_IMAGE=${BASE_IMAGE}`,
      '--volume',
      `${cache}:/npm-cache/_cacache`,
      '--tag',
      'localhost/guard',
      PROJECT,
    );
    container = await buildah.run('from', '--pull-never', 'localhost/guard');
    ({ config } = JSON.parse(await buildah.run('inspect', '--type', 'image', 'localhost/guard')).OCIv1);
  }, 600_000);
  afterAll(() => buildah.clear());

  test('holds the bundle and its licences, and nothing of the build', async () => {
    const script = `console.log(JSON.stringify([fs.readdirSync('/'), fs.readdirSync('/app', { recursive: true })]))`;
    const [top, app] = JSON.parse(await inside('node', '-e', script));
    expect(top).not.toContain('source');
    expect(app.filter((file) => !/^[\w-]+\.js$/.test(file)).sort()).toEqual([
      'LICENSE',
      'THIRD-PARTY-LICENSES.txt',
      'annotation-guard',
      'package.json',
    ]);
  });

  test('runs as a numbered user, who can change none of it', async () => {
    expect(config.User).toMatch(/^[1-9]\d*:[1-9]\d*$/);
    for (const path of ['/app/annotation-guard.js', '/app/new', '/new'])
      await expect(inside('node', '-e', `fs.appendFileSync('${path}', '')`)).rejects.toThrow('EACCES');
  });

  test('has the command on its PATH, for kubectl exec', async () => {
    const { version } = JSON.parse(readFileSync(join(PROJECT, 'package.json'), 'utf8'));
    expect(await inside('annotation-guard', '--version')).toBe(version);
  });

  test("guards a namespace with the base's arguments, and ends with 0 on SIGTERM", async ({ ns }) => {
    await outputOf(ns.plane.kubectl(['apply', '-n', ns.name, '-k', join(MANIFESTS, 'base')]));
    await mountVolumes(ns, ns.dir);
    mkdirSync(join(ns.dir, 'access'));
    copyFileSync(await ns.guardKubeconfig(), join(ns.dir, 'access/kubeconfig'));
    await runOrFail('chmod', ['-R', 'a+rX', ns.dir]);
    const { args, env } = await commandOf(ns);
    const child = buildah.start(
      'run',
      ...['/etc/annotation-guard', '/access'].flatMap((path) => ['--volume', `${ns.dir}${path}:${path}:ro`]),
      ...Object.entries(env).flatMap((pair) => ['--env', pair.join('=')]),
      ...[container, '--', ...config.Entrypoint, ...args, '--kubeconfig=/access/kubeconfig'],
    );
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
    try {
      await eventually(() => expect(output).toContain('"event":"ready"'));
      await expectRemoval(ns);
    } finally {
      if (child.exitCode === null) process.kill(innermostProcess(child.pid), 'SIGTERM');
    }
    expect(await child.exited).toBe(0);
    expect(output).toContain('"event":"stopped"');
  });
});
