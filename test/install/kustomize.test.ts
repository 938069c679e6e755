import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { bodyOrFail, eventually } from '../support/index.ts';
import {
  bringCertificate,
  contentsOf,
  emptyNamespace,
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
import { MANIFESTS, outputOf, overlay, printedRoles, webhookOverlay } from './tools.ts';

const test = testOnOwnPlane();
const [BASE, TENANT] = [join(MANIFESTS, 'base'), join(MANIFESTS, 'tenant')];
const NO_DRIFT = { code: 0, stdout: '' };

test('the base guards a namespace, never drifts, and leaves only its state behind', async ({ ns }) => {
  await outputOf(ns.kubectl(['apply', '-k', BASE]));
  await expectConfined(ns);
  const guard = await startPod(ns);
  await expectRemoval(ns);
  for (const command of ['pause', 'resume']) await outputOf(ns.cli([command]));
  expect(await guard.stop()).toBe(0);

  expect(await ns.kubectl(['diff', '-k', BASE])).toMatchObject(NO_DRIFT);
  const again = await outputOf(ns.kubectl(['apply', '-k', BASE]));
  expect(
    again
      .trim()
      .split('\n')
      .map((line) => line.split(' ')[1]),
  ).toEqual(Array(7).fill('unchanged'));

  await outputOf(ns.kubectl(['delete', '-k', BASE]));
  expect(await contentsOf(ns)).toEqual([
    'ConfigMap/annotation-guard-control',
    'ConfigMap/annotation-guard-state',
  ]);
});

test('the base does not drift under server-side apply either', async ({ ns }) => {
  await outputOf(ns.kubectl(['apply', '--server-side', '-k', BASE]));
  await startPod(ns);
  await expectRemoval(ns);
  expect(await ns.kubectl(['diff', '--server-side', '-k', BASE])).toMatchObject(NO_DRIFT);
});

test.skipIf(!HAS_ADMIN_ROLE)(
  "a namespace's admin can install the tenant's form, and not the base",
  async ({ ns }) => {
    const asTenant = ['--kubeconfig', await tenantKubeconfig(ns)];
    await outputOf(ns.kubectl([...asTenant, 'apply', '-k', TENANT]));
    await expectConfined(ns);
    expect(await ns.kubectl([...asTenant, 'apply', '-k', BASE])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('app.k8s.io'),
    });

    // This cluster has the Application CRD, so the default rule waits for the missing Role.
    const guard = await startPod(ns, { ready: false });
    await eventually(async () =>
      expect(await guard.probe('/readyz')).toMatchObject({
        status: 503,
        body: expect.stringContaining('annotation-guard rbac'),
      }),
    );
    const items = (await printedRoles({}, ns.name)).filter(({ metadata }) =>
      metadata.name.endsWith('-applications'),
    );
    await outputOf(
      ns.kubectl(['apply', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
    );
    await expectRemoval(ns);
    expect(await ns.kubectl([...asTenant, 'diff', '-k', TENANT])).toMatchObject(NO_DRIFT);
  },
);

test('an install of the base takes every component, and does not drift once its CA is injected', async ({
  ns,
}) => {
  await installOptionalCrds(ns.plane);
  const example = parse(readFileSync(join(MANIFESTS, 'examples/overlay/kustomization.yaml'), 'utf8'));
  const folder = overlay({ ...example, namespace: ns.name });
  await outputOf(ns.kubectl(['apply', '-k', BASE]));
  await outputOf(ns.kubectl(['apply', '-k', folder]));
  await expectConfined(ns);

  // What cert-manager would do, by the names in the installed objects.
  const { metadata } = bodyOrFail(await ns.plane.api('GET', registrationPath(ns)));
  const [namespace, name] = metadata.annotations['cert-manager.io/inject-ca-from'].split('/');
  const { spec } = bodyOrFail(
    await ns.plane.api('GET', `/apis/cert-manager.io/v1/namespaces/${namespace}/certificates/${name}`),
  );
  expect(spec.dnsNames).toEqual([`annotation-guard-webhook.${ns.name}.svc`]);
  const injection = [
    {
      op: 'add',
      path: '/webhooks/0/clientConfig/caBundle',
      value: btoa(await bringCertificate(ns, spec.secretName)),
    },
  ];
  bodyOrFail(
    await ns.plane.api('PATCH', registrationPath(ns), injection, {
      contentType: 'application/json-patch+json',
      manager: 'cainjector',
    }),
  );

  // No receiver is there. The guard only does not start without the variable.
  await ns.create({
    kind: 'Secret',
    metadata: { name: 'annotation-guard-receivers' },
    stringData: { SLACK_WEBHOOK_URL: `${ns.plane.server}/slack` },
  });
  const guard = await startPod(ns);
  await guard.waitForLog({ event: 'leading' });
  await expectRemoval(ns);
  expect(await ns.kubectl(['diff', '-k', folder])).toMatchObject(NO_DRIFT);

  await routeWebhook(ns, guard);
  await expectPrevention(ns);
});

test('the webhook component serves two namespaces, one of them named like a number', async ({ ns }) => {
  const numeric = await emptyNamespace(ns.plane, '2024');
  const folders = [];
  for (const each of [ns, numeric]) {
    folders.push(webhookOverlay(each.name, btoa(await bringCertificate(each, 'annotation-guard-tls'))));
    await outputOf(each.kubectl(['apply', '-k', folders.at(-1)]));
  }
  await outputOf(ns.kubectl(['delete', '-k', folders[0]]));
  expect((await ns.plane.api('GET', registrationPath(ns))).status).toBe(404);

  await routeWebhook(numeric, await startPod(numeric));
  await expectPrevention(numeric);
  await numeric.close();
});

test('the API server refuses the webhook of an overlay that forgot the names', async ({ ns }) => {
  const folder = overlay({
    namespace: ns.name,
    resources: ['../../base'],
    components: ['../../components/webhook'],
  });
  expect(await ns.kubectl(['apply', '-k', folder])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('annotation-guard.NAMESPACE'),
  });
});
