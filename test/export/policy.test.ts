import { range } from 'es-toolkit';
import fc from 'fast-check';
import { expect, onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { compile } from '../../src/guard/export/policy.ts';
import { configFrom } from '../../src/commands/common/configuration.ts';
import { findBuiltIn } from '../../src/objects/kinds.ts';
import { compilePatterns } from '../../src/objects/patterns.ts';
import { LAST_APPLIED } from '../../src/objects/subject.ts';
import {
  annotating,
  FORMS,
  inTemplate,
  OWNER,
  send,
  serviceAccount,
  STATUS,
  STS,
} from '../admission/writes.ts';
import {
  bodyOrFail,
  eventually,
  exportPolicy,
  installPolicy,
  KAPPNAV,
  runCli,
  sandbox,
  statefulSet,
  waitFor,
  writeKubeconfig,
} from '../support/index.ts';
import { installStrictly, test } from './plane.ts';

const CONFIG = { kinds: ['sts', 'cm'], rules: [{ name: 'kappnav', keys: Object.keys(KAPPNAV) }] };
const keysOf = ({ metadata }) => Object.keys(metadata.annotations ?? {});
const keysAfter = async (ns, object, keys, how) =>
  keysOf(
    bodyOrFail(await send(ns, object, annotating(Object.fromEntries(keys.map((key) => [key, 'v']))), how)),
  );

test('applied with kubectl, it leaves an object as it was after a write that only pollutes', async ({
  ns,
}) => {
  const { stdout } = await ns.cli(['export', '-c', '-'], { input: JSON.stringify(CONFIG) });
  expect(stdout).toContain('apiVersion: admissionregistration.k8s.io/v1beta1');
  expect(await ns.plane.kubectl(['apply', '-f', '-'], stdout)).toMatchObject({ code: 0, stderr: '' });
  await installPolicy(ns, []);

  const stored = { [STATUS]: "the creator's" };
  for (const [name, created] of Object.entries({
    bare: {},
    held: { annotations: stored, templateAnnotations: stored },
  })) {
    const desired = statefulSet(name, created);
    // In managedFields 80 comes before 443, and as text after it.
    desired.spec.template.spec.containers[0].ports = [{ containerPort: 80 }, { containerPort: 443 }];
    const before = await ns.create(desired, OWNER);
    expect(before.metadata.annotations).toEqual(created.annotations);
    for (const form of FORMS)
      for (const [changes, status] of [
        [annotating(KAPPNAV)],
        [inTemplate(KAPPNAV)],
        [annotating(KAPPNAV), true],
      ])
        expect(bodyOrFail(await send(ns, before, changes, { form, status })), `${name}, ${form}`).toEqual(
          before,
        );
  }
});

test.for(['policy', 'webhook'])(
  "the %s keeps a chart's key on an object with no other field, and an allowed key in a bare status write",
  async (by, { ns }) => {
    const config = {
      kinds: ['sa', 'deploy'],
      rules: [{ keys: ['cost.example.com/*'] }],
      allow: [{ keys: ['cost.example.com/*'], objects: { selector: 'keep=yes' } }],
    };
    if (by === 'policy') await installStrictly(ns, config);
    else await ns.startGuardWithWebhook({ config });
    const key = 'cost.example.com/team';
    const metadata = { name: 'app', labels: { 'app.kubernetes.io/managed-by': 'Helm' } };
    const account = await ns.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata }, 'helm');
    await eventually(async () => expect(await keysAfter(ns, account, [key], { dryRun: true })).toEqual([]));
    expect(await keysAfter(ns, account, [key], { manager: 'helm' })).toEqual([key]);

    const { selector, template } = statefulSet('web').spec;
    const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', spec: { selector, template } };
    await ns.create({ ...deployment, metadata: { name: 'web', labels: { keep: 'yes' } } }, OWNER);
    const bare = { ...deployment, metadata: { name: 'web', annotations: { [key]: 'v' } } };
    const stored = bodyOrFail(await ns.plane.api('PUT', `${ns.path('Deployment', 'web')}/status`, bare));
    expect(stored.metadata).toMatchObject({ labels: { keep: 'yes' }, annotations: { [key]: 'v' } });
  },
);

test("it passes the guard's own writes and ConfigMaps, a deletion, and a value that would not fit back", async ({
  ns,
}) => {
  await installStrictly(ns, CONFIG);
  const create = (name, metadata) =>
    ns.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata } });
  expect(await keysAfter(ns, await create('usual'), [STATUS])).toEqual([]);

  await ns.grant(CONFIG);
  expect(await keysAfter(ns, await create('own'), [STATUS], { token: await ns.guardToken() })).toEqual([
    STATUS,
  ]);
  expect(await keysAfter(ns, await create('annotation-guard-state'), [STATUS])).toEqual([STATUS]);

  await create('leaving', { finalizers: ['example.com/wait'] });
  expect(await keysAfter(ns, await ns.delete('ConfigMap', 'leaving'), [STATUS])).toEqual([STATUS]);

  const large = 'é'.repeat(100_000);
  await create('full', { annotations: { [STATUS]: large } });
  const write = async (other) =>
    (await ns.annotate('ConfigMap', 'full', { [STATUS]: 'v', other })).metadata.annotations;
  expect((await write('small'))[STATUS]).toHaveLength(large.length);
  expect((await write(large))[STATUS]).toBe('v');
});

test('it covers the listed or selected namespaces, but for those in audit mode', async ({ ns }) => {
  const spaces = await Promise.all(
    ['a', 'b', 'audited'].map((name) => sandbox(ns.plane, `${ns.name}-${name}`)),
  );
  for (const each of spaces) onTestFinished(each.close);
  const config = { ...CONFIG, auditNamespaces: ['*-audited'] };
  const prevented = (name) =>
    Promise.all(
      [ns, ...spaces].map(async (each) => {
        const object = await each.create(statefulSet(name), OWNER);
        return (await keysAfter(each, object, [STATUS])).length === 0;
      }),
    );
  for (const { name } of spaces.slice(1))
    await ns.plane.api('PATCH', `/api/v1/namespaces/${name}`, { metadata: { labels: { team: ns.name } } });

  await installStrictly(ns, config, ['--namespaces', `${spaces[0].name},${spaces[2].name}`]);
  expect(await prevented('listed')).toEqual([false, true, false, false]);
  await installStrictly(ns, config, ['--namespace-selector', `team=${ns.name}`]);
  expect(await prevented('selected')).toEqual([false, false, true, false]);
});

test('a rule that is left out still keeps its keys from a later one', async ({ ns }) => {
  const rules = [
    { keys: [STATUS], outside: 'applications' },
    { keys: ['tagged'], action: 'tag' },
    { keys: ['kappnav.*', 'tag*'] },
  ];
  await installStrictly(ns, { rules }, ['--skip-unsupported']);
  const object = await ns.create(statefulSet('db'), OWNER);
  expect(await keysAfter(ns, object, [...Object.keys(KAPPNAV), 'tagged', 'tags'])).toEqual([
    STATUS,
    'tagged',
  ]);
});

test('text from the configuration stays text', async ({ ns }) => {
  const manager = `a") + (b') // #: \u00e9\u{1f600}`;
  const name = 'x\n|| true\r\u0085\u2028\uffff\ud800"\n---\nkind: Pod';
  const rules = [
    { name: `${name}!`, keys: ['tagged'], action: 'tag' },
    { name, keys: ['a', 'b'], managers: [manager, '(x)+*'] },
  ];
  const { stdout } = await ns.cli(['export', '-c', '-', '--skip-unsupported'], {
    input: JSON.stringify({ rules }),
  });
  expect(stdout).toMatch(/^[ -~\n]+$/);
  expect((await ns.plane.kubectl(['apply', '-f', '-'], stdout)).stdout.match(/created/g)).toHaveLength(2);
  await installPolicy(ns, []);

  await ns.create(statefulSet('db'), OWNER);
  const write = async (as, key) => {
    const path = `${ns.path(STS, 'db')}?fieldManager=${encodeURIComponent(as)}`;
    return keysOf(bodyOrFail(await ns.plane.api('PATCH', path, annotating({ [key]: 'v' }))));
  };
  expect([await write(manager, 'a'), await write('(x)+y', 'a'), await write('xx', 'b')]).toEqual([
    [],
    [],
    ['b'],
  ]);
});

test('a pattern matches the same keys in CEL as in the guard', async ({ ns }) => {
  const piece = fc.constantFrom(
    'a',
    'b',
    'a.b',
    '*',
    '*',
    '?',
    '[ab]',
    '[!a]',
    '[^b-z]',
    '[.-9]',
    '{a,b-}',
    'a/',
    '[a-]',
  );
  const isValid = (source) => {
    try {
      return configFrom(JSON.stringify({ rules: [{ keys: [source] }] }));
    } catch {
      return false;
    }
  };
  const pattern = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(''));
  const lists = fc
    .sample(pattern, { seed: 15, numRuns: 40 })
    .filter(isValid)
    .map((source) => [source]);
  lists.push(['a/*', 'a.b/*', 'aa/*', 'bb/*', 'b?']);
  const keys = [
    ...new Set(
      fc.sample(fc.stringMatching(/^([ab](\.?[ab0])?\/)?[abB]([-._ab]?[ab0]){0,2}$/), {
        seed: 15,
        numRuns: 250,
      }),
    ),
  ];
  await installStrictly(ns, {
    rules: lists.map((list, index) => ({ keys: list, objects: { names: [`db-${index}`] } })),
  });

  expect(lists.length).toBeGreaterThan(20);
  for (const [index, list] of lists.entries()) {
    const { matches } = compilePatterns(list);
    const kept = await keysAfter(ns, await ns.create(statefulSet(`db-${index}`), OWNER), keys);
    expect(kept.sort(), String(list)).toEqual(keys.filter((key) => !matches(key)).sort());
  }
});

/** Each of these rules matches every key of the test, and only at the end of its conditions. */
function costly(amount, patterns = 1) {
  const rules = range(amount).map((index) => ({
    keys: [...range(patterns).map((each) => `*.other-${index}-${each}.com/*`), '*/k*'],
    managers: [`writer-${index}`, 'strang*'],
    outside: { selector: `team=team-${index}` },
  }));
  return { rules, allow: [{ keys: ['*/k0*'] }] };
}

function largestAccepted(make) {
  const isAccepted = (size) => {
    try {
      return compile({
        config: configFrom(JSON.stringify(make(size))),
        kinds: [findBuiltIn(STS)],
        home: 'shop',
        now: 0,
      });
    } catch (error) {
      expect(error.message).toContain('the API server stops CEL');
      return false;
    }
  };
  let size = 0;
  for (let step = 128; step >= 1; step /= 2) if (isAccepted(size + step)) size += step;
  expect(size).toBeLessThan(255);
  return size;
}

test('the largest configurations that it accepts, over 100 rules, judge 200 annotations within the cost limits', async ({
  ns,
}) => {
  const rules = largestAccepted(costly);
  expect(rules).toBeGreaterThanOrEqual(100);
  const keys = range(200).map((index) => `${'p'.repeat(40)}.example.com/k${index}-`.padEnd(100, 'x'));
  const manifest = JSON.stringify({ spec: { notes: range(3000).map((index) => `note-${index}`) } });
  const managers = range(9).flatMap((index) => [`applier-${index}`, `updater-${index}`]);

  for (const [index, config] of [
    costly(rules),
    costly(
      1,
      largestAccepted((size) => costly(1, size)),
    ),
  ].entries()) {
    // A key that is stored already makes the repair take its longer way.
    const stored = { [LAST_APPLIED]: manifest, ...(index === 0 && { [keys[1]]: 'old' }) };
    const object = await ns.create(statefulSet(`db-${index}`, { annotations: stored }), OWNER);
    for (const manager of managers) {
      const form = manager.startsWith('applier') ? 'apply' : 'merge patch';
      bodyOrFail(await send(ns, object, { metadata: { labels: { [manager]: 'v' } } }, { form, manager }));
    }
    await installStrictly(ns, config);
    expect(await keysAfter(ns, object, keys, { form: 'apply' })).toEqual(
      [...Object.keys(stored), keys[0]].sort(),
    );
  }
});

test('status says when the policy no longer matches the configuration, and pause and exempt that it goes on', async ({
  ns,
}) => {
  const name = `annotation-guard.${ns.name}`;
  const status = async (args = [], input) =>
    JSON.parse((await ns.cli(['status', '-o', 'json', ...args], { input })).stdout).namespaces[0];
  const problems = (found) => found.problems.map(({ type }) => type);
  expect((await status()).policies).toEqual([]);

  await installPolicy(ns, await exportPolicy(ns, CONFIG));
  expect((await status()).policies).toEqual([{ name, matches: null }]);
  const relaid = `# The same rules.\n\n${JSON.stringify({ ...CONFIG, breaker: { removals: 9 } })}`;
  const same = await status(['-c', '-'], relaid);
  expect(same.policies).toEqual([{ name, matches: true }]);
  expect(problems(same)).not.toContain('policy-outdated');
  expect((await status(['-c', '-'], 'mode: audit')).policies).toEqual([{ name, matches: false }]);

  const data = { 'config.yaml': JSON.stringify({ ...CONFIG, allow: [{ keys: [STATUS] }] }) };
  await ns.create({ kind: 'ConfigMap', metadata: { name: 'annotation-guard' }, data });
  expect(problems(await status())).toContain('policy-outdated');
  expect((await ns.cli(['status'])).stdout).toContain(`${name} (outdated)`);

  const exempt = async (...args) => (await ns.cli(['exempt', 'sts/db', '--key', STATUS, ...args])).stderr;
  expect(await exempt()).toContain(`${name} ignores an exemption`);
  expect(await exempt('--lift')).toBe('');
  const { stderr } = await ns.cli(['pause']);
  const [, takeOff] = /still takes keys out.*: kubectl (.*)/.exec(stderr);
  expect(await ns.plane.kubectl(takeOff.split(' '))).toMatchObject({ code: 0 });
  const object = await ns.create(statefulSet('db'), OWNER);
  await waitFor(async () => (await keysAfter(ns, object, [STATUS])).includes(STATUS));
  expect((await ns.cli(['pause'])).stderr).not.toContain('policy');
});

test('a tenant, who may not read policies, is told that one could go on', async ({ ns }) => {
  const { token } = await serviceAccount(ns, 'tenant');
  const kubeconfig = writeKubeconfig(`${ns.dir}/tenant`, { ...ns.plane, token, namespace: ns.name });
  const as = (...args) => runCli([...args, '--kubeconfig', kubeconfig]);
  expect(await as('pause')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('the policies could not be read'),
  });
  expect(JSON.parse((await as('status', '-o', 'json')).stdout).namespaces[0].policies).toBe(null);
});

test.for([
  ['a list', (names) => `--namespaces=${names.join(',')}`],
  ['a selector', (names) => `--namespace-selector=kubernetes.io/metadata.name in (${names.join(',')})`],
])('--installed covers where a guard of %s enforces, and nothing else', async ([, flag], { ns }) => {
  const [shop, audited, own, other] = await Promise.all(range(4).map(() => sandbox(ns.plane)));
  const data = { 'config.yaml': JSON.stringify({ ...CONFIG, auditNamespaces: [audited.name] }) };
  for (const each of [ns, own])
    await each.create({ kind: 'ConfigMap', metadata: { name: 'annotation-guard' }, data });
  const { selector, template } = statefulSet('annotation-guard').spec;
  const args = ['run', flag([shop.name, audited.name, own.name])];
  template.spec.containers[0].args = args;
  await ns.create({
    kind: 'Deployment',
    metadata: { name: 'annotation-guard' },
    spec: { selector, template },
  });

  const { stdout } = await ns.cli(['export', '--installed']);
  expect((await shop.cli(['export', '--installed'])).stdout).toBe(stdout);
  await installPolicy(
    ns,
    parseAllDocuments(stdout).map((document) => document.toJS()),
  );
  const kept = [];
  for (const each of [shop, ns, audited, own, other])
    kept.push((await keysAfter(each, await each.create(statefulSet('db'), OWNER), [STATUS])).length);
  expect(kept).toEqual([0, 1, 1, 1, 1]);

  await installPolicy(shop, await exportPolicy(shop, CONFIG));
  const annotations = { 'annotation-guard/home': ns.name };
  await shop.create({ kind: 'ConfigMap', metadata: { name: 'annotation-guard-state', annotations } });
  const { problems } = JSON.parse(
    (await shop.cli(['status', '-o', 'json', '-c', '-'], { input: 'mode: audit' })).stdout,
  ).namespaces[0];
  const cures = problems.flatMap(({ next }) => /export (-n .*?) (--kubeconfig|\|)/.exec(next)?.[1] ?? []);
  expect(cures.sort()).toEqual([`-n ${ns.name} --installed`, `-n ${shop.name} -c FILE`].sort());

  args.push('--dry-run');
  await ns.patch('Deployment', 'annotation-guard', { spec: { template } });
  expect(await ns.cli(['export', '--installed'])).toMatchObject({ code: 2, stdout: '' });
});
