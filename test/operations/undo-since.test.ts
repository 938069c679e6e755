import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { lossesIn } from '../../src/commands/undo/selection.ts';
import { BULK_EXEMPTION_BYTES, withExemptionsThatFit } from '../../src/state/control.ts';
import { appended, JOURNAL_AGE, reachesBack } from '../../src/state/journal.ts';
import { shellCommand } from '../../src/text/escape.ts';
import { test } from '../support/fixtures.ts';
import {
  bundlePath,
  isolatedEnvironment,
  runProgram,
  sandbox,
  statefulSet,
  waitFor,
} from '../support/index.ts';
import { catchUp, configMap, CONTROL, history, isClean, pollute, STATUS } from '../support/pollution.ts';
import { removal, storeState } from './installs.ts';

const NOTE = 'example.com/note';
const config = {
  rules: [
    { name: 'good', keys: [STATUS] },
    { name: 'bad', keys: ['example.com/*'] },
  ],
};
const keysOf = (ns, name) => ns.annotations('StatefulSet', name);
const undo = (ns, ...args) => ns.cli(['undo', '--since', '1h', ...args]);

async function journalled(ns, entries, dropped = 0) {
  await ns.create(statefulSet('db'));
  await storeState(ns, { journal: { dropped, entries } });
}

test.concurrent("takes back one rule's removals against a running guard, once", async ({ ns, expect }) => {
  const names = ['a', 'b', 'newer', 'gone'];
  for (const name of names) await pollute(ns, name, { [STATUS]: 'x', [NOTE]: name });
  await ns.startGuard({ config });
  await waitFor(async () => (await history(ns)).entries.length === names.length);
  await ns.delete('StatefulSet', 'gone');
  await ns.cli(['exempt', 'sts/newer', '--key', NOTE]);
  await ns.annotate('StatefulSet', 'newer', { [NOTE]: 'later' }, 'annotation-guard');

  expect((await undo(ns, '--rule', 'bad', '--dry-run')).stdout).toContain(
    'Would put back 2 keys on 2 objects.',
  );
  expect(await keysOf(ns, 'a')).toEqual({});

  const first = await undo(ns, '--rule', 'bad');
  expect(first).toMatchObject({ code: 0, stderr: '' });
  await catchUp(ns);
  const annotations = await Promise.all(['a', 'b', 'newer'].map((name) => keysOf(ns, name)));
  expect(annotations).toEqual([{ [NOTE]: 'a' }, { [NOTE]: 'b' }, { [NOTE]: 'later' }]);

  const versions = async () => [await ns.get('StatefulSet', 'a'), await ns.get('ConfigMap', CONTROL)];
  const before = await versions();
  expect(await undo(ns, '--rule', 'bad')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Already back: 2 keys'),
  });
  expect(await versions()).toEqual(before);

  const [, since] = /exempt -n \S+ --since (\S+)/.exec(first.stdout);
  expect((await ns.cli(['exempt', '--since', since, '--lift'])).stdout).toBe('Lifted 3 exemptions.\n');
  await waitFor(async () => !(NOTE in (await keysOf(ns, 'a'))));
});

test.concurrent('from the log, a key that was only prevented is not put back', async ({ ns, expect }) => {
  await pollute(ns, 'removed', { [STATUS]: 'stored' });
  const guard = await ns.startGuardWithWebhook();
  await waitFor(isClean(ns, 'removed'));
  await pollute(ns, 'prevented', { [STATUS]: 'never stored' });
  await guard.waitForLog({ event: 'preventing' });
  const record = guard.logged({ event: 'removing' })[0];
  const elsewhere = { ...record, namespace: 'elsewhere', object: 'StatefulSet.apps/prevented' };
  const input = [...guard.log, elsewhere].map((each) => JSON.stringify(each)).join('\r\n');

  expect((await ns.cli(['undo', '--since', '1h', '--from-log', '-'], { input })).code).toBe(0);
  for (const keys of [[], ['--key', STATUS]])
    expect(
      await ns.cli(['undo', 'sts/prevented', ...keys, '--from-log', '-'], {
        input: guard.log.map((each) => JSON.stringify(each)).join('\n'),
      }),
    ).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/webhook prevented .* nothing to undo.* exempt .* --key kappnav/),
    });
  expect([await keysOf(ns, 'removed'), await keysOf(ns, 'prevented')]).toEqual([{ [STATUS]: 'stored' }, {}]);
  expect(
    (await ns.cli(['undo', '--since', '1h', '--from-log', '-'], { input: '12:00:00 INFO Ready' })).code,
  ).toBe(2);
});

test.concurrent(
  'an edited journal restores no protected key, and the rest goes on',
  async ({ ns, expect }) => {
    const applied = 'kubectl.kubernetes.io/last-applied-configuration';
    await journalled(ns, [
      removal('db', { 'old/key': '1' }, { age: 7_200_000 }),
      removal('db', { [applied]: '{}', [NOTE]: 'a\u001b[2Jb', 'too/large': undefined }),
      removal('token', { [NOTE]: '1' }, { kind: 'Secret' }),
      removal('..', { [NOTE]: '1' }),
    ]);
    const { code, stdout, stderr } = await undo(ns);
    expect(code).toBe(2);
    expect(stderr).toMatch(/is protected[^]*--from-log[^]*never reads Secrets[^]*edited the entry/);
    expect(stdout).not.toContain('\u001b');
    expect(await keysOf(ns, 'db')).toEqual({ [NOTE]: 'a\u001b[2Jb' });
  },
);

test.concurrent(
  'a journal that has dropped entries is used, and points to the log',
  async ({ ns, expect }) => {
    await journalled(ns, [removal('db', { [NOTE]: '1' })], 7);
    expect(await undo(ns)).toMatchObject({ code: 2, stderr: expect.stringContaining('--from-log') });
    expect(await keysOf(ns, 'db')).toEqual({ [NOTE]: '1' });
  },
);

test.concurrent(
  'a namespace with no room for exemptions fails alone, and can still be paused',
  async ({ ns, expect }) => {
    const other = await sandbox(ns.plane);
    for (const each of [ns, other]) await journalled(each, [removal('db', { [NOTE]: '1' })]);
    const filler = { object: 'x'.repeat(BULK_EXEMPTION_BYTES), key: 'a', since: '2020-01-01T00:00:00Z' };
    await ns.create(configMap(CONTROL, { version: '1', exemptions: JSON.stringify([filler]) }));

    expect(await undo(ns, '--namespaces', `${ns.name},${other.name}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--no-exempt'),
    });
    expect([await keysOf(ns, 'db'), await keysOf(other, 'db')]).toEqual([{}, { [NOTE]: '1' }]);
    expect((await ns.cli(['pause'])).code).toBe(0);
    expect((await undo(ns, '--no-exempt')).code).toBe(0);
    expect(await keysOf(ns, 'db')).toEqual({ [NOTE]: '1' });
    await other.close();
  },
);

// The options of "script" are those of util-linux.
test.concurrent.skipIf(process.platform !== 'linux')(
  'on a terminal it asks first, also when the log comes through a pipe',
  async ({ ns, expect }) => {
    await ns.create(statefulSet('db'));
    const { keys, ...rest } = removal('db', { [NOTE]: '1' });
    const log = join(ns.dir, 'guard.log');
    writeFileSync(log, JSON.stringify({ ...rest, event: 'removing', namespace: ns.name, annotations: keys }));
    const command = shellCommand(
      process.execPath,
      bundlePath(),
      'undo',
      '-n',
      ns.name,
      '--kubeconfig',
      ns.plane.kubeconfig,
      '--since',
      '1h',
      '--from-log',
    );
    const answering = (input, line) =>
      runProgram('script', ['-qec', line, '/dev/null'], { input, env: isolatedEnvironment() });

    expect(await answering('n\n', `${command} ${log}`)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('[y/N]'),
    });
    expect([await keysOf(ns, 'db'), await ns.get('ConfigMap', CONTROL)]).toEqual([{}, undefined]);
    expect(await answering('y\n', `cat ${log} | ${command} -`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('[y/N]'),
    });
    expect(await keysOf(ns, 'db')).toEqual({ [NOTE]: '1' });
  },
);

const few = (...items) => fc.constantFrom(...items);

test("a key is taken back only if its latest removal fits, and with that removal's value", ({ expect }) => {
  const drawn = fc.array(fc.record({ object: few('a', 'b'), key: few('k', 'l'), rule: few('good', 'bad') }));
  const property = fc.property(drawn, fc.nat(10), (events, earliest) => {
    const removals = events.map(({ object, key, rule }, index) => ({
      time: new Date(index).toISOString(),
      object,
      keys: [{ key, rule, value: String(index) }],
    }));
    const expected = events.flatMap(({ object, key, rule }, index) => {
      const latest = events.findLastIndex((each) => each.object === object && each.key === key);
      return index === latest && index >= earliest && rule === 'bad' ? `${object},${key},${index}` : [];
    });
    const losses = lossesIn(removals, { earliest, rules: ['bad'] });
    expect(
      losses.flatMap(({ object, values }) => [...values].map((pair) => `${object},${pair}`)).sort(),
    ).toEqual(expected.sort());
  });
  fc.assert(property, { seed: 1 });
});

test('exemptions stay within their room, and an object gets all of them or none', ({ expect }) => {
  const property = fc.property(fc.array(fc.nat(150_000), { maxLength: 12 }), (sizes) => {
    const wanted = new Map(sizes.map((size, index) => [`o/${index}`, ['a', 'k'.repeat(size + 1)]]));
    const { control, left } = withExemptionsThatFit({ exemptions: [] }, wanted, 'now');
    expect(JSON.stringify(control.exemptions).length).toBeLessThanOrEqual(BULK_EXEMPTION_BYTES);
    for (const id of wanted.keys())
      expect(control.exemptions.filter(({ object }) => object === id)).toHaveLength(left.has(id) ? 0 : 2);
    expect(withExemptionsThatFit(control, wanted, 'later')).toEqual({ control, left });
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a journal never claims a period of which it has dropped an entry', ({ expect }) => {
  const now = Date.now();
  const shapes = fc.array(fc.record({ age: fc.nat(2 * JOURNAL_AGE), size: fc.nat(60_000) }), {
    maxLength: 25,
  });
  const property = fc.property(shapes, fc.nat(2 * JOURNAL_AGE), (drawn, period) => {
    const entries = drawn.map(({ age, size }) => removal('db', { k: 'x'.repeat(size) }, { age }));
    const journal = appended({ dropped: 0, entries: [] }, { dropped: 0, entries }, now);
    const inPeriod = (all) => all.filter(({ time }) => Date.parse(time) >= now - period).length;
    if (reachesBack(journal, now - period, 0, now)) expect(inPeriod(journal.entries)).toBe(inPeriod(entries));
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
  expect(reachesBack({ dropped: 1, entries: [] }, now - 1000, 0, now)).toBe(true);
});
