import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { freePort, runCli, scratchFolder, servingCertificate, writeKubeconfig } from '../support/index.ts';
import { listen, status } from './listener.ts';

function testAlert(alerts, env = {}, args = ['-n', 'shop']) {
  return runCli(['test-alert', '-c', '-', ...args], { input: JSON.stringify({ alerts }), env });
}

describe.concurrent('test-alert', () => {
  test('sends a sample to every receiver and replica, whatever its filter', async (context) => {
    const { url, requests } = await listen(context);
    const { code, stdout } = await testAlert(
      [
        { type: 'alertmanager', urls: [`${url}/a/`, `${url}/b/api/v2/alerts`], tokenEnv: 'TOKEN' },
        { type: ' Slack', urlEnv: 'SLACK', minSeverity: 'Critical' },
        { type: 'webhook', name: 'pager', url: `${url}/hook`, types: ['fight'] },
      ],
      { SLACK: `${url}/slack\r\n`, TOKEN: 'Bearer abc\n' },
    );
    expect(stdout.trimEnd().split('\n')).toEqual([
      'RECEIVER        RESULT     ANSWER',
      'alertmanager    delivered  HTTP 200',
      'alertmanager-2  delivered  HTTP 200',
      'slack           delivered  HTTP 200',
      'pager           delivered  HTTP 200',
    ]);
    expect(code).toBe(0);
    const byPath = Object.fromEntries(requests.map((request) => [request.path, request]));
    expect(Object.keys(byPath).sort()).toEqual(['/a/api/v2/alerts', '/b/api/v2/alerts', '/hook', '/slack']);
    expect(byPath['/a/api/v2/alerts'].headers.authorization).toBe('Bearer abc');
    expect(byPath['/hook'].json.alerts).toMatchObject([{ type: 'test', namespace: 'shop' }]);
  });

  test('exits 1 with the likely cure of each failure, and shows no URL', async (context) => {
    const revoked = await listen(context, status(404, 'no_service'));
    const echo = await listen(context, (response, request) => response.writeHead(500).end(request.url));
    const env = {
      A: `${revoked.url}/hunter2`,
      B: `${echo.url}/hunter2`,
      C: `http://me:hunter2@127.0.0.1:${await freePort()}/hunter2`,
    };
    const receivers = Object.keys(env).map((name) => ({ type: 'slack', name, urlEnv: name }));
    const { code, stdout, stderr } = await testAlert(receivers, env);
    expect(stdout.trimEnd().split('\n').slice(1)).toEqual([
      'A         failed     HTTP 404 no_service. Check the URL, and that it has not been revoked.',
      'B         failed     HTTP 500.',
      'C         failed     ECONNREFUSED. Nothing listens at its address.',
    ]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
  });

  test("prints JSON, and takes the namespace from the kubeconfig's context", async (context) => {
    const receiver = await listen(context);
    const kubeconfig = writeKubeconfig(`${scratchFolder()}/kubeconfig`, {
      server: receiver.url,
      ca: '',
      token: 'unused',
      namespace: 'billing',
    });
    const { stdout } = await testAlert([receiver.webhook], {}, ['--kubeconfig', kubeconfig, '-o', 'json']);
    expect(JSON.parse(stdout)).toEqual({
      receivers: [{ name: 'webhook', type: 'webhook', delivered: true, answer: 'HTTP 200' }],
    });
    await testAlert([receiver.webhook], {}, []);
    expect(receiver.alerts().map(({ namespace }) => namespace)).toEqual(['billing', 'default']);
  });

  test('trusts a private CA only when told of it', async (context) => {
    const { cert, key } = await servingCertificate(scratchFolder());
    const tls = { cert: readFileSync(cert), key: readFileSync(key) };
    const { webhook } = await listen(context, status(200), { tls });
    expect((await testAlert([webhook])).stdout).toMatch(/failed .* NODE_EXTRA_CA_CERTS/);
    expect((await testAlert([webhook], { NODE_EXTRA_CA_CERTS: cert })).code).toBe(0);
  });

  const url = 'http://127.0.0.1:1';
  const alertmanager = { type: 'alertmanager', urls: [url] };
  test.for([
    ['no receiver', undefined, /has no receivers\. Add one/],
    ['an unknown type', { type: 'pager' }, /one of: alertmanager, slack, webhook/],
    ['an unset variable', { type: 'slack', urlEnv: 'UNSET' }, /UNSET.* is empty or not set/],
    ['a variable with no URL', { type: 'slack', urlEnv: 'SECRET' }, /SECRET does not hold a URL/],
    ['a URL in place of its variable', { type: 'slack', urlEnv: `${url}/hunter2` }, /not its value/],
    ["Slack's URL in the file", { type: 'slack', url: `${url}/hunter2` }, /urlEnv/],
    [
      'a password in a URL',
      { type: 'webhook', url: 'http://me:hunter2@127.0.0.1:1' },
      /do not put a password/,
    ],
    ['a URL with no scheme', { type: 'alertmanager', urls: ['127.0.0.1:1'] }, /starts with http/],
    ['a webhook with no URL', { type: 'webhook' }, /either "url" or "urlEnv"/],
    [
      'a token in place of its variable',
      { ...alertmanager, tokenEnv: 'glsa_hunter2XqT7mB0cLw9ZkR4' },
      /not its value/,
    ],
    ['a token of two lines', { ...alertmanager, tokenEnv: 'SECRET' }, /does not hold a token/],
    ['a password with no user', { ...alertmanager, basicAuthEnv: 'SECRET' }, /USER:PASSWORD/],
    ["a label that is the guard's", { ...alertmanager, labels: { severity: 'page' } }, /sets these labels/],
    ['a label that is no name', { ...alertmanager, labels: { 'a-b': 'c' } }, /letters, digits/],
  ])('refuses %s, and repeats no secret', async ([, receiver, message]) => {
    const { code, stdout, stderr } = await testAlert(receiver && [receiver], { SECRET: 'hunter2\nagain' });
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/hunter2|\n +at /);
  });
});
