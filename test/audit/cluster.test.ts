// The tools are models. The API server and its audit log are real, with one namespace for each level.
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { bodyOrFail, PROJECT, runCli, startControlPlane, statefulSet, waitFor } from '../support/index.ts';
import { asLines, eventsIn, inTemplate, replay, times } from '../watch/setup.ts';
import { readLog } from './setup.ts';

const KEY = 'example.com/key';
const SECRET = 'c2VjcmV0LXZhbHVl';
const LEVELS = {
  whole: { level: 'RequestResponse' },
  bare: { level: 'RequestResponse', omitManagedFields: true },
  request: { level: 'Request' },
  metadata: { level: 'Metadata' },
};
const [OWNER, WRITER, BYSTANDER] = ['operator', 'writer', 'bystander'].map(
  (name) => `system:serviceaccount:default:${name}`,
);
const OWNED = {
  ownerReferences: [{ apiVersion: 'ledger.example.org/v1', kind: 'Ledger', name: 'db', uid: 'a' }],
};
const annotation = (value) => ({ metadata: { annotations: { [KEY]: value } } });

/** Each gets the object's name, and a way to send a request as one of the three users. */
const STORIES = {
  async recreated(name, send) {
    const desired = statefulSet(name, { labels: { application: 'spilo' } });
    await send(OWNER, 'postgres-operator', 'POST', desired);
    await times(3, async () => {
      await send(WRITER, 'stamper', 'PATCH', annotation('confidential'));
      await send(BYSTANDER, 'planner', 'PATCH', annotation('other'), '?dryRun=All');
      await send(BYSTANDER, 'planner', 'PUT', { ...desired, metadata: { name, resourceVersion: '1' } });
      await send(OWNER, 'postgres-operator', 'DELETE');
      await send(OWNER, 'postgres-operator', 'POST', desired);
    });
  },
  stripped: (name, send) => strip(name, send, 'ledger-operator', 'stamper'),
  namesakes: (name, send) => strip(name, send, 'manager', 'manager'),
  async refused(name, send) {
    await send(OWNER, 'ledger-operator', 'POST', statefulSet(name, OWNED));
    await times(3, () => send(OWNER, 'ledger-operator', 'PATCH', { spec: { serviceName: 'confidential' } }));
  },
  async healthy(name, send) {
    await send(OWNER, 'manager', 'POST', statefulSet(name, OWNED));
    await times(5, async (step) => {
      await send(OWNER, 'manager', 'PATCH', inTemplate({ 'config-hash': `${step}` }));
      await send(WRITER, 'agent', 'PATCH', annotation(step % 2 ? null : `${step}`));
      await send(
        BYSTANDER,
        'kube-controller-manager',
        'PATCH',
        { spec: { replicas: 2 + (step % 2) } },
        '/scale',
      );
      await send(BYSTANDER, 'kube-controller-manager', 'PATCH', { status: { replicas: step } }, '/status');
      await send(OWNER, 'manager', 'PUT', await send(OWNER, 'manager', 'GET'));
    });
  },
};

async function strip(name, send, owner, writer) {
  await send(OWNER, owner, 'POST', statefulSet(name, OWNED));
  await times(3, async () => {
    const { metadata, ...rest } = await send(WRITER, writer, 'PATCH', annotation('confidential'));
    await send(OWNER, owner, 'PUT', { ...rest, metadata: { ...metadata, annotations: {} } });
  });
}

let log;
const watched = [];

beforeAll(async () => {
  const rules = Object.entries(LEVELS).map(([namespace, rule]) => ({ ...rule, namespaces: [namespace] }));
  const auditLog = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules };
  const plane = await startControlPlane({ auditLog, applicationCrd: false });
  const call = async (...args) => bodyOrFail(await plane.api(...args));
  try {
    const tokens = {};
    for (const user of [OWNER, WRITER, BYSTANDER]) {
      const [accounts, name] = ['/api/v1/namespaces/default/serviceaccounts', user.split(':').at(-1)];
      await call('POST', accounts, { metadata: { name } });
      tokens[user] = (await call('POST', `${accounts}/${name}/token`, { spec: {} })).status.token;
    }
    await call('POST', '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
      metadata: { name: 'models' },
      roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'Group', name: 'system:serviceaccounts:default' }],
    });
    for (const token of Object.values(tokens))
      await waitFor(
        async () => (await plane.api('GET', '/api/v1/nodes', undefined, { token })).status === 200,
      );

    const play = async (namespace) => {
      const collection = `/apis/apps/v1/namespaces/${namespace}/statefulsets`;
      const { metadata } = await call('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
      if (namespace === 'whole') await plane.watch(collection, '0', (event) => watched.push(event));
      await call('POST', `/api/v1/namespaces/${metadata.name}/secrets`, {
        metadata: { name: 's' },
        data: { key: SECRET },
      });
      for (const [name, story] of Object.entries({ ...STORIES, last: STORIES.refused }))
        await story(name, async (user, manager, method, body, suffix = '') => {
          const path = method === 'POST' ? collection : `${collection}/${name}${suffix}`;
          return (await plane.api(method, path, body, { manager, token: tokens[user] })).body;
        });
    };
    await Promise.all(Object.keys(LEVELS).map(play));
    await waitFor(() => watched.some(({ object }) => object.metadata.name === 'last'));
    log = eventsIn(plane.auditLogPath);
  } finally {
    await plane.stop();
  }
});

const risksOf = async (namespace, name, events = log) => (await readLog(events, { namespace, name })).risks;
const essence = ({ key, field, effect, writers, owner, rounds, recreations }) => ({
  key,
  field,
  effect,
  writers,
  owner,
  rounds,
  recreations,
});

describe.for(['whole', 'bare', 'request'])('in the namespace "%s"', (namespace) => {
  test.for(['recreated', 'stripped'])(
    'the object %s has the risk that watch gives, with both users',
    async (name) => {
      const fromWatch = (await replay(asLines(watched))).risks.filter((risk) => risk.name === name);
      const risks = await risksOf(namespace, name);
      expect(risks.map(essence)).toEqual(fromWatch.map(essence));
      expect(risks).toMatchObject([{ key: KEY, rounds: 3, users: [WRITER, OWNER] }]);
    },
  );

  test('two users who share the name "manager" are told apart', async () => {
    expect(await risksOf(namespace, 'namesakes')).toMatchObject([{ key: KEY, users: [WRITER, OWNER] }]);
  });

  test.for(['recreated', 'stripped'])(
    'the object %s is diagnosed if the log begins after its creation',
    async (name) => {
      const isFirst = (event) =>
        event.objectRef?.namespace === namespace &&
        event.objectRef.name === name &&
        event.stage === 'ResponseComplete';
      const risks = await risksOf(namespace, name, log.toSpliced(log.findIndex(isFirst), 1));
      expect(risks).toMatchObject([{ key: KEY, rounds: 3, users: [WRITER, OWNER] }]);
    },
  );
});

test('without bodies, a recreation names the user who wrote before it, and says that the key is unknown', async () => {
  expect(await risksOf('metadata', 'recreated')).toMatchObject([
    {
      key: '(unknown)',
      effect: 'recreate',
      recreations: 3,
      users: [WRITER, OWNER],
      reason: expect.stringContaining('The key is unknown'),
    },
  ]);
});

test.for(Object.keys(LEVELS))(
  'in the namespace "%s", refusals are a risk, and healthy writes are none',
  async (namespace) => {
    expect(await risksOf(namespace, 'refused')).toMatchObject([
      { effect: 'conflict', rounds: 3, users: [OWNER] },
    ]);
    expect(await risksOf(namespace, 'healthy')).toEqual([]);
    expect(
      await risksOf(
        namespace,
        'healthy',
        log.filter(({ verb }) => verb !== 'create'),
      ),
    ).toEqual([]);
  },
);

test('the commands read the log, draw a lane for each user, and show no value', async () => {
  const input = asLines(log);
  const run = (...args) => runCli([...args, '-f', '-', '-n', 'whole'], { input });
  const [watch, report, explain] = [
    await run('watch'),
    await run('report'),
    await run('explain', 'sts/recreated', '-o', 'json'),
  ];
  const lanes = [
    ...report.stdout.match(/<article class="card timeline[^]*?<\/article>/)[0].matchAll(/<li>([^<]*)/g),
  ];

  expect([watch.code, report.code, explain.code]).toEqual([1, 0, 0]);
  expect(lanes.map(([, name]) => name)).toEqual([WRITER, OWNER, 'Recreations']);
  expect(JSON.parse(explain.stdout).risks).toMatchObject([
    { key: KEY, effect: 'recreate', users: [WRITER, OWNER] },
  ]);
  expect(input).toContain(SECRET);
  for (const { stdout, stderr } of [watch, report])
    expect(stdout + stderr).not.toMatch(new RegExp(`${SECRET}|[^ ]confidential|Secret/`));
});

test('explain shows a value from a log only on request', async () => {
  const file = join(PROJECT, 'test/harder-reports/redis-loops-on-leftover-key/audit.jsonl');
  const explain = async (...args) =>
    (await runCli(['explain', 'sts/quorum-sentinel', '-f', file, ...args])).stdout;
  expect(await explain()).not.toMatch(/^ {2}value /m);
  expect(await explain('-o', 'json')).not.toContain('"value"');
  expect(await explain('--values')).toMatch(/^ {2}value +disabled/m);
});
