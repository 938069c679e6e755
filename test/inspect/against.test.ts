import { range } from 'es-toolkit';
import { expect } from 'vitest';
import { test } from '../support/fixtures.ts';
import { application, runCli, statefulSet } from '../support/index.ts';
import { fileWith, writtenBy } from './setup.ts';

const [KEY, STATUS] = ['vendor.example.com/seen', 'kappnav.status.value'];
const annotated = (name, key = KEY) => {
  const object = writtenBy(
    'controller',
    statefulSet(name, { annotations: { [key]: 'secret' }, labels: { app: 'shop' } }),
  );
  return { ...object, metadata: { ...object.metadata, namespace: 'shop' } };
};
const REMOVES = { rules: [{ name: 'vendor', keys: ['vendor.example.com/*'] }] };
const flags = (old, next) => [
  '--against',
  fileWith(JSON.stringify(old)),
  '-c',
  fileWith(JSON.stringify(next)),
];
const compare = (objects, old, next, ...args) =>
  runCli(['scan', '-f', fileWith(objects), ...flags(old, next), ...args]);
const outcome = ({ code, stdout }) => [
  code,
  ...JSON.parse(stdout).changes.map(({ was, action }) => `${was} > ${action}`),
];

test('a change that removes 90 more keys names each object, and exits 1', async () => {
  const objects = range(90).map((index) => annotated(`db-${index}`));
  const [table, json] = await Promise.all([
    compare(objects, {}, REMOVES),
    compare(objects, {}, REMOVES, '-o', 'json'),
  ]);
  expect([table.code, json.code]).toEqual([1, 1]);
  expect(table.stdout).toContain(`report -> remove: ${KEY}`);
  expect(table.stdout.match(/StatefulSet\/db-\d+ in shop/g)).toHaveLength(90);
  expect(table.stdout).toContain('removes 90 keys that the old one kept');

  const { changes } = JSON.parse(json.stdout);
  expect(changes).toHaveLength(90);
  expect(changes[0]).toMatchObject({
    name: 'db-0',
    key: KEY,
    verdict: 'polluted',
    rule: 'vendor',
    action: 'remove',
    was: 'report',
  });
  expect(json.stdout).not.toContain('secret');
});

test.for([
  ['nothing, though keys are polluted', REMOVES, REMOVES, [0]],
  ['a new allow entry', REMOVES, { ...REMOVES, allow: [{ keys: [KEY] }] }, [0, 'remove > none']],
  ['a deleted allow entry', { ...REMOVES, allow: [{ keys: [KEY] }] }, REMOVES, [1, 'none > remove']],
  ['a new kind', { ...REMOVES, kinds: ['cm'] }, REMOVES, [1, 'none > remove']],
  ['the end of audit mode', { ...REMOVES, mode: 'audit' }, REMOVES, [1, 'report > remove']],
  [
    'a namespace that leaves audit mode',
    { ...REMOVES, auditNamespaces: ['sh*'] },
    REMOVES,
    [1, 'report > remove'],
  ],
  ['a return to audit mode', REMOVES, { ...REMOVES, mode: 'audit' }, [0, 'remove > report']],
  ['a new rule in audit mode', { mode: 'audit' }, { ...REMOVES, mode: 'audit' }, [1, 'report > remove']],
  ["the end of teams' allowlists, which it cannot judge", { ...REMOVES, teamAllowlists: true }, REMOVES, [2]],
])('--against tells %s', async ([, old, next, expected]) => {
  expect(outcome(await compare([annotated('db')], old, next, '-o', 'json'))).toEqual(expected);
});

const SHARED = 'cost.acme.io/centre';
const LEDGER = { apiVersion: 'db.acme.io/v1', kind: 'Ledger', name: 'db', uid: 'a-ledger' };
const BLOCKED = { rules: [{ keys: [SHARED] }] };
const TAUGHT = {
  ...BLOCKED,
  tools: [{ name: 'stamper', managers: ['stamper'], writes: [{ keys: [SHARED] }] }],
};

test('each configuration is judged with its own tools, in files and in a cluster', async ({ ns }) => {
  const owned = statefulSet('db');
  owned.metadata.ownerReferences = [LEDGER];
  await ns.create(owned, 'operator');
  await ns.annotate('StatefulSet', 'db', { [SHARED]: '7' }, 'stamper');
  const saved = [await ns.get('StatefulSet', 'db')];
  expect([
    outcome(await compare(saved, BLOCKED, TAUGHT, '-o', 'json')),
    outcome(await compare(saved, TAUGHT, BLOCKED, '-o', 'json')),
    outcome(await ns.cli(['scan', '-o', 'json', ...flags(BLOCKED, TAUGHT)])),
  ]).toEqual([
    [1, 'none > remove'],
    [0, 'remove > none'],
    [1, 'none > remove'],
  ]);
});

test('each configuration is judged by the Applications that it reads', async () => {
  const elsewhere = application('shop', { app: 'shop' });
  Object.assign(elsewhere.metadata, {
    namespace: 'apps',
    annotations: { 'kappnav.component.namespaces': 'shop' },
  });
  const result = await compare(
    [annotated('db', STATUS), elsewhere],
    { applicationNamespaces: ['apps'] },
    {},
    '-o',
    'json',
  );
  expect(outcome(result)).toEqual([1, 'none > remove']);
});

test('in a cluster it reads the kinds and the Applications that either configuration needs', async ({
  ns,
}) => {
  await ns.create(application('shop', { app: 'shop' }));
  await ns.create(statefulSet('db', { labels: { app: 'shop' } }), 'operator');
  await ns.create({ kind: 'ConfigMap', metadata: { name: 'settings' } });
  await ns.annotate('StatefulSet', 'db', { [STATUS]: 'Normal' }, 'controller');
  await ns.annotate('ConfigMap', 'settings', { [STATUS]: 'Normal' }, 'controller');
  const result = await ns.cli([
    'scan',
    '-o',
    'json',
    ...flags({ kinds: ['sts', 'cm'] }, { rules: [{ keys: [STATUS] }] }),
  ]);
  expect(outcome(result)).toEqual([1, 'none > remove', 'remove > none']);
});

test('an old configuration that is invalid, or shares standard input, is an error', async () => {
  expect(await compare([annotated('db')], { rulez: [] }, {})).toMatchObject({ code: 2, stdout: '' });
  const { code, stderr } = await runCli(['scan', '-f', '-', '--against', '-'], { input: '' });
  expect([code, stderr]).toEqual([2, expect.stringContaining('standard input')]);
});
