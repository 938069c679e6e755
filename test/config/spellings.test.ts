import { expect, test } from 'vitest';
import { configFrom } from '../../src/commands/common/configuration.ts';
import { configWarnings } from '../../src/config/warnings.ts';

const allowEntry = (fields) => configFrom(`allow:\n  - keys: [a]\n    ${fields}`).allow[0];

test.for([
  '2027-01-31',
  '"2027-01-31"',
  '20270131',
  '2027/1/31',
  '31.01.2027',
  '1/31/2027',
  '31 Jan 2027',
  'January 31, 2027',
])('the date %s lasts through 31 January', (date) =>
  expect(allowEntry(`until: ${date}`).until).toBe(Date.parse('2027-02-01T00:00:00Z')),
);

test.for([
  '2027-01-31T18:00:00Z',
  '2027-01-31 18:00z',
  '2027-01-31T20:00:00.000+02:00',
  '2027-01-31 13:00:00 -0500',
])('the time %s is 18:00 UTC', (time) =>
  expect(allowEntry(`until: ${time}`).until).toBe(Date.parse('2027-01-31T18:00:00Z')),
);

test.for(['90m', '1h30m', '1.5h', '1h 30m', '5400S'])('the duration %s is an hour and a half', (window) => {
  expect(configFrom(`breaker: { window: ${window} }`).breaker.window).toBe(5_400_000);
});

test('names that YAML reads as numbers or booleans stay as they were typed', () => {
  const names = ['007', '1.10', '1e3', '0x10', '12', 'true', 'no'];
  expect(allowEntry(`objects: { names: [${names.join(', ')}] }`).objects.names.sources).toEqual(names);
});

test('choices take any letter case, and numbers take quotes', () => {
  expect(
    configFrom('version: "1"\nmode: Audit\nunlisted: { action: REMOVE }\nbreaker: { removals: "5" }'),
  ).toMatchObject({
    mode: 'audit',
    unlisted: { action: 'remove' },
    breaker: { removals: 5 },
  });
});

test('empty documents, empty sections and a YAML 1.1 directive change nothing', () => {
  const text =
    '%YAML 1.1\n---\nallow:\n  - { keys: [on], until: 2027-01-31 }\npreserve:\nbreaker:\ntag:\n  marker:\n---\n# end\n';
  const config = configFrom(text);
  expect(config).toMatchObject({ preserve: [], breaker: { removals: 3 }, tag: { marker: {} } });
  expect(config.allow).toMatchObject([
    { line: 4, keys: { sources: ['on'] }, until: Date.parse('2027-02-01') },
  ]);
});

test.for(['\r\n', '\r'])('lines may end in %j', (end) => {
  const text = ['# Our guard', 'allow:', '  - keys: [a]', ''].join(end);
  expect(configFrom(text).allow).toMatchObject([{ line: 3, keys: { sources: ['a'] } }]);
});

test('anchors and merge keys work', () => {
  const { rules } = configFrom(
    'rules:\n  - &base { keys: [a], action: report }\n  - { <<: *base, keys: [b] }',
  );
  expect(rules[1]).toMatchObject({ name: 'rule-2', action: 'report', keys: { sources: ['b'] }, line: 3 });
});

const warnings = (text) => configWarnings(configFrom(text), Date.parse('2027-01-01'));

test.for([
  ['allow: [{ keys: [example.com] }]', 'write "example.com/*"'],
  ['allow: [{ keys: ["*.example.com/*"] }]', 'Add "example.com/*" as well'],
  ['allow: [{ keys: ["Example.com/*"] }]', 'case-sensitive'],
  ['allow: [{ managers: [Rancher] }]', 'does not match "rancher"'],
  ['{ allow: [{ keys: [a.io/key] }], rules: [{ keys: [a.io/Key] }] }', 'does not match "a.io/Key"'],
  ['allow: [{ keys: [a], until: 2026-01-01 }]', 'has expired'],
  ['allow: [{ objects: { kinds: [sst] } }]', '"sst" is not among "kinds"'],
  ['allow: [{ objects: { kinds: [Deployment] } }]', '"deployment" is not among "kinds"'],
  ['allow: [{ objects: { names: [DB] } }]', 'capital letter'],
  ['rules: [{ keys: [helm.sh/hook] }]', 'is protected'],
  ['rules: [{ keys: [downscaler/original-replicas] }]', 'never scales back up'],
  ['rules: [{ keys: [a], users: [jo] }]', 'only the webhook'],
  ['rules: [{ keys: [a], action: tag }]', 'names nothing that the guard may write'],
  ['unlisted: { action: tag }', 'names nothing that the guard may write'],
])('%s is valid, with the warning: %s', ([text, warning]) => {
  expect(warnings(text)).toEqual([expect.stringContaining(warning)]);
});

test('other spellings of a guarded kind, and capitals after the slash, get no warning', () => {
  expect(
    warnings('kinds: [sts, Kafka]\nallow: [{ keys: [a.io/Key], objects: { kinds: [StatefulSet, k] } }]'),
  ).toEqual([]);
});
