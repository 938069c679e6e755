import { networkInterfaces } from 'node:os';
import { pickBy } from 'es-toolkit';
import { describe, expect } from 'vitest';
import { connect } from '../../src/kube/client.ts';
import { test } from '../support/fixtures.ts';
import { expectAlike, expectGuardSaid, kubeconfigFor, visitAll } from './clients.ts';
import { PRIVATE_NAME, startFront, startHttpProxy } from './way-in.ts';

const IMPERSONATION = {
  as: 'zoë',
  'as-uid': '1234',
  'as-groups': ['system:masters', 'équipe, 東京'],
  'as-user-extra': { 'example.com/why(100%)': ['audit', 'on call'] },
};
const impersonated = (front) => () =>
  front.seen.splice(0).map(({ headers }) => {
    const sorted = Object.fromEntries(Object.entries(headers).sort());
    return pickBy(sorted, (_, name) => name.startsWith('impersonate-'));
  });

test.for([
  ['https', 'IP:127.0.0.1'],
  ['http', undefined],
])('every field of an impersonation is sent over %s', async ([scheme, names], { ns }) => {
  const front = await startFront(ns, names);
  const user = { token: ns.plane.token, ...IMPERSONATION };
  const config = { ca: front.ca, cluster: { server: `${scheme}://127.0.0.1:${front.port}` }, user };
  const visits = await visitAll(ns, config, { observe: impersonated(front) });
  expect(Object.keys(visits[0].seen[0])).toHaveLength(4);
  expectAlike(visits, { connected: true, seen: visits[0].seen });
});

test('the API server takes a write for the same user as it does under kubectl', async ({ ns }) => {
  const kubeconfig = kubeconfigFor(ns, { user: { token: ns.plane.token, ...IMPERSONATION } });
  const { stdout } = await ns.plane.kubectl(['auth', 'whoami', '-o', 'json', '--kubeconfig', kubeconfig]);
  const { userInfo } = JSON.parse(stdout).status;
  expect(userInfo).toMatchObject({ username: 'zoë', uid: '1234', extra: IMPERSONATION['as-user-extra'] });
  for (const use of ['command', 'shared guard']) {
    const review = { method: 'POST', path: '/apis/authentication.k8s.io/v1/selfsubjectreviews', body: {} };
    expect((await connect({ kubeconfig }, {}, use).client.json(review)).status).toEqual({ userInfo });
  }
});

test("groups without a user are refused, so the account's own rights are not used", async ({ ns }) => {
  const visits = await visitAll(ns, { user: { token: ns.plane.token, 'as-groups': ['readers'] } });
  expectAlike(visits, { connected: false });
  expectGuardSaid(visits, 'without "as"');
});

test('tls-server-name is sent and verified in place of the host', async ({ ns }) => {
  const front = await startFront(ns, `DNS:${PRIVATE_NAME}`);
  const observe = () => front.seen.splice(0).map(({ serverName }) => serverName);
  const visit = (name) => {
    const cluster = { server: `https://127.0.0.1:${front.port}`, 'tls-server-name': name };
    return visitAll(ns, { ca: front.ca, cluster }, { observe });
  };
  expectAlike(await visit(PRIVATE_NAME), { connected: true, seen: [PRIVATE_NAME] });
  expectAlike(await visit('other.cluster.test'), { connected: false });
});

const hasIPv6 = Object.values(networkInterfaces())
  .flat()
  .some(({ address }) => address === '::1');

describe.skipIf(!hasIPv6)('an IPv6 address', () => {
  test.for([
    ['verifies', 'IP:::1', true],
    ['fails with the certificate of another', 'IP:::2,IP:127.0.0.1,DNS:localhost', false],
  ])('%s', async ([, names, connected], { ns }) => {
    const front = await startFront(ns, names, '::1');
    const cluster = { server: `https://[::1]:${front.port}` };
    expectAlike(await visitAll(ns, { ca: front.ca, cluster }), { connected });
  });

  test('verifies through a proxy', async ({ ns }) => {
    const front = await startFront(ns, 'IP:::1');
    const proxy = await startHttpProxy(front.port);
    const target = `[::1]:${front.port}`;
    const cluster = { server: `https://${target}`, 'proxy-url': `http://${proxy.address}` };
    expectAlike(await visitAll(ns, { ca: front.ca, cluster }, { observe: () => proxy.seen.splice(0) }), {
      connected: true,
      seen: [{ method: 'CONNECT', target }],
    });
  });
});

describe('an oidc auth-provider', () => {
  const oidc = (ns, token) => {
    const config = { 'client-id': 'kubectl', 'idp-issuer-url': ns.plane.server, 'id-token': token };
    return { user: { 'auth-provider': { name: 'oidc', config } } };
  };
  // A ServiceAccount's token is a JWT that this API server accepts.
  async function validToken(ns) {
    await ns.grant(undefined, ['--namespaces', ns.name]);
    return ns.guardToken();
  }
  const EXPIRED = ['{"alg":"RS256"}', '{"exp":1}', 'signature']
    .map((part) => Buffer.from(part).toString('base64url'))
    .join('.');

  test('works while its token is valid', async ({ ns }) => {
    expectAlike(await visitAll(ns, oidc(ns, await validToken(ns))), { connected: true });
  });

  test.for([
    ['has expired', EXPIRED],
    ['is missing', undefined],
  ])('is refused with a pointer to the plugin when its token %s', async ([, token], { ns }) => {
    const visits = await visitAll(ns, oidc(ns, token));
    expectAlike(visits, { connected: false });
    expectGuardSaid(visits, /does not refresh .* Run any kubectl command .* kubelogin plugin/);
  });

  test('is named as the cause for each read that shared the closed HTTP/2 connection', async ({ ns }) => {
    const { client } = connect({ kubeconfig: kubeconfigFor(ns, oidc(ns, EXPIRED)) }, {}, 'shared guard');
    const read = () => client.json({ path: ns.path('StatefulSet') }).catch(({ message }) => message);
    for (let round = 0; round < 10; round++)
      for (const said of await Promise.all([1, 2, 3, 4].map(read))) expect(said).toContain('kubelogin');
  });

  test('takes up the token that kubectl has refreshed', async ({ ns }) => {
    const { client } = connect({ kubeconfig: kubeconfigFor(ns, oidc(ns, EXPIRED)) }, {});
    const list = () => client.json({ path: ns.path('StatefulSet') });
    await expect(list()).rejects.toThrow('kubelogin');
    kubeconfigFor(ns, oidc(ns, await validToken(ns)));
    expect(await list()).toMatchObject({ items: [] });
  });
});
