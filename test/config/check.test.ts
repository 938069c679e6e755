import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, scratchFolder } from '../support/index.ts';

const folder = scratchFolder();
const check = (input, ...args) => runCli(['check', '-c', '-', ...args], { input });

function saved(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

test('a valid file exits 0 with what is in force, and needs neither a cluster nor its secrets', async () => {
  const { code, stdout, stderr } = await check('mode: audit\nalerts: [{ type: slack, urlEnv: NOT_SET }]');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/^standard input is valid\.\n +mode: +audit\n[^]*rules: +kappnav \(remove\)/);
});

test('a bad file exits 2 with one line, in which its text cannot drive the terminal', async () => {
  const { code, stdout, stderr } = await check('"mo\\e[2J\\nde": audit');
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(/^error: standard input, line 1: mo\\u001b\[2J\\u000ade: unknown field.*\n$/);
});

test('a warning fails only under --strict', async () => {
  const text = 'allow:\n  - keys: [example.com]';
  const stderr = expect.stringMatching(/^warning: standard input, line 2: "example.com" matches only/);
  expect(await check(text)).toMatchObject({ code: 0, stderr });
  expect(await check(text, '--strict')).toMatchObject({ code: 2, stderr });
});

test('an empty file gets a warning', async () => {
  expect(await check('# Nothing yet\n')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('it is empty'),
  });
});

test('each of several files gets its own answer', async () => {
  const large = saved('large.yaml', '#'.repeat(1024 * 1024 + 1));
  const { code, stdout, stderr } = await runCli([
    'check',
    join(folder, 'absent.yaml'),
    folder,
    large,
    saved('good.yaml', 'version: 1'),
  ]);
  expect(code).toBe(2);
  expect(stdout).toContain('good.yaml is valid.');
  expect(stderr.trim().split('\n')).toEqual([
    expect.stringMatching(/cannot read .*absent.yaml.*Check the path/),
    expect.stringMatching(/cannot read .*it is a directory. Name one file/),
    expect.stringContaining('larger than the limit of 1 MiB'),
  ]);
});

test('a file as Windows saves it gives the same result', async () => {
  const text = 'mode: audit\nkinds:\n  - sts\n  - cm\n';
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
  const clean = await check(text);
  expect(clean.stdout).toContain('sts, cm');
  expect(await check(windows)).toEqual(clean);
  expect(await check(Buffer.from(windows, 'utf16le'))).toEqual(clean);
});

test("a team's allowlist may hold nothing but allow", async () => {
  const text = 'allow:\r\n  - keys: [example.com/*]\r\n    objects: { kinds: [Service] }\r\n';
  expect(await runCli(['check', '--strict', saved('allow.yaml', `\ufeff${text}`)])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/a team's allowlist[^]*example\.com/),
  });

  const stricter = saved('allow.yaml', `${text}unlisted: { action: remove }`);
  const stderr = expect.stringContaining('line 4: unlisted: unknown field');
  expect(await runCli(['check', '--allowlist', stricter])).toMatchObject({ code: 2, stderr });
  expect(await runCli(['check', stricter])).toMatchObject({ code: 0, stderr });
});

test.for([
  ['allow: []', 'utf8', 0, /^$/],
  ['allow:', 'utf8', 2, /write "allow: \[]"/],
  ['\ufeffallow: [{ keys: [a] }]', 'utf16le', 2, /Save it as UTF-8/],
])('a strict check of the allowlist %j in %s exits %i', async ([text, encoding, code, stderr]) => {
  const file = saved('allow.yaml', Buffer.from(text, encoding));
  expect(await runCli(['check', '--strict', file])).toMatchObject({
    code,
    stderr: expect.stringMatching(stderr),
  });
});

test('a repeated -c warns that only the last one counts', async () => {
  const files = ['-c', saved('first.yaml', 'kinds: [cm]'), '-c', saved('last.yaml', 'kinds: [svc]')];
  const { code, stdout, stderr } = await runCli(['rbac', '-n', 'shop', ...files]);
  expect([code, stdout.includes('services')]).toEqual([0, true]);
  expect(stderr).toMatch(/^warning: only the last -c counts, so .*first.yaml is ignored/);
});
