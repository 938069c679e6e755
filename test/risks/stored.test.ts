/** Variations of the harder reports: other operators, kinds and keys. Every operator here is a model. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { survey } from '../../src/commands/common/survey.ts';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { withRisks } from '../../src/diagnosis/assessment.ts';
import { readDetailedSubject } from '../../src/diagnosis/detail.ts';
import { kindOf } from '../../src/objects/kinds.ts';
import { LAST_APPLIED } from '../../src/objects/subject.ts';
import { assessmentsOf } from '../../src/sources/examine.ts';
import { scanView } from '../../src/views/terminal/scan.ts';
import { fileWith, onObjects, writtenBy } from '../inspect/setup.ts';
import { PROJECT, statefulSet } from '../support/index.ts';

/** The objects of a harder report, after each [text, replacement]. */
function story(name, ...replacements) {
  const text = replacements.reduce(
    (result, [from, to]) => result.replaceAll(from, to),
    readFileSync(join(PROJECT, 'test/harder-reports', name, 'objects.yaml'), 'utf8'),
  );
  return parseAllDocuments(text).flatMap((document) => document.toJS().items ?? document.toJS());
}

const surveyed = (objects, examination = {}) => survey({ filename: [fileWith(objects)] }, examination);
const assessed = async (...args) => assessmentsOf((await surveyed(...args)).objects);
const risksOf = async (objects) =>
  withRisks(await assessed(objects)).map(({ key, risk }) => `${key.key} ${risk.effect} ${risk.basis}`);
const staleIn = async (objects) =>
  (await assessed(objects)).flatMap(({ key, finding }) => (finding?.verdict === 'stale' ? key.key : []));
const without = (objects, ...kinds) => objects.filter(({ kind }) => !kinds.includes(kind));

const TOKEN = 'configmanagement.gke.io/token';
const IN_HOUSE = [
  ['opentelemetry.io/v1alpha1', 'db.acme.io/v1'],
  ['opentelemetry-operator', 'ledger-operator'],
  ['OpenTelemetryCollector', 'Ledger'],
];

describe('a copied key', () => {
  const collector = (...more) => story('collector-copies-sync-token', ...IN_HOUSE, ...more);

  test('of any tool is traced to the resource of any operator', async () => {
    const objects = collector([TOKEN, 'ci.example.com/commit']);
    const [risk, another] = withRisks(await assessed(objects, { all: true }));
    expect([risk.checks, risk.finding.copiedFrom, another]).toEqual([
      ['copied-key'],
      'Ledger/edge',
      undefined,
    ]);
    expect(risk.fixes().map(({ side }) => side)).toEqual(['owner', 'writer']);
    expect(await risksOf(without(objects, 'Ledger'))).toEqual([]);
  });

  test("of a deployer's needs neither the resource nor, if it changes at each sync, past rollouts", async () => {
    expect(await risksOf(without(collector(), 'Ledger'))).toEqual([`${TOKEN} restart observed`]);
    expect(await risksOf(without(collector(), 'ReplicaSet'))).toEqual([`${TOKEN} restart known`]);
  });

  test('in a label rolls the pods too', async () => {
    const objects = collector([TOKEN, 'example.com/build']);
    for (const each of objects) {
      const metadata = each.spec.template?.metadata ?? each.metadata;
      metadata.labels['example.com/build'] = metadata.annotations['example.com/build'];
      delete metadata.annotations['example.com/build'];
      const held = each.metadata.managedFields.find(({ manager }) => manager === 'manager')?.fieldsV1;
      if (held) held['f:spec']['f:template']['f:metadata']['f:labels']['f:example.com/build'] = {};
    }
    expect(await risksOf(objects)).toEqual(['example.com/build restart observed']);
  });

  test.for(['example.com/restartedAt', 'checksum/config', 'db.acme.io/revision'])(
    'named %s is meant to roll them',
    async (key) => expect(await risksOf(collector([TOKEN, key]))).toEqual([]),
  );
});

describe('a key is stale', () => {
  const PRUNE = 'kustomize.toolkit.fluxcd.io/prune';
  const redis = (...more) =>
    story('redis-loops-on-leftover-key', ['redis.redis.opstreelabs.in/v1beta2', 'db.acme.io/v1'], ...more);

  test('under any operator, if it has left the pod template', async () => {
    const objects = redis([PRUNE, 'example.com/ticket']);
    expect(await risksOf(objects)).toEqual(['example.com/ticket stale inferred']);
    expect(await staleIn(without(objects, 'ControllerRevision'))).toEqual([]);
  });

  test("if it is for the resource's deployer, unless operators set it too, or the resource names it", async () => {
    const bare = (...more) => without(redis(...more), 'ControllerRevision');
    expect(await staleIn(bare())).toEqual([PRUNE]);
    expect(await staleIn(bare([PRUNE, 'kustomize.toolkit.fluxcd.io/reconcile']))).toEqual([]);
    const objects = bare();
    objects[0].spec.statefulSet = { annotations: { [PRUNE]: 'disabled' } };
    expect(await staleIn(objects)).toEqual([]);
  });

  test('never in place of a verdict that the guard acts on', async () => {
    const objects = redis([PRUNE, 'kappnav.status.value']);
    for (const { metadata } of objects) delete metadata.managedFields;
    const verdicts = (await assessed(objects)).map(({ finding }) => finding?.verdict);
    expect([verdicts.includes('polluted'), verdicts.includes('stale')]).toEqual([true, false]);
  });

  test("unless the operator's settings name it", async () => {
    const objects = story('redis-loops-on-leftover-key', [
      'redis.redis.opstreelabs.in/v1beta2',
      'acid.zalan.do/v1',
    ]);
    const settings = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'postgres-operator', namespace: 'operators' },
      data: { custom_service_annotations: `a:b,${PRUNE}:disabled` },
    };
    expect([await staleIn(objects), await staleIn([...objects, settings])]).toEqual([[PRUNE], []]);
  });

  test('if the resource declares others of its domain, and is then no risk', async () => {
    const type = { apiVersion: 'db.acme.io/v1', kind: 'Ledger' };
    const podAnnotations = { 'example.com/kept': '1' };
    const templateAnnotations = {
      ...podAnnotations,
      'example.com/deleted': '1',
      'prometheus.io/port': '80',
      own: '1',
    };
    const objects = [
      { ...type, metadata: { name: 'a', namespace: 'shop' }, spec: { podAnnotations } },
      statefulSet('a', { ownerReferences: [{ ...type, name: 'a' }], templateAnnotations }),
    ];
    objects[1].metadata.namespace = 'shop';
    expect([await staleIn(objects), await risksOf(objects)]).toEqual([['example.com/deleted'], []]);
  });
});

describe('a field that is not stored', () => {
  /** The manifest is the StatefulSet with `wanted` in its pod spec, and the object has `stored` there. */
  function applied(wanted, stored = {}, name = 'db') {
    const having = (more) => {
      const object = statefulSet(name);
      Object.assign(object.spec.template.spec, more);
      return object;
    };
    const object = having(stored);
    object.metadata.annotations = { [LAST_APPLIED]: JSON.stringify(having(wanted)) };
    return object;
  }
  const fieldsOf = (object) =>
    readDetailedSubject(kindOf('apps', 'StatefulSet'), object, BUILT_IN_TOOLS).detail.unstored.map(
      ({ key }) => key.replace('spec.template.spec.', ''),
    );
  const main = (more) => ({ containers: [{ name: 'main', ...more }] });

  test.for([
    [{ hostNetwork: false }, {}, ['hostNetwork']],
    [
      main({ env: [{ name: 'A', value: '' }] }),
      main({ env: [{ name: 'A' }] }),
      ['containers[main].env[A].value'],
    ],
    [{ tolerations: [{ key: 'a', value: '' }] }, { tolerations: [{ key: 'a' }] }, ['tolerations[0].value']],
    [{ replicas: { a: 1 } }, {}, ['replicas']],
    [{ a: null, b: {}, c: [], d: { e: null, f: {} } }, {}, []],
    [
      main({ resources: { limits: { cpu: 0.5, a: 0 } } }),
      main({ resources: { limits: { cpu: '500m', a: '0' } } }),
      [],
    ],
    [main(), { containers: [{ name: 'sidecar' }, { name: 'main', added: 1 }] }, []],
    [{ volumes: [{ name: 'a' }, { name: 'b', emptyDir: { medium: '' } }] }, { volumes: [{ name: 'a' }] }, []],
  ])('%j stored as %j gives %j', ([wanted, stored, fields]) => {
    expect(fieldsOf(applied(wanted, stored))).toEqual(fields);
  });

  test('is not one that another manager has changed, nor one of a copied or an abandoned manifest', () => {
    const entry = (manager, fieldsV1) => ({ manager, operation: 'Update', fieldsV1 });
    const manifest = { 'f:metadata': { 'f:annotations': { [`f:${LAST_APPLIED}`]: {} } } };
    const kubectl = entry('kubectl-client-side-apply', {
      ...manifest,
      'f:spec': { 'f:selector': {}, 'f:serviceName': {}, 'f:a': {}, 'f:b': {} },
    });
    const spec = { 'f:spec': { 'f:template': { 'f:spec': { 'f:dnsPolicy': {} } } } };
    const withEntries = (...managedFields) => {
      const object = applied({ dnsPolicy: '' }, { dnsPolicy: 'ClusterFirst' });
      return { ...object, metadata: { ...object.metadata, managedFields } };
    };
    expect(fieldsOf(withEntries(kubectl))).toEqual(['dnsPolicy']);
    expect(fieldsOf(withEntries(kubectl, entry('tuner', spec)))).toEqual([]);
    const abandoned = [entry(kubectl.manager, manifest), entry('helm', { 'f:spec': { 'f:selector': {} } })];
    expect(fieldsOf(withEntries(...abandoned))).toEqual([]);
    const copy = applied({ hostNetwork: false });
    expect(fieldsOf({ ...copy, metadata: { ...copy.metadata, name: 'child' } })).toEqual([]);
  });

  test('is never found in an object that has all of its manifest', () => {
    const spec = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 4 }));
    const holds = (each) => void expect(fieldsOf(applied(each, { added: 1, ...each }))).toEqual([]);
    fc.assert(fc.property(spec, holds), { seed: 23, numRuns: 300 });
  });

  test("goes once the Application's ignoreDifferences covers it", async () => {
    const [crd, application] = story('crd-field-not-stored');
    const ignoring = (field) => {
      const ignoreDifferences = [{ group: 'apiextensions.k8s.io', kind: crd.kind, ...field }];
      return risksOf([crd, { ...application, spec: { ignoreDifferences } }]);
    };
    expect(await ignoring({ jsonPointers: ['/spec/preserveUnknownFields'] })).toEqual([]);
    expect(await ignoring({ jqPathExpressions: ['.spec.preserveUnknownFields'] })).toEqual([]);
    expect(await ignoring({ jsonPointers: ['/spec/scope'] })).toHaveLength(1);
  });

  test('is one that fix takes by its path', async () => {
    const objects = story('crd-field-not-stored');
    const args = [
      'fix',
      `crd/${objects[0].metadata.name}`,
      '--key',
      'spec.preserveUnknownFields',
      '--field',
      'other',
    ];
    expect((await onObjects([...args, '-o', 'yaml'], objects)).stdout).toContain(
      '.spec.preserveUnknownFields',
    );
  });

  test('takes one line for all objects of a kind, after every other risk', async () => {
    const many = ['a', 'b', 'c'].map((name) =>
      applied(main({ env: [{ name, value: '' }] }), main({ env: [{ name }] }), name),
    );
    const { objects, input } = await surveyed([...many, ...story('volume-copies-tracking-label')]);
    const lines = scanView(
      objects,
      input,
      { argumentsFor: () => [] },
      { width: 200, paint: (_, text) => text },
    );
    expect(lines.filter((line) => /^(\d+ risk|lost|drift|unknown)/.test(line))).toEqual([
      '1 risk on 1 object, the worst first',
      'lost      app.kubernetes.io/instance (label)',
      'drift     StatefulSet spec.template.spec.containers[].env[].value, on a and 2 more',
    ]);
  });
});

test('a volume that Kubernetes itself made is data loss too, also without automatic pruning', async () => {
  const objects = story(
    'volume-copies-tracking-label',
    ['csi-provisioner', 'kube-controller-manager'],
    ['prune: true', 'prune: false'],
  );
  expect(withRisks(await assessed(objects))).toMatchObject([
    { risk: { effect: 'lost', reason: expect.stringMatching(/in a sync that prunes.*data loss/) } },
  ]);
});

test('CloudNativePG is named, and is told of a template key through its Pooler', async () => {
  const pooler = story(
    'operator-strips-revision',
    ['oadp.openshift.io/v1alpha1', 'postgresql.cnpg.io/v1'],
    ['DataProtectionApplication', 'Pooler'],
  );
  const { metadata, spec } = pooler[1];
  spec.template.metadata.annotations = { 'example.com/tier': 'gold' };
  const fieldsV1 = {
    'f:spec': { 'f:template': { 'f:metadata': { 'f:annotations': { 'f:example.com/tier': {} } } } },
  };
  metadata.managedFields.push({
    manager: 'tierer',
    operation: 'Update',
    time: '2030-01-01T00:00:00Z',
    fieldsV1,
  });
  const [{ risk, fixes }] = withRisks(await assessed(pooler));
  expect(risk).toMatchObject({ owner: 'CloudNativePG', effect: 'restart', basis: 'known' });
  expect(fixes().find(({ change }) => change).change.target.kind).toBe('Pooler');
});

describe('a refused update', () => {
  const CREATOR = 'serving.knative.dev/creator';
  const withEvent = (event, ...more) =>
    story('knative-refuses-owner-update', ...more).map((each) =>
      each.kind === 'Event' ? { ...each, ...event } : each,
    );

  test('is found from a policy, on the object itself, and in the newer form of an Event', async () => {
    const event = {
      apiVersion: 'events.k8s.io/v1',
      message: undefined,
      involvedObject: undefined,
      regarding: { kind: 'Service', namespace: 'hooks', name: 'el-pushes' },
      note: `services "el-pushes" is forbidden: ValidatingAdmissionPolicy 'owners' with binding 'all' denied request: keep example.com/owner=secret`,
    };
    const [{ key, risk }] = withRisks(await assessed(withEvent(event, [CREATOR, 'example.com/owner'])));
    expect([key.key, risk.effect]).toEqual(['example.com/owner', 'conflict']);
    expect(risk.reason).toContain('policy "owners"');
    expect(risk.reason).not.toContain('secret');
  });

  test.for([
    { type: 'Normal' },
    { lastTimestamp: '2020-01-01T00:00:00Z' },
    { message: `admission webhook "a" denied the request: ${CREATOR}-id is immutable` },
    { message: `Service "other" is invalid: ${CREATOR} is immutable` },
    { involvedObject: { kind: 'EventListener', namespace: 'hooks', name: 'other' } },
  ])('is not read into an Event with %j', async (event) => {
    expect(await risksOf(withEvent(event))).toEqual([]);
  });
});

test('Helm is not said to keep a key that its chart may set', async () => {
  const set = writtenBy('scanner', statefulSet('db', { annotations: { 'example.com/seen': '1' } }));
  set.metadata.managedFields.push({
    manager: 'helm',
    operation: 'Apply',
    fieldsV1: { 'f:spec': { 'f:selector': {} } },
  });
  const [{ finding }] = await assessed([set], { all: true });
  expect(finding.reaction).toMatch(
    /^Helm keeps the key, unless what it deploys sets the key too.*fails with a conflict/,
  );
});
