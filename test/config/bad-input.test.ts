import { expect, test } from 'vitest';
import { configFrom } from '../../src/commands/common/configuration.ts';
import { UserError } from '../../src/errors.ts';

function refusal(text) {
  try {
    configFrom(text, 'guard.yaml');
  } catch (error) {
    expect(error).toBeInstanceOf(UserError);
    return error.message;
  }
  return 'accepted';
}

const allowing = (fields) => `allow:\n  - keys: [a]\n    ${fields}`;

test('a misspelled field is given with its path, its line and the nearest name', () => {
  expect(refusal('version: 1\nrules:\n  - keys: [a]\n  - name: b\n    kyes: [b]\n')).toMatch(
    'guard.yaml, line 5: rules[1].kyes: unknown field. Did you mean "keys"?',
  );
});

test.for([
  [
    'alerts: [{ type: webhook, url:http://127.0.0.1/secret }]',
    'line 1: alerts[0].url: put a space after the colon.',
  ],
  ['Mode: audit', 'line 1: Mode: unknown field. Did you mean "mode"?'],
  [
    'unlisted:\n  outside:\n    selecter: a=b',
    'line 3: unlisted.outside.selecter: unknown field. Did you mean "selector"?',
  ],
  [
    'alerts:\n  - type: slack\n    urlenv: X',
    'line 3: alerts[0].urlenv: unknown field. Did you mean "urlEnv"?',
  ],
  ['tag: { marker: { key: a } }', 'tag.marker.key: unknown field. This section takes none'],
  ['allow: []\nmode: audit\nallow: []', 'line 3: duplicate key "allow". Merge the two'],
  ['{"rules": [{"keys": ["a"], "keys": ["b"]}]}', 'duplicate key "keys"'],
  ['version: 2\nnewField: 1', 'line 1: version 2 is newer than this guard reads (1). Upgrade'],
  ['version: 0', 'version: write 1.'],
  ['mode: dry-run', 'mode: "dry-run" is unknown. Write one of: enforce, audit.'],
  ['kinds: [sts, secrets]', 'kinds[1]: the guard never reads Secrets'],
  ['kinds: [secrets.v1]', 'kinds[0]: the group "v1" has no kind "secrets"'],
  ['kinds: [ClusterRoleBinding]', 'ClusterRoleBinding is cluster-scoped'],
  ['kinds: [StatefullSet]', 'looks like a typo for "StatefulSet"'],
  ['kinds: [apps/StatefulSet]', 'is not a kind. Write it as for kubectl'],
  ['kinds: []', 'kinds: an empty list matches nothing'],
  ['kinds: StatefulSet', 'kinds: write a list'],
  [
    allowing('objects: { kinds: [StatefulSet.app] }'),
    'the group "app" has no kind "statefulset". Write "StatefulSet"',
  ],
  [allowing('objects: { names: [sts/db] }'), 'Give the name alone'],
  [allowing('objects: {}'), 'give kinds, namespaces, names or selector'],
  [
    allowing('objects: { selector: "tier: db" }'),
    'line 3: allow[0].objects.selector: "tier: db" is not a label selector',
  ],
  [allowing('objects: { selector: "tier=db," }'), 'is not a label selector'],
  [allowing('objects: { selector: "tier in (a" }'), 'is not a label selector'],
  [allowing('objects: { selector: "tier=d*" }'), 'is not a label selector'],
  [allowing('objects: { selector: { tier: db } }'), 'write a selector as text'],
  [allowing('managers: ["a, b"]'), 'has a comma'],
  [allowing('managers: [“velero”]'), 'curly quote'],
  [allowing('managers:'), 'allow[0].managers: write a list'],
  [allowing('until: 2027-02-30'), 'line 3: allow[0].until: "2027-02-30" is not a date'],
  [allowing('until: soon'), 'is not a date. Write 2027-01-31'],
  [allowing('until: 01/02/2027'), 'could have the day or the month first'],
  [allowing('until: 2027-01-31T18:00'), 'has no time zone'],
  ['allow: [{ until: 2027-01-31 }]', 'this entry would allow everything'],
  ['allow: [{ users: [jo] }]', 'an entry with "users" needs "keys"'],
  ['rules:', 'Write [] for no rules'],
  ['rules: [{ name: a }]', 'rules[0].keys: this field is required'],
  [
    'rules: [{ keys: ["*"] }]',
    'this matches every key. To act on everything that is not allowed, use "unlisted"',
  ],
  ['rules: [{ keys: ["*.*/*"] }]', 'this matches every key'],
  ['rules: [{ keys: ["[a-l]*", "[m-z]*"] }]', 'this matches every key'],
  ['rules: [{ keys: [a], outside: application }]', 'write "applications", or { selector'],
  ['rules: [{ keys: [a], outside: { selector: "a b" } }]', '"a b" is not a label selector'],
  ['rules: [{ keys: [a], action: none }]', 'Write one of: remove, tag, report.'],
  ['rules: [{ name: a, keys: [a] }, { name: a, keys: [b] }]', 'rules[1].name: another rule is named "a"'],
  ['breaker: { window: 600 }', 'breaker.window: "600" is not a duration'],
  ['breaker: { window: -5m }', 'is not a duration'],
  ['breaker: { window: 0s }', 'is not a duration'],
  ['breaker: { removals: 0 }', 'write a whole number from 1 to 100.'],
  ['breaker: { unlistedObjects: 1.000 }', 'write a whole number'],
  ['tag: { zalando: { name: a } }', 'tag.zalando.namespace: this field is required'],
  ['alerts: [{ type: email }]', 'is one of: alertmanager, slack, webhook'],
  ['mode: audit\n---\nmode: enforce', 'line 2: a second document starts here'],
  ['version:\u00a01\nmode: audit', 'no-break spaces'],
  ['- mode: audit', 'write a mapping'],
  ['apiVersion: v1\nkind: ConfigMap', 'this is a Kubernetes object, not a configuration'],
  ['unlisted:\n\taction: remove', 'line 2: not valid YAML'],
  [
    'allow:\n  - keys:\n      - *.example.com/*',
    'line 3: YAML reads *.example.com/* as an alias. Put a pattern in quotes',
  ],
  ['allow:\n  - keys:\n      - !example.com/a', 'line 3: not valid YAML'],
  ['allow:\n  - keys:\n      - #example.com/a', 'allow[0].keys[0]: write text'],
])('%j is refused with: %s', ([text, message]) => {
  expect(refusal(text)).toContain(message);
});

test.for([
  ['', 'is empty'],
  ['#a', 'starts with "#"'],
  [' a', 'starts or ends with a space'],
  ['!a', 'cannot be negated'],
  ['example.com/', 'ends with a slash'],
  ['^example', 'regular expression'],
  ['example.com/.*', 'regular expression'],
  ['example\\.com/a', 'regular expression'],
  ['(a|b)', 'regular expression'],
  ['{a}.com/*', 'braces that offer no choice'],
  ['{a,b.com/*', 'braces that offer no choice'],
  ['{a, b}', 'space inside braces'],
  ['a[bc', 'bracket without its partner'],
  ['a[b]c]', 'bracket without its partner'],
  ['a[z-a]', 'runs backwards'],
  ['a,b', 'has a comma'],
  ['example.com/a/b', 'shape that no key has'],
  ['.example.com/*', 'shape that no key has'],
  ['example.com/a=b', 'character that no key holds'],
  ['example.com/a\u200b', 'character that no key holds'],
])('the pattern %j, which would misfire, is refused: %s', ([pattern, cause]) => {
  const message = refusal(`allow:\n  - keys:\n      - ok\n      - ${JSON.stringify(pattern)}`);
  expect(message).toContain('line 4: allow[0].keys[1]: the pattern');
  expect(message).toContain(cause);
});

const doubling = Array.from(
  { length: 40 },
  (_, level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}]`,
);

test.for([
  ['too many aliases', `a: &a x\nb: [${'*a,'.repeat(1001)}]`, 'more than 1000 YAML aliases'],
  ['aliases of aliases', ['a0: &a0 [x]', ...doubling].join('\n'), 'the limit is 1000'],
  ['an alias inside its own anchor', 'allow: &a [*a]', 'more than 50000 values'],
  [
    'a long list under many aliases',
    `allow: [&a { keys: [${'k,'.repeat(500)}] }, ${'*a,'.repeat(500)}]`,
    'more than 50000 values',
  ],
  ['many braces', `allow: [{ keys: [${'"k{1..60}",'.repeat(1000)}] }]`, 'more than 50000 values'],
  ['deep nesting', `allow: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, 'nest'],
  ['a million open brackets', '['.repeat(1_000_000), 'more than 50000 values'],
  ['a long pattern', `allow: [{ keys: [${'k'.repeat(100_000)}] }]`, 'longer than 512 characters'],
  [
    'a long selector',
    allowing(`objects: { selector: "${'a,'.repeat(50_000)}a" }`),
    'at most 4096 characters',
  ],
  ['a long date', allowing(`until: ${'x'.repeat(100_000)}`), 'is not a date'],
])('a file with %s gets a short refusal', ([, text, cause]) => {
  const message = refusal(text);
  expect(message).toContain(cause);
  expect(message.length).toBeLessThan(300);
});
