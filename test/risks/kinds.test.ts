/** Each kind of risk, and its harmless twin, on objects whose managedFields the real API server wrote. */
import { describe } from 'vitest';
import { fileWith } from '../inspect/setup.ts';
import { test } from '../support/fixtures.ts';
import { looseCrd, statefulSet } from '../support/index.ts';
import { apply, inTemplate, ownedBy, RESTARTED, risksIn, scanned, service } from './setup.ts';

const NOTE = 'example.com/note';
const ROLE = 'eks.amazonaws.com/role-arn';

describe('an operator that no table lists', () => {
  const cache = (marks) => statefulSet('db', { ...ownedBy('cache.example.org/v1', 'Cache'), ...marks });

  test.concurrent(
    'is named, and is taken to strip the pod template but not the metadata',
    async ({ ns, expect }) => {
      await ns.create(cache(), 'manager');
      await ns.annotate('StatefulSet', 'db', { [NOTE]: 'x' }, 'tool');
      await inTemplate(ns, { annotations: { [NOTE]: 'x' }, labels: { mesh: 'on' } }, 'tool');
      const common = { effect: 'restart', basis: 'inferred', owner: 'the Cache operator', writers: ['tool'] };
      expect((await scanned(ns)).risks).toMatchObject([
        { ...common, key: NOTE, field: 'template.annotations' },
        { ...common, key: 'mesh', field: 'template.labels' },
      ]);
    },
  );

  test.concurrent('keeps every key if it uses server-side apply', async ({ ns, expect }) => {
    await apply(ns, cache(), 'cache-operator');
    await inTemplate(ns, { annotations: { [RESTARTED]: 'now' } }, 'kubectl-rollout');
    expect(await risksIn(ns)).toEqual([]);
  });

  test.concurrent('drops only what is needed, if it diffs against its last write', async ({ ns, expect }) => {
    await ns.create(cache({ annotations: { 'example.org/last-applied': '{}' } }), 'manager');
    await ns.annotate('StatefulSet', 'db', { [NOTE]: 'x', 'downscaler/original-replicas': '3' }, 'tool');
    expect(await risksIn(ns)).toEqual(['downscaler/original-replicas lost']);
  });

  test.concurrent('is no risk to a key that has outlived one of its writes', async ({ ns, expect }) => {
    await ns.create(cache(), 'manager');
    await inTemplate(ns, { annotations: { [NOTE]: 'x' } }, 'tool');
    const { managedFields } = (await ns.get('StatefulSet', 'db')).metadata;
    const older = managedFields.map((entry) =>
      entry.manager === 'tool' ? { ...entry, time: '2020-01-01T00:00:00Z' } : entry,
    );
    await ns.patch('StatefulSet', 'db', { metadata: { managedFields: older } });
    expect(await risksIn(ns)).toEqual([]);
  });

  test.concurrent('is told from a writer that has the same manager name', async ({ ns, expect }) => {
    await ns.create(cache({ templateAnnotations: { 'cache.example.org/hash': '1' } }), 'manager');
    await inTemplate(ns, { annotations: { 'secrets.doppler.com/secretsupdate.db': '1' } }, 'manager');
    expect((await scanned(ns)).risks).toMatchObject([
      { tool: 'Doppler', effect: 'restart', remedy: expect.stringContaining('secrets.doppler.com/reload') },
    ]);
  });

  test.concurrent('is not made up for an object that a person created', async ({ ns, expect }) => {
    await ns.create(
      statefulSet('db', { labels: { 'app.kubernetes.io/managed-by': 'data-team' } }),
      'kubectl-create',
    );
    await inTemplate(ns, { annotations: { [NOTE]: 'x' } }, 'tool');
    expect(await risksIn(ns)).toEqual([]);
  });
});

test.concurrent('a risk does not depend on the configuration', async ({ ns, expect }) => {
  await ns.create(statefulSet('db', { labels: { application: 'spilo' } }), 'postgres-operator');
  await ns.annotate('StatefulSet', 'db', { [NOTE]: 'x', 'kubernetes.io/change-cause': 'x' }, 'tool');
  await ns.patch('StatefulSet', 'db', { metadata: { labels: { team: 'a' } } }, 'tool');
  const { risks, findings } = await scanned(ns, '-c', fileWith('allow: [{ keys: ["example.com/*"] }]'));
  expect(findings).toEqual([]);
  expect(risks.map(({ key, effect }) => `${key} ${effect}`)).toEqual([
    `${NOTE} recreate`,
    'kubernetes.io/change-cause recreate',
  ]);
});

test.concurrent(
  'a key without a manager came at admission, unless older writes went unrecorded',
  async ({ ns, expect }) => {
    const spilo = { labels: { application: 'spilo' }, annotations: { [NOTE]: 'x' } };
    const { metadata } = await ns.create(statefulSet('db', spilo), 'postgres-operator');
    delete metadata.managedFields[0].fieldsV1['f:metadata']['f:annotations'];
    await ns.patch('StatefulSet', 'db', { metadata: { managedFields: metadata.managedFields } });
    expect((await scanned(ns)).risks).toMatchObject([
      { key: NOTE, reason: expect.stringContaining('admission') },
    ]);

    await ns.patch('StatefulSet', 'db', { metadata: { managedFields: [{}] } });
    expect(await risksIn(ns)).toEqual([]);
    await apply(ns, statefulSet('db', { labels: spilo.labels }), 'postgres-operator');
    expect(await risksIn(ns)).toEqual([]);
  },
);

describe('a key with two writers', () => {
  const versioned = statefulSet('db', { labels: { app: 'db' }, annotations: { version: '1' } });

  test.concurrent('is a conflict where the next apply really fails', async ({ ns, expect }) => {
    await ns.create(versioned, 'bumper');
    await apply(ns, versioned, 'helm');
    expect(await risksIn(ns)).toEqual(['version conflict']);
    await expect(apply(ns, statefulSet('db', { annotations: { version: '2' } }), 'helm')).rejects.toThrow(
      /conflict/i,
    );
  });

  test.concurrent(
    'is no risk where a deployer that forces has taken over from kubectl',
    async ({ ns, expect }) => {
      await ns.create(versioned, 'kubectl-client-side-apply');
      await apply(ns, versioned, 'argocd-controller');
      expect(await risksIn(ns)).toEqual([]);
    },
  );

  test.concurrent(
    "is a fight where both keep their manifest in kubectl's annotation",
    async ({ ns, expect }) => {
      const record = 'kubectl.kubernetes.io/last-applied-configuration';
      await ns.create(statefulSet('db', { annotations: { [record]: '{}' } }), 'kubectl-client-side-apply');
      expect(await risksIn(ns)).toEqual([]);
      await ns.annotate('StatefulSet', 'db', { [record]: '{"a":1}' }, 'crossplane-kubernetes-provider');
      expect(await risksIn(ns)).toEqual([`${record} fight`]);
    },
  );
});

test.concurrent("a copied prune label is a risk, where the deployer's own is not", async ({ ns, expect }) => {
  const labels = { 'tanka.dev/environment': 'prod', 'argocd.argoproj.io/instance': 'shop' };
  await ns.create(statefulSet('deployed', { labels }), 'argocd-controller');
  await ns.create(statefulSet('child', { labels, ...ownedBy('example.org/v1', 'Cache') }), 'manager');
  await ns.create(statefulSet('orphan', { labels: { 'argocd.argoproj.io/instance': 'shop' } }), 'generator');
  expect((await scanned(ns)).risks).toMatchObject([
    { name: 'child', owner: 'Tanka', effect: 'recreate' },
    { name: 'orphan', owner: 'Argo CD', effect: 'drift' },
  ]);
});

test.concurrent(
  "a resource's own controller keeps all of its keys, and a third party does not",
  async ({ ns, expect }) => {
    await ns.plane.installCrd(looseCrd('pools.example.dev', 'v1', 'Pool'));
    await ns.create(
      { apiVersion: 'pools.example.dev/v1', kind: 'Pool', metadata: { name: 'a' }, spec: { size: 1 } },
      'HashiCorp',
    );
    await ns.annotate('Pool', 'a', { 'example.dev/hash': '1', 'elsewhere.test/migrated': '1' }, 'pooler');
    await ns.annotate('Pool', 'a', { [NOTE]: 'x' }, 'tool');
    const { risks, findings } = await scanned(
      ns,
      '--kinds',
      'pools.pools.example.dev',
      '-c',
      fileWith('unlisted: { action: remove }'),
    );
    expect(findings).toMatchObject([{ key: NOTE, action: 'remove' }]);
    expect(risks).toMatchObject([{ key: NOTE, effect: 'drift', owner: 'Terraform' }]);
  },
);

test.concurrent(
  "Terraform's manifests get computed_fields, and only for the pod template",
  async ({ ns, expect }) => {
    await apply(ns, statefulSet('db'), 'Terraform');
    await ns.annotate('StatefulSet', 'db', { [NOTE]: 'x' }, 'tool');
    await inTemplate(ns, { annotations: { [RESTARTED]: 'now' } }, 'kubectl-rollout');
    const { risks } = await scanned(ns);
    expect(risks).toMatchObject([{ key: RESTARTED, effect: 'drift' }]);
    expect(risks[0].remedy).toContain(
      '"metadata.annotations", "metadata.labels", "spec.template.metadata.annotations"',
    );
    expect(risks[0].remedy).not.toContain('ignore_');
  },
);

describe('Strimzi', () => {
  const kafka = ownedBy('kafka.strimzi.io/v1beta2', 'Kafka', 'events');

  test.concurrent('wipes a cloud role until it uses server-side apply', async ({ ns, expect }) => {
    const account = (name) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, ...kafka } });
    await ns.create(account('events-kafka'), 'okhttp');
    await apply(ns, account('events-zookeeper'), 'strimzi-kafka-operator');
    for (const name of ['events-kafka', 'events-zookeeper'])
      await ns.annotate('ServiceAccount', name, { [ROLE]: 'arn' }, 'iam');
    const { risks } = await scanned(ns, '--kinds', 'sa');
    expect(risks).toMatchObject([{ name: 'events-kafka', effect: 'lost' }]);
    expect(risks[0].remedy).toContain('spec.kafka.template.serviceAccount');
    expect(risks[0].remedy).not.toMatch(/action: remove|leave this object alone/);
  });

  test.concurrent(
    "spares Rancher's key on an external Service only, and rolls over a label",
    async ({ ns, expect }) => {
      for (const [name, type] of [
        ['events-kafka-0', 'NodePort'],
        ['events-kafka-bootstrap', 'ClusterIP'],
      ]) {
        await ns.create(service(name, kafka, type), 'okhttp');
        await ns.annotate('Service', name, { 'field.cattle.io/publicEndpoints': '[]' }, 'rancher');
      }
      await ns.create(statefulSet('events-kafka', kafka), 'okhttp');
      await ns.patch('StatefulSet', 'events-kafka', { metadata: { labels: { team: 'a' } } }, 'tool');
      expect((await scanned(ns, '--kinds', 'sts,svc')).risks).toMatchObject([
        { kind: 'StatefulSet', field: 'labels', effect: 'restart' },
        {
          name: 'events-kafka-bootstrap',
          effect: 'fight',
          remedy: expect.stringContaining('Upgrade Strimzi'),
        },
      ]);
    },
  );
});

test.concurrent.for([
  ['Rook', 'ceph.rook.io/v1', ['cloud.google.com/neg lost', `${NOTE} fight`]],
  ['cass-operator', 'cassandra.datastax.com/v1beta1', ['cloud.google.com/neg lost']],
  ['Altinity', 'clickhouse.altinity.com/v1', []],
])("%s's Service has its own risks", async ([, apiVersion, expected], { ns, expect }) => {
  await ns.create(service('db', ownedBy(apiVersion, 'Cluster')), 'manager');
  await ns.annotate('Service', 'db', { [NOTE]: 'x', 'cloud.google.com/neg': '{}' }, 'tool');
  expect(await risksIn(ns, '--kinds', 'svc')).toEqual(expected);
});

test.concurrent(
  "KEDA's own label on its autoscaler is no risk, and the one that it copies names its filter",
  async ({ ns, expect }) => {
    const labels = { 'scaledobject.keda.sh/name': 'db', 'tanka.dev/environment': 'prod' };
    const metadata = { name: 'keda-hpa-db', labels, ...ownedBy('keda.sh/v1alpha1', 'ScaledObject') };
    const spec = {
      maxReplicas: 2,
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'db' },
    };
    await ns.create(
      { apiVersion: 'autoscaling/v1', kind: 'HorizontalPodAutoscaler', metadata, spec },
      'keda',
    );
    expect((await scanned(ns, '--kinds', 'hpa')).risks).toMatchObject([
      { key: 'tanka.dev/environment', remedy: expect.stringContaining('hpa-excluded-labels') },
    ]);
  },
);

test.concurrent(
  'the general instance label is a risk only while Argo CD tracks that name by label',
  async ({ ns, expect }) => {
    const labels = { 'app.kubernetes.io/instance': ns.name };
    await ns.create(statefulSet('child', { labels }), 'cache-operator');
    expect(await risksIn(ns)).toEqual([]);
    await ns.create(statefulSet('db', { labels }), 'argocd-controller');
    expect((await scanned(ns)).risks).toMatchObject([{ name: 'child', effect: 'drift' }]);
    const id = `${ns.name}:apps/StatefulSet:${ns.name}/db`;
    await ns.annotate('StatefulSet', 'db', { 'argocd.argoproj.io/tracking-id': id }, 'argocd-controller');
    expect(await risksIn(ns)).toEqual([]);
  },
);

test.concurrent("a Namespace whose keys Fleet sets loses Rancher's project", async ({ ns, expect }) => {
  const patch = (metadata, manager) =>
    ns.plane.api('PATCH', `/api/v1/namespaces/${ns.name}`, { metadata }, { manager });
  const risks = async () =>
    JSON.parse((await ns.cli(['explain', `ns/${ns.name}`, '-o', 'json'])).stdout).risks;
  await patch({ annotations: { 'field.cattle.io/projectId': 'c:p', [NOTE]: 'x' } }, 'rancher');
  expect(await risks()).toEqual([]);
  await patch({ labels: { team: 'a' } }, 'fleetagent');
  expect(await risks()).toMatchObject([
    { effect: 'lost', remedy: expect.stringContaining('namespaceAnnotations') },
  ]);
});
