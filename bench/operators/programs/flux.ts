/** kustomize-controller is real. source-controller is a stub, which serves each namespace's manifests as an artifact. */
import { hash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toMerged } from 'es-toolkit';
import { create } from 'tar';
import { bodyOrFail, statefulSet } from '../../../test/support/index.ts';
import { serve } from '../kubelet.ts';
import { POD_ANNOTATIONS } from '../writers.ts';

const PORT = 8090;
const artifacts = new Map();
const settings = new Map();

function workload(kind, name, { replicas, tag }) {
  const {
    apiVersion,
    spec: { selector, template },
  } = statefulSet(name);
  template.metadata.annotations = POD_ANNOTATIONS;
  template.spec.containers[0].image = `example.invalid/app:${tag}`;
  const metadata = { name, annotations: { 'example.com/owner': 'shop' } };
  return { apiVersion, kind, metadata, spec: { replicas, selector, template } };
}

function manifests({ full, patches = [], ...version }) {
  const core = (kind, fields) => ({ apiVersion: 'v1', kind, metadata: { name: 'db' }, ...fields });
  const optional = [
    workload('Deployment', 'web', version),
    core('Service', { spec: { ports: [{ name: version.tag, port: 80 }] } }),
    core('ConfigMap', { data: { version: version.tag } }),
  ];
  const isFor = (object) => (patch) =>
    patch.kind === object.kind && patch.metadata.name === object.metadata.name;
  return [workload('StatefulSet', 'db', version), ...(full ? optional : [])].map((object) =>
    patches.filter(isFor(object)).reduce(toMerged, object),
  );
}

async function publish(ns, changes) {
  settings.set(ns, { ...settings.get(ns), ...changes });
  const documents = manifests(settings.get(ns)).map((object) => JSON.stringify(object));
  writeFileSync(join(ns.dir, 'app.yaml'), documents.join('\n---\n'));
  const archive = await create({ gzip: true, cwd: ns.dir }, ['app.yaml']).concat();
  const digest = `sha256:${hash('sha256', archive)}`;
  artifacts.set(`/${digest}`, archive);
  const now = new Date().toISOString();
  const status = {
    observedGeneration: 1,
    conditions: [
      { type: 'Ready', status: 'True', reason: 'Succeeded', message: '', lastTransitionTime: now },
    ],
    artifact: {
      url: `http://127.0.0.1:${PORT}/${digest}`,
      path: digest,
      digest,
      revision: `main@${digest}`,
      lastUpdateTime: now,
    },
  };
  bodyOrFail(await ns.plane.api('PATCH', `${ns.path('GitRepository', 'db')}/status`, { status }));
}

export const flux = {
  id: 'flux-kustomize',
  name: 'Flux kustomize-controller',
  program: 'kustomize-controller',
  args: ['--metrics-addr=0', '--health-addr=0', '--concurrent=10'],
  syncSeconds: 7,
  // It takes over what kubectl wrote, and leaves the keys of other managers alone.
  managers: ['scanner', 'kubectl-patch'],
  prepare: () => serve(PORT, ({ url }) => artifacts.get(url)),
  kind: 'Kustomization',
  workload: 'db',
  async deploy(ns, full) {
    const resource = (group, kind, spec) => ({
      apiVersion: `${group}.toolkit.fluxcd.io/v1`,
      kind,
      metadata: { name: 'db' },
      spec,
    });
    await ns.create(
      resource('source', 'GitRepository', { interval: '1h', url: 'https://example.invalid/app' }),
    );
    await publish(ns, { full, replicas: 1, tag: 'old' });
    const sourceRef = { kind: 'GitRepository', name: 'db' };
    await ns.create(
      resource('kustomize', 'Kustomization', {
        interval: '4s',
        prune: true,
        targetNamespace: ns.name,
        sourceRef,
      }),
    );
  },
  change: publish,
  commit: (ns, patches) => publish(ns, { patches }),
  scale: { replicas: 2 },
  upgrade: { tag: 'new' },
  upgraded: ':new',
};
