import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configFrom } from '../../src/commands/common/configuration.ts';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { configWarnings } from '../../src/config/warnings.ts';
import { judge } from '../../src/policy/judge.ts';
import { entryToAdd } from '../../src/policy/reasons.ts';
import { tagRoute } from '../../src/policy/tagging.ts';
import { ownerOf } from '../../src/tools/owners.ts';
import { readSubject } from '../../src/tools/subject.ts';
import { readableValues } from '../../src/tools/readable-values.ts';
import { toolOf, writerOfKey } from '../../src/tools/writers.ts';
import {
  holding,
  judgements,
  NOW,
  objectWith,
  OPERATOR,
  policyOf,
  STATEFUL_SET,
  verdictOf,
} from '../policy/subjects.ts';
import { ownedBy } from './subjects.ts';

const KEY = 'cost.acme.io/team';
const LEDGER = ownedBy('db.acme.io/v1', 'Ledger');
const SPILO = { labels: { application: 'spilo' } };
const RULES = [{ keys: ['cost.acme.io/*'] }];
const STAMPER = { name: 'cost-stamper', managers: ['stamper*'], writes: [{ keys: ['cost.acme.io/*'] }] };
const OPERATOR_ENTRY = { name: 'ledger-operator', owns: { references: ['db.acme.io'] } };

function read(tools, object, key = KEY) {
  const written = objectWith({ namespace: 'shop', keys: { [key]: 'stamper' }, ...object });
  const subject = readSubject(STATEFUL_SET, written, policyOf({ tools }).tools);
  return { subject, annotation: subject.annotations[0], owner: ownerOf(subject), targets: {} };
}

test.for([
  ['its manager', 'stamper', 'polluted remove'],
  ['two of its managers', ['stamper', 'stamper-v2'], 'polluted remove'],
  ['nobody who is known', [], 'protected none'],
  ['a person', 'kubectl-annotate', 'protected none'],
  ['its manager and another', ['stamper', 'other'], 'protected none'],
  ['the owner', 'operator', 'protected none'],
])("a listed key in the owner's domain that %s wrote is %s", ([, writers, verdict]) => {
  expect(verdictOf(KEY, writers, { tools: [STAMPER], rules: RULES }, { object: LEDGER })).toBe(verdict);
});

test('the domain still protects a key from an entry that does not meet every condition', () => {
  const verdict = (entry, writer = 'stamper', object = {}) =>
    verdictOf(
      KEY,
      writer,
      { tools: [entry].flat(), rules: [{ keys: [KEY] }] },
      { object: { ...LEDGER, ...object } },
    );
  const editing = { entries: [OPERATOR, holding('stamper', [['spec', 'minReadySeconds']])] };
  expect([
    verdict({ ...STAMPER, managers: undefined }),
    verdict({ ...STAMPER, writes: [{ keys: ['cost.acme.io/other'] }] }),
    verdict([
      { ...STAMPER, managers: ['other'] },
      { name: 'second', managers: ['stamper'] },
    ]),
    verdict({ ...STAMPER, managers: ['an*'] }, 'ancient-changes'),
    verdict({ ...STAMPER, managers: ['an*'] }, 'annotation-guard'),
    verdict([STAMPER, { ...OPERATOR_ENTRY, managers: ['stamp*'] }]),
    verdict(STAMPER, 'stamper', editing),
  ]).toEqual(Array(7).fill('protected none'));
  expect(verdict(STAMPER)).toBe('polluted remove');
});

test('"needed" makes a key load-bearing', () => {
  const tools = [{ ...STAMPER, writes: [{ keys: ['cost.acme.io/*'], needed: true }] }];
  expect(verdictOf(KEY, 'stamper', { tools, rules: RULES }, { object: LEDGER })).toBe('load-bearing none');
});

test('the entry that is printed for a blocked rule is valid, and lets that rule act', () => {
  const object = objectWith({ keys: { [KEY]: ['stamper', 'no'], 'db.acme.io/hash': 'stamper' }, ...LEDGER });
  const [blocked, unruled] = judgements(object, { rules: RULES });
  expect([blocked, unruled].map(({ decision }) => decision.blocks !== undefined)).toEqual([true, false]);
  const policy = configFrom(
    `rules: ${JSON.stringify(RULES)}\n${entryToAdd(blocked, BUILT_IN_TOOLS).snippet.head}`,
  );
  const after = judge(readSubject(STATEFUL_SET, object, policy.tools), {
    policy,
    applications: [],
    now: NOW,
  });
  expect(after.map(({ decision }) => decision.verdict)).toEqual(['polluted', 'protected']);
});

test("that entry never repeats the name of one of the user's", () => {
  const config = { rules: RULES, tools: [STAMPER] };
  const [blocked] = judgements(objectWith({ keys: { [KEY]: 'renamed' }, ...LEDGER }), config);
  const { tools } = configFrom(JSON.stringify(config));
  expect(entryToAdd(blocked, tools).snippet.head).toContain('name: "renamed"');
});

test.for([
  ['the owner wrote it', 'operator', {}],
  ['it is allowed', 'stamper', { allow: [{ keys: [KEY] }] }],
])('no entry is printed where %s', ([, writer, config]) => {
  const [judgement] = judgements(objectWith({ keys: { [KEY]: writer }, ...LEDGER }), {
    rules: RULES,
    ...config,
  });
  expect(entryToAdd(judgement, BUILT_IN_TOOLS)).toBeUndefined();
});

test("a manager's name that could be a pattern is not put into an entry", () => {
  const [judgement] = judgements(objectWith({ keys: { [KEY]: 's*' }, ...LEDGER }), { rules: RULES });
  expect(entryToAdd(judgement, BUILT_IN_TOOLS)).toEqual({ text: expect.stringContaining('"writes"') });
});

test("no entry lets a key go that stays without it, but for a listed writer's in the owner's domain", () => {
  const KEYS = [KEY, 'strimzi.io/x', 'downscaler/x', 'prometheus.io/scrape', 'example.com/a', 'leader'];
  const MANAGERS = ['stamper', 'operator', 'postgres-operator', 'helm', 'Patroni', 'kubectl-edit', 'other'];
  const some = (items) => fc.subarray(items, { minLength: 1 });
  const entry = fc.record(
    {
      name: fc.constantFrom('mine', 'zalando', 'kube-downscaler', 'Patroni', 'Kubernetes'),
      owns: fc.constantFrom(
        { references: ['db.acme.io'] },
        { labels: ['application'] },
        { managers: ['other'] },
      ),
      managers: some(MANAGERS),
      writes: some(KEYS).map((keys) => [{ keys, needed: false }]),
      catalogue: some(KEYS).map((keys) => [{ class: 'informational', keys, removal: 'nothing changes' }]),
    },
    { requiredKeys: ['name', 'managers'] },
  );
  const scene = fc.record({
    entry,
    deployer: fc.boolean(),
    type: fc.constantFrom(STATEFUL_SET, { group: '', kind: 'Pod' }, { group: 'db.acme.io', kind: 'Ledger' }),
    marks: fc.constantFrom({}, LEDGER, SPILO, { ...SPILO, ...ownedBy('apps/v1', 'StatefulSet') }),
    keys: fc.dictionary(fc.constantFrom(...KEYS), fc.constantFrom(...MANAGERS), { minKeys: 3 }),
    status: fc.constantFrom(...MANAGERS),
    acting: fc.constantFrom(
      { rules: [{ keys: ['*.io/*', '*.com/*', 'd*', 'l*'] }] },
      { unlisted: { action: 'remove' } },
    ),
  });
  let lifted = 0;
  const property = fc.property(scene, ({ entry, deployer, type, marks, keys, status, acting }) => {
    const tools = [{ ...entry, role: deployer && entry.name === 'mine' ? 'deployer' : undefined }];
    const object = objectWith({
      keys,
      ...marks,
      entries: [OPERATOR, holding(status, [['status', 'ready']])],
    });
    const removed = (policy) =>
      judge(readSubject(type, object, policy.tools), { policy, applications: [], now: NOW })
        .filter(({ decision }) => decision.action === 'remove')
        .map(({ annotation }) => annotation.key);
    const before = removed(policyOf(acting));
    for (const key of removed(policyOf({ ...acting, tools })).filter((each) => !before.includes(each))) {
      expect(key).toBe(KEY);
      expect(entry.writes[0].keys).toContain(KEY);
      expect(entry.managers).toContain(keys[KEY]);
      lifted++;
    }
  });
  fc.assert(property, { seed: 21, numRuns: 400 });
  expect(lifted).toBeGreaterThan(0);
});

test("a user's reactions come before the built-in ones, place by place, and the built-in fix stays", () => {
  const reactions = { sts: { annotations: 'Strips' } };
  for (const entry of [{ name: 'ZALANDO' }, { name: 'our fork', owns: { labels: ['application=spilo'] } }]) {
    const of = read([{ ...entry, reactions }], SPILO);
    const at = (place) => of.owner.reaction(of.subject, { ...of.annotation, ...place });
    expect([at({}), at({ label: true }), at({ location: 'template' })]).toEqual([
      'strips',
      'keeps',
      'recreates',
    ]);
    expect(of.owner.remedy(of).text).toContain('ignored_annotations');
  }
});

test('what an entry leaves out is unknown, or inferred', () => {
  const { subject, annotation, owner } = read([OPERATOR_ENTRY], LEDGER);
  expect(owner.name).toBe('ledger-operator');
  expect(owner.reaction(subject, annotation)).toBe('unknown');
  expect(owner.reaction(subject, { ...annotation, location: 'template' })).toBe('restarts');
});

test("a user's writer comes before a built-in one, and cannot call a needed key harmless", () => {
  const writer = (entry, key) => writerOfKey(read([entry]).subject, key);
  expect(
    writer({ name: 'reloader', optOut: 'Ask us.' }, 'reloader.stakater.com/last-reloaded-from'),
  ).toMatchObject({
    tool: 'Reloader',
    stamp: true,
    optOut: 'Ask us.',
  });
  const scaler = { name: 'scaler', writes: [{ keys: ['downscaler/*', 'dapr.io/*'], needed: false }] };
  expect(writer(scaler, 'downscaler/original-replicas')).toMatchObject({
    tool: 'scaler',
    needed: true,
    returns: 'at the next scale-down',
  });
  expect(writer(scaler, 'dapr.io/enabled').needed).toBe(true);
  const { subject, annotation } = read([STAMPER], {}, 'example.com/unlisted');
  expect(toolOf(subject, annotation)).toEqual({ name: 'cost-stamper', wrote: true });
});

test('an entry gives the guard no new place to write', () => {
  const tag = { zalando: { namespace: 'ops', kind: 'ConfigMap', name: 'postgres-operator' }, strimzi: {} };
  const route = (entry, object, targets = tag) => {
    const { subject } = read([entry], object, 'example.com/a');
    const policy = policyOf({ rules: [{ keys: ['example.com/a'], action: 'tag' }] });
    return tagRoute(subject, judge(subject, { policy, applications: [], now: NOW })[0], targets).via;
  };
  const fixes = [{ operation: 'list', path: 'spec.ignored' }];
  const recreating = { ...OPERATOR_ENTRY, reactions: { default: { annotations: 'recreates' } }, fixes };
  const extended = { name: 'zalando', owns: OPERATOR_ENTRY.owns };
  expect(route(extended, SPILO)).toBe('setting');
  expect(route(extended, LEDGER)).toBe('nothing');
  expect(route(recreating, LEDGER)).toBe('nothing');
  // The marker went onto this object before it had an entry, and never onto Helm's.
  expect(route(recreating, LEDGER, { marker: {} })).toBe('marker');
  const helm = { labels: { 'app.kubernetes.io/managed-by': 'Helm', team: 'db' } };
  expect(route({ ...recreating, owns: { labels: ['team=db'] } }, helm, { marker: {} })).toBe('nothing');
});

test.for([
  [{ operation: 'list', path: 'spec.ignored' }, 'Ledger.db.acme.io/main', { spec: { ignored: [KEY] } }],
  [
    { operation: 'declare', path: 'spec.keys' },
    'Ledger.db.acme.io/main',
    { spec: { keys: { [KEY]: 'value' } } },
  ],
  [
    { operation: 'comma-list', path: 'data.skip', target: { kind: 'cm', name: 'main' } },
    'ConfigMap/main',
    { kind: 'ConfigMap', data: { skip: `a,${KEY}` } },
  ],
])('the fix %j changes %s, and is seen once it is in place', ([fix, object, content]) => {
  const of = read(
    [{ ...OPERATOR_ENTRY, reactions: { workloads: { annotations: 'recreates' } }, fixes: [fix] }],
    LEDGER,
  );
  const { owner, subject, annotation } = of;
  expect(owner.remedy(of).change).toMatchObject({
    edits: [{ operation: fix.operation }],
    target: { kind: /^\w+/.exec(object)[0], name: 'main', namespace: 'shop' },
  });
  const resource = { kind: content.kind ?? 'Ledger', metadata: { name: 'main' } };
  expect(owner.reads(subject, {})).toMatchObject([{ kind: resource.kind, name: 'main' }]);
  expect(owner.reaction(subject, annotation, [resource])).toBe('recreates');
  expect(owner.reaction(subject, annotation, [{ ...resource, ...content }])).toBe('ignores');
});

test('a recording keeps the value of a label that an entry compares, and of no other', () => {
  const { tools } = policyOf({ tools: [{ name: 'a', owns: { labels: ['tier=db', 'secret'] } }] });
  const added = readableValues(tools).labels.filter(
    (each) => !readableValues(BUILT_IN_TOOLS).labels.includes(each),
  );
  expect(added).toEqual(['tier']);
});

test.for([
  [
    'owns: { references: [db.acme.io/v1] }',
    /tools\[1\]\.owns\.references\[0\]: write an API group without its version/,
  ],
  ['owns: { labels: ["tier = db"] }', /write a label as KEY or KEY=VALUE/],
  ['owns: {}', /give references, labels/],
  ['reactions: { StatefulSet: { annotations: keeps } }', /this needs "owns"/],
  ['reactions: { StatefulSet: { annotations: recreate } }', /"recreate" is unknown/],
  ['reactions: { StatefullSet: { annotations: keeps } }', /typo for "StatefulSet"/],
  ['reactions: { workload: { annotations: keeps } }', /write "workloads"/],
  ['reactions: { sts: { template: { annotations: keeps } } }', /Did you mean "template.annotations"/],
  ['reactions: { sts: {}, StatefulSet: {} }', /another row is for StatefulSet/],
  ['reactions: { sts: { annotation: keeps } }', /Did you mean "annotations"/],
  ['managers: ["*"]', /matches everything/],
  ['writes: [{ keys: [cost.acme.io/] }]', /ends with a slash/],
  ['writes: [{ keys: ["a/[!A-Z]"] }]', /use \* and \{a,b\}/],
  ['writes: [{ needed: true }]', /give "keys"/],
  ['fixes: [{ path: spec.a }]', /needs an "operation"/],
  ['fixes: [{ operation: list, path: "spec.a}{x" }]', /names of fields/],
  ['fixes: [{ operation: list, path: data.a, target: { kind: Secret, name: a } }]', /never reads Secrets/],
  ['hook: zalando', /unknown field/],
  ['manifestCopies: [a/b]', /unknown field/],
])('an entry with %s is refused with its line', ([field, message]) => {
  const text = `tools:\n  - name: first\n  - name: second\n    ${field}\n`;
  expect(() => configFrom(text, 'guard.yaml')).toThrow(/^guard\.yaml, line 4: /);
  expect(() => configFrom(text, 'guard.yaml')).toThrow(message);
});

test('two entries for one tool are refused', () => {
  expect(() => configFrom('tools:\n  - name: RabbitMQ\n  - name: The RabbitMQ operator')).toThrow(
    /line 3.*another entry/,
  );
});

test("a rule in the domain of the user's operator gets a warning, until its writer has an entry", () => {
  const warnings = (...tools) => configWarnings(policyOf({ rules: RULES, tools }), NOW);
  expect(warnings(OPERATOR_ENTRY)).toEqual([expect.stringContaining('is in the domain of an owner')]);
  expect(warnings(OPERATOR_ENTRY, STAMPER)).toEqual([]);
});
