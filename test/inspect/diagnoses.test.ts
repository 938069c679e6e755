import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { pasteTwice } from '../risks/setup.ts';
import {
  application,
  KAPPNAV,
  looseCrd,
  runCli,
  sandbox,
  startControlPlane,
  statefulSet,
} from '../support/index.ts';
import { brief, caseFile, onObjects, readerOf, writtenBy } from './setup.ts';
import { ENDPOINTS, postgresSet } from './shop.ts';

const objectsOf = (story) =>
  parseAllDocuments(readFileSync(caseFile(story), 'utf8')).map((each) => each.toJS());
const [replicaSet, mongoDb] = objectsOf('stale-percona');
const [argoApplication, binding] = objectsOf('mistracked-argocd');
const BINDING = `clusterrolebinding/${binding.metadata.name}`;
const MISTRACKED = `${binding.metadata.name} app.kubernetes.io/instance mistracked report`;
const withMetadata = (object, more) => ({ ...object, metadata: { ...object.metadata, ...more } });

describe('from files', () => {
  const scan = (objects) => onObjects(['scan', '-o', 'json'], objects);

  test('scan shows each diagnosis with its remedy, and exits 0', async () => {
    const { code, stdout } = await onObjects(['scan'], [replicaSet, mongoDb, argoApplication, binding]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/stale +report +deleted \(pod template\)[^]*"deleted":null/);
    expect(stdout).toMatch(/mistracked +report +app.kubernetes.io\/instance \(label\)[^]*IgnoreExtraneous/);
  });

  test('without the owning resource nothing is called stale, and a note says what to save', async () => {
    const result = await scan([replicaSet]);
    expect(brief(result)).toEqual([]);
    expect(result.stderr).toMatch(/PerconaServerMongoDB is not in the input/);
  });

  test('a label is not mistracked without its Application, with an owner, once ignored, or on what Argo CD applied', async () => {
    const applied = [{ manager: 'argocd-controller', operation: 'Update', fieldsV1: { 'f:roleRef': {} } }];
    const harmless = [
      { name: 'other', labels: { ...binding.metadata.labels, 'app.kubernetes.io/instance': 'other' } },
      { name: 'owned', ownerReferences: [{ apiVersion: 'v1', kind: 'Namespace', name: 'a' }] },
      { name: 'ignored', annotations: { 'argocd.argoproj.io/compare-options': 'IgnoreExtraneous' } },
      { name: 'applied', managedFields: applied },
      { name: 'plain', labels: { 'app.kubernetes.io/instance': 'bus' } },
    ];
    const objects = [argoApplication, binding, ...harmless.map((more) => withMetadata(binding, more))];
    expect(brief(await scan(objects))).toEqual([MISTRACKED]);
  });

  test('with no Argo CD Application in the input, a note says that a label could not be checked', async () => {
    const result = await onObjects(['explain', BINDING, '-o', 'json'], [binding]);
    expect(brief(result)).toEqual([]);
    expect(result.stderr).toMatch(/applications\.argoproj\.io/);
  });

  test('a tracking id is mistracked only if it names another object', async () => {
    const annotations = { 'argocd.argoproj.io/tracking-id': 'shop:apps/StatefulSet:shop/original' };
    const objects = ['original', 'copy'].map((name) =>
      writtenBy('operator', statefulSet(name, { annotations })),
    );
    expect(brief(await scan(objects))).toEqual(['copy argocd.argoproj.io/tracking-id mistracked report']);
  });
});

// These CRDs and a view of every namespace need a control plane that no other file shares.
describe('in a cluster', () => {
  let plane;
  beforeAll(async () => {
    plane = await startControlPlane();
    await plane.installCrd(looseCrd('psmdb.percona.com', 'v1-12-0', 'PerconaServerMongoDB'));
    await plane.installCrd(looseCrd('argoproj.io', 'v1alpha1', 'Application'));
    await plane.installCrd(looseCrd('kafka.strimzi.io', 'v1beta2', 'Kafka'));
    await plane.installCrd(looseCrd('acid.zalan.do', 'v1', 'OperatorConfiguration'));
  });
  afterAll(() => plane?.stop());

  /** Pastes into a shell what explain indents as commands. */
  async function paste({ stdout }) {
    const lines = stdout.split('\n\n').filter((block) => /^ {4}(kubectl|annotation-guard)/.test(block));
    expect(lines).not.toEqual([]);
    await pasteTwice(plane, lines.join('\n'));
  }

  async function perconaNamespace() {
    const ns = await sandbox(plane);
    const { name, labels, ownerReferences } = replicaSet.metadata;
    await ns.create({ ...mongoDb, metadata: { name: 'small' } });
    await ns.create(
      { ...replicaSet, metadata: { name, labels, ownerReferences } },
      'percona-server-mongodb-operator',
    );
    return ns;
  }

  test('without the right to read the owning resource, explain names the right and carries on', async () => {
    const asReader = await readerOf(await perconaNamespace(), 'statefulsets.apps', 'configmaps');
    const result = await asReader(['explain', 'sts/small-rs0', '-o', 'json']);
    expect(result.code).toBe(0);
    expect(brief(result)).toContain('small-rs0 deleted owner none');
    expect(result.stderr).toMatch(
      /Stale keys cannot be found: cannot get perconaservermongodbs\.psmdb\.percona\.com.*"get"/,
    );
  });

  test("without the right to list Argo CD's Applications, scan says so once and carries on", async () => {
    const ns = await sandbox(plane);
    await ns.create(statefulSet('bus-kafka', { labels: binding.metadata.labels }));
    const { code, stderr } = await (await readerOf(ns, 'statefulsets.apps', 'configmaps'))(['scan']);
    expect(code).toBe(0);
    expect(stderr).toMatch(
      /^note: Left out, .*\nnote: Mistracked labels .*applications\.argoproj\.io.*"list"\.\n$/,
    );
  });

  test("the folded fix for Zalando's operator makes its list, then adds to it", async () => {
    const operator = await sandbox(plane, 'postgres-operator');
    await operator.create({
      apiVersion: 'acid.zalan.do/v1',
      kind: 'OperatorConfiguration',
      metadata: { name: 'postgres-operator' },
    });
    const ns = await sandbox(plane);
    await ns.create(postgresSet('db'), 'postgres-operator');
    await ns.annotate('StatefulSet', 'db', { ...ENDPOINTS, seen: '1' }, 'rancher');

    await paste(await ns.cli(['explain', 'sts/db']));
    const { configuration } = await operator.get('OperatorConfiguration', 'postgres-operator');
    expect(configuration.kubernetes.ignored_annotations).toEqual([...Object.keys(ENDPOINTS), 'seen']);
  });

  test("-A judges each object by its own namespace's Applications and exemptions", async () => {
    const spaces = await Promise.all(
      ['has-application', 'has-exemption', 'has-neither'].map((name) => sandbox(plane, name)),
    );
    for (const ns of spaces) {
      await ns.create(statefulSet('db'));
      await ns.annotate('StatefulSet', 'db', { 'kappnav.status.value': 'Normal' }, 'controller');
    }
    await spaces[0].create(application('all', {}));
    await spaces[1].cli(['exempt', 'sts/db', '--key', 'kappnav.status.value']);

    const everywhere = (...args) => runCli(['scan', '-A', '--kubeconfig', plane.kubeconfig, ...args]);
    const { findings } = JSON.parse((await everywhere('--all', '-o', 'json')).stdout);
    expect(
      findings.filter(({ key }) => key in KAPPNAV).map(({ namespace, verdict }) => `${namespace} ${verdict}`),
    ).toEqual(['has-application member', 'has-exemption allowed', 'has-neither polluted']);
    expect((await everywhere()).stdout).toMatch(/^StatefulSet\/db in has-neither/m);
  });

  test('init spells a custom kind with its group', async () => {
    const ns = await sandbox(plane);
    expect((await ns.cli(['init', '--kinds', 'kafka,sts'])).stdout).toContain(
      'kinds: [kafkas.kafka.strimzi.io, StatefulSet]',
    );
  });
});
