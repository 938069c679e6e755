/** The incidents that stored objects show, from `scan -A` to their end. The operators and Argo CD are models. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { flowing, pasteTwice } from '../risks/setup.ts';
import { bodyOrFail, looseCrd, runCli, sandbox, startControlPlane, statefulSet } from '../support/index.ts';

// A view of every namespace needs a control plane that no other file shares.
let plane;
beforeAll(async () => {
  plane = await startControlPlane({ applicationCrd: false });
  await plane.installCrd(looseCrd('psmdb.percona.com', 'v1-12-0', 'PerconaServerMongoDB'));
  await plane.installCrd(looseCrd('argoproj.io', 'v1alpha1', 'Application'));
  await plane.installCrd(looseCrd('kafka.strimzi.io', 'v1beta2', 'Kafka'));
});
afterAll(() => plane?.stop());

const scan = (...args) => runCli(['scan', '-A', '--kubeconfig', plane.kubeconfig, ...args]);

async function reported() {
  const { code, stdout, stderr } = await scan('-o', 'json');
  expect([code, stderr]).toEqual([0, '']);
  const { risks, findings, unknown } = JSON.parse(stdout);
  return [...risks, ...findings, ...unknown];
}

test("an annotation that was deleted from Percona's resource leaves the pod template", async () => {
  const ns = await sandbox(plane);
  const type = { apiVersion: 'psmdb.percona.com/v1-12-0', kind: 'PerconaServerMongoDB' };
  const declaring = (annotations) => ({ crVersion: '1.12.0', replsets: [{ name: 'rs0', annotations }] });
  const { metadata } = await ns.create({
    ...type,
    metadata: { name: 'docs' },
    spec: declaring({ kept: '1', deleted: '2' }),
  });
  const manager = 'percona-server-mongodb-operator';
  await ns.create(
    statefulSet('docs-rs0', { ownerReferences: [{ ...type, name: 'docs', uid: metadata.uid }] }),
    manager,
  );
  /** Up to 1.12, the operator merges what is declared into the template that it finds. */
  async function reconcile() {
    const [{ annotations }] = (await ns.get(type.kind, 'docs')).spec.replsets;
    const patch = { spec: { template: { metadata: { annotations } } } };
    return (await ns.patch('StatefulSet', 'docs-rs0', patch, manager)).spec.template.metadata.annotations;
  }
  await reconcile();
  expect(await reported()).toEqual([]);

  await ns.patch(type.kind, 'docs', { spec: declaring({ kept: '1' }) });
  expect(await reconcile()).toEqual({ kept: '1', deleted: '2' });
  const found = await reported();
  expect(found).toMatchObject([{ name: 'docs-rs0', key: 'deleted', verdict: 'stale' }]);

  await pasteTwice(plane, found[0].remedy);
  expect(await reconcile()).toEqual({ kept: '1' });
  expect(await reported()).toEqual([]);
});

test("Argo CD stops counting Strimzi's ClusterRoleBinding as its own", async () => {
  const [argo, ns] = [await sandbox(plane, 'argocd'), await sandbox(plane, 'platform')];
  await argo.create({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: { name: 'bus' } });
  await ns.create({ apiVersion: 'kafka.strimzi.io/v1beta2', kind: 'Kafka', metadata: { name: 'bus' } });
  const name = 'strimzi-platform-bus-kafka-init';
  const path = `/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/${name}`;
  const labels = {
    'app.kubernetes.io/instance': 'bus',
    'app.kubernetes.io/managed-by': 'strimzi-cluster-operator',
    'strimzi.io/cluster': 'bus',
    'strimzi.io/kind': 'Kafka',
  };
  /** Strimzi writes the binding with its template's annotations. Argo CD then tracks it by the label. */
  async function isOutOfSync() {
    const { annotations } =
      (await ns.get('Kafka', 'bus')).spec?.kafka.template.clusterRoleBinding.metadata ?? {};
    const binding = {
      metadata: { name, labels, annotations },
      roleRef: { kind: 'ClusterRole', name: 'broker' },
    };
    const { metadata } = bodyOrFail(
      await plane.api('PUT', path, binding, { manager: 'strimzi-cluster-operator' }),
    );
    return metadata.annotations?.['argocd.argoproj.io/compare-options'] !== 'IgnoreExtraneous';
  }

  expect(await isOutOfSync()).toBe(true);
  const found = await reported();
  const about = { kind: 'ClusterRoleBinding', name, key: 'app.kubernetes.io/instance' };
  expect(found).toMatchObject([
    { ...about, effect: 'drift' },
    { ...about, verdict: 'mistracked', reason: expect.stringContaining('ignoreDifferences cannot help') },
  ]);

  await pasteTwice(plane, found[0].remedy);
  expect(await isOutOfSync()).toBe(false);
  expect(await reported()).toEqual([]);
});

test('a CRD that kubectl calls "configured" each time becomes "unchanged"', async () => {
  const crd = looseCrd('kafka.strimzi.io', 'v1beta2', 'KafkaTopic');
  const column = { name: 'Partitions', type: 'integer', jsonPath: '.spec.partitions', priority: 0 };
  crd.spec.versions[0].additionalPrinterColumns = [column];
  async function secondApply() {
    const apply = () => plane.kubectl(['apply', '-f', '-'], JSON.stringify(crd));
    await apply();
    return (await apply()).stdout.trim().split(' ')[1];
  }

  expect(await secondApply()).toBe('configured');
  expect(await reported()).toMatchObject([
    {
      name: crd.metadata.name,
      field: 'other',
      key: 'spec.versions[v1beta2].additionalPrinterColumns[Partitions].priority',
      effect: 'drift',
      remedy: expect.stringContaining('Take the field out of the manifest'),
    },
  ]);
  expect(flowing((await scan()).stdout)).toContain(
    'drift CustomResourceDefinition spec.versions[].additionalPrinterColumns[].priority, on kafkatopics',
  );

  delete column.priority;
  expect(await secondApply()).toBe('unchanged');
  expect(await reported()).toEqual([]);
});
