import { interceptGuard } from '../faults/cluster-faults.ts';
import { realPatches } from '../faults/misbehaviour.ts';
import { startProxy } from '../faults/proxy.ts';
import { consistently, inParallel, KAPPNAV, waitFor } from '../support/index.ts';
import { catchUp, configMap, isClean, pollute, STATE } from '../support/pollution.ts';
import { listing, select, selecting, test } from './setup.ts';

test.concurrent.for([
  [
    'has no Role',
    'blind',
    (tenant, home) => tenant.delete('RoleBinding', `annotation-guard-from-${home.name}`),
  ],
  [
    'has a damaged pause',
    'blind',
    (tenant) => tenant.create(configMap('annotation-guard-control', { version: '1', pause: '{' })),
  ],
  [
    'has a damaged state',
    'state-unsaved',
    (tenant) => tenant.create(configMap(STATE, { version: '1', stops: '{' })),
  ],
])(
  'a namespace that %s raises its own alert, and stops no other',
  async ([, event, trouble], { ns, shop, billing, expect }) => {
    const args = listing(billing, shop);
    await ns.grant({}, args);
    await trouble(billing, ns);
    await pollute(billing, 'db');
    const guard = await ns.startGuard({ args, grant: false });
    await guard.waitForLog({ event, namespace: billing.name });
    await catchUp(shop);
    expect((await guard.probe('/readyz')).status).toBe(200);
    expect(await billing.annotations('StatefulSet', 'db')).toEqual(KAPPNAV);
    expect(guard.logged({ event, namespace: shop.name })).toEqual([]);
  },
);

test.concurrent(
  'while it cannot see which namespaces are its own, it changes nothing',
  async ({ ns, shop, proxy, expect }) => {
    await shop.admit(ns);
    await select(shop, ns);
    const guard = await ns.startGuard({ args: selecting(ns), server: proxy.url });
    await catchUp(shop);
    const refusing = proxy.inject(
      ({ path }) => path === '/api/v1/namespaces',
      ({ response }) => response.writeHead(403).end(),
    );
    proxy.reset();
    await guard.waitForLog({ event: 'blind', msg: /Namespaces/ });
    await pollute(shop, 'db');
    await consistently(
      async () => expect(await shop.annotations('StatefulSet', 'db')).toEqual(KAPPNAV),
      1500,
    );
    refusing.lift();
    await waitFor(isClean(shop, 'db'));
  },
);

test.concurrent('a missing Role names the command that grants it', async ({ ns, shop, expect }) => {
  await pollute(shop, 'db');
  const guard = await ns.startGuard({ args: listing(shop), grant: false });
  expect((await guard.waitForLog({ event: 'blind' })).msg).toContain(
    `rbac -n ${ns.name} --namespaces ${shop.name} |`,
  );
  await ns.grant({}, listing(shop));
  await waitFor(isClean(shop, 'db'));
});

test.concurrent(
  'a namespace whose patches hang holds up no other',
  async ({ ns, shop, billing, proxy, expect }) => {
    await ns.startGuard({ args: listing(shop, billing), server: proxy.url });
    await catchUp(billing);
    const hanging = proxy.inject(
      (request) => realPatches(request) && request.path.includes(billing.name),
      () => undefined,
    );
    await inParallel(Array(70).keys(), 4, (index) => pollute(billing, `db-${index}`));
    await catchUp(shop);
    expect(hanging.hits()).toBeGreaterThan(0);
    expect(hanging.hits()).toBeLessThan(64);
  },
);

test.concurrent('a suspension in one namespace stops no other', async ({ ns, shop, billing }) => {
  const patch = btoa(JSON.stringify([{ op: 'replace', path: '/spec/replicas', value: 2 }]));
  await interceptGuard(billing, () => ({ patchType: 'JSONPatch', patch }));
  const guard = await ns.startGuard({ args: listing(shop, billing) });
  await pollute(billing, 'db');
  await guard.waitForLog({ event: 'suspended', namespace: billing.name });
  await catchUp(shop);
  await billing.close();
});

test.concurrent.for(['reset', 'goHalfOpen'])(
  'over HTTP/2 it catches up after the link has been %s',
  async (fault, { ns, shop, proxy, expect }) => {
    const guard = await ns.startGuard({ args: listing(shop), server: proxy.url });
    await catchUp(shop);
    proxy[fault]();
    await catchUp(shop);
    expect(guard.logged({ event: 'watch-restored', namespace: shop.name })).not.toEqual([]);
    expect(guard.stderr).toBe('');
  },
);

test.concurrent('behind a proxy without HTTP/2 it uses HTTP/1.1', async ({ ns, shop, expect }) => {
  const proxy = await startProxy(ns.plane);
  await ns.startGuard({ args: listing(shop), server: proxy.url });
  await catchUp(shop);
  expect(proxy.connections).toBeGreaterThan(4);
  proxy.close();
});
