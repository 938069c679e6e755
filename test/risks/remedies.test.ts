/** Runs each kind of printed command twice, against the owner's real CRD where that is at hand. The risk must then be gone. */
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, test as base } from 'vitest';
import { parse } from 'yaml';
import { kafkaStatefulSet, postgresStatefulSet } from '../models/owners.ts';
import {
  createArgoApplication,
  createKafka,
  deploy,
  installZalando,
  KAFKA_CRD,
  ZALANDO_CRD,
} from '../models/resources.ts';
import { looseCrd, publicFile, sandbox, startControlPlane, statefulSet } from '../support/index.ts';
import { apply, inTemplate, ownedBy, pasteTwice, RESTARTED, risksIn, scanned, service } from './setup.ts';

const KEY = 'example.com/note';
const REAL_CRDS = {
  'argocd-application': looseCrd('argoproj.io', 'v1alpha1', 'Application'),
  'strimzi-0.34-kafka': KAFKA_CRD,
  'zalando-operatorconfiguration': ZALANDO_CRD,
};
const STAND_INS = [
  ['kafka.strimzi.io', 'v1beta2', 'KafkaNodePool'],
  ['kafka.strimzi.io', 'v1beta2', 'KafkaConnect'],
  ['pxc.percona.com', 'v1', 'PerconaXtraDBCluster'],
  ['ts.opentelekomcloud.com', 'v1alpha1', 'TypesenseCluster'],
  ['monitoring.coreos.com', 'v1', 'Alertmanager'],
];

let plane;
beforeAll(async () => {
  plane = await startControlPlane({ applicationCrd: false });
  for (const [name, standIn] of Object.entries(REAL_CRDS)) {
    const file = publicFile(`crds/${name}.yaml`);
    await plane.installCrd(file ? parse(readFileSync(file, 'utf8')) : standIn);
  }
  for (const kind of STAND_INS) await plane.installCrd(looseCrd(...kind));
});
afterAll(() => plane?.stop());

const test = base.extend('ns', async ({ task }, { onCleanup }) => {
  const ns = await sandbox(plane, `remedy-${task.id.split('_').at(-1)}`);
  onCleanup(() => ns.close());
  return ns;
});

/** Gives the risks that there were. */
async function cure({ ns, expect, flags }, ...args) {
  const { risks } = await scanned(ns, ...args);
  expect(risks).not.toEqual([]);
  for (const { remedy } of risks) await pasteTwice(plane, remedy, flags);
  expect(await risksIn(ns, ...args)).toEqual([]);
  return risks;
}

async function owner(ns, kind, spec, name = 'main') {
  const [group, version] = STAND_INS.find((each) => each[2] === kind);
  const apiVersion = `${group}/${version}`;
  return {
    ...(await deploy(ns, { apiVersion, kind, metadata: { name }, spec })),
    marks: ownedBy(apiVersion, kind, name),
  };
}

test.concurrent.for(['OperatorConfiguration', 'ConfigMap'])(
  "Zalando's %s is found, gains the key once, and explain then prints no patch",
  async (kind, { ns, expect }) => {
    const operator = await installZalando(ns, kind, [`${KEY}-too`]);
    await ns.create(postgresStatefulSet('db'), 'postgres-operator');
    await ns.annotate('StatefulSet', 'db', { [KEY]: 'x' }, 'tool');
    await cure({ ns, expect });
    expect(await operator.list()).toEqual([`${KEY}-too`, KEY]);
    const { stdout } = await ns.cli(['explain', 'sts/db']);
    expect(stdout).toContain('has been told');
    expect(stdout).not.toMatch(/recreates|annotation-guard fix/);
  },
);

test.concurrent("Strimzi's CRD takes a key for each of its objects", async ({ ns, expect }) => {
  const kafka = await createKafka(ns, 'events');
  const { labels, ownerReferences } = kafkaStatefulSet(kafka.created).metadata;
  const marks = { labels, ownerReferences };
  const objects = [
    statefulSet('events-kafka', marks),
    ...[
      'kafka-bootstrap',
      'kafka-brokers',
      'kafka-external-bootstrap',
      'kafka-0',
      'zookeeper-client',
      'zookeeper-nodes',
      'cruise-control',
    ].map((name) => service(`events-${name}`, marks)),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'events-entity-operator', ...marks } },
  ];
  for (const object of objects) {
    await ns.create(object, 'okhttp');
    await ns.annotate(object.kind, object.metadata.name, { [KEY]: 'x' }, 'tool');
  }
  await inTemplate(ns, { labels: { mesh: 'on' } }, 'tool', 'StatefulSet', 'events-kafka');
  expect(await cure({ ns, expect }, '--kinds', 'sts,svc,sa')).toHaveLength(objects.length + 1);
});

test.concurrent.for([
  [undefined, 'Kafka'],
  [{ persistentVolumeClaim: { metadata: { labels: { a: 'b' } } } }, 'KafkaNodePool'],
])(
  "a node pool with the template %j has its claim's key declared on the %s",
  async ([template, kind], { ns, expect }) => {
    await createKafka(ns, 'events');
    const pool = await owner(ns, 'KafkaNodePool', { template }, 'brokers');
    const name = 'data-0-events-brokers-0';
    const labels = { 'strimzi.io/cluster': 'events', 'strimzi.io/pool-name': 'brokers' };
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    await ns.create(
      { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, labels, ...pool.marks }, spec },
      'okhttp',
    );
    await ns.annotate('PersistentVolumeClaim', name, { [KEY]: 'x' }, 'tool');
    const [{ remedy }] = await cure({ ns, expect }, '--kinds', 'pvc');
    expect(remedy).toContain(`of the ${kind} resource`);
  },
);

test.concurrent(
  "Percona's list is for the Service whose keys the resource declares, and its version counts",
  async ({ ns, expect }) => {
    const spec = { crVersion: '1.16.0', haproxy: { exposePrimary: { annotations: { a: 'b' } } } };
    const cluster = await owner(ns, 'PerconaXtraDBCluster', spec);
    for (const name of ['main-haproxy', 'main-pxc']) {
      await ns.create(service(name, cluster.marks), 'manager');
      await ns.annotate('Service', name, { [KEY]: 'x' }, 'tool');
    }
    await ns.create(statefulSet('db', cluster.marks), 'manager');
    await inTemplate(ns, { annotations: { [KEY]: 'x' } }, 'tool');
    expect(await cure({ ns, expect }, '--kinds', 'svc,sts')).toMatchObject([{ name: 'main-haproxy' }]);
    expect((await cluster.read()).spec.ignoreAnnotations).toEqual([KEY]);

    await cluster.patch({ spec: { crVersion: '1.15.0' } });
    expect(await risksIn(ns)).toEqual([`${KEY} restart`]);
  },
);

test.concurrent(
  "Typesense's list and prometheus-operator's podMetadata take the key",
  async ({ ns, expect }) => {
    const search = await owner(ns, 'TypesenseCluster', {});
    const alerts = await owner(ns, 'Alertmanager', {});
    await ns.create(statefulSet('search', search.marks), 'manager');
    await ns.annotate('StatefulSet', 'search', { [KEY]: 'x' }, 'tool');
    await ns.create(statefulSet('db', alerts.marks), 'PrometheusOperator');
    await inTemplate(ns, { annotations: { [KEY]: 'x' } }, 'tool');
    await cure({ ns, expect });
    expect((await search.read()).spec).toEqual({ ignoreAnnotationsFromExternalMutations: [KEY] });
    expect((await alerts.read()).spec).toEqual({ podMetadata: { annotations: { [KEY]: 'x' } } });
  },
);

test.concurrent("Flux is told to keep kubectl's stamp", async ({ ns, expect }) => {
  await apply(ns, statefulSet('db'), 'kustomize-controller');
  await inTemplate(ns, { annotations: { [RESTARTED]: 'now' } }, 'kubectl-rollout');
  await cure({ ns, expect, flags: '--force' });
});

test.concurrent('Argo CD is told once to ignore a key that a tool overwrote', async ({ ns, expect }) => {
  const application = await createArgoApplication(ns);
  const annotations = {
    [KEY]: 'from Git',
    'argocd.argoproj.io/tracking-id': `${ns.name}_shop:apps/StatefulSet:${ns.name}/db`,
  };
  const manifest = JSON.stringify(statefulSet('db', { annotations }));
  const recorded = { ...annotations, 'kubectl.kubernetes.io/last-applied-configuration': manifest };
  await ns.create(statefulSet('db', { annotations: recorded }), 'argocd-controller');
  await ns.annotate('StatefulSet', 'db', { [KEY]: 'changed', 'example.com/added': 'x' }, 'tool');
  expect(await cure({ ns, expect })).toMatchObject([{ key: KEY, effect: 'drift' }]);
  expect((await application.read()).spec.ignoreDifferences).toHaveLength(1);
});
