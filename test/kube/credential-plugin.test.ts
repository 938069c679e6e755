import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { connect } from '../../src/kube/client.ts';
import { shellCommand } from '../../src/text/commands.ts';
import { test } from '../support/fixtures.ts';
import { isolatedEnvironment, startChild, systemProgram, waitFor } from '../support/index.ts';
import { COMMANDS, expectAlike, expectGuardSaid, kubeconfigFor, visitAll } from './clients.ts';
import { certificate, PRIVATE_NAME, startFront, startHttpProxy } from './way-in.ts';

const apiVersion = 'client.authentication.k8s.io/v1';
const credential = (status) => JSON.stringify({ apiVersion, kind: 'ExecCredential', status });

/** A script that notes what it is asked, runs `steps`, and prints `status`. */
function plugin(ns, { steps = '', status = { token: ns.plane.token }, ...fields } = {}) {
  const [command, log, answer] = ['login', 'calls', 'answer'].map((name) => join(ns.dir, name));
  const script = `#!/bin/sh\nprintf '%s\\n' "$KUBERNETES_EXEC_INFO" >> "$1"\n${steps}\ncat "$ANSWER"\n`;
  writeFileSync(command, script, { mode: 0o755 });
  const answerWith = (next) => writeFileSync(answer, credential(next));
  answerWith(status);
  const env = [{ name: 'ANSWER', value: answer }];
  return {
    user: { exec: { apiVersion, command, args: [log], env, interactiveMode: 'IfAvailable', ...fields } },
    answerWith,
    /** Those since the last look. */
    calls() {
      const lines = existsSync(log) ? readFileSync(log, 'utf8').split('\n').filter(Boolean) : [];
      rmSync(log, { force: true });
      return lines.map((line) => JSON.parse(line));
    },
  };
}

test('a plugin is told of the cluster only under provideClusterInfo', async ({ ns }) => {
  const front = await startFront(ns, `DNS:${PRIVATE_NAME}`);
  const extension = { audience: 'shop', nested: { list: [1, true] } };
  const cluster = {
    server: `https://127.0.0.1:${front.port}/`,
    'tls-server-name': PRIVATE_NAME,
    'proxy-url': `http://${(await startHttpProxy(front.port)).address}`,
    'disable-compression': true,
    extensions: [
      { name: 'other', extension: { secret: 'no' } },
      { name: 'client.authentication.k8s.io/exec', extension },
    ],
  };
  for (const provideClusterInfo of [true, false]) {
    const { user, calls } = plugin(ns, { provideClusterInfo });
    const visits = await visitAll(ns, { ca: front.ca, cluster, user }, { observe: calls });
    expect(visits[0].seen[0].spec.cluster?.config).toEqual(provideClusterInfo ? extension : undefined);
    expectAlike(visits, { connected: true, seen: visits[0].seen });
  }
});

test('a plugin is told of a cluster that has only a server and a CA', async ({ ns }) => {
  const { user, calls } = plugin(ns, { provideClusterInfo: true });
  const visits = await visitAll(ns, { user }, { observe: calls });
  expect(visits[0].seen[0].spec.cluster.server).toBe(ns.plane.server);
  expectAlike(visits, { connected: true, seen: visits[0].seen });
});

test("a plugin's client certificate is presented", async ({ ns }) => {
  const front = await startFront(ns, 'IP:127.0.0.1');
  const { cert, key } = await certificate(ns.dir, 'DNS:jane', 'jane');
  const { user } = plugin(ns, { status: { clientCertificateData: cert, clientKeyData: key } });
  const config = { ca: front.ca, cluster: { server: `https://127.0.0.1:${front.port}` }, user };
  const observe = () => front.seen.splice(0).map(({ client }) => client);
  expectAlike(await visitAll(ns, config, { observe }), { connected: true, seen: ['jane'] });
});

test('a token in the kubeconfig comes before its plugin', async ({ ns }) => {
  const { user, calls } = plugin(ns);
  const visits = await visitAll(ns, { user: { ...user, token: ns.plane.token } }, { observe: calls });
  expectAlike(visits, { connected: true });
});

test("a missing plugin's installHint reaches the user, as text", async ({ ns }) => {
  const installHint = 'Get it from the wiki.\n\n  Then \x1b[2Jlog in.\n';
  const visits = await visitAll(ns, plugin(ns, { command: 'no-such-login-plugin', installHint }));
  expectAlike(visits, { connected: false });
  expect(visits[0].said).toContain('Get it from the wiki.');
  expectGuardSaid(visits, '"no-such-login-plugin" is not installed. Get it from the wiki. Then');
  expect(visits[1].said).not.toContain('\x1b');
});

test('without a terminal a plugin reads nothing, and what it says is shown as text', async ({ ns }) => {
  const steps = `cat; printf 'Open the \\033[2Jlogin page.\\n' >&2`;
  const visits = await visitAll(ns, plugin(ns, { steps }));
  expectAlike(visits, { connected: true });
  expect(visits[0].said).toContain('login page.');
  expectGuardSaid(visits, 'Open the \\u001b[2Jlogin page.\n');
});

test.for([
  ['fails', { steps: 'echo Session expired. >&2; exit 3' }, 'ended with exit code 3: Session expired. Check'],
  ['needs a terminal', { steps: 'read code || exit 1', interactiveMode: 'Always' }, 'It needs a terminal'],
  ['prints something else', { steps: 'echo secret' }, /did not print an ExecCredential(?!.*secret)/],
  ['prints no token', { status: {} }, 'did not print an ExecCredential with a token'],
])('the error names the cause when a plugin %s', async ([, options, cause], { ns }) => {
  const visits = await visitAll(ns, plugin(ns, options));
  expectAlike(visits, { connected: false });
  expectGuardSaid(visits, cause);
});

test('a browser that a plugin leaves open holds nobody up', async ({ ns }) => {
  const open = join(ns.dir, 'open');
  writeFileSync(open, '');
  const steps = `(while [ -e ${open} ]; do sleep 0.2; done) > /dev/null &`;
  const [program, ...args] = COMMANDS['HTTP/1.1']();
  const env = isolatedEnvironment({ KUBECONFIG: kubeconfigFor(ns, plugin(ns, { steps })) });
  expect(await startChild(program, args, { env, stdio: 'ignore' }).exited).toBe(0);
});

test('an answer serves every connection until it expires or is refused', async ({ ns }) => {
  vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const expirationTimestamp = new Date(Date.now() + 60_000).toISOString();
  const { user, calls, answerWith } = plugin(ns, { status: { token: ns.plane.token, expirationTimestamp } });
  const kubeconfig = kubeconfigFor(ns, { user });
  const clients = [1, 2].map(() => connect({ kubeconfig }, isolatedEnvironment()).client);
  const runsAfter = async (seconds, using = clients) => {
    vi.advanceTimersByTime(seconds * 1000);
    await Promise.allSettled(using.map((client) => client.json({ path: ns.path('StatefulSet') })));
    return calls().length;
  };
  expect([await runsAfter(0), await runsAfter(30)]).toEqual([1, 0]);
  answerWith({ token: 'revoked' });
  expect(await runsAfter(31, clients.slice(1))).toBe(2);
  answerWith({ token: ns.plane.token });
  expect([await runsAfter(0, clients.slice(1)), await runsAfter(86_400)]).toEqual([1, 0]);
  expect(await clients[0].json({ path: ns.path('StatefulSet') })).toMatchObject({ items: [] });
});

// The options are those of util-linux.
describe.skipIf(process.platform !== 'linux' || !systemProgram('script'))('on a terminal', () => {
  function onTerminal(ns, client, config) {
    const env = isolatedEnvironment({ TERM: 'xterm', KUBECONFIG: kubeconfigFor(ns, config) });
    const child = startChild('script', ['-qec', shellCommand(...COMMANDS[client](ns)), '/dev/null'], { env });
    let screen = '';
    child.stdout.on('data', (text) => (screen += text));
    return Object.assign(child, { screen: () => screen });
  }

  test.for(Object.keys(COMMANDS))("a plugin's prompt is shown and answered (%s)", async (client, { ns }) => {
    // It prompts for longer than a command waits before it shows its progress.
    const steps = `printf '\\033[1mCode:' >&2; sleep 2; printf ' ' >&2; read code; [ "$code" = 42 ] || exit 1`;
    const { user, calls } = plugin(ns, { steps, interactiveMode: 'Always' });
    const terminal = onTerminal(ns, client, { user });
    await waitFor(() => /Code:.* /s.test(terminal.screen()));
    terminal.stdin.write('42\n');
    expect(await terminal.exited).toBe(0);
    expect(terminal.screen()).toContain('\x1b[1mCode: 42');
    expect(calls()).toEqual([{ apiVersion, kind: 'ExecCredential', spec: { interactive: true } }]);
  });

  test.for(Object.keys(COMMANDS))(
    'interactiveMode: Never withholds the keyboard (%s)',
    async (client, { ns }) => {
      const { user, calls } = plugin(ns, { steps: '[ -t 0 ] && exit 1', interactiveMode: 'Never' });
      expect(await onTerminal(ns, client, { user }).exited).toBe(0);
      expect(calls()).toMatchObject([{ spec: { interactive: false } }]);
    },
  );
});
