import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { PROJECT, runCli, scratchFolder, statefulSet } from '../support/index.ts';
import { TAR_END, tarEntry, tarGzOf, tarHeader, tarOf } from './archives.ts';
import { brief, expectRefusal, fileWith, folderWith, writtenBy } from './setup.ts';

const KEY = 'kappnav.status.value';
const dump = (name) => join(PROJECT, 'test/dumps', name);
const scan = (path, options) => runCli(['scan', '-o', 'json', '-f', path], options);
const found = (...names) => names.map((name) => `${name} ${KEY} polluted remove`);
const listOf = (...items) => ({ apiVersion: 'apps/v1', kind: 'StatefulSetList', metadata: {}, items });
const bare = ({ metadata, spec }) => ({ metadata, spec });

function stored(name, metadata, annotations = { [KEY]: 'Normal' }) {
  const object = writtenBy('controller', statefulSet(name, { annotations }));
  const stamps = { namespace: 'shop', uid: `uid-${name}`, resourceVersion: '9' };
  return { ...object, metadata: { ...object.metadata, ...stamps, ...metadata } };
}

test.for([
  'bundle.tar.gz',
  'velero-backup.tar.gz',
  'must-gather',
  'null-spec-claim.yaml',
  'cluster-info-stdout.txt',
  'old-cluster-info',
  'bundle-with-collector-pods',
  'bundle-with-redacted-yaml',
])('%s gives its one finding once', async (name) => {
  const result = await scan(dump(name));
  expect([result.code, brief(result)]).toEqual([1, found('db')]);
  expect(JSON.parse(result.stdout).findings[0]).toMatchObject({ kind: 'Deployment', namespace: 'shop' });
});

test.for([['scan'], ['explain', 'deploy/db'], ['init', '--kinds', 'deploy'], ['report']])(
  '%s names a broken file, reports the rest, and exits 2',
  async (args) => {
    const { code, stdout, stderr } = await runCli([...args, '-f', dump('bundle-with-a-broken-file')]);
    expect(stdout).toContain(KEY);
    expect(stderr).toMatch(/^error: .*services.shop\.json, line \d: not valid YAML or JSON/);
    expect(stderr).toContain('1 file could not be read, so this result is incomplete.');
    expect(code).toBe(2);
  },
);

test('a bad object costs only itself, and a bundle with nothing else is refused', async () => {
  const bad = stored('bad', { labels: ['list'] });
  const result = await scan(folderWith({ 'sets.json': listOf(stored('a'), bad, bad, stored('b')) }));
  expect([result.code, brief(result)]).toEqual([2, found('a', 'b')]);
  expect(result.stderr).toMatch(/sets\.json, object 2 .*metadata\.labels.* 1 more object/);
  expectRefusal(await scan(folderWith({ 'sets.json': '{"items": [' })), /sets\.json, line/);
});

test('a hidden value does not let one joined list take the place of another', async () => {
  const lists = [listOf(stored('a')), listOf(stored('b', {}, { note: '***HIDDEN***' }))];
  expectRefusal(
    await scan(fileWith(lists.map((each) => stringify(each)).join(''))),
    /duplicated mapping key/,
  );
});

test('what may hold more objects is an error or a note', async () => {
  const text = stringify({ apiVersion: 'v1', items: [stored('lost')] });
  const beside = (files) => scan(folderWith({ 'a.json': stored('a'), ...files }));
  expect(await beside({ 'cut.yaml': text })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cut.yaml'),
  });
  for (const [name, content] of [
    ['pasted.txt', `$ kubectl get sts -o yaml\n${text}`],
    ['sets.log', text],
    ['template', 'kind: {{ .kind }}\n{{ end }}'],
    ['kube-apiserver.log.xz', Buffer.from('fd377a585a0000', 'hex')],
  ])
    expect((await beside({ [name]: content })).stderr).toMatch(new RegExp(`Did not open \\S+${name}`));

  expect((await beside({ statefulsets: '{"apiVersion": "v1", "items": [' })).code).toBe(2);

  for (const padding of [0, 300_000]) {
    const parts = [tarOf({ 'a.json': stored('a') }), Buffer.alloc(padding), tarOf({ 'b.json': stored('b') })];
    const joined = await scan(fileWith(Buffer.concat(parts), 'both.tar'));
    expect([joined.code, joined.stderr]).toEqual([2, expect.stringContaining('after the end of an archive')]);
  }
});

test('an object that is nested without end costs only itself', async () => {
  const deep = `{"apiVersion":"a.example/v1","kind":"A","metadata":{},"spec":${'['.repeat(100_000)}${']'.repeat(100_000)}}`;
  const result = await scan(folderWith({ 'a.json': stored('a'), 'deep.json': `[${deep},${deep}]` }));
  expect([result.code, brief(result)]).toEqual([2, found('a')]);
  expect(result.stderr).toMatch(/^error: .*deep\.json, object 1 is nested too deeply/);
});

test('a named file that is empty or missing does not cost the others', async () => {
  for (const path of [dump('empty.yaml'), dump('absent.yaml')]) {
    const result = await runCli(['scan', '-o', 'json', '-f', path, '-f', dump('must-gather')]);
    expect([result.code, brief(result)]).toEqual([2, found('db')]);
    expect(result.stderr).toContain(path);
  }
});

test("a support bundle's own records are no objects, and what it could not collect is a note", async () => {
  const resource = { ...stored('events'), apiVersion: 'kafka.strimzi.io/v1beta2', kind: 'Kafka' };
  const files = {
    'version.yaml': 'apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec: {versionNumber: 0.1.0}',
    'analysis.json': 'null',
    'cluster-resources/resources.json': [{ kind: 'APIResourceList', groupVersion: 'v1', resources: [] }],
    'cluster-resources/auth-cani-list/shop.json': { resourceRules: [], incomplete: false },
    'cluster-resources/pods-errors.json': { billing: 'pods is forbidden' },
    'cluster-resources/statefulsets/shop.json': listOf(stored('db')),
    'cluster-resources/statefulsets/no-errors.json': listOf(stored('other')),
    'cluster-resources/custom-resources/kafkas.kafka.strimzi.io/shop.json': [resource],
    'cluster-resources/custom-resources/kafkas.kafka.strimzi.io/shop.yaml': stringify([resource]),
    'cluster-resources/statefulsets/._shop.json': Buffer.from([0, 5, 22, 7]),
  };
  for (const input of [folderWith(files), fileWith(tarGzOf(files), 'bundle.tar.gz')]) {
    const { code, stdout, stderr } = await runCli(['scan', '-f', input]);
    expect([code, stdout]).toEqual([1, expect.stringContaining('Scanned 3 objects')]);
    expect(stderr).toContain('could not read everything: "pods is forbidden"');
  }
});

test('a redacted value counts as unknown, so that no remedy writes the mask', async () => {
  const labels = { 'app.kubernetes.io/managed-by': 'strimzi-cluster-operator', 'strimzi.io/cluster': 'a' };
  const file = fileWith(stored('a-kafka', { labels }, { 'example.com/broker': '***HIDDEN***:9092' }));
  const { stdout, stderr } = await runCli(['scan', '-o', 'json', '--values', '-f', file]);
  expect(stdout).toContain('annotation-guard fix');
  expect(stdout).not.toContain('HIDDEN');
  expect(stderr).toContain('redacted on 1 object');
});

test.for([
  [
    'an old support bundle',
    'cluster-resources/statefulsets/services.json',
    [bare(stored('db'))],
    'StatefulSet',
  ],
  [
    'an abbreviated folder',
    'cluster-resources/pvcs/shop.json',
    [bare(stored('db'))],
    'PersistentVolumeClaim',
  ],
  [
    'an old dump',
    'shop/replication-controllers.json',
    { metadata: {}, items: [bare(stored('db'))] },
    'ReplicationController',
  ],
  [
    "an item's link",
    'a.json',
    [bare(stored('db', { selfLink: '/api/v1/namespaces/shop/services/db' }))],
    'Service',
  ],
  ["a namespace's link", 'a.json', [bare(stored('db', { selfLink: '/api/v1/namespaces/db' }))], 'Namespace'],
])('items without a kind take it from %s', async ([, name, content, kind]) => {
  const { stdout } = await scan(folderWith({ [name]: content }));
  expect(JSON.parse(stdout).findings).toMatchObject([{ kind, name: 'db' }]);
});

test('items whose kind nothing settles are refused with that cause', async () => {
  const list = { metadata: {}, items: [bare(stored('db'))] };
  for (const input of [
    fileWith(list),
    folderWith({ 'a.json': list }),
    folderWith({ 'jobs/services.json': list }),
  ])
    expectRefusal(await scan(input), /object 1 has no "kind"/);
});

test("of Velero's copies the preferred version counts, in whichever order they come", async () => {
  const place = (version) => `resources/statefulsets.apps/${version}namespaces/shop/db.json`;
  const entries = [
    [place('v1beta2/'), stored('db', {}, { [KEY]: 'Normal', 'conversion.example.com/spec': '{}' })],
    [place(''), stored('db')],
    [place('v1-preferredversion/'), stored('db')],
  ];
  for (const order of [entries, entries.toReversed()])
    expect(brief(await scan(fileWith(tarGzOf(Object.fromEntries(order)))))).toEqual(found('db'));
});

test('of two copies the newer counts, and a recreated object or a second manifest is no copy', async () => {
  const cleaned = stored('db', { resourceVersion: '10' }, {});
  expect(brief(await scan(fileWith([cleaned, stored('db')])))).toEqual([]);
  expect(brief(await scan(fileWith([stored('db', { uid: 'other' }), cleaned])))).toEqual(found('db'));
  const base = statefulSet('db', { annotations: { [KEY]: 'Normal' } });
  expect(brief(await scan(fileWith([base, base, statefulSet('db')])))).toEqual(found('db'));
});

test.for([
  ['JSON', (list) => `${JSON.stringify(list, null, 4)}\n`],
  ['YAML', (list) => `---\n${stringify(list)}`],
  ['JSON with CRLF', (list) => `${JSON.stringify(list, null, 4)}\n`, '\r\n'],
])('the logs in a dump in %s are not read as objects', async ([, print, newline = '\n']) => {
  const title = 'logs for container main of pod shop/db-0 ====\n';
  const log = `==== START ${title}${print(listOf(stored('logged')))}no newline {==== END ${title}`;
  const text = `${print(listOf(stored('a')))}${log}${log}${print(listOf(stored('b')))}Cluster info dumped to standard output\n`;
  expect(brief(await scan('-', { input: text.replaceAll('\n', newline) }))).toEqual(found('a', 'b'));
});

test('a dump that has the Pods of StatefulSets, and not the sets, says so', async () => {
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'db' }];
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'db-0', ownerReferences } };
  expect((await scan(fileWith(pod))).stderr).toContain('but no StatefulSet');
  expect((await scan(fileWith([pod, stored('db')]))).stderr).not.toContain('but no StatefulSet');
});

test('an archive is known by its content: plain, renamed, piped, or with long names', async () => {
  const files = { './bundle/DB.JSON': `\ufeff${JSON.stringify(stored('db'))}` };
  const folder = folderWith({
    [`${'long-'.repeat(40)}/${'name-'.repeat(40)}.yaml`]: stringify(stored('db')),
  });
  const long = join(scratchFolder(), 'long.tgz');
  await create({ file: long, cwd: folder, gzip: true }, ['.']);
  const results = await Promise.all([
    scan(fileWith(tarOf(files), 'bundle.tar')),
    scan(fileWith(tarGzOf(files), 'download (1)')),
    scan('-', { input: tarGzOf(files) }),
    scan(fileWith(gzipSync(JSON.stringify(stored('db'))), 'db.json.gz')),
    scan(long),
  ]);
  expect(results.map(brief)).toEqual(results.map(() => found('db')));
});

test('an archive that is cut short or damaged gives what came before, and exits 2', async () => {
  const tar = tarOf({ 'a.json': stored('a'), 'main.log': randomBytes(2_000_000), 'b.json': stored('b') });
  const first = tarEntry('a.json', stored('a'));
  for (const bytes of [
    gzipSync(tar).subarray(0, 1_500_000),
    first,
    Buffer.concat([first, Buffer.alloc(2048, 'x')]),
  ]) {
    const result = await scan(fileWith(bytes, 'bundle.tgz'));
    expect([result.code, brief(result)]).toEqual([2, found('a')]);
    expect(result.stderr).toMatch(/^error: .*bundle\.tgz is damaged or cut short/);
  }
});

test('an archive writes nothing, its links are not followed, and its names stay text', async () => {
  const cwd = join(scratchFolder(), 'inner');
  mkdirSync(cwd);
  const bytes = Buffer.concat([
    tarEntry('../outside.json', stored('db')),
    tarHeader('link.json', 0, { type: 'SymbolicLink', linkpath: fileWith(stored('linked')) }),
    tarHeader('hard.json', 0, { type: 'Link', linkpath: 'a.log' }),
    tarEntry('\x1b[2J.json', '{"cut'),
    TAR_END,
  ]);
  const result = await scan('-', { input: bytes, cwd });
  expect(brief(result)).toEqual(found('db'));
  expect(result.stderr).toMatch(/link\.json.*hard\.json.*links are not followed/);
  expect(result.stderr).toContain('standard input:\\u001b[2J.json');
  expect([readdirSync(cwd), existsSync(join(cwd, '../outside.json'))]).toEqual([[], false]);
});

test('an archive past a limit is refused from its header, and a file past its own is named', async () => {
  const announcing = (name, size) =>
    fileWith(gzipSync(Buffer.concat([tarEntry('a.json', stored('a')), tarHeader(name, size)])));
  expectRefusal(await scan(announcing('main.log', 8 * 2 ** 30)), /more than 8 GiB when unpacked/);
  expectRefusal(await scan(announcing('all.json', 2 * 2 ** 30)), /more than 2 GiB of YAML and JSON/);

  const folder = folderWith({ 'a.json': stored('a'), 'all.json': '' });
  truncateSync(join(folder, 'all.json'), 2 ** 27 + 1);
  for (const result of [await scan(folder), await scan(announcing('all.json', 2 ** 27 + 1))]) {
    expect([result.code, brief(result)]).toEqual([2, found('a')]);
    expect(result.stderr).toMatch(/all\.json is larger than the limit of 128 MiB/);
  }
});

test('more objects than the limit are refused', async () => {
  expectRefusal(await scan(fileWith(Array(500_001).fill({}))), /more than 500000 objects/);
});

test('what is not opened is named: a zip, an archive in a folder, an empty file', async () => {
  expectRefusal(await scan(fileWith('PK\x03\x04rest', 'bundle.zip')), /is a zip archive\. Unpack it/);
  const backup = { 'backup.tar.gz': readFileSync(dump('velero-backup.tar.gz')) };
  expectRefusal(await scan(folderWith(backup)), /backup\.tar\.gz\. To read an archive, name it with -f/);
  expectRefusal(
    await scan(folderWith({ 'values.yaml': 'a: 1', 'b.yaml': '' })),
    /holds no Kubernetes object/,
  );

  const { code, stderr } = await scan(folderWith({ ...backup, 'a.json': stored('a'), 'b.yaml': '' }));
  expect(stderr).toMatch(/Did not open .*backup\.tar\.gz[^]*Skipped 1 empty file: .*b\.yaml/);
  expect(code).toBe(1);
});

const XZ = Buffer.from('fd377a585a000004', 'hex');
const packings = [
  ['a folder', (files) => folderWith(files)],
  ['an archive', (files) => fileWith(tarGzOf(files), 'bundle.tar.gz')],
];

test.for(packings)('gzipped files in %s are read, whatever their names', async ([, pack]) => {
  const zipped = (object) => gzipSync(stringify(object));
  const result = await scan(
    pack({
      'a.yaml.gz': zipped(stored('a')),
      'deep/B.JSON.GZ': gzipSync(JSON.stringify(stored('b'))),
      'c.yaml': zipped(stored('c')),
      'd.gz': zipped(stored('d', {}, { [KEY]: randomBytes(20_000).toString('hex') })),
      'cluster-resources/statefulsets/shop.json.gz': gzipSync(JSON.stringify([bare(stored('e'))])),
      f: `# Saved by hand\n---\n${stringify(stored('f'))}`,
      'app.log.gz': gzipSync(JSON.stringify({ level: 'info', object: stored('logged') })),
      core: randomBytes(20_000).fill(0, 0, 8),
    }),
  );
  expect([result.code, brief(result), result.stderr.match(/error|Did not/)]).toEqual([
    1,
    found(...'abcdef'),
    null,
  ]);
});

test.for(packings)('a file in %s that may hold objects and is not read is named', async ([, pack]) => {
  const text = stringify(stored('db'));
  const { code, stdout, stderr } = await scan(
    pack({
      'a.json': stored('a'),
      'cut.yaml.gz': gzipSync(text).subarray(0, 50),
      'twice.yaml.gz': gzipSync(gzipSync(text)),
      'huge.yaml.gz': Buffer.concat(Array(129).fill(gzipSync(Buffer.alloc(2 ** 20)))),
      'packed.yaml.xz': XZ,
      'inner.tar.xz': XZ,
      'db.yaml.bak': text,
      'odd.gz': gzipSync(`Saved by hand:\n${text}`),
      'events.jsonl': JSON.stringify({ type: 'ADDED', object: stored('db') }),
      '.db.yaml': text,
      'pasted.txt': `$ kubectl get -o json\n${JSON.stringify(stored('db'), null, 4)}`,
      'saved.log.gz': gzipSync(JSON.stringify(stored('db'), null, 4)),
    }),
  );
  expect([code, brief({ stdout })]).toEqual([2, found('a')]);
  for (const message of [
    /^error: .*cut\.yaml\.gz is damaged or cut short/m,
    /^error: .*twice\.yaml\.gz is gzipped twice/m,
    /^error: .*huge\.yaml\.gz is larger than the limit/m,
    /^error: .*packed\.yaml\.xz is compressed with xz/m,
    /Did not open .*inner\.tar\.xz\. It is compressed with xz/,
    /Did not open .*db\.yaml.* and 4 more\. To read one, name it with -f/,
  ])
    expect(stderr).toMatch(message);
});

test.for([
  ['scan', 'xz', XZ],
  ['scan', 'bzip2', Buffer.from('BZh91AY&SY')],
  ['watch', 'zstd', Buffer.from('28b52ffd0458', 'hex')],
])('%s names the cause for a file that is compressed with %s', async ([command, format, bytes]) => {
  expectRefusal(await runCli([command, '-f', fileWith(bytes, 'download')]), `is compressed with ${format}`);
});

test('links in a folder are followed once, and one that leads nowhere is named', async () => {
  const folder = folderWith({ 'deep/a.json': stored('a') });
  symlinkSync(folder, join(folder, 'deep/circle'));
  symlinkSync(fileWith(stored('b')), join(folder, 'b.yaml'));
  symlinkSync('absent', join(folder, 'main.log'));
  expect(await scan(folder)).toMatchObject({ code: 1 });
  symlinkSync('absent', join(folder, 'c.json'));
  const result = await scan(folder);
  expect([result.code, brief(result)]).toEqual([2, found('a', 'b')]);
  expect(result.stderr).toMatch(/cannot read .*c\.json/);
});
