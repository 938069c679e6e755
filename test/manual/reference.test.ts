import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT, runCli } from '../support/index.ts';
import { PAGES, readPage } from './pages.ts';

const prose = (page) => readPage(page).replace(/^```[^]*?^```/gm, '');
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.for(PAGES)('every link in %s leads somewhere', (page) => {
  const broken = [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(
    ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(PROJECT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the index links to every page', () => {
  const unlisted = PAGES.filter(
    (page) => !readPage('docs/README.md').includes(`](${relative('docs', page)})`),
  );
  expect(unlisted).toEqual(['README.md', 'docs/README.md']);
});

test('docs/reference/commands.md names every command and every flag', async () => {
  const { stdout } = await runCli(['--help']);
  const commands = [...stdout.split('Examples:')[0].matchAll(/^ {2}([a-z][a-z-]+)/gm)]
    .map(([, name]) => name)
    .filter((name) => name !== 'help');
  expect(commands).toContain('test-alert');

  const names = new Set(commands);
  for (const command of commands) {
    const help = await runCli([command, '--help']);
    for (const [, flag] of help.stdout.matchAll(/^ {2}(?:-\w, )?(--[a-z-]+)/gm)) names.add(flag);
  }
  expect(names).toContain('--from-log');
  const page = readPage('docs/reference/commands.md');
  expect([...names].filter((name) => !new RegExp(`^### ${name}$|[\` ]${name}[\` ]`, 'm').test(page))).toEqual(
    [],
  );
});
