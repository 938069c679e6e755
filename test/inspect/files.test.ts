import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { application, runCli, statefulSet } from '../support/index.ts';
import { brief, expectRefusal, fileWith, folderWith, onObjects, writtenBy } from './setup.ts';

const annotations = { 'kappnav.status.value': 'Normal' };
const polluted = (name, labels) => writtenBy('controller', statefulSet(name, { annotations, labels }));
const [one, two] = [polluted('one'), polluted('two')];
const BOTH = ['one', 'two'].map((name) => `${name} kappnav.status.value polluted remove`);
const documents = `${stringify(one)}---\n${stringify(two)}`;
const list = { apiVersion: 'v1', kind: 'List', items: [one, two] };
const scan = (...args) => runCli(['scan', '-o', 'json', ...args]);

test.for(
  Object.entries({
    'several documents': documents,
    'a List in YAML': stringify(list),
    'a List in JSON': JSON.stringify(list, null, 4),
    "the API server's own list": {
      apiVersion: 'apps/v1',
      kind: 'StatefulSetList',
      items: [one, two].map(({ metadata }) => ({ metadata })),
    },
    'JSON values in a row, as jq writes them': [one, two]
      .map((each) => JSON.stringify(each, null, 2))
      .join('\n'),
    'empty documents and comments': `---\n# none\n---\n${documents}---\n...\n`,
    'joined files that each have a BOM': [one, two].map((each) => `\ufeff---\n${stringify(each)}`).join(''),
    'a kind in lower case': documents.replaceAll('kind: StatefulSet', 'kind: statefulset'),
    'a BOM and CRLF': `\ufeff${documents.replaceAll('\n', '\r\n')}`,
    "UTF-16, as PowerShell's > writes it": Buffer.from(`\ufeff${documents}`, 'utf16le'),
  }),
)('scan reads %s', async ([, content]) => {
  const result = await scan('-f', fileWith(content));
  expect(brief(result)).toEqual(BOTH);
  expect(JSON.parse(result.stdout).findings[0].kind).toBe('StatefulSet');
  expect(result.code).toBe(1);
});

test('scan reads several files and standard input as one input', async () => {
  const args = ['-o', 'json', '-f', fileWith([one, polluted('member', { app: 'shop' })])];
  const result = await onObjects(['scan', ...args], [two, application('shop', { app: 'shop' })]);
  expect(brief(result)).toEqual(BOTH);
  expect(result.stderr).toBe('');
});

test('scan reads a folder and its subfolders, and names what it skipped', async () => {
  const folder = folderWith({
    'one.YAML': stringify(one),
    'deep/two.json': two,
    'values.yaml': 'replicas: 3',
    'notes.txt': '{{',
    '.git/three.yaml': polluted('three'),
  });
  const result = await scan('-f', folder);
  expect(brief(result)).toEqual(BOTH);
  expect(result.stderr).toContain(
    `Skipped what is not a Kubernetes object in ${join(folder, 'values.yaml')}.`,
  );
});

test('a finding has the documented fields, and no value', async () => {
  const object = { ...one, metadata: { ...one.metadata, namespace: 'shop' } };
  const { stdout } = await onObjects(['scan', '-o', 'json'], [object]);
  expect(JSON.parse(stdout).findings).toEqual([
    {
      kind: 'StatefulSet',
      namespace: 'shop',
      name: 'one',
      key: 'kappnav.status.value',
      location: 'metadata',
      writers: ['controller'],
      tool: 'kAppNav',
      time: '2026-03-04T05:06:07Z',
      verdict: 'polluted',
      action: 'remove',
      rule: 'kappnav',
      reason: expect.stringContaining('"kappnav"'),
      remedy: expect.stringContaining('Upgrade kAppNav'),
    },
  ]);
});

test('a foreign key exits 0, and only --all lists the kept keys', async () => {
  const objects = [writtenBy('tool', statefulSet('db', { annotations: { a: '1', 'helm.sh/hook': 'test' } }))];
  const result = await onObjects(['scan', '-o', 'json'], objects);
  expect([result.code, brief(result)]).toEqual([0, ['db a foreign report']]);
  expect(brief(await onObjects(['scan', '--all', '-o', 'json'], objects))).toContain(
    'db helm.sh/hook protected none',
  );
});

test('in audit mode the action is what would be done', async () => {
  expect(brief(await scan('-f', fileWith(documents), '-c', fileWith('mode: audit')))).toEqual(BOTH);
});

test('-n and --kinds narrow saved objects', async () => {
  const placed = (object, namespace, more) => ({
    ...object,
    ...more,
    metadata: { ...object.metadata, namespace },
  });
  const objects = [
    placed(one, 'a'),
    placed(two, 'b'),
    placed(polluted('map'), 'a', { apiVersion: 'v1', kind: 'ConfigMap' }),
  ];
  expect(brief(await onObjects(['scan', '-o', 'json', '-n', 'a', '--kinds', 'sts'], objects))).toEqual([
    BOTH[0],
  ]);
});

test('scan says when managedFields or Applications are missing, and how to get them', async () => {
  const { stderr, stdout } = await onObjects(['scan', '-o', 'json'], [statefulSet('db', { annotations })]);
  expect(stderr).toMatch(/No managedFields on 1 annotated object.*--show-managed-fields/);
  expect(stderr).toMatch(/holds no Application.*applications\.app\.k8s\.io/);
  expect(JSON.parse(stdout).notes).toHaveLength(2);
});

test('unquoted numbers, dates and booleans are read as the text that was typed', async () => {
  const text = `apiVersion: v1\nkind: Service\nmetadata:\n  name: 007\n  annotations: { a: 1.10, b: 2027-01-31, c: True, d: 0x1F, e: , f: !!int 01 }`;
  const { stdout } = await runCli(['explain', 'svc/007', '-o', 'json', '-f', fileWith(text)]);
  expect(JSON.parse(stdout).findings.map(({ value }) => value)).toEqual([
    '1.10',
    '2027-01-31',
    'True',
    '0x1F',
    '',
    '01',
  ]);
});

test.for([
  ['broken YAML', 'kind: [\nmetadata: 1\n b: 2', /saved\.yaml, line \d: not valid YAML or JSON/],
  ['a duplicate key', 'kind: A\nkind: B', /line 2: .*duplicated mapping key/],
  ["kubectl's table", 'NAME READY AGE\ndb 1/1 3d', /not a Kubernetes object.*kubectl get -o yaml/],
  ['a configuration', 'mode: audit', /not a Kubernetes object \(apiVersion/],
  [
    'annotations as a list',
    stringify({ ...one, metadata: { name: 'a', annotations: ['b'] } }),
    /metadata\.annotations/,
  ],
  [
    'an error of the API server',
    { apiVersion: 'v1', kind: 'Status', metadata: {}, status: 'Failure', message: 'no way' },
    /an error from the API server: no way/,
  ],
  ['bytes that are no text', Buffer.from([0x89, 0x50, 8, 0, 0, 0]), /not valid YAML or JSON/],
  ['the start of a gzip file', Buffer.from([0x1f, 0x8b, 8, 0, 0, 0]), /damaged or cut short/],
])('scan refuses %s with one message', async ([, content, message]) => {
  expectRefusal(await scan('-f', fileWith(content)), message);
});

test('an empty file or pipe is an error, since the command behind it has probably failed', async () => {
  for (const text of ['', '\ufeff\r\n', '---\n# nothing\n'])
    expectRefusal(await scan('-f', fileWith(text)), /saved\.yaml is empty/);
  expectRefusal(await scan('-f', '-'), /standard input is empty/);
});

test('an empty List is no error', async () => {
  const { code, stdout } = await onObjects(['scan'], { apiVersion: 'v1', kind: 'List', items: [] });
  expect([code, stdout]).toEqual([0, 'Scanned 0 objects in standard input: nothing is polluted.\n']);
});

test('scan refuses a missing file, a folder without objects, and two readers of standard input', async () => {
  const folder = folderWith({ 'a.txt': '' });
  expectRefusal(await scan('-f', join(folder, 'gone.yaml')), /cannot read .*gone\.yaml/);
  expectRefusal(await scan('-f', folder), /holds no \.yaml/);
  expectRefusal(await scan('-f', '-', '-c', '-'), /cannot both read standard input/);
});

test('scan refuses a file past the size limit', async () => {
  const file = fileWith('');
  truncateSync(file, 128 * 1024 * 1024 + 1);
  expectRefusal(await scan('-f', file), /larger than the limit of 128 MiB/);
});

test('aliases and merge keys work, and an alias bomb or a cycle is refused', async () => {
  const shared = `kind: List\nitems:\n- &one ${JSON.stringify(one)}\n- <<: *one\n  metadata: { name: two, annotations: ${JSON.stringify(annotations)} }`;
  expect(brief(await scan('-f', fileWith(shared)))).toEqual(BOTH);

  const levels = Array.from(
    { length: 12 },
    (_, level) => `a${level + 1}: &a${level + 1} [${Array(9).fill(`*a${level}`)}]`,
  );
  for (const text of [['a0: &a0 [x]', ...levels].join('\n'), '&self [*self]'])
    expectRefusal(await scan('-f', fileWith(text)), /aliases add more than 1000000 values/);
});

test('deep nesting is refused without a stack trace', async () => {
  for (const text of ['['.repeat(100_000) + ']'.repeat(100_000), `a: ${'['.repeat(100_000)}`])
    expectRefusal(await scan('-f', fileWith(text)), /saved\.yaml/);
});

test('scan lists every one of 5,000 saved objects', async () => {
  const objects = Array.from({ length: 5000 }, (_, index) => polluted(`db-${index}`));
  const { stdout } = await onObjects(['scan'], objects);
  expect(stdout.match(/^StatefulSet\/db-/gm)).toHaveLength(5000);
  expect(stdout).toContain('Keys: 5000 polluted.');
});
