import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { BUILT_IN_KINDS, guessPlural } from '../../src/objects/kinds.ts';
import { runCli } from './bundle.ts';
import { bodyOrFail, writeKubeconfig } from './cluster.ts';
import { configText, mountConfig, startGuardProcess } from './guard-process.ts';
import { removeFolder, scratchFolder } from './processes.ts';
import { inParallel, waitFor } from './waiting.ts';
import { registerWebhook, servingCertificate } from './webhooks.ts';

const GUARD = 'annotation-guard';
const API_VERSIONS = {
  ...Object.fromEntries(BUILT_IN_KINDS.map(({ group, kind }) => [kind, group ? `${group}/v1` : 'v1'])),
  Application: 'app.k8s.io/v1beta1',
  Event: 'v1',
  Lease: 'coordination.k8s.io/v1',
};

const printedRoles = new Map();

/** A new namespace, and ways to run the built guard in it as its own ServiceAccount. */
export async function sandbox(plane, name = `test-${randomBytes(4).toString('hex')}`) {
  const dir = scratchFolder();
  // A custom kind becomes known when `create` is given one.
  const apiVersions = { ...API_VERSIONS };
  const guards = [];
  const registrations = [];
  const call = async (...args) => bodyOrFail(await plane.api(...args));
  let files = 0;
  const newFile = (label) => join(dir, `${++files}-${label}`);
  const pathIn = (namespace, kind, item) =>
    `${apiVersions[kind] === 'v1' ? '/api' : '/apis'}/${apiVersions[kind]}/namespaces/${namespace}/${guessPlural(kind)}${item ? `/${item}` : ''}`;

  // Before 1.21 the API server does not set this label.
  await call('POST', '/api/v1/namespaces', {
    metadata: { name, labels: { 'kubernetes.io/metadata.name': name } },
  });
  await call('POST', pathIn(name, 'ServiceAccount'), { metadata: { name: GUARD } });

  async function put(object) {
    const namespace = object.metadata.namespace ?? name;
    const path = pathIn(namespace, object.kind, object.metadata.name);
    await call(
      'PUT',
      object.kind.startsWith('Cluster') ? path.replace(`/namespaces/${namespace}`, '') : path,
      object,
    );
  }

  /** The authorizer learns of a Role through a watch, a moment after it is stored. */
  async function inForce({ metadata: { namespace = name }, rules }) {
    const reviews = rules.map(({ apiGroups, resources, resourceNames, verbs }) => ({
      user: `system:serviceaccount:${name}:${GUARD}`,
      resourceAttributes: {
        namespace,
        group: apiGroups[0],
        resource: resources.at(-1),
        name: resourceNames?.[0],
        verb: verbs.at(-1),
      },
    }));
    for (const spec of reviews)
      await waitFor(
        async () =>
          (await call('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed,
      );
  }

  async function printRoles(text, flags) {
    const file = newFile('rbac.yaml');
    writeFileSync(file, text);
    const { code, stdout, stderr } = await ns.cli(['rbac', '-c', file, ...flags]);
    if (code !== 0) throw new Error(stderr);
    return stdout;
  }

  /** Most tests of a file ask for the same Roles, and each run of the command costs as much as a guard's start. */
  async function rolesFor(text, flags) {
    const dependsOnMore = flags.length > 0 || text.includes('kinds') || text.includes('test-');
    if (dependsOnMore || !name.startsWith('test-')) return printRoles(text, flags);
    if (!printedRoles.has(text)) printedRoles.set(text, { name, roles: printRoles(text, flags) });
    const first = printedRoles.get(text);
    return (await first.roles).replaceAll(first.name, name);
  }

  const ns = {
    name,
    plane,
    dir,
    guards,
    path: (kind, item) => pathIn(name, kind, item),
    create(object, manager) {
      apiVersions[object.kind] = object.apiVersion ?? apiVersions[object.kind];
      return call('POST', ns.path(object.kind), object, { manager });
    },
    async get(kind, item) {
      const answer = await plane.api('GET', ns.path(kind, item));
      return answer.status === 404 ? undefined : bodyOrFail(answer);
    },
    patch: (kind, item, body, manager) => call('PATCH', ns.path(kind, item), body, { manager }),
    annotate: (kind, item, annotations, manager) =>
      ns.patch(kind, item, { metadata: { annotations } }, manager),
    annotations: async (kind, item) => (await call('GET', ns.path(kind, item))).metadata.annotations ?? {},
    delete: (kind, item) => call('DELETE', ns.path(kind, item)),

    /** As the administrator. */
    cli: ([command, ...args], options) =>
      runCli([command, '-n', name, '--kubeconfig', plane.kubeconfig, ...args], options),

    /** Gives the guard exactly what `rbac` prints for this configuration. */
    async grant(config, flags = []) {
      const objects = parseAllDocuments(await rolesFor(configText(config), flags)).map((document) =>
        document.toJS(),
      );
      await inParallel(objects, 8, put);
      // They reach the authorizer in order, so the last ones speak for a long list.
      for (const role of objects.filter(({ kind }) => kind === 'Role').slice(-8)) await inForce(role);
    },
    /** Lets the guard that selects namespaces from `home` work in this one. */
    admit: (home) =>
      ns.create({
        kind: 'RoleBinding',
        metadata: { name: `${GUARD}-from-${home.name}` },
        roleRef: { kind: 'ClusterRole', name: `${GUARD}-from-${home.name}` },
        subjects: [{ kind: 'ServiceAccount', name: GUARD, namespace: home.name }],
      }),
    label: (labels) => call('PATCH', `/api/v1/namespaces/${name}`, { metadata: { labels } }),
    guardToken: async () =>
      (
        await call('POST', `${ns.path('ServiceAccount', GUARD)}/token`, {
          spec: { expirationSeconds: 14_400 },
        })
      ).status.token,
    guardKubeconfig: async ({ server = plane.server, ca = plane.ca } = {}) =>
      writeKubeconfig(newFile('kubeconfig'), { server, ca, token: await ns.guardToken(), namespace: name }),

    async startGuard({ config, args = [], env, kubeconfig, server, ca, ready = true, grant = true } = {}) {
      if (grant)
        await ns.grant(
          config,
          args.filter((arg) => arg.startsWith('--namespace')),
        );
      const mounted = mountConfig(dir, config);
      const access = ['-n', name, '--kubeconfig', kubeconfig ?? (await ns.guardKubeconfig({ server, ca }))];
      const guard = Object.assign(startGuardProcess([...access, '-c', mounted.path, ...args], env), {
        writeConfig: mounted.write,
      });
      guards.push(guard);
      await guard.waitForLog({ event: ready ? 'ready' : 'started' });
      return guard;
    },
    async registerWebhook(fields) {
      registrations.push(await registerWebhook(ns, fields));
      return registrations.at(-1);
    },
    /** `webhook` overrides fields of the registration. */
    async startGuardWithWebhook({ args = [], webhook, tls, ...options } = {}) {
      tls ??= await servingCertificate(dir);
      const serving = ['--webhook-listen', '127.0.0.1:0', '--tls-cert', tls.cert, '--tls-key', tls.key];
      const guard = await ns.startGuard({ ...options, args: [...serving, ...args] });
      const clientConfig = { url: `https://127.0.0.1:${guard.webhookPort}/mutate`, caBundle: tls.caBundle };
      return Object.assign(guard, {
        tls,
        registration: await ns.registerWebhook({ clientConfig, ...webhook }),
      });
    },

    async close() {
      await Promise.all(guards.map((guard) => guard.kill()));
      // A test may have stopped its own control plane first.
      await Promise.allSettled(registrations.map((path) => plane.api('DELETE', path)));
      removeFolder(dir);
    },
  };
  return ns;
}
