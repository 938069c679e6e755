/** The plugins are scripts, which the code under test starts through child_process. */
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { askPlugin, forgetAnswers } from '../../src/kube/credential-plugin.ts';
import { scratchFolder } from '../support/index.ts';

const HEAD = 'apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n';
const DENY = `${HEAD}credentialPluginPolicy: DenyAll\n`;
const allow = (entries) =>
  `${HEAD}credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: ${entries}\n`;

const dir = scratchFolder();
const [first, second] = ['first', 'second'].map((token) => {
  const path = join(dir, token, 'login');
  mkdirSync(join(dir, token));
  writeFileSync(path, `#!/bin/sh\necho '{"status":{"token":"${token}"}}'\n`, { mode: 0o755 });
  return path;
});
symlinkSync(first, join(dir, 'link'));

/** The token of the plugin that ran, or the error. */
function outcome(kuberc, exec = { command: 'login' }, KUBERC = join(dir, 'kuberc')) {
  writeFileSync(join(dir, 'kuberc'), kuberc);
  forgetAnswers();
  const PATH = [join(dir, 'first'), join(dir, 'second')].join(delimiter);
  return askPlugin({ exec: { ...exec, interactiveMode: 'Never' } }, { PATH, KUBERC }).then(
    ({ token }) => token,
    ({ message }) => message,
  );
}

test.for([
  ['an empty file', '', /^first$/],
  ['no policy', `${HEAD}aliases: []\n`, /^first$/],
  ['AllowAll', `${HEAD}credentialPluginPolicy: AllowAll\n`, /^first$/],
  ['DenyAll', DENY, /may not run.*DenyAll/],
  [
    'a BOM, CRLF and an empty document',
    `\ufeff---\n---\n${DENY}`.replaceAll('\n', '\r\n'),
    /Policy: DenyAll/,
  ],
  ['a comment and lone carriage returns', `# mine\n${DENY}`.replaceAll('\n', '\r'), /Policy: DenyAll/],
  ['UTF-16', Buffer.from(`\ufeff${DENY}`, 'utf16le'), /Policy: DenyAll/],
  ['a field in other letter case', DENY.replace('credential', 'Credential'), /Policy: DenyAll/],
  ['an unknown policy', DENY.replace('DenyAll', 'denyall'), /must be AllowAll/],
  ['broken YAML', `${DENY}aliases: [`, /cannot use/],
  [
    'an allowlist without its policy',
    `${HEAD}credentialPluginAllowlist: [{ command: login }]`,
    /needs "cred/,
  ],
  ['an empty allowlist', allow('[]'), /at least one entry/],
  ['an entry with two names', allow('[{ name: other, command: login }]'), /entry 1/],
  ['the name', allow('[{ command: other }, { command: login }]'), /^first$/],
  ['the name, as kubectl 1.35 spells it', allow('[{ name: login }]'), /^first$/],
  ['the path', allow(`[{ command: ${first} }]`), /^first$/],
  ['a path that PATH does not lead to', allow(`[{ command: ${second} }]`), /not in the/],
  ['a link to it', allow(`[{ command: ${join(dir, 'link')} }]`), /not in the/],
])('a kuberc with %s', async ([, kuberc, expected]) => {
  expect(await outcome(kuberc)).toMatch(expected);
});

test('an allowed name covers only the program that PATH gives for it', async () => {
  const kuberc = allow('[{ command: login }, { command: absent }]');
  expect(await outcome(kuberc, { command: first })).toBe('first');
  expect(await outcome(kuberc, { command: second })).toMatch('not in the');
  expect(await outcome(kuberc, { command: 'absent' })).toMatch('is not installed');
  const env = [{ name: 'PATH', value: join(dir, 'second') }];
  expect(await outcome(kuberc, { command: 'login', env })).toBe('first');
});

test('KUBERC=off ignores the file, and a file that KUBERC names must exist', async () => {
  expect(await outcome(DENY, undefined, 'off')).toBe('first');
  expect(await outcome('', undefined, join(dir, 'missing'))).toMatch('cannot use');
});
