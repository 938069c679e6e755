import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { assess } from '../../src/diagnosis/assess.ts';
import { snippetText } from '../../src/tools/fixes.ts';
import { pasteable } from '../../src/views/json.ts';
import { runOrFail, scratchFolder } from '../support/index.ts';
import { caseOf, KEY, managedBy, ownedBy } from './subjects.ts';

const KAFKA = { name: 'main-kafka', ...ownedBy('kafka.strimzi.io/v1beta2', 'Kafka') };
function fixes(marks) {
  const { annotation, subject, targets } = caseOf(marks);
  return assess(subject, { targets }, { keys: [annotation] })[0].fixes();
}
const remedy = (marks) => fixes(marks).find(({ side }) => side === 'owner') ?? fixes(marks).at(-1);
const snippetOf = (marks) => snippetText(remedy(marks).snippet);

test("kapp's and Fleet's snippets are YAML that names the key and the object", () => {
  expect(parse(snippetOf({ labels: { 'kapp.k14s.io/app': '1' } })).rebaseRules).toEqual([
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
    parse(snippetOf({ annotations: { 'objectset.rio.cattle.io/id': 'db' } })).diff.comparePatches,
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
  const [source] = parse(snippetOf({ manager: 'Terraform' }).split(' = ')[1]);
  expect(
    [KEY, 'exampleXcom/added', `${KEY}-too`, `sub.${KEY}`].filter((key) => new RegExp(source).test(key)),
  ).toEqual([KEY]);
});

test('a remedy says when it rolls pods, and how to stop a known writer', () => {
  expect(remedy({ ...KAFKA, location: 'template' }).text).toMatch(
    /spec\.kafka\.template\.pod\.metadata\.annotations.*rolls the pods/,
  );
  expect(fixes({ location: 'template', key: 'kappnav.status.value' }).at(-1).text).toContain(
    'rolls the pods',
  );
  expect(fixes({ key: 'kappnav.status.value' })[0].text).toContain('Upgrade kAppNav');
});

test("Strimzi's remedy names the template of the object's kind, or says that there is none", () => {
  const labels = { ...managedBy('strimzi-cluster-operator').labels, 'strimzi.io/cluster': 'main' };
  const claim = remedy({
    labels,
    name: 'data-main-zookeeper-0',
    type: { group: '', kind: 'PersistentVolumeClaim' },
  });
  expect(claim.text).toMatch(/spec\.zookeeper\.template\.persistentVolumeClaim\.metadata\.annotations/);
  expect(remedy({ labels, name: 'main-kafka-config', type: { group: '', kind: 'ConfigMap' } })).toMatchObject(
    {
      does: 'declines',
      text: expect.stringContaining('no template'),
    },
  );
  const upgrades = (name, type) => fixes({ labels, name, type }).some(({ text }) => text.includes('0.51'));
  expect(upgrades('main-kafka-config', { group: '', kind: 'ConfigMap' })).toBe(true);
  expect(upgrades('main-entity-operator', { group: 'apps', kind: 'Deployment' })).toBe(false);
});

/** Pastes into a shell where the program only prints its arguments. */
async function argumentsOf(script) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'annotation-guard'), `#!/bin/sh\nprintf '%s\\0' "$@"\n`, { mode: 0o755 });
  return (await runOrFail('/bin/sh', ['-c', script], { env: { PATH: folder } })).split('\0').slice(0, -1);
}

const awkward = fc.string({
  unit: fc.constantFrom(...'\'"`$\\ \n\r;&|(){}#!*a\u001b\u202e\u00e9'),
  minLength: 1,
  maxLength: 12,
});

test('any key and name stay one argument each, and no value is printed', async () => {
  const property = fc.asyncProperty(awkward, async (noise) => {
    const marks = { labels: { application: 'spilo' }, name: `db${noise}`, key: `k${noise}`, value: 'secret' };
    const script = pasteable(fixes(marks));
    expect(script).not.toContain('secret');
    expect(await argumentsOf(script)).toEqual([
      'fix',
      '-n',
      'shop',
      expect.stringMatching(/^StatefulSet\/db/),
      '--key',
      expect.stringMatching(/^k/),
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
