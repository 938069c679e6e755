import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { fixesFor } from '../../src/diagnosis/fixes.ts';
import { pasteable } from '../../src/views/json.ts';
import { runOrFail } from '../support/index.ts';
import { caseOf, KEY, managedBy, ownedBy } from './subjects.ts';

const KAFKA = { name: 'main-kafka', ...ownedBy('kafka.strimzi.io/v1beta2', 'Kafka') };
function fixes(marks) {
  const { annotation, ...context } = caseOf(marks);
  return fixesFor({ ...context, values: true }, annotation);
}
const remedy = (marks) => fixes(marks).at(-1);

test("kapp's and Fleet's snippets are YAML that names the key and the object", () => {
  expect(parse(remedy({ labels: { 'kapp.k14s.io/app': '1' } }).snippet).rebaseRules).toEqual([
    {
      path: ['metadata', 'annotations', KEY],
      type: 'copy',
      sources: ['new', 'existing'],
      resourceMatchers: [
        { kindNamespaceNameMatcher: { kind: 'StatefulSet', namespace: 'shop', name: 'db' } },
      ],
    },
  ]);
  expect(
    parse(remedy({ annotations: { 'objectset.rio.cattle.io/id': 'db' } }).snippet).diff.comparePatches,
  ).toEqual([
    {
      apiVersion: 'apps/v1',
      kind: 'StatefulSet',
      namespace: 'shop',
      name: 'db',
      jsonPointers: ['/metadata/annotations/example.com~1added'],
    },
  ]);
});

test("Terraform's expression matches the key and nothing like it", () => {
  const [source] = JSON.parse(remedy({ manager: 'Terraform' }).snippet.split(' = ')[1]);
  expect(
    [KEY, 'exampleXcom/added', `${KEY}-too`, `sub.${KEY}`].filter((key) => new RegExp(source).test(key)),
  ).toEqual([KEY]);
});

test('a remedy says when it rolls pods, and how to stop a known writer', () => {
  expect(remedy({ ...KAFKA, location: 'template' }).text).toMatch(
    /spec\.kafka\.template\.pod\.metadata\.annotations.*rolls the pods/,
  );
  expect(remedy({ location: 'template' }).text).toContain('rolls the pods');
  expect(fixes({ key: 'kappnav.status.value' })[0].text).toContain('Upgrade kAppNav');
});

test("Strimzi's remedy names the template of the object's kind, or says that there is none", () => {
  const labels = { ...managedBy('strimzi-cluster-operator').labels, 'strimzi.io/cluster': 'main' };
  const claim = remedy({
    labels,
    name: 'data-main-zookeeper-0',
    type: { group: '', kind: 'PersistentVolumeClaim' },
  });
  expect(claim.text).toMatch(
    /spec\.zookeeper\.template\.persistentVolumeClaim\.metadata\.annotations.*0\.51/,
  );
  expect(remedy({ labels, name: 'main-kafka-config', type: { group: '', kind: 'ConfigMap' } })).toEqual({
    side: 'owner',
    text: expect.stringContaining('no template'),
  });
  expect(
    remedy({ labels, name: 'main-entity-operator', type: { group: 'apps', kind: 'Deployment' } }).text,
  ).not.toContain('0.51');
});

/** Pastes into a shell where kubectl only prints its arguments. */
async function argumentsOf(script) {
  const output = await runOrFail('/bin/sh', ['-c', `kubectl() { printf '%s\\0' "$@"; }\n${script}`], {
    env: { PATH: '/nonexistent' },
  });
  return output.split('\0').slice(0, -1);
}

const awkward = fc.string({
  unit: fc.constantFrom(...'\'"`$\\ \n\r;&|(){}#!*a\u001b\u202e\u00e9'),
  minLength: 1,
  maxLength: 12,
});

test('any value reaches kubectl unchanged, and stays out of the text', async () => {
  const property = fc.asyncProperty(awkward, async (noise) => {
    const value = `secret${noise}`;
    const fix = remedy({ ...KAFKA, value });
    const patch = JSON.parse((await argumentsOf(pasteable([fix]))).at(-1));
    expect(patch.spec.kafka.template.statefulset.metadata.annotations).toEqual({ [KEY]: value });
    expect(fix.text).not.toContain('secret');
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("any name in Argo CD's tracking id stays one argument", async () => {
  const property = fc.asyncProperty(awkward, async (noise) => {
    const annotations = { 'argocd.argoproj.io/tracking-id': `shop${noise}:apps/StatefulSet:shop/db` };
    const words = await argumentsOf(pasteable([remedy({ annotations })]));
    expect(words).toEqual([
      'patch',
      '-n',
      'argocd',
      expect.stringMatching(/^applications\.argoproj\.io\/shop/),
      '--type=json',
      '-p',
      expect.any(String),
    ]);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a node pool's claim takes the Kafka template, unless the pool has its own", () => {
  const labels = {
    ...managedBy('strimzi-cluster-operator').labels,
    'strimzi.io/cluster': 'main',
    'strimzi.io/pool-name': 'brokers',
  };
  const type = { group: '', kind: 'PersistentVolumeClaim' };
  expect(remedy({ labels, name: 'data-main-brokers-0', type }).text).toMatch(
    /spec\.kafka\.template\.persistentVolumeClaim.*KafkaNodePool/,
  );
});
