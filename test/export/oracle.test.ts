/** The same random writes go through the webhook in one namespace, and through the exported policy in another. */
import { isDeepStrictEqual } from 'node:util';
import { mapValues } from 'es-toolkit';
import fc from 'fast-check';
import { expect, onTestFinished } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { annotationsPath, nest, valueAt } from '../../src/objects/objects.ts';
import { compilePatterns, wildcardsOf } from '../../src/objects/patterns.ts';
import { LAST_APPLIED } from '../../src/objects/subject.ts';
import { annotating, dropManagedFields, OWNER, send, serviceAccount } from '../admission/writes.ts';
import { bodyOrFail, looseCrd, sandbox, statefulSet, waitFor } from '../support/index.ts';
import { installStrictly, test } from './plane.ts';

// For a longer search: ORACLE_RUNS=500 ORACLE_SEED=7 npx vitest run test/export/oracle --testTimeout 0
const RUNS = Number(process.env.ORACLE_RUNS ?? 20);
const SEED = Number(process.env.ORACLE_SEED ?? 15);

const TOOLS = [
  {
    name: 'stamper',
    managers: ['one', 'velero*'],
    writes: [{ keys: ['zalan.do/*', 'example.org/own', 'strimzi.io/x'] }],
  },
  { name: 'keeper', writes: [{ keys: ['bad.example.com/c7'], needed: true }] },
];

const LITERAL = {
  tools: TOOLS,
  kinds: ['StatefulSet', 'ConfigMap', 'CronJob', 'sprockets.export.example.org'],
  allow: [
    { keys: ['bad.example.com/b'], objects: { kinds: ['sts', 'Sprocket'], selector: 'tier in (db,cache)' } },
  ],
  rules: [
    {
      keys: [
        'bad.example.com/{a,b}',
        'leader',
        'strimzi.io/x',
        'downscaler/x',
        'example.org/own',
        'zalan.do/x',
      ],
    },
    { keys: ['constructor', 'bad.example.com/c1'], outside: { selector: 'size>2' } },
  ],
};

const WILDCARD = {
  tools: TOOLS,
  kinds: LITERAL.kinds,
  allow: [
    { keys: ['bad.example.com/c[0-4]'], managers: ['velero*'] },
    { keys: ['bad.example.com/b'], users: ['system:serviceaccount:*:robot'] },
    { keys: ['bad.example.com/a'], until: '2001-01-01' },
    { objects: { names: ['spared-?*'], selector: 'tier,size<2' } },
  ],
  preserve: [{ keys: ['*/kept'], finalizers: ['*'], users: ['nobody'] }, { labels: ['*'] }],
  rules: [
    { keys: ['bad.example.com/a'], managers: ['on[!a-d]'], action: 'report' },
    { keys: ['bad.example.com/c?'], outside: { selector: 'tier!=db' } },
    { keys: ['lead*', 'constructor'], users: ['adm?n'], objects: { namespaces: ['test-*'] } },
    { keys: ['bad.example.com/a', 'downscaler/x'], objects: { selector: '!size' } },
    { keys: ['*.com/*', '*.io/*', '*.org/*', '*.do/*', 'downscaler/*'], managers: ['*e*', 'two'] },
    { keys: ['bad.example.com/b'], action: 'report', objects: { kinds: ['cm'] } },
    { keys: ['bad.example.com/b'] },
  ],
};

const KEYS = [
  ...['a', 'b', 'c1', 'c7', 'kept'].map((name) => `bad.example.com/${name}`),
  ...[
    'leader',
    'constructor',
    'strimzi.io/x',
    'downscaler/x',
    'example.org/own',
    'zalan.do/x',
    'good.test/a',
  ],
];
const MANAGERS = ['one', 'two', 'velero-server', 'Patroni', 'helm', OWNER];

const keys = (maxKeys) =>
  fc.dictionary(fc.constantFrom(...KEYS), fc.constantFrom('', 'x', '<é> "y"'), {
    maxKeys,
    noNullPrototype: true,
  });
const rarely = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, arbitrary);

const creation = fc.record({
  kind: fc.constantFrom('StatefulSet', 'StatefulSet', 'ConfigMap', 'CronJob', 'Sprocket'),
  name: fc.constantFrom('db', 'db', 'spared'),
  labels: fc.record(
    {
      tier: fc.constantFrom('db', 'web'),
      size: fc.constantFrom('1', '3', 'x'),
      application: fc.constantFrom('spilo', 'other'),
    },
    { requiredKeys: [], noNullPrototype: true },
  ),
  annotations: keys(2),
  template: keys(1),
  owned: fc.boolean(),
  tracked: fc.constantFrom(true, true, true, false),
});

const write = fc.record({
  form: fc.constantFrom('PUT', 'merge patch', 'apply'),
  manager: fc.constantFrom('one', 'two', ...MANAGERS),
  status: rarely(fc.constant(true)),
  robot: rarely(fc.constant(true)),
  annotations: keys(3),
  template: rarely(keys(2)),
  other: rarely(fc.constantFrom('label', 'field')),
});

function objectOf({ kind, labels, annotations, template, owned }, name) {
  const reference = { apiVersion: 'acid.zalan.do/v1', kind: 'postgresql', name: 'db', uid: 'b7e1' };
  const metadata = { name, labels, annotations, ownerReferences: owned ? [reference] : undefined };
  if (kind === 'ConfigMap') return { apiVersion: 'v1', kind, metadata, data: { a: 'b' } };
  if (kind === 'Sprocket') return { apiVersion: 'export.example.org/v1', kind, metadata, spec: { size: 1 } };
  const { spec } = statefulSet('db', { templateAnnotations: template });
  // As text these sort the other way round.
  spec.template.spec.containers[0].ports = [{ containerPort: 80 }, { containerPort: 443 }];
  if (kind === 'StatefulSet') return { apiVersion: 'apps/v1', kind, metadata, spec };
  spec.template.spec.restartPolicy = 'Never';
  const jobTemplate = { spec: { template: spec.template } };
  return { apiVersion: 'batch/v1', kind, metadata, spec: { schedule: '@daily', jobTemplate } };
}

const FIELDS = {
  StatefulSet: { spec: { minReadySeconds: 5 } },
  ConfigMap: { data: { c: 'd' } },
  CronJob: { spec: { suspend: true } },
  Sprocket: { status: { ready: true } },
};

function changesOf(kind, { annotations, template = {}, other }) {
  const inTemplate = kind !== 'ConfigMap' && Object.keys(template).length > 0;
  return {
    ...(other === 'field' && FIELDS[kind]),
    ...(inTemplate && nest(annotationsPath(kind, 'template'), template)),
    metadata: {
      ...(Object.keys(annotations).length > 0 && { annotations }),
      ...(other === 'label' && { labels: { tier: 'cache' } }),
    },
  };
}

/** All of an object but what tells the two namespaces, and two moments, apart. */
function essence({ metadata: { labels, annotations, generation, managedFields = [] }, spec, data, status }) {
  const claims = managedFields.map(({ manager, operation, subresource, fieldsV1 }) => [
    `${manager} ${operation} ${subresource}`,
    fieldsV1,
  ]);
  return { labels, annotations, generation, spec, data, status, claims: Object.fromEntries(claims) };
}

async function twoSides(ns, config) {
  const other = await sandbox(ns.plane);
  onTestFinished(other.close);
  await ns.plane.installCrd(looseCrd('export.example.org', 'v1', 'Sprocket'));
  const probe = await other.create(objectOf({ kind: 'Sprocket' }, 'probe'));
  // The watcher is kept out, since it would remove stored keys on one side only.
  await ns.grant({ ...config, mode: 'audit' });
  await Promise.all([
    ns.startGuardWithWebhook({ config, grant: false, webhook: { failurePolicy: 'Fail' } }),
    installStrictly(other, config),
  ]);
  // The API server learns the schema of a new kind a few seconds late.
  await waitFor(async () => (await send(other, probe, annotating({ a: 'b' }))).status === 200);
  return Promise.all([ns, other].map(async (side) => ({ side, robot: await serviceAccount(side, 'robot') })));
}

test.for([
  ['exact keys', LITERAL],
  ['patterns', WILDCARD],
])('with %s, the policy stores what the webhook stores', async ([, config], { ns }) => {
  const sides = await twoSides(ns, config);
  const seen = { objects: 0, emptied: 0, passed: 0 };

  const property = fc.asyncProperty(
    creation,
    fc.array(write, { minLength: 3, maxLength: 5 }),
    async (first, writes) => {
      const { kind } = first;
      const desired = objectOf(first, `${first.name}-${seen.objects++}`);
      let objects = await Promise.all(
        sides.map(async ({ side }) => {
          const created = await side.create(desired, OWNER);
          return first.tracked ? created : dropManagedFields(side, created);
        }),
      );
      for (const each of writes) {
        const before = objects;
        const status = each.status && ['StatefulSet', 'CronJob'].includes(kind);
        objects = await Promise.all(
          sides.map(async ({ side, robot }, index) => {
            const how = { form: each.form, manager: each.manager, status, token: each.robot && robot.token };
            return bodyOrFail(await send(side, before[index], changesOf(kind, each), how));
          }),
        );
        const story = JSON.stringify({ write: each, to: before[0] });
        expect(essence(objects[1]), story).toEqual(essence(objects[0]));
        const [webhook, policy] = objects.map((object, index) => isDeepStrictEqual(object, before[index]));
        if (webhook) expect(policy, story).toBe(true);
        const lands = Object.entries(each.annotations).every(
          ([key, value]) => valueAt(objects[1], ['metadata', 'annotations', key]) === value,
        );
        if (lands) seen.passed++;
        else if (policy) seen.emptied++;
      }
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true });
  expect(Math.min(seen.emptied, seen.passed)).toBeGreaterThan(2);
});

test('the policy keeps what the webhook keeps of the whole catalogue, and of every operator', async ({
  ns,
}) => {
  const known = BUILT_IN_TOOLS.catalogue.flatMap(({ keys = [], domains = [] }) => {
    const patterns = compilePatterns(keys);
    return [
      ...patterns.literals,
      ...wildcardsOf(patterns).map((each) => each.replaceAll('*', 'x')),
      ...domains.flatMap((domain) => [`${domain}/x`, `sub.${domain}/x`, domain]),
    ];
  });
  const all = known
    .flatMap((key) => [key, key.toUpperCase(), `x${key}`])
    .filter((key) => /\/|^.{0,63}$/.test(key));
  const config = { rules: [{ keys: ['[a-lA-Z]*'] }, { keys: ['[m-z]*'] }] };
  const sides = await twoSides(ns, { kinds: LITERAL.kinds, ...config });
  const stored = (name, created, annotations, manager) =>
    Promise.all(
      sides.map(async ({ side }) => {
        await side.create(statefulSet(name, created), OWNER);
        return Object.keys(
          (await side.annotate('StatefulSet', name, annotations, manager)).metadata.annotations ?? {},
        );
      }),
    );

  for (let start = 0; start < all.length; start += 200) {
    const batch = all.slice(start, start + 200);
    const [webhook, policy] = await stored(
      `db-${start}`,
      {},
      Object.fromEntries(batch.map((key) => [key, ''])),
      'one',
    );
    expect(policy).toEqual(webhook);
    expect(policy.length).toBeLessThan(batch.length);
  }
  for (const [index, manager] of [
    ...BUILT_IN_TOOLS.entries.flatMap(({ owns, role, managers = [] }) => (owns && !role ? managers : [])),
    'in-house',
  ].entries()) {
    const labels = { application: 'spilo', 'app.kubernetes.io/managed-by': 'in-house' };
    expect((await stored(`operated-${index}`, { labels }, { mine: '' }, manager))[1], manager).toEqual([
      'mine',
    ]);
  }
});

const lastApplied = (manifest) => ({ annotations: { [LAST_APPLIED]: JSON.stringify(manifest) } });
const ownedBy = (apiVersion) => ({
  ownerReferences: [{ apiVersion, kind: 'Thing', name: 'a', uid: 'b7e1' }],
});
const MINE = 'bad.example.com/a';

const LABELLED = { labels: { spared: 'yes', team: 'a', other: 'b' } };

/**
 * What the object was created with, the key, its writer, who keeps the key, and the labels in the same write.
 * src/guard/export/shields.ts lists the differences.
 */
const BORDERS = {
  'in the manifest': [lastApplied(annotating({ [MINE]: 'v' })), MINE, 'one', 'both'],
  'in the manifest, with escapes': [
    { annotations: { [LAST_APPLIED]: '{"metadata":{"annotations":{"bad.example.com\\/\\u0061":"v"}}}' } },
    MINE,
    'one',
    'both',
  ],
  'a label in the manifest': [lastApplied({ metadata: { labels: { [MINE]: 'v' } } }), MINE, 'one', 'policy'],
  'not in the manifest': [lastApplied(annotating({ [`${MINE}b`]: '<v>' })), MINE, 'one', 'neither'],
  "in the owner's domain": [ownedBy('db.corp.co.uk/v1'), 'x.corp.co.uk/a', 'one', 'both'],
  "in the owner's domain, by its listed writer": [
    ownedBy('db.acme.com/v1'),
    'cost.acme.com/a',
    'stamper',
    'neither',
  ],
  "in the owner's domain, by another writer": [ownedBy('db.acme.com/v1'), 'cost.acme.com/a', 'one', 'both'],
  "in the owner's domain, and not listed": [ownedBy('db.acme.com/v1'), 'db.acme.com/a', 'stamper', 'both'],
  "in the owner's domain, by a listed writer that is an owner": [
    ownedBy('db.acme.com/v1'),
    'cost.acme.com/a',
    OWNER,
    'both',
  ],
  "by the manager of the user's operator": [ownedBy('db.acme.com/v1'), MINE, 'ledger-2', 'both'],
  'needed, by an entry': [{}, 'cost.acme.com/needed', 'stamper', 'both'],
  "under the owner's public suffix": [ownedBy('db.corp.co.uk/v1'), 'other.co.uk/a', 'one', 'policy'],
  "in a domain that ends like the owner's": [ownedBy('db.notexample.com/v1'), MINE, 'one', 'neither'],
  "by an operator's manager, on another's object": [{}, MINE, 'postgres-operator', 'policy'],
  'by the manager that managed-by names': [
    { labels: { 'app.kubernetes.io/managed-by': 'one' } },
    MINE,
    'one',
    'both',
  ],
  'by the manager of undo': [{}, MINE, 'annotation-guard', 'policy'],
  'by a manager outside ASCII': [{}, MINE, 'caf\u00e9', 'policy'],
  'with the preserved label that allows it wiped': [LABELLED, MINE, 'one', 'both', { spared: null }],
  'with that label changed': [LABELLED, MINE, 'one', 'neither', { spared: 'no' }],
  'with another preserved label wiped': [LABELLED, MINE, 'one', 'policy', { spared: 'no', team: null }],
  'with a label wiped that is only reported': [
    LABELLED,
    MINE,
    'one',
    'policy',
    { spared: 'no', other: null },
  ],
};

test('where CEL cannot be exact, the policy keeps more and never less', async ({ ns }) => {
  const rules = [{ keys: ['*.com/*', '*.uk/*'], managers: ['?*'] }];
  const tools = [
    { name: 'ledger', owns: { references: ['db.acme.com'] }, managers: ['ledger-*'] },
    {
      name: 'stamper',
      managers: ['stamper', OWNER],
      writes: [{ keys: ['cost.acme.com/*'] }, { keys: ['cost.acme.com/needed'], needed: true }],
    },
  ];
  const allow = [{ objects: { selector: 'spared=yes' } }];
  const preserve = [
    { labels: ['spared', 'te?m'], action: 'restore' },
    { labels: ['other'], action: 'report' },
  ];
  const sides = await twoSides(ns, { kinds: LITERAL.kinds, allow, preserve, rules, tools });
  const keepers = {};
  for (const [index, [name, [created, key, manager, , labels]]] of Object.entries(BORDERS).entries()) {
    const [webhook, policy] = await Promise.all(
      sides.map(async ({ side }) => {
        await side.create(statefulSet(`db-${index}`, created), OWNER);
        const path = `${side.path('StatefulSet', `db-${index}`)}?fieldManager=${encodeURIComponent(manager)}`;
        const changes = { metadata: { annotations: { [key]: 'v' }, labels } };
        const { metadata } = bodyOrFail(await side.plane.api('PATCH', path, changes));
        return key in (metadata.annotations ?? {});
      }),
    );
    keepers[name] = ['neither', 'webhook', 'policy', 'both'][webhook + 2 * policy];
  }
  expect(keepers).toEqual(mapValues(BORDERS, (border) => border[3]));
});
