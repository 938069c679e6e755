import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { describe, expect, test } from 'vitest';
import { foldCommands } from '../../src/views/folding.ts';
import { wrap } from '../../src/text/columns.ts';
import { shellCommand } from '../../src/text/commands.ts';
import {
  bundlePath,
  isolatedEnvironment,
  KAPPNAV,
  PROJECT,
  runCli,
  runOrFail,
  runProgram,
  scratchFolder,
  startChild,
  statefulSet,
  systemProgram,
  waitFor,
} from '../support/index.ts';
import { caseFile, fileWith, onObjects, writtenBy } from './setup.ts';
import { kafkaSet, postgresSet } from './shop.ts';

const CONTROLS = '\x1b[2J\x1b]0;title\x07\r\n\x9b31m\u202e';
const UNSAFE = /[^\P{Cc}\n]|\u202e/u;

function annotated(object, annotations, writer = 'controller') {
  return writtenBy(writer, { ...object, metadata: { ...object.metadata, annotations } });
}

function tooWide(text, width = 80) {
  return text.split('\n').filter((line) => stringWidth(line) > width);
}

test('every view of the cases fits in 80 columns', async () => {
  const views = [
    ['scan', '--all', '-f', 'test/cases'],
    ['init', '--kinds', 'sts,svc', '-f', 'test/cases'],
    ['explain', 'sts/events-kafka', '-f', caseFile('kappnav-outside')],
    ['explain', 'sts/db', '-f', caseFile('owner-under-wildcard')],
    ['explain', 'sts/small-rs0', '-f', caseFile('stale-percona')],
    ...['scan', 'explain', 'init', 'report'].map((command) => [command, '--help']),
  ];
  for (const args of views) {
    const { stdout } = await runCli(args, { cwd: PROJECT });
    expect(stdout, args.join(' ')).toContain(args.includes('--help') ? 'Examples:' : 'StatefulSet');
    expect(tooWide(stdout)).toEqual([]);
  }
});

test('long keys, writers and wide characters are wrapped to COLUMNS, and no key is cut short', async () => {
  const key = `${'long.'.repeat(30)}example.com/key`;
  const objects = [annotated(statefulSet('db'), { [key]: '日本語'.repeat(40) }, 'w'.repeat(100))];
  for (const args of [['scan'], ['explain', 'sts/db']]) {
    const { stdout } = await onObjects(args, objects, { env: { COLUMNS: '60' } });
    expect(tooWide(stdout, 60)).toEqual([]);
    expect(stdout.replace(/\s/g, '')).toContain(key);
  }
});

test('control characters in names, keys, writers and values never reach the output', async () => {
  const name = `a${CONTROLS}-kafka`;
  const objects = [
    annotated(kafkaSet(name), { ...KAPPNAV, [`k${CONTROLS}`]: CONTROLS, plain: CONTROLS }, CONTROLS),
  ];
  const commands = [
    ['scan', '--all'],
    ['explain', `sts/${name}`],
    ['explain', `sts/${CONTROLS}`],
    ['init'],
    ['report', '--values'],
  ];
  for (const args of [...commands, ['scan', '-o', 'json'], ['explain', `sts/${name}`, '-o', 'json']]) {
    const { stdout, stderr } = await onObjects(args, objects);
    expect(stdout + stderr, args[0]).toContain('\\u001b[2J');
    expect(stdout + stderr, args[0]).not.toMatch(UNSAFE);
  }
});

test('the command that scan suggests runs as printed', async () => {
  const file = fileWith([annotated(postgresSet('db'), KAPPNAV)], "it's saved; $x.yaml");
  const { stdout } = await runCli(['scan', '-f', file]);
  const command = stdout.slice(stdout.indexOf('annotation-guard explain'));
  const runnable = command.replace('annotation-guard', shellCommand(process.execPath, bundlePath()));
  expect(await runOrFail('sh', ['-c', runnable], { env: isolatedEnvironment() })).toContain(
    'ignored_annotations',
  );
});

test('folding a command changes none of its arguments', async () => {
  const text = fc.string({ unit: fc.constantFrom(...`ab ,{}[]"'\\$;-p`), maxLength: 30 });
  const calls = fc.sample(
    fc.record({
      word: text,
      patch: fc.dictionary(text, fc.array(text)),
      width: fc.integer({ min: 10, max: 80 }),
    }),
    { seed: 5, numRuns: 300 },
  );
  const script = calls.map(({ word, patch, width }) =>
    foldCommands(shellCommand('show', `=${word}`, '-p', JSON.stringify(patch)), width),
  );
  const output = await runOrFail('sh', [], {
    input: [`show() { printf '%s\\t%s\\t%s\\f' "$@"; }`, ...script].join('\n'),
  });
  const received = output
    .split('\f')
    .slice(0, -1)
    .map((call) => call.split('\t'));
  expect(received.map(([word, , patch]) => [word, JSON.parse(patch)])).toEqual(
    calls.map(({ word, patch }) => [`=${word}`, patch]),
  );
  expect(script.filter((command) => command.includes('\n')).length).toBeGreaterThan(150);
});

test('wrapping keeps within the width, and loses nothing but spaces', () => {
  const text = fc.string({ unit: fc.constantFrom(...'abc  日😀'), maxLength: 200 });
  fc.assert(
    fc.property(text, fc.integer({ min: 2, max: 80 }), (prose, width) => {
      const lines = wrap(prose, width);
      expect(tooWide(lines.join('\n'), width)).toEqual([]);
      expect(lines.join('').replaceAll(' ', '')).toBe(prose.replaceAll(' ', ''));
    }),
    { seed: 5 },
  );
});

// The options are those of util-linux.
describe.skipIf(process.platform !== 'linux' || !systemProgram('script'))('on a terminal', () => {
  const terminal = (args) => ['-qec', shellCommand(process.execPath, bundlePath(), ...args), '/dev/null'];
  const environment = (env) => isolatedEnvironment({ TERM: 'xterm', ...env });

  test('verdicts are coloured, unless NO_COLOR is set or the output is a pipe', async () => {
    for (const command of [['scan'], ['explain', 'sts/events-kafka']]) {
      const args = [...command, '-f', caseFile('kappnav-outside')];
      const coloured = await runProgram('script', terminal(args), { env: environment() });
      const plain = await runProgram('script', terminal(args), { env: environment({ NO_COLOR: '1' }) });
      expect(coloured.stdout).toContain('\x1b[31mpolluted');
      expect(plain.stdout).toBe(stripVTControlCharacters(coloured.stdout));
      expect((await runCli(args, { env: { TERM: 'xterm' } })).stdout).not.toContain('\x1b');
    }
  });

  test('a scan that has to wait shows progress, and clears it', async () => {
    const pipe = join(scratchFolder(), 'slow');
    await runOrFail('mkfifo', [pipe]);
    const child = startChild('script', terminal(['scan', '-f', pipe]), {
      env: environment({ COLUMNS: '120' }),
    });
    let screen = '';
    child.stdout.on('data', (text) => (screen += text));
    await waitFor(() => screen.includes('Reading /'));
    await Promise.all([runOrFail('cp', [caseFile('declared'), pipe]), once(child, 'close')]);
    expect(screen).toContain('\r\x1b[KScanned 1 object');
  });

  test('report writes a file, and does not fill the screen with HTML', async () => {
    const cwd = scratchFolder();
    const { stdout } = await runProgram('script', terminal(['report', '-f', caseFile('declared')]), {
      cwd,
      env: environment(),
    });
    expect(stdout).toContain('Wrote annotation-guard-report.html, without values.');
    expect(stdout).not.toContain('<html');
    expect(existsSync(join(cwd, 'annotation-guard-report.html'))).toBe(true);
  });
});
