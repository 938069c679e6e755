/** Keys that look like a third party's, and are not. */
import { test } from '../support/fixtures.ts';
import {
  application,
  bodyOrFail,
  KAPPNAV,
  looseCrd,
  sandbox,
  statefulSet,
  waitFor,
} from '../support/index.ts';
import { catchUp, isClean, pollute } from '../support/pollution.ts';

const STRICT = { unlisted: { action: 'remove' } };
const KEY = 'example.com/key';

async function scan(ns, config = {}) {
  const { stdout } = await ns.cli(['scan', '-o', 'json', '--all', '-c', '-'], {
    input: JSON.stringify(config),
  });
  return JSON.parse(stdout);
}

test.concurrent(
  'a member of an Application of another namespace keeps its keys once that namespace is listed',
  async ({ ns, expect }) => {
    const front = await sandbox(ns.plane);
    const shop = application('shop', { part: 'shop' });
    shop.metadata.annotations = { 'kappnav.component.namespaces': `elsewhere, ${ns.name}` };
    await front.create(shop);
    // Without the annotation, an Application selects nothing here.
    await front.create(application('local', {}));
    await ns.create(statefulSet('web', { labels: { part: 'shop' } }), 'operator');
    await pollute(ns, 'web');

    const unlisted = await scan(ns);
    expect(unlisted.findings.map(({ verdict }) => verdict)).toEqual(Array(3).fill('polluted'));
    expect(unlisted.notes.join()).toContain(`Add "${front.name}" to "applicationNamespaces"`);

    const config = { applicationNamespaces: [front.name] };
    const listed = await scan(ns, config);
    expect(listed.findings).toMatchObject(
      Array(3).fill({ verdict: 'member', reason: expect.stringContaining(`${front.name}/shop`) }),
    );
    expect(listed.notes).toEqual([]);

    await ns.grant();
    const guard = await ns.startGuard({ config, grant: false, ready: false });
    await guard.waitForLog({ event: 'blind', msg: new RegExp(`Applications in ${front.name}`) });
    await ns.grant(config);
    await catchUp(ns);
    expect(await ns.annotations('StatefulSet', 'web')).toEqual(KAPPNAV);

    await front.annotate('Application', 'shop', { 'kappnav.component.namespaces': 'elsewhere' });
    await waitFor(isClean(ns, 'web'));
  },
);

test.concurrent('the alert for a fight with kAppNav names applicationNamespaces', async ({ ns, expect }) => {
  const guard = await ns.startGuard({ config: { breaker: { removals: 1 } } });
  await pollute(ns, 'web');
  await waitFor(isClean(ns, 'web'));
  await pollute(ns, 'web');
  expect((await guard.waitForLog({ event: 'fight' })).next).toContain('applicationNamespaces');
});

test.concurrent.for([
  [
    'Pod',
    {
      containers: [{ name: 'main', image: 'example.com/database:1' }],
      serviceAccountName: 'annotation-guard',
    },
  ],
  ['PersistentVolumeClaim', { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }],
])(
  "Zalando's operator keeps its keys on a %s where it holds nothing else",
  async ([kind, spec], { ns, expect }) => {
    const guard = await ns.startGuard({ config: { ...STRICT, kinds: [kind] } });
    await ns.create(
      { kind, metadata: { name: 'db-0', labels: { application: 'spilo' } }, spec },
      'kube-controller-manager',
    );
    await ns.annotate(kind, 'db-0', { [KEY]: 'inherited' }, 'postgres-operator');
    await ns.annotate(kind, 'db-0', { 'scanner.example.net/seen': 'x' }, 'scanner');
    await guard.waitForLog({ event: 'removed' });
    expect(await ns.annotations(kind, 'db-0')).toEqual({ [KEY]: 'inherited' });
  },
);

test.concurrent.for([
  [
    'Pod',
    { containers: [{ name: 'main', image: 'example.com/db:1' }], serviceAccountName: 'annotation-guard' },
  ],
  ['PersistentVolumeClaim', { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }],
])(
  'an operator that is in no table keeps its keys on a %s that Kubernetes made, at admission too',
  async ([kind, spec], { ns, expect }) => {
    const config = { ...STRICT, kinds: [kind], rules: [{ keys: ['scanner.example.net/*'] }] };
    const guard = await ns.startGuardWithWebhook({ config });
    await ns.create({ kind, metadata: { name: 'db-0' }, spec }, 'kube-controller-manager');
    await ns.annotate(kind, 'db-0', { [KEY]: 'primary' }, 'ledger-operator');
    await ns.annotate(kind, 'db-0', { 'scanner.example.net/seen': 'x' }, 'scanner');
    await guard.waitForLog({ event: 'foreign', keys: [KEY] });
    expect(await ns.annotations(kind, 'db-0')).toEqual({ [KEY]: 'primary' });
    expect((await scan(ns, config)).findings).toMatchObject([{ key: KEY, action: 'report' }]);
  },
);

test.concurrent.for(['kustomize-controller', 'argocd-controller'])(
  'a key that %s applied on its own stays',
  async (manager, { ns, expect }) => {
    const guard = await ns.startGuardWithWebhook({ config: STRICT });
    await ns.create(statefulSet('db'), 'operator');
    const manifest = {
      apiVersion: 'apps/v1',
      kind: 'StatefulSet',
      metadata: { name: 'db', annotations: { [KEY]: 'x' } },
    };
    bodyOrFail(
      await ns.plane.api('PATCH', ns.path('StatefulSet', 'db'), manifest, {
        manager,
        contentType: 'application/apply-patch+yaml',
      }),
    );
    await ns.create(statefulSet('sentinel', { annotations: KAPPNAV }), 'operator');
    await waitFor(isClean(ns, 'sentinel'));
    expect(guard.logged({ event: 'removing', object: /db$/ })).toEqual([]);
    expect(await ns.annotations('StatefulSet', 'db')).toEqual({ [KEY]: 'x' });
  },
);

test.concurrent(
  "unlisted lets a CI tool's restart stamp into the pod template, and reports it",
  async ({ ns, expect }) => {
    const guard = await ns.startGuardWithWebhook({ config: STRICT });
    await ns.create(statefulSet('db'), 'operator');
    const annotations = { 'ci.example.com/deployed': '42' };
    const { spec } = await ns.patch(
      'StatefulSet',
      'db',
      { spec: { template: { metadata: { annotations } } } },
      'ci',
    );
    expect(spec.template.metadata.annotations).toEqual(annotations);
    await guard.waitForLog({ event: 'foreign', keys: Object.keys(annotations) });
  },
);

test.concurrent.for([
  ['a template label', { template: { metadata: { labels: { injected: 'true' } } } }],
  ['a spec field', { minReadySeconds: 5 }],
])('a tool that also writes %s has its key reported, and not removed', async ([, spec], { ns, expect }) => {
  const guard = await ns.startGuardWithWebhook({ config: STRICT });
  await ns.create(statefulSet('db', { annotations: { 'example.com/own': '1' } }), 'operator');
  await ns.patch('StatefulSet', 'db', { metadata: { annotations: { [KEY]: 'x' } }, spec }, 'a-tool');
  expect(await guard.waitForLog({ event: 'foreign' })).toMatchObject({
    keys: [KEY],
    writers: ['a-tool'],
    owner: 'operator',
  });
  expect(await ns.annotations('StatefulSet', 'db')).toEqual({ 'example.com/own': '1', [KEY]: 'x' });
  const { findings } = await scan(ns, STRICT);
  expect(findings).toMatchObject([{ key: KEY, verdict: 'foreign', action: 'report' }, { verdict: 'owner' }]);
});

test.concurrent("a key in the domain of a resource's own API group stays", async ({ ns, expect }) => {
  await ns.plane.installCrd(looseCrd('compute.own-group.dev', 'v1', 'Pool'));
  const guard = await ns.startGuard({ config: { ...STRICT, kinds: ['pools.compute.own-group.dev'] } });
  await ns.create(
    { apiVersion: 'compute.own-group.dev/v1', kind: 'Pool', metadata: { name: 'a' }, spec: { size: 1 } },
    'helm',
  );
  await ns.annotate('Pool', 'a', { 'own-group.dev/hash': '1' }, 'its-controller');
  await ns.annotate('Pool', 'a', { [KEY]: 'x' }, 'scanner');
  await guard.waitForLog({ event: 'removed' });
  expect(await ns.annotations('Pool', 'a')).toEqual({ 'own-group.dev/hash': '1' });
});
