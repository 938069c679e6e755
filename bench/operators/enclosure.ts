/**
 * Several operators listen on every address, call their makers' services or read a ServiceAccount's files, with no
 * flag to stop it. So each runs in Linux namespaces of its own, where only loopback exists and /run is empty.
 */
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startChild } from '../../test/support/index.ts';

const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const HOSTS = '/run/hosts';
const SET_UP = [
  'ip link set lo up',
  'mount -t tmpfs none /run',
  `echo 127.0.0.1 localhost >${HOSTS}`,
  `mount --bind ${HOSTS} /etc/hosts`,
  'exec "$@"',
].join(' && ');

/** Resolves with the script's exit code. */
export function runEnclosed(script, args) {
  const node = [process.execPath, ...process.execArgv, fileURLToPath(new URL(script, import.meta.url))];
  const namespaces = ['--map-root-user', '--net', '--mount'];
  return startChild('unshare', [...namespaces, 'sh', '-c', SET_UP, 'sh', ...node, ...args], {
    env: { ...process.env, GUARD_TEST_ENCLOSED: 'true' },
    stdio: ['ignore', 'ignore', 'inherit'],
  }).exited;
}

/** Lays out what a pod finds, and returns the environment that points at the API server. */
export function mountAccount({ token, ca, port }, namespace) {
  if (!process.env.GUARD_TEST_ENCLOSED) throw new Error('start this through npm run bench:operators');
  mkdirSync(ACCOUNT, { recursive: true });
  for (const [name, content] of Object.entries({ token, namespace, 'ca.crt': ca }))
    writeFileSync(join(ACCOUNT, name), content);
  return { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: `${port}` };
}

export function resolveToLoopback(name) {
  appendFileSync(HOSTS, `127.0.0.1 ${name}\n`);
}
