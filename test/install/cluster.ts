import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, test as base, expect } from 'vitest';
import { parse } from 'yaml';
import {
  bodyOrFail,
  eventually,
  KAPPNAV,
  looseCrd,
  publicFile,
  runOrFail,
  sandbox,
  startControlPlane,
  statefulSet,
  waitFor,
  writeKubeconfig,
} from '../support/index.ts';
import { controlPlaneFolder } from '../support/programs.ts';
import { WEBHOOKS } from '../support/webhooks.ts';
import { outputOf } from './tools.ts';

/** The `admin` role is empty until kube-controller-manager fills it, and the envtest archive has none. */
export const HAS_ADMIN_ROLE = existsSync(join(await controlPlaneFolder(), 'kube-controller-manager'));

/** An empty namespace that enforces the restricted Pod Security level. */
export async function emptyNamespace(plane, name) {
  const ns = await sandbox(plane, name);
  await ns.delete('ServiceAccount', 'annotation-guard');
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  bodyOrFail(await plane.api('PATCH', `/api/v1/namespaces/${ns.name}`, { metadata: { labels } }));
  return Object.assign(ns, { kubectl: (args, input) => plane.kubectl(['-n', ns.name, ...args], input) });
}

/** A `test` whose fixtures `ns` and `other` are namespaces of a control plane that this file has to itself. */
export function testOnOwnPlane() {
  let starting;
  const plane = () =>
    (starting ??= startControlPlane({
      controllers: HAS_ADMIN_ROLE && 'clusterrole-aggregation',
      // The API server then looks for a webhook's endpoints, and never dials a cluster IP that leads nowhere.
      apiServerFlags: ['--enable-aggregator-routing=true'],
    }));
  afterAll(async () => (await starting)?.stop());
  const namespace = async ({ task }, use) => {
    const ns = await emptyNamespace(await plane());
    await use(ns);
    if (task.result?.state === 'fail') for (const guard of ns.guards) console.error(guard.transcript());
    await ns.close();
  };
  return base.extend({ ns: namespace, other: namespace });
}

/** cert-manager's own CRDs where they are at hand. The rest accept any content. */
export async function installOptionalCrds(plane) {
  for (const kind of ['Certificate', 'Issuer']) {
    const file = publicFile(`crds/cert-manager-${kind.toLowerCase()}s.yaml`);
    await plane.installCrd(
      file ? parse(readFileSync(file, 'utf8')) : looseCrd('cert-manager.io', 'v1', kind),
    );
  }
  for (const kind of ['ServiceMonitor', 'PrometheusRule'])
    await plane.installCrd(looseCrd('monitoring.coreos.com', 'v1', kind));
}

async function may(ns, account, resourceAttributes) {
  const spec = {
    user: `system:serviceaccount:${ns.name}:${account}`,
    groups: ['system:serviceaccounts', 'system:authenticated'],
    resourceAttributes: { namespace: ns.name, ...resourceAttributes },
  };
  return bodyOrFail(
    await ns.plane.api('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec }),
  ).status.allowed;
}

/** The kubeconfig of someone who holds the namespace's `admin` role and nothing else. */
export async function tenantKubeconfig(ns) {
  await ns.create({ kind: 'ServiceAccount', metadata: { name: 'tenant' } });
  await outputOf(
    ns.kubectl([
      'create',
      'rolebinding',
      'tenant',
      '--clusterrole=admin',
      `--serviceaccount=${ns.name}:tenant`,
    ]),
  );
  for (const [verb, group, resource] of [
    ['create', 'rbac.authorization.k8s.io', 'roles'],
    ['create', 'apps', 'deployments'],
    ['list', 'apps', 'statefulsets'],
  ])
    await waitFor(() => may(ns, 'tenant', { verb, group, resource }));
  const { token } = bodyOrFail(
    await ns.plane.api('POST', `${ns.path('ServiceAccount', 'tenant')}/token`, { spec: {} }),
  ).status;
  return writeKubeconfig(join(ns.dir, 'tenant'), { ...ns.plane, token, namespace: ns.name });
}

/** What holds for the pod and its account on every route. */
export async function expectConfined(ns) {
  const { template } = (await ns.get('Deployment', 'annotation-guard')).spec;
  const admit = (spec) =>
    ns.plane.api('POST', `${ns.path('Pod')}?dryRun=All`, { metadata: { name: 'guard' }, spec });
  await eventually(async () => expect(await admit(template.spec)).toMatchObject({ status: 201 }));
  // The level is in force: the same pod without its security context is refused.
  expect((await admit({ ...template.spec, securityContext: {} })).body.message).toContain(
    'violates PodSecurity',
  );

  await waitFor(() => may(ns, 'annotation-guard', { verb: 'list', group: 'apps', resource: 'statefulsets' }));
  for (const verb of ['get', 'list', 'watch'])
    expect(await may(ns, 'annotation-guard', { verb, resource: 'secrets' })).toBe(false);
  expect(
    await may(ns, 'annotation-guard', {
      verb: 'list',
      group: 'apps',
      resource: 'statefulsets',
      namespace: 'default',
    }),
  ).toBe(false);
}

/** Everything in the namespace that an install or a guard can have made, as KIND/NAME. */
export async function contentsOf(ns) {
  const kinds =
    'serviceaccounts,roles,rolebindings,configmaps,secrets,deployments,services,leases,poddisruptionbudgets,networkpolicies';
  const { items } = JSON.parse(await outputOf(ns.kubectl(['get', kinds, '-o', 'json'])));
  return items.map(({ kind, metadata }) => `${kind}/${metadata.name}`).sort();
}

export const registrationPath = (ns) => `${WEBHOOKS}/annotation-guard.${ns.name}`;

/** Brings a TLS Secret as docs/how-to/admission.md does, valid for loopback too, and gives its CA in PEM. */
export async function bringCertificate(ns, secret) {
  const cwd = mkdtempSync(join(ns.dir, 'tls-'));
  const request =
    'req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=annotation-guard -keyout tls.key -out tls.crt -addext';
  await runOrFail(
    'openssl',
    [...request.split(' '), `subjectAltName=DNS:annotation-guard-webhook.${ns.name}.svc,IP:127.0.0.1`],
    { cwd },
  );
  await outputOf(
    ns.kubectl(['create', 'secret', 'tls', secret, `--cert=${cwd}/tls.crt`, `--key=${cwd}/tls.key`]),
  );
  return readFileSync(join(cwd, 'tls.crt'), 'utf8');
}

/** Stands in for the pod network: follows the registration to the pod's port, then points it at `guard`. */
export async function routeWebhook(ns, guard) {
  const { service } = bodyOrFail(await ns.plane.api('GET', registrationPath(ns))).webhooks[0].clientConfig;
  expect(service.namespace).toBe(ns.name);
  const { selector, ports } = (await ns.get('Service', service.name)).spec;
  const { metadata, spec } = (await ns.get('Deployment', 'annotation-guard')).spec.template;
  expect(metadata.labels).toMatchObject(selector);
  const { targetPort } = ports.find(({ port }) => port === service.port);
  const { containerPort } = spec.containers[0].ports.find(({ name }) => name === targetPort);
  expect(spec.containers[0].args).toContain(`--webhook-listen=:${containerPort}`);

  const patch = [
    { op: 'remove', path: '/webhooks/0/clientConfig/service' },
    {
      op: 'add',
      path: '/webhooks/0/clientConfig/url',
      value: `https://127.0.0.1:${guard.webhookPort}${service.path}`,
    },
  ];
  bodyOrFail(
    await ns.plane.api('PATCH', registrationPath(ns), patch, { contentType: 'application/json-patch+json' }),
  );
}

export async function expectPrevention(ns) {
  const { metadata } = await ns.create(statefulSet('prevented'), 'operator');
  const rehearse = () =>
    ns.plane.api(
      'PATCH',
      `${ns.path('StatefulSet', 'prevented')}?dryRun=All`,
      { metadata: { annotations: KAPPNAV } },
      { manager: 'kappnav' },
    );
  await eventually(async () => expect(bodyOrFail(await rehearse()).metadata.annotations).toBeUndefined());
  expect((await ns.annotate('StatefulSet', 'prevented', KAPPNAV, 'kappnav')).metadata).toEqual(metadata);
}
