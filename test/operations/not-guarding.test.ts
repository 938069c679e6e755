/** What the guard and `status` say when less is guarded than it seems. */
import { join } from 'node:path';
import { writeFileSync } from 'node:fs';
import { listen } from '../alerts/listener.ts';
import { listing, select, selecting, seriesOf, test } from '../namespaces/setup.ts';
import {
  eventually,
  KAPPNAV,
  runCli,
  sandbox,
  servingCertificate,
  statefulSet,
  waitFor,
} from '../support/index.ts';
import { configText } from '../support/guard-process.ts';
import { configMap, isClean, pollute, polluteUntilRemoved } from '../support/pollution.ts';
import { metric } from '../telemetry/scrape.ts';
import { GUARD, install, storeState } from './installs.ts';

const WATCHING = ['--watch-config-map'];
const statusOf = async (ns) => JSON.parse((await ns.cli(['status', '-o', 'json'])).stdout).namespaces[0];
const typesOf = ({ problems }) => problems.map(({ type }) => type);
const edit = (ns, config) => ns.patch('ConfigMap', GUARD, { data: { 'config.yaml': configText(config) } });

/** An installed guard whose mounted file never changes. */
async function installed(ns, config, options) {
  await install(ns);
  await edit(ns, config);
  return ns.startGuard({ config, args: WATCHING, ...options });
}

test.concurrent(
  'a configuration that has become empty costs no key after restarts',
  async ({ ns, expect }) => {
    await pollute(ns, 'db');
    let guard = await installed(ns, { allow: [{ keys: ['kappnav.*'] }] });
    await waitFor(async () => (await statusOf(ns)).loaded?.current);
    await edit(ns, '# lost\n');
    for (let restart = 0; restart < 2; restart++) {
      await guard.stop();
      guard = await ns.startGuard({ config: '# lost\n', args: WATCHING, grant: false });
      await guard.waitForLog({ event: 'config-refused', msg: /has become empty/ });
      await guard.waitForLog({ event: 'polluted', msg: /audit mode/ });
      await eventually(async () => expect(typesOf(await statusOf(ns))).toContain('config-refused'));
    }
    expect(await ns.annotations('StatefulSet', 'db')).toEqual(KAPPNAV);
    await edit(ns, 'version: 1\n');
    await guard.waitForLog({ event: 'config-refused', status: 'resolved', msg: /configuration/ });
    await waitFor(isClean(ns, 'db'));
  },
);

test.concurrent(
  'an empty configuration only audits while the state cannot be read',
  async ({ ns, expect }) => {
    await install(ns);
    await ns.create(configMap('annotation-guard-state', { version: '1', stops: '{' }));
    const guard = await ns.startGuardWithWebhook({ config: '# lost\n', args: WATCHING });
    await guard.waitForLog({ event: 'state-unsaved' });
    await pollute(ns, 'db');
    expect(await ns.annotations('StatefulSet', 'db')).toEqual(KAPPNAV);
  },
);

test.concurrent('a configuration that has always been empty means the defaults', async ({ ns, expect }) => {
  await pollute(ns, 'db');
  const guard = await installed(ns, '# defaults\n');
  await waitFor(isClean(ns, 'db'));
  expect(guard.logged({ event: 'config-refused' })).toEqual([]);
});

test.concurrent(
  'a new mode needs no kubelet, whichever of it and its Role comes first',
  async ({ ns, expect }) => {
    const guard = await installed(ns, {});
    await ns.grant({ mode: 'audit' });
    await pollute(ns, 'db');
    await guard.waitForLog({ event: 'patch-refused' });
    await edit(ns, { mode: 'audit' });
    await guard.waitForLog({ event: 'config-reloaded', mode: 'audit' });
    expect(guard.logged({ event: 'patch-failed' })).toEqual([]);
    await eventually(async () =>
      expect(await statusOf(ns)).toMatchObject({
        mode: 'audit',
        loaded: { current: true },
        polluted: 3,
        problems: [],
      }),
    );
    expect(await ns.cli(['status', '--fail-on', 'problem'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('3 keys left in place'),
    });

    await edit(ns, {});
    await ns.grant();
    await waitFor(isClean(ns, 'db'));
    await eventually(async () => expect(await statusOf(ns)).toMatchObject({ mode: 'enforce', polluted: 0 }));
  },
);

test.concurrent(
  'under the Role of 0.1.0 it waits for the file, and status says so',
  async ({ ns, expect }) => {
    await ns.grant();
    const { rules } = await ns.get('Role', GUARD);
    const isNew = ({ resources, resourceNames }) =>
      resources[0] === 'configmaps' && resourceNames[0] === GUARD;
    await ns.patch('Role', GUARD, { rules: rules.filter((rule) => !isNew(rule)) });
    const guard = await installed(ns, {}, { grant: false });
    await guard.waitForLog({ event: 'config-unwatched' });
    await polluteUntilRemoved(ns, 'db');

    await edit(ns, { mode: 'audit' });
    const pending = await statusOf(ns);
    expect(pending).toMatchObject({ guarded: true, mode: 'enforce', loaded: { current: false } });
    expect(typesOf(pending)).toEqual(['config-pending']);
    guard.writeConfig('mode: audit');
    await eventually(async () => expect(await statusOf(ns)).toMatchObject({ mode: 'audit', problems: [] }));
    expect((await guard.probe('/readyz')).status).toBe(200);
  },
);

test.concurrent(
  'it notices that only its right to Applications is gone',
  async ({ ns, expect, onTestFinished }) => {
    const receiver = await listen({ onTestFinished });
    await ns.startGuard({ config: { alerts: [receiver.webhook] } });
    await ns.delete('RoleBinding', `${GUARD}-applications`);
    expect((await receiver.waitFor('blind', 'firing')).summary).toContain('Applications');
  },
);

test.concurrent('an absent kind is a problem, and the guard is ready', async ({ ns, expect }) => {
  const guard = await installed(ns, { kinds: ['StatefulSet', 'gadgets.absent.example.com'] });
  expect((await guard.probe('/readyz')).status).toBe(200);
  await guard.waitForLog({ event: 'blind', status: 'firing' });
  await eventually(async () =>
    expect(await ns.cli(['status', '--fail-on', 'problem'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('gadgets.absent.example.com'),
    }),
  );
});

test.concurrent(
  "in the pod, commands use the guard's configuration and give true advice",
  async ({ ns, expect }) => {
    await ns.grant();
    await pollute(ns, 'db');
    const file = join(ns.dir, 'config.yaml');
    writeFileSync(file, 'rules: [{ name: mounted, keys: [kappnav.*] }]');
    const env = { KUBECONFIG: await ns.guardKubeconfig(), ANNOTATION_GUARD_POD_CONFIG: file };
    const ruleInPod = async () => {
      const { findings, notes } = JSON.parse(
        (await runCli(['explain', 'sts/db', '-o', 'json'], { env })).stdout,
      );
      expect(notes.join()).not.toContain('built-in');
      return findings[0].rule;
    };
    expect(await ruleInPod()).toBe('mounted');
    expect((await runCli(['check'], { env })).stdout).toContain('mounted');
    await install(ns, { config: { rules: [{ name: 'newer', keys: ['kappnav.*'] }] } });
    expect(await ruleInPod()).toBe('newer');

    const { code, stderr } = await runCli(['pause'], { env });
    expect([code, stderr]).toEqual([2, expect.stringMatching(/outside its pod.*kubectl .*scale/)]);
    expect(stderr).not.toContain('rbac');
  },
);

test.concurrent('a webhook that is never called', async ({ ns, expect, onTestFinished }) => {
  const receiver = await listen({ onTestFinished });
  const tls = await servingCertificate(ns.dir);
  const wrong = { ...tls, caBundle: (await servingCertificate(ns.dir)).caBundle };
  const guard = await ns.startGuardWithWebhook({ config: { alerts: [receiver.webhook] }, tls: wrong });
  await polluteUntilRemoved(ns, 'db');
  const cleaned = await ns.get('StatefulSet', 'db');

  expect((await receiver.waitFor('webhook-bypassed', 'firing')).next).toContain('caBundle');
  expect(await metric(guard, 'conditions{type="webhook-bypassed"}')).toBe(1);
  await eventually(async () => expect(typesOf(await statusOf(ns))).toEqual(['webhook-bypassed']));

  const cure = [{ op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: tls.caBundle }];
  await ns.plane.api('PATCH', guard.registration, cure, { contentType: 'application/json-patch+json' });
  await receiver.waitFor('webhook-bypassed', 'resolved');
  expect(await ns.get('StatefulSet', 'db')).toEqual(cleaned);
  await eventually(async () => expect(typesOf(await statusOf(ns))).toEqual([]));
});

test.concurrent('the next leader finds that again, with no new key', async ({ ns, expect }) => {
  const first = await ns.startGuardWithWebhook();
  await first.stop();
  const firing = [{ type: 'webhook-bypassed', summary: 'So the last leader said.', count: 1 }];
  await ns.create(statefulSet('db'), 'operator');
  await ns.plane.api('DELETE', ns.path('ConfigMap', `${GUARD}-state`));
  await storeState(ns, { guard: { firing } });
  const { cert, key } = first.tls;
  const args = ['--webhook-listen', '127.0.0.1:0', '--tls-cert', cert, '--tls-key', key];
  const next = await ns.startGuard({ args });
  expect((await next.waitForLog({ event: 'webhook-bypassed' })).status).toBe('firing');
});

test.concurrent(
  'a pod that starts with the flag of the last release only audits what the ConfigMap drops',
  async ({ ns, shop, billing, expect }) => {
    await install(ns);
    await edit(ns, {});
    const noting = (flags) => ns.annotate('ConfigMap', GUARD, { [`${GUARD}/namespaces`]: flags[0] });
    await noting(listing(shop));
    await pollute(billing, 'db');
    const guard = await ns.startGuard({ config: {}, args: [...WATCHING, ...listing(shop, billing)] });
    await guard.waitForLog({ event: 'polluted', namespace: billing.name, msg: /audit mode/ });
    await polluteUntilRemoved(shop, 'db');
    expect(await billing.annotations('StatefulSet', 'db')).toEqual(KAPPNAV);

    await noting(listing(shop, billing));
    await waitFor(isClean(billing, 'db'));

    // The next release guards its home alone.
    await noting([null]);
    await waitFor(() => guard.logged({ event: 'namespaces-changed' }).length === 2);
    await pollute(shop, 'late');
    await guard.waitForLog({ event: 'polluted', namespace: shop.name, msg: /late.*audit mode/ });
  },
);

test.concurrent('a guard that may no longer list Namespaces', async ({ ns, shop, expect }) => {
  await shop.admit(ns);
  await select(shop, ns);
  await install(ns, { args: selecting(ns) });
  await ns.startGuard({ args: selecting(ns) });
  await eventually(async () => expect(await statusOf(shop)).toMatchObject({ guarded: true, problems: [] }));
  const binding = `/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/${GUARD}-namespaces-${ns.name}`;
  expect((await ns.plane.api('DELETE', binding)).status).toBe(200);
  await eventually(async () =>
    expect(await statusOf(shop)).toMatchObject({ guarded: false, problems: [{ type: 'blind' }] }),
  );
});

test.concurrent(
  'a shared guard that reaches no API server is not ready',
  async ({ ns, shop, proxy, expect }) => {
    proxy.close();
    const args = [...listing(shop), '--leader-elect'];
    const guard = await ns.startGuardWithWebhook({ args, server: proxy.url });
    await eventually(async () => expect((await guard.probe('/readyz')).body).toContain('the Lease'));
    expect((await guard.probe('/readyz')).status).toBe(503);
  },
);

test.concurrent('one miss by a webhook that works raises nothing', async ({ ns, expect }) => {
  const guard = await ns.startGuardWithWebhook();
  await ns.create(statefulSet('db'), 'operator');
  // The webhook lets the guard's own account through.
  const as = { token: await ns.guardToken(), manager: 'controller' };
  await ns.plane.api('PATCH', ns.path('StatefulSet', 'db'), { metadata: { annotations: KAPPNAV } }, as);
  await waitFor(async () => (await metric(guard, 'admissions_total{result="dry-run"}')) === 1);
  expect(guard.logged({ event: 'webhook-bypassed' })).toEqual([]);
  expect(await ns.annotations('StatefulSet', 'db')).toEqual({});
});

/** Guards that have no Deployment of the usual name. */
const OTHER_GUARDS = {
  'outside the cluster': (ns) => ns.startGuard(),
  'with only its Lease to show': (ns) =>
    ns.create({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name: GUARD },
      spec: { holderIdentity: 'laptop', renewTime: new Date().toISOString().replace('Z', '000Z') },
    }),
  async 'under another name'(ns) {
    const labels = { 'app.kubernetes.io/name': GUARD };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'guard', image: 'guard:1' }] } };
    await ns.create({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'our-guard', labels },
      spec: { selector: { matchLabels: labels }, template },
    });
    await ns.patch('Deployment', 'our-guard/status', { status: { replicas: 1, readyReplicas: 1 } });
  },
};

test.concurrent(
  'a namespace without its RoleBinding, and one that is left over a stray ConfigMap',
  async ({ ns, shop, billing, expect, onTestFinished }) => {
    const [receiver, owned] = [await listen({ onTestFinished }), await sandbox(ns.plane)];
    await install(owned);
    const others = await Promise.all(Object.keys(OTHER_GUARDS).map(() => sandbox(ns.plane)));
    const neverGuarded = await sandbox(ns.plane);
    onTestFinished(neverGuarded.close);
    await neverGuarded.create(configMap(GUARD, { 'config.yaml': 'version: 1' }));
    const args = [...listing(shop, billing, owned, neverGuarded, ...others), '--leader-elect'];
    const config = { kinds: ['StatefulSet', 'Deployment'], alerts: [receiver.webhook] };
    const guard = await ns.startGuard({ config, args });
    await eventually(async () => expect(await statusOf(shop)).toMatchObject({ guarded: true, problems: [] }));
    // These are left before billing, so its alert shows that they have had their time.
    for (const [index, start] of Object.values(OTHER_GUARDS).entries()) {
      const other = others[index];
      onTestFinished(other.close);
      await waitFor(() => other.get('ConfigMap', `${GUARD}-state`));
      await other.create(configMap(GUARD, { 'config.yaml': 'version: 1' }));
      await start(other);
    }

    const binding = await shop.delete('RoleBinding', `${GUARD}-from-${ns.name}`);
    expect(binding.status).toBe('Success');
    await billing.create(configMap(GUARD, { 'config.yaml': 'version: 1' }));
    await eventually(async () =>
      expect(await statusOf(shop)).toMatchObject({ guarded: false, problems: [{ type: 'blind' }] }),
    );
    expect(await statusOf(billing)).toMatchObject({
      guarded: false,
      problems: [{ next: expect.stringContaining(`delete configmap -n ${billing.name} ${GUARD}`) }],
    });

    expect((await receiver.waitFor('blind', 'firing')).namespace).toBe(shop.name);
    const unguarded = () => receiver.alerts().filter(({ type }) => type === 'unguarded');
    await waitFor(() => unguarded().some(({ namespace }) => namespace === billing.name));
    expect((await seriesOf(guard, billing)).join()).toMatch(/conditions{[^}]*"unguarded"[^}]*} 1/);
    await billing.delete('ConfigMap', GUARD);
    await receiver.waitFor('unguarded', 'resolved');
    expect(unguarded().map(({ namespace }) => namespace)).toEqual([
      neverGuarded.name,
      billing.name,
      billing.name,
    ]);
  },
);
