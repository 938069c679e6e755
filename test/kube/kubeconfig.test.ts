import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect as dial } from 'node:net';
import { delimiter, join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { UserError } from '../../src/errors.ts';
import { connect } from '../../src/kube/client.ts';
import { Credentials } from '../../src/kube/credentials.ts';
import { loadKubeConfig } from '../../src/kube/kubeconfig.ts';
import { freePort, runCli, scratchFolder, servingCertificate, sharedPlane } from '../support/index.ts';

const plane = sharedPlane();
const NAMESPACE = { path: '/api/v1/namespaces/default' };

function document({ cluster, user = { token: plane.token }, context, ...rest } = {}) {
  const ca = Buffer.from(plane.ca).toString('base64');
  return {
    clusters: [
      { name: 'c', cluster: { server: plane.server, 'certificate-authority-data': ca, ...cluster } },
    ],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'main', context: { cluster: 'c', user: 'u', ...context } }],
    'current-context': 'main',
    ...rest,
  };
}

function save(content, folder = scratchFolder()) {
  const file = join(folder, 'kubeconfig');
  writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : stringify(content));
  return file;
}

const clientFor = (content, folder) => connect({ kubeconfig: save(content, folder) }, {}).client;
const expectAccess = async (client) =>
  expect(await client.json(NAMESPACE)).toMatchObject({ kind: 'Namespace' });

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test.for([
  ['a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['UTF-16, as PowerShell saves it', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['CR alone', (text) => text.replaceAll('\n', '\r')],
  ['an empty last document', (text) => `${text}---\n`],
  ['a field twice', (text) => `current-context: gone\n${text}`],
  ['yes for true', (text) => text.replace(/certificate-authority-data: .*/, 'insecure-skip-tls-verify: yes')],
  [
    'a broken entry that is not in use',
    (text) => text.replace('contexts:\n', 'contexts:\n  - name: stale\n'),
  ],
])('reads a kubeconfig with %s', ([, change]) => expectAccess(clientFor(change(stringify(document())))));

test('merges the files of KUBECONFIG, where the first to name something wins', async () => {
  const first = save({
    'current-context': 'main',
    contexts: document({ context: { namespace: 'shop' } }).contexts,
  });
  const second = save(document({ context: { namespace: 'other' }, 'current-context': 'other' }));
  const KUBECONFIG = [join(scratchFolder(), 'absent'), first, second].join(delimiter);
  const { client, namespace } = connect({}, { KUBECONFIG });
  expect(namespace).toBe('shop');
  expect(connect({ namespace: 'billing' }, { KUBECONFIG }).namespace).toBe('billing');
  await expectAccess(client);
});

test('finds the CA and the token beside the kubeconfig, and reads the token again when it is refused', async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'ca.crt'), plane.ca);
  writeFileSync(join(folder, 'token'), 'expired\n');
  const cluster = { 'certificate-authority': 'ca.crt', 'certificate-authority-data': undefined };
  const client = clientFor(document({ cluster, user: { tokenFile: 'token' } }), folder);
  await expect(client.json(NAMESPACE)).rejects.toThrow('refused the credentials (401). Log in again');
  writeFileSync(join(folder, 'token'), `${plane.token}\n`);
  await expectAccess(client);
});

test('stays with its context when a refused token makes it read the kubeconfig again', async () => {
  const folder = scratchFolder();
  const client = clientFor(document({ user: { token: 'expired' } }), folder);
  save(document({ 'current-context': 'elsewhere' }), folder);
  await expectAccess(client);
});

test('runs a credential plugin beside the kubeconfig once for many requests, and tells it what is asked', async () => {
  const folder = scratchFolder();
  const answer = JSON.stringify({ status: { token: plane.token } });
  mkdirSync(join(folder, 'bin'));
  const script = `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$CALLS"\necho '${answer}'\n`;
  writeFileSync(join(folder, 'bin/login'), script, { mode: 0o755 });
  const apiVersion = 'client.authentication.k8s.io/v1';
  const exec = { apiVersion, command: 'bin/login', env: [{ name: 'CALLS', value: join(folder, 'calls') }] };
  const client = clientFor(document({ user: { exec } }), folder);
  await Promise.all([1, 2, 3].map(() => expectAccess(client)));
  expect(JSON.parse(readFileSync(join(folder, 'calls'), 'utf8'))).toMatchObject({
    kind: 'ExecCredential',
    apiVersion,
  });
});

test("trusts the cluster's CA in a context that has no user", async () => {
  const client = clientFor(document({ context: { user: undefined } }));
  expect(await client.json({ path: '/version' })).toMatchObject({ major: '1' });
});

test('speaks plain HTTP under a path, as to kubectl proxy, and sends no credentials there', async () => {
  const echo = createServer(({ url, headers }, response) =>
    response.end(JSON.stringify({ url, ...headers })),
  );
  const client = clientFor(document({ cluster: { server: `${await listening(echo)}/k8s/clusters/a/` } }));
  const seen = await client.json({ path: '/version' });
  expect(seen.url).toBe('/k8s/clusters/a/version');
  expect(seen).not.toHaveProperty('authorization');
});

test('goes through the proxy-url, in one kept-alive tunnel', async () => {
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, dial(plane.port, '127.0.0.1'), socket, () => undefined);
  });
  const client = clientFor(document({ cluster: { 'proxy-url': await listening(proxy) } }));
  for (let request = 0; request < 3; request++) await expectAccess(client);
  expect(tunnels).toEqual([`127.0.0.1:${plane.port}`]);
});

test.for([
  ['is not YAML', () => 'clusters: [', /cannot read the kubeconfig .*kubectl config view/],
  ['is empty', () => '', /no current context/],
  [
    'names an unknown context',
    () => document({ 'current-context': 'gone' }),
    /no context "gone".*contexts are: main/,
  ],
  ['names an unknown cluster', () => document({ context: { cluster: 'gone' } }), /the cluster "gone"/],
  ['names an unknown user', () => document({ context: { user: 'gone' } }), /the user "gone"/],
  ['has a server without a scheme', () => document({ cluster: { server: '127.0.0.1:1' } }), /is not a URL/],
  [
    'names a missing token file',
    () => document({ user: { tokenFile: 'gone' } }),
    /cannot get credentials.*gone/,
  ],
  [
    'names a missing plugin',
    () => document({ user: { exec: { command: './gone' } } }),
    /cannot get credentials.*gone/,
  ],
  ['lacks the CA', () => document({ cluster: { 'certificate-authority-data': undefined } }), /certificate/],
])('names the cause when the kubeconfig %s', async ([, content, cause]) => {
  const error = await (async () => clientFor(content()).json(NAMESPACE))().catch((failure) => failure);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toMatch(cause);
});

test('a command without a kubeconfig says so in one line, and tries no server', async () => {
  expect(await runCli(['history'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^error: no kubeconfig at .*--kubeconfig.*\n$/),
  });
});

test('a command names the server that it cannot reach, in one line', async () => {
  const server = `https://127.0.0.1:${await freePort()}`;
  const { code, stderr } = await runCli(['history', '--kubeconfig', save(document({ cluster: { server } }))]);
  expect(code).toBe(2);
  expect(stderr).toMatch(new RegExp(`^error: cannot reach the API server at ${server}: .*ECONNREFUSED.*\n$`));
});

test.for([
  [
    'a server that is down',
    (port) => ({ server: `https://admin:hunter2@127.0.0.1:${port}` }),
    /cannot reach/,
  ],
  ['a query', (port) => ({ server: `https://127.0.0.1:${port}/?token=hunter2` }), /cannot reach/],
  ['a server without a scheme', (port) => ({ server: `admin:hunter2@127.0.0.1:${port}` }), /is not a URL/],
  [
    'a stray percent sign',
    (port) => ({ server: `https://admin:hunter2%@127.0.0.1:${port}` }),
    /percent-encode/,
  ],
  [
    'a proxy that is down',
    (port) => ({ 'proxy-url': `socks5://admin:hunter2@127.0.0.1:${port}` }),
    /the proxy/,
  ],
  [
    "a slash in a proxy's password",
    (port) => ({ 'proxy-url': `http://127.0.0.1:${port}/hunter2@127.0.0.1:${port}` }),
    /not the URL of a proxy/,
  ],
])('the error for %s holds no password', async ([, clusterAt, cause]) => {
  const cluster = clusterAt(await freePort());
  const error = await (async () => clientFor(document({ cluster })).json(NAMESPACE))().catch((each) => each);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toMatch(cause);
  expect(error.message).not.toContain('hunter2');
});

test('the error for a server that does not answer in JSON holds no password', async () => {
  const address = await listening(createServer((_request, response) => response.end('<html>')));
  const client = clientFor(document({ cluster: { server: address.replace('//', '//admin:hun@ter2@') } }));
  await expect(client.json(NAMESPACE)).rejects.toThrow(new RegExp(`^${address} did not answer in JSON`));
});

test.for([
  ['a token with a newline', { token: 'hunter2\n' }],
  ['a token with a curly quote', { token: 'hunter2\u2019' }],
  ['a token file of two lines', { tokenFile: save('hunter2\nmore\n') }],
  ['a name to impersonate with a newline', { token: 'hunter2', as: 'someone\n' }],
])('%s gets an error that does not repeat the token', async ([, user]) => {
  const error = await clientFor(document({ user }))
    .json(NAMESPACE)
    .catch((each) => each);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toMatch(/holds a line break, or another character/);
  expect(error.message).not.toContain('hunter2');
});

test.for(['*hunter2', '|hunter2'])(
  'the error for the unquoted password %s does not repeat it',
  (password) => {
    const text = stringify(document({ user: { username: 'admin', password: 'PASSWORD' } }));
    expect(() => clientFor(text.replace('PASSWORD', password))).toThrow(
      /^cannot read the kubeconfig(?!.*hunter2)/,
    );
  },
);

test('keeps its client certificate until the new one has its key', async () => {
  const folder = scratchFolder();
  const [old, renewed] = [await servingCertificate(folder), await servingCertificate(folder)];
  const kubeconfig = save(document({ user: { 'client-certificate': old.cert, 'client-key': old.key } }));
  const load = () => loadKubeConfig({ kubeconfig }, {});
  const credentials = new Credentials(load(), load, {});
  const agents = [(await credentials.current()).agent];
  for (const file of ['cert', 'key']) {
    copyFileSync(renewed[file], old[file]);
    credentials.renew(credentials.current());
    agents.push((await credentials.current()).agent);
  }
  expect(agents.map((agent) => agent === agents[0])).toEqual([true, true, false]);
});

test("sends a login in the server's URL, unless it has a token to send", async () => {
  const withLogin = (url) => url.replace('//', '//me:p%40ss@');
  const url = await listening(createServer(({ headers }, response) => response.end(JSON.stringify(headers))));
  const { authorization } = await clientFor(document({ cluster: { server: withLogin(url) } })).json(
    NAMESPACE,
  );
  expect(authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  await expectAccess(clientFor(document({ cluster: { server: withLogin(plane.server) } })));
});
