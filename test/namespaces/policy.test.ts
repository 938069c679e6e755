import fc from 'fast-check';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { configIn, parseAllowlist } from '../../src/config/namespaces.ts';
import { judge } from '../../src/policy/judge.ts';
import { toSubject } from '../../src/objects/subject.ts';
import { NOW, objectWith, policyOf, STATEFUL_SET } from '../policy/subjects.ts';
import { eventually, KAPPNAV, waitFor } from '../support/index.ts';
import { catchUp, configMap, isClean, pollute, polluteUntilRemoved, STATUS } from '../support/pollution.ts';
import { KEY, pollute as polluteForTag, rules, zalandoCluster } from '../tags/setup.ts';
import { listing, test } from './setup.ts';

const ALLOWLIST = 'annotation-guard-allow';
const allowlist = (text) => configMap(ALLOWLIST, { 'allow.yaml': text });

test.concurrent(
  'objects.namespaces narrows a rule, and auditNamespaces keeps some in audit mode',
  async ({ ns, shop, billing, expect }) => {
    const config = {
      auditNamespaces: [`${billing.name.slice(0, -1)}?`],
      rules: [{ keys: [STATUS] }, { keys: ['kappnav.*'], objects: { namespaces: [ns.name] } }],
    };
    const guard = await ns.startGuard({ config, args: listing(ns, shop, billing) });
    await pollute(billing, 'db');
    for (const each of [ns, shop]) await polluteUntilRemoved(each, 'db');
    await guard.waitForLog({ event: 'polluted', namespace: billing.name, msg: /audit mode/ });
    const left = await Promise.all(
      [ns, shop, billing].map(
        async (each) => Object.keys(await each.annotations('StatefulSet', 'db')).length,
      ),
    );
    expect(left).toEqual([0, 2, 3]);
  },
);

test.concurrent(
  "a team's allowlist holds in its own namespace alone, for as long as it is there",
  async ({ ns, shop, billing, expect }) => {
    await shop.create(allowlist(`allow:\n  - keys: [${STATUS}]\n`));
    await ns.startGuard({ config: { teamAllowlists: true }, args: listing(shop, billing) });
    await pollute(shop, 'db');
    await eventually(async () =>
      expect(Object.keys(await shop.annotations('StatefulSet', 'db'))).toEqual([STATUS]),
    );
    await catchUp(billing);
    await shop.patch('ConfigMap', ALLOWLIST, { data: allowlist('allow: []').data });
    await waitFor(isClean(shop, 'db'));
  },
);

test.concurrent.for([
  [
    'a field other than allow',
    { 'allow.yaml': 'allow: []\nunlisted: { action: remove }' },
    /line 2: unlisted: unknown field/,
  ],
  ['no document', { 'allow.yaml': '' }, /holds no document/],
  ['another file name', { 'allow.yml': 'allow: []' }, /there is no allow.yaml/],
])(
  'an allowlist with %s puts its namespace in audit mode, with an alert',
  async ([, data, cause], { ns, shop, billing, expect }) => {
    await shop.create(configMap(ALLOWLIST, data));
    await pollute(shop, 'db');
    const guard = await ns.startGuard({ config: { teamAllowlists: true }, args: listing(shop, billing) });
    await guard.waitForLog({ event: 'config-refused', namespace: shop.name, msg: cause });
    await guard.waitForLog({ event: 'polluted', namespace: shop.name, msg: /audit mode/ });
    await catchUp(billing);
    expect(await shop.annotations('StatefulSet', 'db')).toEqual(KAPPNAV);

    await shop.patch('ConfigMap', ALLOWLIST, { data: { 'allow.yaml': 'allow: []' } });
    await guard.waitForLog({ event: 'config-refused', status: 'resolved' });
    await waitFor(isClean(shop, 'db'));
  },
);

test.concurrent('a guard that may not read the allowlist is in audit mode until it may', async ({ ns }) => {
  await ns.grant();
  await pollute(ns, 'db');
  const config = { teamAllowlists: true };
  const guard = await ns.startGuard({ config, grant: false, ready: false });
  await guard.waitForLog({ event: 'blind', msg: new RegExp(ALLOWLIST) });
  await guard.waitForLog({ event: 'polluted', msg: /audit mode/ });
  await ns.grant(config);
  await waitFor(isClean(ns, 'db'));
});

test.concurrent(
  "Zalando's list, which all namespaces share, is written only for a rule that names its namespaces",
  async ({ ns, shop, expect }) => {
    const { config, operator } = await zalandoCluster(shop);
    const guard = await ns.startGuard({ config, args: listing(shop) });
    await polluteForTag(shop, 'db');
    await guard.waitForLog({ event: 'tag-failed', msg: /objects.namespaces/ });
    expect(await operator.list()).toEqual([]);

    guard.writeConfig({ ...config, rules: rules({ objects: { namespaces: [shop.name] } }) });
    await eventually(async () => expect(await operator.list()).toEqual([KEY]));
  },
);

test('whatever a team allows, the guard removes no key that it would have kept', ({ expect }) => {
  const keys = ['a.example/x', 'b.example/y', 'downscaler/original'];
  const patterns = fc.subarray([...keys, '*', 'a.*'], { minLength: 1 });
  const entry = fc.record(
    { keys: patterns, managers: fc.constant(['tool']), until: fc.constantFrom('2020-01-01', '2040-01-01') },
    { requiredKeys: ['keys'] },
  );
  const subject = toSubject(
    STATEFUL_SET,
    objectWith({ namespace: 'shop', keys: Object.fromEntries(keys.map((key) => [key, 'tool'])) }),
    BUILT_IN_TOOLS,
  );
  const removed = (policy) =>
    judge(subject, { policy, applications: [], now: NOW }).flatMap(({ annotation, decision }) =>
      decision.action === 'remove' ? annotation.key : [],
    );

  const property = fc.property(
    fc.array(entry),
    fc.subarray(keys, { minLength: 1 }),
    fc.constantFrom('remove', 'report'),
    (allow, ruled, action) => {
      const config = policyOf({ teamAllowlists: true, rules: [{ keys: ruled }], unlisted: { action } });
      const withTeam = configIn('shop', config, parseAllowlist(JSON.stringify({ allow }), 'allow.yaml'));
      expect(removed(config)).toEqual(expect.arrayContaining(removed(withTeam)));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test.for([
  [1001, (index) => `team-${index}.example.com/*`, 'more than 1000 patterns'],
  [11, (index) => `*[a-z]-${index}*`, 'more than 10 patterns with ?'],
  [75, (index) => `${'*a'.repeat(27)}${index}`, 'more than 2000 stars'],
  [16, (index) => `{a,b,c,d}{a,b,c,d}{a,b,c,d}${index}`, 'more than 1000 patterns'],
])("a team's allowlist with %i such patterns is refused", ([length, pattern, message], { expect }) => {
  const text = (amount) =>
    JSON.stringify({ allow: [{ keys: Array.from({ length: amount }, (_, i) => pattern(i)) }] });
  expect(() => parseAllowlist(text(length), 'allow.yaml')).toThrow(message);
  expect(parseAllowlist(text(length - 1), 'allow.yaml')).toHaveLength(1);
});

test.for(['', ' \r\n', '\ufeff', '# allow: []\n', '---\n', '---\n...\n---\n', 'null', '~'])(
  'the allowlist %j holds no document, and is invalid',
  (text, { expect }) => {
    expect(() => parseAllowlist(text, 'allow.yaml')).toThrow('holds no document');
    expect(parseAllowlist('allow: []', 'allow.yaml')).toEqual([]);
  },
);

const SELECTOR = Array.from({ length: 800 }, (_, index) => `k${index}`).join();
const doubling = (wrap) =>
  `x0: &a0 {a: b}\n${Array.from({ length: 40 }, (_, i) => `x${i + 1}: &a${i + 1} ${wrap(`[*a${i}, *a${i}]`)}\n`).join('')}`;

test.for(
  Object.entries({
    'an entry': `allow: [&a {objects: {selector: "${SELECTOR}"}}${',*a'.repeat(990)}]`,
    'a text': `allow: [{objects: {selector: &a "${SELECTOR}"}}${',{objects: {selector: *a}}'.repeat(20)}]`,
    'other aliases': doubling((list) => list),
    'merged maps': doubling((list) => `{<<: ${list}}`),
    itself: 'allow: &a [*a]',
  }),
)('an allowlist that multiplies through aliases of %s is refused', ([, text], { expect }) => {
  expect(() => parseAllowlist(text, 'allow.yaml')).toThrow('with its aliases written out');
});

test('an allowlist may share a value through an alias', ({ expect }) => {
  const text = 'allow: [{keys: [a], objects: &db {selector: tier=db}}, {keys: [b], objects: *db}]';
  expect(parseAllowlist(text, 'allow.yaml')[1].objects.selector).toMatchObject([{ key: 'tier' }]);
});

test.for(['allow:', '{}', 'allow: null'])(
  'the allowlist %j holds no list, and is invalid',
  (text, { expect }) => {
    expect(() => parseAllowlist(text, 'allow.yaml')).toThrow('holds no list');
  },
);
