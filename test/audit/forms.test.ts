// The exports are built from each platform's documented form. Only the files in ../shared/public are real ones.
import { appendFileSync, readFileSync, readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { create } from 'tar';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { selectSaved } from '../../src/sources/saved/select.ts';
import { utcTime, zonedTime } from '../../src/time.ts';
import { publicFile, runCli } from '../support/index.ts';
import { asLines } from '../watch/setup.ts';
import { folderWith, logOf, readLog, readPath } from './setup.ts';

const EVENTS = logOf('operator-strips-revision');
const TEXTS = EVENTS.map((event) => JSON.stringify(event));
const json = (value, indent) => JSON.stringify(value, null, indent);
const lines = (texts) => `${texts.join('\n')}\n`;
const sortFields = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)))
    : value;
const CHATTER = 'I1231 05:40:27 controller.go:1] not an audit event';

function gke(event) {
  const { apiGroup = 'core', apiVersion, namespace, resource, name, subresource } = event.objectRef;
  const body = (value) => value && { '@type': 'k8s.io/Object', ...value };
  return {
    insertId: event.auditID,
    labels: event.annotations,
    protoPayload: {
      authenticationInfo: { principalEmail: event.user.username },
      methodName: `io.k8s.${apiGroup}.${apiVersion}.${resource}.${event.verb}`,
      request: body(event.requestObject),
      requestMetadata: { callerSuppliedUserAgent: event.userAgent },
      resourceName: [apiGroup, apiVersion, 'namespaces', namespace, resource, name, subresource ?? []]
        .flat()
        .join('/'),
      response: body(event.responseObject),
      serviceName: 'k8s.io',
      status: event.responseStatus.code === 409 ? { code: 10 } : {},
    },
    timestamp: event.stageTimestamp,
  };
}

const aksRow = (event, cell) => ({
  AuditId: event.auditID,
  Stage: event.stage,
  Verb: event.verb,
  RequestUri: event.requestURI,
  UserAgent: event.userAgent,
  StageReceivedTime: event.stageTimestamp,
  User: cell(event.user),
  ObjectRef: cell(event.objectRef),
  ResponseStatus: cell(event.responseStatus),
  RequestObject: cell(event.requestObject),
  ResponseObject: cell(event.responseObject),
});
const subscription = (message) => ({
  messageType: 'DATA_MESSAGE',
  logStream: 'kube-apiserver-audit-1',
  logEvents: [{ message }],
});

test.for([
  ['gzipped', gzipSync(lines(TEXTS))],
  ['newest first', lines(TEXTS.toReversed())],
  ['with a BOM, CRLF and blank lines', `\ufeff${TEXTS.join('\r\n\r\n')}`],
  ['in UTF-16', Buffer.from(`\ufeff${lines(TEXTS)}`, 'utf16le')],
  ['indented by jq', lines(EVENTS.map((event) => json(event, 2)))],
  ['with each line twice', lines(TEXTS.flatMap((text) => [text, text]))],
  ['as an EventList', json({ kind: 'EventList', apiVersion: 'audit.k8s.io/v1', items: EVENTS })],
  ['from oc adm node-logs', lines(TEXTS.map((text) => `master-0.example.com ${text}`))],
  ['from an export of EKS to S3', gzipSync(lines(TEXTS.map((text) => `2026-12-31T05:40:27.000Z ${text}`)))],
  ['from filter-log-events', json({ events: [...TEXTS, CHATTER].map((message) => ({ message })) }, 4)],
  ['from Logs Insights', json({ results: TEXTS.map((value) => [{ field: '@message', value }]) }, 4)],
  [
    "from CloudWatch's console",
    json(
      EVENTS.map((event) => ({ '@message': event })),
      4,
    ),
  ],
  ['from Firehose', Buffer.concat(TEXTS.map((text) => gzipSync(json(subscription(text)))))],
  ['from gcloud as JSON', json(EVENTS.toReversed().map(gke), 2)],
  ['from gcloud as YAML', EVENTS.map((event) => `---\n${stringify(gke(event))}`).join('')],
  ['from a sink of GKE', asLines(EVENTS.map(gke))],
  [
    'from an Event Hub',
    json({ records: [CHATTER, ...TEXTS].map((log) => ({ category: 'kube-audit', properties: { log } })) }),
  ],
  ['from the table AKSAudit', json(EVENTS.map((event) => aksRow(event, (value) => value)))],
  [
    'from that table, with its cells as text',
    json(
      EVENTS.map((event) => aksRow(event, json)),
      2,
    ),
  ],
  [
    'from AzureDiagnostics',
    json(
      TEXTS.map((text) => ({ Category: 'kube-audit', log_s: text })),
      2,
    ),
  ],
  ['from Elasticsearch', asLines(EVENTS.map((audit) => ({ _source: { kubernetes: { audit } } })))],
  ['from Splunk', asLines(TEXTS.map((text) => ({ result: { _raw: text, query: '{job="audit"}' } })))],
  ['with its fields sorted', lines(EVENTS.map((event) => JSON.stringify(event, sortFields)))],
  ['from logcli', asLines(TEXTS.map((line) => ({ labels: {}, line })))],
  ["from Loki's API", json({ data: { result: [{ values: TEXTS.map((text) => ['1', text]) }] } })],
])('a log %s gives the same result', async ([, content]) => {
  const expected = await readLog(EVENTS);
  expect(expected.risks).toHaveLength(1);
  expect(await readLog(content)).toEqual(expected);
});

test.for([
  ['2027-01-31T18:00:00Z', true],
  ['2027-01-31 19:00:00.000+01', true],
  ['Sun Jan 31 2027 18:00:00 GMT+0000 (Coordinated Universal Time)', true],
  ['2027-01-31 18:00:00', false],
])("the time %s is the same whatever the machine's zone", ([text, hasZone]) => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  onTestFinished(() => void vi.unstubAllEnvs());
  const time = Date.UTC(2027, 0, 31, 18);
  expect([utcTime(text), zonedTime(text)]).toEqual([time, hasZone ? time : NaN]);
});

test('a log in which only some times have a zone gives the same result', async () => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  onTestFinished(() => void vi.unstubAllEnvs());
  const mixed = TEXTS.map((text, index) =>
    index % 2 ? text.replace(/(stageTimestamp":"[^"]*)Z/, '$1') : text,
  );
  expect(await readLog(lines(mixed))).toEqual(await readLog(EVENTS));
});

test('rotated files of several API servers give the same result, in a folder or an archive, whatever their clocks say', async () => {
  const expected = await readLog(EVENTS);
  const servers = fc.array(fc.nat(2), { minLength: EVENTS.length, maxLength: EVENTS.length });
  await fc.assert(
    fc.asyncProperty(servers, async (chosen) => {
      const of = (server) =>
        EVENTS.filter((_, index) => chosen[index] === server).map((event) => ({
          ...event,
          stageTimestamp: new Date(Date.parse(event.stageTimestamp) + server * 150).toISOString(),
        }));
      const folder = folderWith({
        'a-audit-2026-12-31T05-00-00.000.log.gz': gzipSync(asLines(of(0).slice(0, 5))),
        'a-audit.log': asLines(of(0).slice(5)),
        'b.json': asLines(of(1)),
        'c-audit.log.gz': gzipSync(asLines(of(2))),
        'a-termination.log.gz': gzipSync(CHATTER.repeat(9000)),
        'kube-apiserver.audit_logs_listing': 'a audit.log\n',
      });
      const archive = join(folderWith({}), 'must-gather.tar.gz');
      await create({ gzip: true, file: archive, cwd: folder }, readdirSync(folder));
      for (const path of [folder, archive]) {
        const { risks, notes } = await readPath(path);
        expect({ notes, risks }).toMatchObject({
          notes: [],
          risks: [{ rounds: 8, users: expected.risks[0].users }],
        });
      }
    }),
    { seed: 24, numRuns: 3 },
  );
});

test("a log that is too long to hold is sorted, if it runs backwards or a second server's lines follow the first's", async () => {
  const [created] = logOf('canary-selector-reverted');
  const filler = Array.from({ length: 130 }, (_, index) => ({
    ...created,
    auditID: `filler-${index}`,
    objectRef: { ...created.objectRef, name: `filler-${index}` },
    requestObject: { padding: 'x'.repeat(200_000) },
    stageTimestamp: new Date(Date.parse('2027-01-01') + index * 1000).toISOString(),
  }));
  const [odd, even] = [0, 1].map((rest) => EVENTS.filter((_, index) => index % 2 === rest));
  const expected = await readLog(EVENTS);
  expect(await readLog([...odd, ...filler, ...even])).toEqual(expected);
  expect(await readLog([...EVENTS, ...filler].reverse())).toEqual(expected);
});

test('a cut line and a cut gzip file are notes', async () => {
  const cut = await readLog(lines(TEXTS.with(2, `${TEXTS[2].slice(0, 900)}[Truncated...]`)));
  expect(cut).toMatchObject({ risks: [{ rounds: 8 }], notes: [expect.stringMatching(/1 cut .* line 3 of/)] });
  const zipped = gzipSync(lines(TEXTS));
  const { risks, notes } = await readLog(Buffer.concat([zipped, zipped.subarray(0, 100)]));
  expect({ risks, notes }).toMatchObject({ risks: [{}], notes: [expect.stringContaining('cut short')] });
});

test('a rotated file that cannot be unpacked is a note', async () => {
  const folder = folderWith({
    'audit.log': lines(TEXTS),
    'audit.log.1.zst': Buffer.from('28b52ffd00', 'hex'),
  });
  expect((await readPath(folder)).notes).toEqual([expect.stringMatching(/audit.log.1.zst is .* zstd/)]);
});

test('an archive in a folder is a note', async () => {
  const folder = folderWith({ 'audit.log': lines(TEXTS), 'node-2.tgz': gzipSync('') });
  expect((await readPath(folder)).notes).toEqual([expect.stringContaining('did not open')]);
});

function archiveOf(files) {
  const [folder, file] = [folderWith(files), join(folderWith({}), 'logs.tar')];
  create({ sync: true, file, cwd: folder }, Object.keys(files));
  return file;
}

test('in an archive, a log that cannot be unpacked is a note, and the logs after it are read', async () => {
  const zipped = gzipSync(lines(TEXTS.slice(0, 3)));
  const archive = archiveOf({
    'audit.log.2.zst': Buffer.from('28b52ffd00', 'hex'),
    'audit.log.1.gz': Buffer.concat([zipped, zipped.subarray(0, 100)]),
    'audit.log': lines(TEXTS.slice(3)),
  });
  expect(await readPath(archive)).toMatchObject({
    risks: [{ rounds: 8 }],
    notes: [
      expect.stringMatching(/audit.log.2.zst is .* zstd/),
      expect.stringMatching(/audit.log.1.gz is damaged/),
    ],
  });
});

test.for([
  ['in a long value', 'audit.log', ''],
  ['where it looks like a recording', 'b.json', '{"type":"x","data":"'],
  ['where it looks like YAML', 'audit.log.1.gz', 'RBAC: '],
])(
  'a log whose first line is cut %s is read: alone, in a folder and in an archive',
  async ([, name, start]) => {
    const value = Array.from({ length: 60_000 }, (_, index) => index.toString(36)).join(' ');
    const text = lines([`${start}${value}"}}`, ...TEXTS]);
    const files = { [name]: name.endsWith('.gz') ? gzipSync(text) : text };
    const folder = folderWith(files);
    for (const path of [join(folder, name), folder, archiveOf(files)]) {
      const notes = [expect.stringMatching(/1 cut .* line 1 of/)];
      expect(await readPath(path)).toMatchObject({ risks: [{ rounds: 8 }], notes });
      expect(await selectSaved([path], {}, BUILT_IN_TOOLS)).toMatchObject({ conflicts: [{}], errors: [] });
    }
  },
);

test("a log that starts with the server's own lines is read, and an archive in an archive is a note", async () => {
  const files = { 'audit-2.log': lines([...Array(100).fill(CHATTER), ...TEXTS]) };
  for (const path of [folderWith(files), archiveOf(files)])
    expect((await readPath(path)).risks).toHaveLength(1);
  const nested = archiveOf({ 'audit.log': lines(TEXTS), 'node-2.tar': readFileSync(archiveOf(files)) });
  expect((await readPath(nested)).notes).toEqual([expect.stringMatching(/did not open .*node-2.tar/)]);
});

test.for(['watch', 'scan'])('to %s, silence from a damaged log is no good news', async (command) => {
  const quiet = gzipSync(lines(TEXTS.slice(0, 1)));
  const exitFor = async (bytes) =>
    (await runCli([command, '-f', folderWith({ 'audit.log.gz': bytes, '.audit-old/audit.log': '' })])).code;
  expect([await exitFor(quiet), await exitFor(Buffer.concat([quiet, quiet.subarray(0, 100)]))]).toEqual([
    0, 2,
  ]);
});

test('an archive that is joined to another is a note', async () => {
  const archive = archiveOf({ 'a.log': lines(TEXTS) });
  appendFileSync(archive, readFileSync(archive));
  expect((await readPath(archive)).notes).toEqual([expect.stringContaining('after the end of an archive')]);
});

test('an archive that is cut between two files is a note', async () => {
  const text = lines(TEXTS);
  const archive = archiveOf({ 'a.log': text, 'b.log': text });
  truncateSync(archive, 512 + Math.ceil(Buffer.byteLength(text) / 512) * 512);
  expect((await readPath(archive)).notes).toEqual([expect.stringContaining('its end is missing')]);
});

test('an export of two clusters is refused', async () => {
  const of = (name) =>
    EVENTS.map((event) => ({ ...gke(event), resource: { labels: { cluster_name: name } } }));
  expect((await readLog(of('live'))).risks).toHaveLength(1);
  await expect(readLog([...of('live'), ...of('test')])).rejects.toThrow(/several clusters.*live and test/);
});

test("GKE's code for an invalid update is a refusal", async () => {
  const entries = logOf('knative-refuses-owner-update').map(gke);
  for (const { protoPayload } of entries.slice(1)) protoPayload.status = { code: 3, message: 'is invalid' };
  expect((await readLog(entries)).risks).toMatchObject([{ effect: 'conflict', rounds: 4 }]);
});

test('overlapping exports count each write once, even where several have the same time', async () => {
  const events = logOf('knative-refuses-owner-update').map((event) => ({
    ...event,
    stageTimestamp: '2026-12-31T05:40:00Z',
  }));
  expect((await readLog([...events, ...events])).risks).toMatchObject([{ rounds: 4 }]);
});

test('a log with no write to the kind says so, with the rule that would record it', async () => {
  expect(await readLog(EVENTS, { kinds: ['sts'] })).toEqual({
    risks: [],
    notes: [expect.stringMatching(/no write to sts.*RequestResponse.*"apps", resources: \[statefulsets\]/)],
  });
});

test('nobody is named for a removal whose line is missing', async () => {
  const bystander = {
    user: { username: 'bystander' },
    verb: 'patch',
    requestObject: { metadata: { labels: {} } },
  };
  const events = logOf('operator-strips-rancher-finalizer').map((event, index) =>
    index > 0 && event.user.username.includes('tigera')
      ? {
          ...event,
          ...bystander,
          userAgent: 'bystander',
          objectRef: { ...event.objectRef, resourceVersion: undefined },
        }
      : event,
  );
  const { risks, notes } = await readLog(events);
  expect(risks).toMatchObject([{ users: ['system:serviceaccount:cattle-system:rancher'] }]);
  expect(JSON.stringify(risks)).not.toContain('bystander');
  expect(notes).toEqual([expect.stringContaining('No user is named for 8 changes')]);
});

const without = (events, ...fields) =>
  JSON.parse(JSON.stringify(events, (name, value) => (fields.includes(name) ? undefined : value)));

test.for(
  [
    'canary-selector-reverted',
    'knative-refuses-owner-update',
    'operator-strips-rancher-finalizer',
    'operator-strips-revision',
    'webhook-restores-stripped-tag',
  ].flatMap((story) => [
    [story, 'managedFields'],
    [story, 'responseObject'],
  ]),
)('%s gives the same risk without %s', async ([story, field]) => {
  const [{ key, effect, users }] = (await readLog(logOf(story))).risks;
  const { risks } = await readLog(without(logOf(story), field));
  expect(risks).toContainEqual(expect.objectContaining({ key, effect, users }));
});

test.for([
  ['knative-refuses-owner-update', 'serving.knative.dev/creator', 'validation.webhook.serving.knative.dev'],
  ['webhook-restores-stripped-tag', '(unknown)', 'service-mutation.managed.openshift.io'],
])('without bodies, %s still names its webhook', async ([story, key, webhook]) => {
  const patches = Object.keys(logOf(story)[0].annotations).filter((name) => name.startsWith('patch.'));
  const { risks } = await readLog(without(logOf(story), 'requestObject', 'responseObject', ...patches));
  expect(risks).toMatchObject([{ key, reason: expect.stringContaining(webhook) }]);
});

test('no value in the place of a field stops the reading', async () => {
  const pathsIn = (node, path = []) =>
    typeof node === 'object' && node && path.length < 4
      ? Object.keys(node).flatMap((name) => [[...path, name], ...pathsIn(node[name], [...path, name])])
      : [];
  const events = logOf('webhook-restores-stripped-tag').slice(0, 4);
  const odd = fc.constantFrom(null, 7, 'text', [], [null], {}, { constructor: 1 });
  const damage = fc.tuple(fc.constantFrom(...pathsIn(events).filter((path) => path.length > 1)), odd);
  const level = fc.subarray(['responseObject', 'managedFields']);
  await fc.assert(
    fc.asyncProperty(fc.array(damage, { maxLength: 4 }), level, async (damages, left) => {
      const copy = without(events, ...left);
      for (const [path, value] of damages) {
        const parent = path.slice(0, -1).reduce((node, name) => node?.[name], copy);
        if (typeof parent === 'object' && parent) parent[path.at(-1)] = structuredClone(value);
      }
      expect((await readLog([EVENTS[0], ...copy])).notes).toBeInstanceOf(Array);
    }),
    { seed: 24, numRuns: 60 },
  );
});

test.skipIf(!publicFile('audit'))('the public samples are read', async () => {
  for (const name of readdirSync(publicFile('audit'))) {
    const { notes } = await readPath(publicFile(`audit/${name}`), { kinds: ['pods', 'leases'] });
    const expected = {
      'gke-patch-status.yaml': [],
      'plain-metadata-2017.log': [expect.stringContaining('37 events')],
    };
    expect(notes).toEqual(expected[name] ?? []);
  }
});

test('without answers, an update that only carries a missing write along is not blamed for it', async () => {
  const events = logOf('operator-strips-rancher-finalizer').map((event, index) =>
    index > 0 && event.user.username.includes('tigera')
      ? {
          ...event,
          user: { username: 'bystander' },
          userAgent: 'bystander',
          requestObject: event.responseObject,
        }
      : event,
  );
  const { risks } = await readLog(without(events, 'responseObject'));
  expect(risks).toMatchObject([{ users: ['system:serviceaccount:cattle-system:rancher'] }]);
});

test('an operator that gets a new ServiceAccount is still the owner', async () => {
  const events = logOf('redis-loops-on-leftover-key').map((event, index) =>
    index > 0 && event.user.username.includes('redis')
      ? { ...event, user: { username: 'system:serviceaccount:new:redis-operator' } }
      : event,
  );
  expect((await readLog(events)).risks).toMatchObject([{ effect: 'stale', writers: ['operator'] }]);
});
