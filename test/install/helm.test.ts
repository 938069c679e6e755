import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually, KAPPNAV, sandbox, statefulSet, staysTrue } from '../support/index.ts';
import {
  bringCertificate,
  contentsOf,
  expectConfined,
  expectPrevention,
  HAS_ADMIN_ROLE,
  installOptionalCrds,
  registrationPath,
  routeWebhook,
  tenantKubeconfig,
  testOnOwnPlane,
} from './cluster.ts';
import { expectRemoval, startPod } from './kubelet.ts';
import { CHART, helm, HELM, MANIFESTS, outputOf, saved } from './tools.ts';

const test = testOnOwnPlane();

function release(ns, { major, kubeconfig = ns.plane.kubeconfig } = {}) {
  const run = (...args) => outputOf(helm([...args, '-n', ns.name], { major, kubeconfig }));
  return {
    install: (values = {}) => run('install', 'guard', CHART, '-f', saved(values)),
    upgrade: (values = {}) => run('upgrade', 'guard', CHART, '--reset-values', '-f', saved(values)),
    run,
    uninstall: () => run('uninstall', 'guard'),
    async expectNoDrift() {
      const diff = ['diff', '--server-side', '--force-conflicts', '--field-manager=drift', '-f', '-'];
      expect(await ns.plane.kubectl(diff, await run('get', 'manifest', 'guard'))).toMatchObject({
        code: 0,
        stdout: '',
      });
    },
  };
}

describe.skipIf(!HELM[4])('a release', () => {
  test.for([3, 4])(
    'goes from audit to enforce, scales and is uninstalled by Helm %i',
    async (major, { ns }) => {
      const guard = release(ns, { major });
      expect(await guard.install({ config: { mode: 'audit' } })).toContain('in audit mode');
      await expectConfined(ns);
      const pod = await startPod(ns);
      await ns.create(statefulSet('early'), 'operator');
      await ns.annotate('StatefulSet', 'early', KAPPNAV, 'kappnav');
      await pod.waitForLog({ msg: /early/ });
      expect(await ns.annotations('StatefulSet', 'early')).toEqual(KAPPNAV);

      await guard.upgrade();
      await eventually(async () => expect(await ns.annotations('StatefulSet', 'early')).toEqual({}));
      expect(
        (await ns.get('Deployment', 'annotation-guard')).spec.template.metadata.annotations,
      ).toBeUndefined();
      expect(pod.logged({ event: 'patch-failed' })).toEqual([]);
      expect(await pod.stop()).toBe(0);
      await guard.expectNoDrift();

      await guard.upgrade({ replicas: 2 });
      const pods = await Promise.all([startPod(ns), startPod(ns)]);
      await expectRemoval(ns);
      expect(pods.filter((each) => each.logged({ event: 'leading' }).length > 0)).toHaveLength(1);
      expect(await contentsOf(ns)).toContain('PodDisruptionBudget/annotation-guard');
      await guard.expectNoDrift();
      await Promise.all(pods.map((each) => each.stop()));

      await guard.upgrade({ replicas: 1 });
      expect((await ns.get('Deployment', 'annotation-guard')).spec.strategy).toEqual({ type: 'Recreate' });
      await guard.uninstall();
      expect(await contentsOf(ns)).toEqual(['ConfigMap/annotation-guard-state', 'Lease/annotation-guard']);
    },
  );

  test.for([
    [3, '# Ours.\nmode: audit\nallow: [{ keys: [a.example.com/b] }]\nrules: []\n'],
    // This one is laid out as the chart writes inline values.
    [4, 'allow:\n- keys:\n  - a.example.com/b\nmode: audit\nrules: []\nversion: 1\n'],
  ])(
    'keeps a configuration file from being erased by one --set of Helm %i',
    async ([major, text], { ns }) => {
      const { run } = release(ns, { major });
      const upgrade = (...args) => run('upgrade', 'guard', CHART, '--reuse-values', ...args);
      const installed = async () => (await ns.get('ConfigMap', 'annotation-guard')).data['config.yaml'];
      await run('install', 'guard', CHART, '--set-file', `config=${saved(text)}`);

      await expect(upgrade('--set', 'config.mode=enforce')).rejects.toThrow(/erase allow, rules.*--set-file/);
      await upgrade('--set', 'replicas=2');
      expect(await installed()).toBe(text);

      const enforcing = text.replace('audit', 'enforce');
      await upgrade('--set-file', `config=${saved(enforcing)}`);
      expect(await installed()).toBe(enforcing);

      await release(ns, { major }).upgrade({ config: { mode: 'audit', allow: [], rules: [] } });
      await upgrade('--set', 'config.mode=enforce');
      expect(await installed()).toBe('allow: []\nmode: enforce\nrules: []\nversion: 1\n');
    },
  );

  test('keeps one --set from erasing a part of the only field of a file', async ({ ns }) => {
    const { run } = release(ns);
    const text = 'unlisted: { action: report, managers: [sweeper] }\n';
    await run('install', 'guard', CHART, '--set-file', `config=${saved(text)}`);
    const upgrade = run(
      'upgrade',
      'guard',
      CHART,
      '--reuse-values',
      '--set',
      'config.unlisted.action=remove',
    );
    await expect(upgrade).rejects.toThrow('erase unlisted.managers');
  });

  test('for many namespaces has one webhook, and takes up another by an upgrade', async ({ ns, other }) => {
    const [third, caBundle] = [await sandbox(ns.plane), await bringCertificate(ns, 'brought')];
    const guard = release(ns);
    await guard.install({
      namespaces: [other.name],
      webhook: { enabled: true, existingSecret: 'brought', caBundle },
    });
    const first = await startPod(ns);
    await expectRemoval(other);
    await guard.expectNoDrift();

    await guard.run(
      'upgrade',
      'guard',
      CHART,
      '--reuse-values',
      '--set',
      `namespaces={${other.name},${third.name}}`,
    );
    const second = await startPod(ns);
    await first.stop();
    await expectRemoval(third);
    await routeWebhook(ns, second);
    for (const each of [other, third]) await expectPrevention(each);
    await guard.uninstall();
    expect((await third.get('Role')).items).toEqual([]);
  });

  test('for a selector guards a namespace that is labelled and bound as its notes say', async ({
    ns,
    other,
  }) => {
    const matchExpressions = [
      { key: 'tier', operator: 'In', values: [ns.name, 'gold'] },
      { key: 'unguarded', operator: 'DoesNotExist' },
    ];
    const notes = await release(ns).install({ namespaceSelector: { matchExpressions } });
    await startPod(ns);
    const bind = /kubectl (create rolebinding .*) NAMESPACE/.exec(notes)[1].split(' ');
    await outputOf(ns.plane.kubectl([...bind, other.name]));
    await other.label({ tier: ns.name });
    await expectRemoval(other);
  });

  test.for(['list', 'selector'])(
    'that narrows its %s and starts to enforce takes nothing from a namespace that it drops',
    async (by, { ns, other }) => {
      const dropped = await sandbox(ns.plane);
      for (const each of [other, dropped]) {
        await each.create(statefulSet('db'), 'operator');
        await each.annotate('StatefulSet', 'db', KAPPNAV, 'kappnav');
      }
      const choosing = (...namespaces) => {
        const values = namespaces.map(({ name }) => name);
        const matchExpressions = [{ key: 'kubernetes.io/metadata.name', operator: 'In', values }];
        return by === 'list'
          ? { namespaces: values }
          : { namespaceSelector: { matchExpressions }, rbac: { bindClusterWide: true } };
      };
      await release(ns).install({ ...choosing(other, dropped), config: { mode: 'audit' } });
      const old = await startPod(ns);
      await old.waitForLog({ event: 'polluted', namespace: dropped.name });

      await release(ns).upgrade({ ...choosing(other), config: { mode: 'enforce' } });
      await old.waitForLog({ event: 'config-reloaded', mode: 'enforce' });
      await old.waitForLog({ event: 'namespaces-changed' });
      if (by === 'list') await old.waitForLog({ event: 'removed', namespace: other.name });
      else await staysTrue(() => old.logged({ event: 'removing' }).length === 0, 1500);
      await old.stop();
      await startPod(ns);
      await eventually(async () => expect(await other.annotations('StatefulSet', 'db')).toEqual({}));
      expect(await dropped.annotations('StatefulSet', 'db')).toEqual(KAPPNAV);
    },
  );

  test('for a selector is joined by a new namespace with a label and a manifest', async ({ ns }) => {
    await release(ns).install({ namespaceSelector: { matchLabels: { 'annotation-guard': 'on' } } });
    const pod = await startPod(ns);
    const manifest = readFileSync(join(MANIFESTS, 'examples/many-namespaces/join.yaml'), 'utf8');
    await outputOf(ns.plane.kubectl(['create', 'namespace', 'shop']));
    await outputOf(ns.plane.kubectl(['apply', '-f', '-'], manifest.replaceAll('platform', ns.name)));
    await outputOf(ns.plane.kubectl(['label', 'namespace', 'shop', 'annotation-guard=on']));
    const polluted = statefulSet('db', { annotations: KAPPNAV });
    await ns.plane.api('POST', '/apis/apps/v1/namespaces/shop/statefulsets', polluted);
    await pod.waitForLog({ event: 'removed', namespace: 'shop' });
  });

  test.for([3, 4])(
    'is upgraded by Helm %i after a listed namespace is deleted',
    async (major, { ns, other }) => {
      const [leaving, gone] = [await sandbox(ns.plane), await sandbox(ns.plane)];
      const values = { namespaces: [other.name, leaving.name, gone.name] };
      const guard = release(ns, { major });
      await guard.install(values);
      // No namespace controller runs here, so this does its work.
      for (const { name } of [leaving, gone]) {
        await ns.plane.api('DELETE', `/api/v1/namespaces/${name}`);
        await outputOf(ns.plane.kubectl(['delete', 'roles,rolebindings', '--all', '-n', name]));
      }
      await ns.plane.api('PUT', `/api/v1/namespaces/${gone.name}/finalize`, {
        metadata: { name: gone.name },
      });

      expect(await guard.upgrade(values)).toContain(`got no Role: ${leaving.name},${gone.name}.`);
      expect((await other.get('Role')).items).toHaveLength(1);
    },
  );

  test('has a webhook of its own, which outlives that of another namespace', async ({ ns, other }) => {
    const pods = [];
    for (const each of [ns, other]) {
      const caBundle = await bringCertificate(each, 'brought');
      await release(each).install({ webhook: { enabled: true, existingSecret: 'brought', caBundle } });
      await expectConfined(each);
      pods.push(await startPod(each));
      await release(each).expectNoDrift();
      await routeWebhook(each, pods.at(-1));
    }
    await expectPrevention(ns);
    await release(ns).uninstall();
    expect((await ns.plane.api('GET', registrationPath(ns))).status).toBe(404);

    await expectPrevention(other);
    await pods[1].kill();
    const { metadata } = await other.annotate('StatefulSet', 'prevented', KAPPNAV, 'kappnav');
    expect(metadata.annotations, 'a dead guard blocks nobody').toEqual(KAPPNAV);
  });

  test("with every option is accepted, and takes its Role in the operator's namespace with it", async ({
    ns,
  }) => {
    await installOptionalCrds(ns.plane);
    const operator = await sandbox(ns.plane);
    const guard = release(ns);
    await guard.install({
      config: {
        kinds: ['sts', 'kafkas.kafka.strimzi.io'],
        tag: { strimzi: {}, zalando: { namespace: operator.name, name: 'pg' } },
      },
      replicas: 2,
      webhook: { enabled: true, certManager: { enabled: true }, clientCaSecret: 'clients' },
      monitoring: { serviceMonitor: true, rules: true, dashboard: true },
      networkPolicy: { enabled: true, metricsFrom: [] },
    });
    await expectConfined(ns);
    await guard.expectNoDrift();
    expect(await operator.get('Role', `annotation-guard-zalando-${ns.name}`)).toBeDefined();
    await guard.uninstall();
    expect(await operator.get('Role', `annotation-guard-zalando-${ns.name}`)).toBeUndefined();
    expect(await contentsOf(ns)).toEqual([]);
  });

  test.skipIf(!HAS_ADMIN_ROLE)("can be a tenant's, who holds only the admin role", async ({ ns }) => {
    const guard = release(ns, { kubeconfig: await tenantKubeconfig(ns) });
    expect(await guard.install({ tenant: true })).toContain('outside: { selector');
    const rules = [{ keys: Object.keys(KAPPNAV), outside: { selector: 'app.kubernetes.io/part-of=shop' } }];
    await guard.upgrade({ tenant: true, replicas: 2, networkPolicy: { enabled: true }, config: { rules } });
    await expectConfined(ns);
    await startPod(ns);
    await expectRemoval(ns);
    await expect(guard.upgrade({ tenant: false })).rejects.toThrow('app.k8s.io');
    await guard.uninstall();
  });
});
