import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { lossesIn } from '../../src/commands/undo/losses.ts';
import {
  BULK_EXEMPTION_BYTES,
  decodeControl,
  encodeControl,
  withExemptionsThatFit,
} from '../../src/state/control.ts';
import { REPEAT_MARGIN } from '../../src/state/journal.ts';
import { shellCommand } from '../../src/text/commands.ts';
import { test } from '../support/fixtures.ts';
import {
  bundlePath,
  isolatedEnvironment,
  KAPPNAV,
  runProgram,
  sandbox,
  statefulSet,
  waitFor,
} from '../support/index.ts';
import {
  catchUp,
  configMap,
  CONTROL,
  history,
  isClean,
  pollute,
  polluteUntilRemoved,
  STATE,
  STATUS,
} from '../support/pollution.ts';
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
      removal('\ud800', { [NOTE]: '1' }),
    ]);
    const { code, stdout, stderr } = await undo(ns);
    expect(code).toBe(2);
    expect(stderr).toMatch(/is protected[^]*--from-log[^]*never reads Secrets[^]*edited the entry/);
    expect(stdout).not.toContain('\u001b');
    expect(await keysOf(ns, 'db')).toEqual({ [NOTE]: 'a\u001b[2Jb' });
  },
);

test.concurrent(
  "one object is refused a protected key too, and gets one of its owner's domain",
  async ({ ns, expect }) => {
    const ownerReferences = [{ apiVersion: 'db.acme.io/v1', kind: 'Ledger', name: 'db', uid: '1' }];
    const planted = {
      'kubectl.kubernetes.io/last-applied-configuration': '{}',
      'annotation-guard/ignored-keys': 'a',
    };
    await journalled(ns, [removal('db', { ...planted, 'cost.acme.io/centre': '7' })]);
    await ns.patch('StatefulSet', 'db', { metadata: { ownerReferences } });
    const { code, stderr } = await ns.cli(['undo', 'sts/db']);
    expect([code, stderr.match(/is protected/g).length]).toEqual([2, 2]);
    expect(await keysOf(ns, 'db')).toEqual({ 'cost.acme.io/centre': '7' });
  },
);

test.concurrent(
  'a log that is wrapped, split or rotated never passes for a whole one',
  async ({ ns, expect }) => {
    const guard = await ns.startGuard();
    for (const name of ['early', 'late']) await polluteUntilRemoved(ns, name);
    await guard.stop();
    const lines = guard.log.map((record) => JSON.stringify(record));
    const late = guard.log.findLastIndex(({ event }) => event === 'removing');
    const wrapped = (line) => JSON.stringify({ log: `${line}\n`, stream: 'stdout', time: new Date() });
    const fromLog = (given) =>
      ns.cli(['undo', '--since', '1h', '--dry-run', '--from-log', '-'], { input: `${given.join('\n')}\n` });
    const refusal = (cause) => ({ code: 2, stderr: expect.stringMatching(cause) });

    expect(await fromLog(lines.map(wrapped))).toMatchObject(refusal(/no log record from the guard/));
    expect(await fromLog(lines.slice(late))).toMatchObject(
      refusal(/lacks the last removal from 1 object.*early/),
    );
    await ns.delete('ConfigMap', STATE);
    expect(await fromLog(lines.slice(late))).toMatchObject(refusal(/begins at .* rotated file/));
    expect(await fromLog(lines.with(late, lines[late].slice(0, 150)))).toMatchObject(
      refusal(/cannot be read, on line/),
    );
    expect(await fromLog(lines.toSpliced(late, 1))).toMatchObject(
      refusal(/late, but lacks the "removing" line/),
    );
    expect(await fromLog(lines.slice(late + 1))).toMatchObject({ code: 2, stdout: '' });
    const whole = { code: 0, stdout: expect.stringContaining('on 2 objects') };
    expect(await fromLog(lines)).toMatchObject(whole);

    const withTimes = (spell) => guard.log.map((each) => JSON.stringify({ ...each, time: spell(each.time) }));
    for (const unit of [1000, 1, 1e-6])
      expect(await fromLog(withTimes((time) => Date.parse(time) / unit))).toMatchObject(whole);
    expect(await fromLog(withTimes((time) => time.replace('Z', '')))).toMatchObject(refusal(/is ambiguous/));
  },
);

test.concurrent("a key that was put back is not taken for a third party's", async ({ ns, expect }) => {
  const strict = { unlisted: { action: 'remove' } };
  await ns.create(statefulSet('db', { annotations: { [NOTE]: 'own' } }), 'operator');
  await ns.grant(strict);
  const bad = { ...strict, rules: [{ name: 'bad', keys: [NOTE] }] };
  const guard = await ns.startGuard({ config: bad, grant: false });
  await waitFor(async () => !(NOTE in (await keysOf(ns, 'db'))));
  expect((await undo(ns, '--yes')).code).toBe(0);
  await guard.writeConfig(strict);
  await guard.waitForLog({ event: 'config-reloaded' });
  await ns.cli(['exempt', '--since', '1h', '--lift']);
  await catchUp(ns);
  expect(await keysOf(ns, 'db')).toEqual({ [NOTE]: 'own' });
});

test.concurrent('a log brings back no value that another rule has since replaced', async ({ ns, expect }) => {
  const removeUnder = async (name, value) => {
    const guard = await ns.startGuard({ config: { rules: [{ name, keys: [STATUS] }] } });
    await polluteUntilRemoved(ns, 'db', { [STATUS]: value });
    await guard.stop();
    return guard.log.map((record) => `${JSON.stringify(record)}\n`).join('');
  };
  const input = await removeUnder('bad', 'old');
  await removeUnder('other', 'new');
  const { code } = await ns.cli(['undo', '--since=1h', '--rule=bad', '--from-log=-', '--yes'], { input });
  expect([code, await keysOf(ns, 'db')]).toEqual([0, {}]);
});

test.concurrent('a missing journal is not taken for one without removals', async ({ ns, expect }) => {
  for (const command of [['undo', '--since', '1h'], ['history'], ['resume'], ['exempt', 'sts/db', '--key=a']])
    expect(await ns.cli(command)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('No guard seems'),
    });
  await ns.create(configMap('annotation-guard', { 'config.yaml': '' }));
  expect(await undo(ns)).toMatchObject({ code: 2, stderr: expect.stringContaining('stored no journal') });
});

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
    const losses = lossesIn(removals, { earliest, rules: ['bad'] }, 0);
    expect(
      losses
        .flatMap(({ object, values }) => [...values].map(([key, { value }]) => `${object},${key},${value}`))
        .sort(),
    ).toEqual(expected.sort());
  });
  fc.assert(property, { seed: 1 });
});

test('the exemptions of a sweep of 10,000 objects fit, and those from before stay as they were stored', ({
  expect,
}) => {
  const since = new Date().toISOString();
  const earlier = { ...decodeControl(undefined), exemptions: [{ object: 'o/a', key: 'k', since }] };
  const wanted = new Map(
    Array.from({ length: 10_000 }, (_, index) => [`StatefulSet.apps/db-${index}`, Object.keys(KAPPNAV)]),
  );
  const { control, left } = withExemptionsThatFit(earlier, wanted, since);
  const data = encodeControl(control);
  expect([left.size, JSON.parse(data.exemptions)]).toEqual([0, earlier.exemptions]);
  expect(JSON.stringify(data).length).toBeLessThan(BULK_EXEMPTION_BYTES);
  expect(JSON.stringify(decodeControl(configMap(CONTROL, data)).exemptions)).toBe(
    JSON.stringify(control.exemptions),
  );
});

test('exemptions stay within their room, and an object gets all of them or none', ({ expect }) => {
  const property = fc.property(fc.array(fc.nat(150_000), { maxLength: 12 }), (sizes) => {
    const wanted = new Map(sizes.map((size, index) => [`o/${index}`, ['a', 'k'.repeat(size + 1)]]));
    const { control, left } = withExemptionsThatFit({ exemptions: [] }, wanted, 'now');
    expect(Object.values(encodeControl(control)).join('').length).toBeLessThanOrEqual(BULK_EXEMPTION_BYTES);
    for (const id of wanted.keys())
      expect(control.exemptions.filter(({ object }) => object === id)).toHaveLength(left.has(id) ? 0 : 2);
    expect(withExemptionsThatFit(control, wanted, 'later')).toEqual({ control, left });
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a removal just before the period counts only if something may have followed it', ({ expect }) => {
  const earlier = { ...removal('db', { k: 'v' }, { age: REPEAT_MARGIN / 2 }), resourceVersion: '7' };
  const tooEarly = removal('db', { l: 'v' }, { age: 2 * REPEAT_MARGIN });
  expect(lossesIn([tooEarly, earlier], { earliest: Date.now() })).toMatchObject([
    { values: new Map([['k', { value: 'v', certain: false, leftAt: '7' }]]) },
  ]);
});
