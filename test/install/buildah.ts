import { cpSync, mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import {
  condaBinary,
  runOrFail,
  runProgram,
  scratchFolder,
  startChild,
  systemProgram,
} from '../support/index.ts';
import { onPath } from '../support/programs.ts';

export const BASE_IMAGE = 'localhost/node-base';

/** A root file system with Node, npm and what the Dockerfile's RUN lines call, since no image can be pulled. */
async function baseFileSystem() {
  const root = scratchFolder();
  const take = (from, to) => cpSync(realpathSync(from), join(root, to), { recursive: true });
  const node = await condaBinary('nodejs=24.16.0', 'node');
  for (const program of [node, ...['sh', 'env', 'cp', 'ln', 'chmod'].map(onPath)]) {
    take(program, `usr/bin/${basename(program)}`);
    for (const [, name, path] of (await runOrFail('ldd', [program])).matchAll(/^\s*(?:(\S+) => )?(\/\S+)/gm))
      take(path, name && !name.startsWith('/') ? `usr/lib/${name}` : (name ?? path));
  }
  take(join(dirname(realpathSync(onPath('npm'))), '..'), 'usr/lib/npm');
  symlinkSync('../lib/npm/bin/npm-cli.js', join(root, 'usr/bin/npm'));
  mkdirSync(join(root, 'bin'));
  symlinkSync('../usr/bin/sh', join(root, 'bin/sh'));
  await runOrFail('chmod', ['-R', 'a+rX', root]);
  return root;
}

/** buildah with a store of its own that holds BASE_IMAGE. Undefined, with the reason printed, where it cannot run. */
export async function localBuildah() {
  if (!systemProgram('buildah')) return undefined;
  const store = scratchFolder();
  // The image's user must be able to reach its root file system.
  await runOrFail('chmod', ['a+x', store]);
  const flags = ['--root', join(store, 'root'), '--runroot', join(store, 'run'), '--storage-driver', 'vfs'];
  const env = { PATH: process.env.PATH, HOME: store, BUILDAH_ISOLATION: 'chroot' };
  const buildah = {
    run: async (...args) => (await runOrFail('buildah', [...flags, ...args], { env })).trim(),
    attempt: (...args) => runProgram('buildah', [...flags, ...args], { env }),
    start: (...args) =>
      startChild('buildah', [...flags, ...args], { env, stdio: ['ignore', 'pipe', 'pipe'] }),
    /** Without root, only buildah can delete the files of the users that it maps. */
    async clear() {
      await buildah.attempt('rm', '--all');
      await buildah.attempt('rmi', '--all', '--force');
    },
  };

  const root = await baseFileSystem();
  let container;
  try {
    container = await buildah.run('from', 'scratch');
    await buildah.run('copy', container, root, '/');
    await buildah.run('run', '--user', '65532:65532', container, '/usr/bin/env', '--version');
  } catch (error) {
    process.stderr.write(
      `The image's tests are left out: buildah cannot run a container here. It needs root, or user namespaces and a range in /etc/subuid.\n${error.message}\n`,
    );
    await buildah.clear();
    return undefined;
  }
  // The build installs from the cache that "npm ci" has filled.
  const registry = (await runOrFail('npm', ['config', 'get', 'registry'])).trim();
  const variables = [
    'PATH=/usr/bin:/bin',
    'LD_LIBRARY_PATH=/usr/lib',
    'npm_config_cache=/npm-cache',
    'npm_config_offline=true',
    `npm_config_registry=${registry}`,
  ];
  await buildah.run('config', ...variables.flatMap((variable) => ['--env', variable]), container);
  await buildah.run('commit', '--rm', container, BASE_IMAGE);
  return buildah;
}

/** The container's process is the last of the chain that buildah starts. */
export function innermostProcess(pid) {
  const child = readdirSync('/proc').find((entry) => {
    try {
      return (
        /^\d+$/.test(entry) && readFileSync(`/proc/${entry}/status`, 'utf8').includes(`\nPPid:\t${pid}\n`)
      );
    } catch {
      // It has ended since the folder was listed.
      return false;
    }
  });
  return child ? innermostProcess(Number(child)) : pid;
}
