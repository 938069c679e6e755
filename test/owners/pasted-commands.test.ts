/** Runs `fix`, and the guard's own tags, against the owners' real CRDs where those are at hand. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test as base } from 'vitest';
import { parse } from 'yaml';
import { kafkaStatefulSet, postgresStatefulSet } from '../models/owners.ts';
import {
  ARGO_SPEC,
  createArgoApplication,
  createKafka,
  deploy,
  installZalando,
  KAFKA_CRD,
  ZALANDO_CRD,
} from '../models/resources.ts';
import { pasteTwice } from '../risks/setup.ts';
import {
  eventually,
  looseCrd,
  publicFile,
  sandbox,
  startControlPlane,
  statefulSet,
} from '../support/index.ts';

const CRDS = {
  'argocd-application': looseCrd('argoproj.io', 'v1alpha1', 'Application'),
  'flux-kustomization': looseCrd('kustomize.toolkit.fluxcd.io', 'v1', 'Kustomization'),
  'flux-helmrelease': looseCrd('helm.toolkit.fluxcd.io', 'v2', 'HelmRelease'),
  'strimzi-0.34-kafka': KAFKA_CRD,
  'zalando-operatorconfiguration': ZALANDO_CRD,
};
const [FIRST, SECOND] = ['example.com/first', 'example.com/second'];
const pointers = (key) => [`/metadata/annotations/${key.replace('/', '~1')}`];

let plane;
beforeAll(async () => {
  plane = await startControlPlane({ applicationCrd: false });
  for (const [name, standIn] of Object.entries(CRDS)) {
    const file = publicFile(`crds/${name}.yaml`);
    await plane.installCrd(file ? parse(readFileSync(file, 'utf8')) : standIn);
  }
});
afterAll(() => plane?.stop());

const test = base.extend('ns', async ({ task }, { onCleanup }) => {
  const ns = await sandbox(plane, `pasted-${task.id.split('_').at(-1)}`);
  onCleanup(() => ns.close());
  return ns;
});

/** Pollutes the StatefulSet with two keys, and fixes them, twice. */
async function pasteRemedies(ns, object, { tag, writer = 'tool', keys = [FIRST, SECOND], flags } = {}) {
  await ns.create(object, 'owner');
  await ns.annotate(
    'StatefulSet',
    object.metadata.name,
    Object.fromEntries(keys.map((key) => [key, 'x'])),
    writer,
  );
  const config = join(ns.dir, 'config.yaml');
  writeFileSync(config, JSON.stringify({ rules: [{ keys }], tag }));
  const { findings } = JSON.parse((await ns.cli(['scan', '-c', config, '-o', 'json'])).stdout);
  expect(findings.map(({ key }) => key)).toEqual(keys);
  const command = `annotation-guard fix -n ${ns.name} sts/${object.metadata.name} -c ${config} --key ${keys}`;
  await pasteTwice(plane, command, flags);
  return findings;
}

test.concurrent(
  "Argo CD's list is created, then added to, and the rest of the Application stays",
  async ({ ns }) => {
    const application = await createArgoApplication(ns);
    const annotations = {
      'argocd.argoproj.io/tracking-id': `${ns.name}_shop:apps/StatefulSet:${ns.name}/db`,
    };
    const [{ owner }] = await pasteRemedies(ns, statefulSet('db', { annotations }));
    const entry = (key) => ({
      group: 'apps',
      kind: 'StatefulSet',
      name: 'db',
      namespace: ns.name,
      jsonPointers: pointers(key),
    });
    expect(owner).toBe('argocd');
    expect((await application.read()).spec).toEqual({
      ...ARGO_SPEC,
      ignoreDifferences: [FIRST, SECOND].map(entry),
    });
  },
);

const fluxLabels = (ns, group) => ({
  [`${group}.toolkit.fluxcd.io/name`]: 'shop',
  [`${group}.toolkit.fluxcd.io/namespace`]: ns.name,
});
const fluxRules = (ns) =>
  [FIRST, SECOND].map((key) => ({
    paths: pointers(key),
    target: { kind: 'StatefulSet', name: 'db', namespace: ns.name },
  }));
const USERS_RULE = { paths: ['/spec/replicas'] };

test.concurrent.for([[undefined], [[USERS_RULE]]])(
  "a Kustomization's rules %j gain the keys",
  async ([ignore], { ns }) => {
    const spec = { interval: '10m', prune: true, sourceRef: { kind: 'GitRepository', name: 'git' }, ignore };
    const source = await deploy(ns, {
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata: { name: 'shop' },
      spec,
    });
    await pasteRemedies(ns, statefulSet('db', { labels: fluxLabels(ns, 'kustomize') }));
    expect((await source.read()).spec).toEqual({
      ...source.created.spec,
      ignore: [...(ignore ?? []), ...fluxRules(ns)],
    });
  },
);

test.concurrent.for([[{ mode: 'warn' }], [{ mode: 'enabled', ignore: [USERS_RULE] }]])(
  "a HelmRelease's drift detection %j gains the keys, and keeps its mode",
  async ([driftDetection], { ns }) => {
    const spec = { interval: '10m', chartRef: { kind: 'OCIRepository', name: 'chart' }, driftDetection };
    const release = await deploy(ns, {
      apiVersion: 'helm.toolkit.fluxcd.io/v2',
      kind: 'HelmRelease',
      metadata: { name: 'shop' },
      spec,
    });
    await pasteRemedies(ns, statefulSet('db', { labels: fluxLabels(ns, 'helm') }));
    const ignore = [...(driftDetection?.ignore ?? []), ...fluxRules(ns)];
    expect((await release.read()).spec.driftDetection).toEqual({ ...driftDetection, ignore });
  },
);

test.concurrent(
  "for a key from kubectl, Flux's merge switch is set under a manager that Flux spares",
  async ({ ns }) => {
    await pasteRemedies(ns, statefulSet('db', { labels: fluxLabels(ns, 'kustomize') }), {
      writer: 'kubectl-annotate',
      flags: '--force',
    });
    const { annotations, managedFields } = (await ns.get('StatefulSet', 'db')).metadata;
    expect(annotations['kustomize.toolkit.fluxcd.io/ssa']).toBe('merge');
    expect(managedFields.map(({ manager }) => manager)).toContain('flux-client-side-apply');
  },
);

test.concurrent.for([
  ['OperatorConfiguration', undefined],
  ['OperatorConfiguration', ['example.com/mine']],
  ['ConfigMap', undefined],
  ['ConfigMap', ['example.com/mine']],
])("Zalando's %s with the list %j gains the keys", async ([kind, ignored], { ns }) => {
  const operator = await installZalando(ns, kind, ignored);
  await pasteRemedies(ns, postgresStatefulSet('db'), { tag: { zalando: operator.target } });
  expect(await operator.list()).toEqual([...(ignored ?? []), FIRST, SECOND]);
});

test.concurrent("the guard's own tags are stored by Zalando's CRD and by Strimzi's", async ({ ns }) => {
  const operator = await installZalando(ns, 'OperatorConfiguration', [SECOND]);
  const kafka = await createKafka(ns, 'events', { [SECOND]: 'mine' });
  for (const object of [postgresStatefulSet('db'), kafkaStatefulSet(kafka.created)]) {
    await ns.create(object, 'owner');
    await ns.annotate('StatefulSet', object.metadata.name, { [FIRST]: 'x' }, 'tool');
  }
  await ns.startGuard({
    config: { rules: [{ keys: [FIRST], action: 'tag' }], tag: { zalando: operator.target, strimzi: {} } },
  });
  await eventually(async () => {
    expect(await operator.list()).toEqual([SECOND, FIRST]);
    expect((await kafka.read()).spec.kafka.template.statefulset.metadata.annotations).toEqual({
      [FIRST]: 'x',
      [SECOND]: 'mine',
    });
  });
});
