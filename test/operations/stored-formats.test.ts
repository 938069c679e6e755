import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { decodeControl } from '../../src/state/control.ts';
import { fitting, parseStored } from '../../src/state/format.ts';
import { journalSchema } from '../../src/state/journal.ts';
import { NamespaceState } from '../../src/state/namespace-state.ts';
import { decodeState, encodeState } from '../../src/state/stored.ts';
import { test } from '../support/fixtures.ts';
import { consistently, eventually, staysTrue, waitFor } from '../support/index.ts';
import {
  configMap,
  CONTROL,
  history,
  isClean,
  pollute,
  polluteUntilRemoved,
  STATE,
} from '../support/pollution.ts';
import { removal } from './installs.ts';

const UNREADABLE = [
  [{ version: '2', journal: '{}', pause: 'null' }, 'Upgrade annotation-guard'],
  [{ version: '1', journal: '{"entries":', pause: '{"since":' }, 'is not JSON'],
  [{ version: '1', breaker: '[1]', exemptions: '[1]' }, 'has the wrong shape'],
];

test('format version 1 opens whole', ({ expect }) => {
  const text = readFileSync(new URL('format-1.yaml', import.meta.url), 'utf8');
  const [state, control] = parseAllDocuments(text).map((document) => document.toJS());
  const sections = ({ data }) =>
    Object.fromEntries(
      Object.entries(data).flatMap(([name, json]) => (name === 'version' ? [] : [[name, JSON.parse(json)]])),
    );
  expect(decodeState(state)).toEqual(sections(state));
  expect(decodeControl(control)).toEqual(sections(control));
});

test('a ConfigMap that would cost a shared guard its memory is refused at its first fault', ({ expect }) => {
  const since = new Date().toISOString();
  const control = (section, value) => () =>
    decodeControl(configMap(CONTROL, { version: '1', [section]: JSON.stringify(value) }));
  const group = (objects, keys) => control('exemptionGroups', [{ objects, keys, since }]);
  expect(group(Array(60_000).fill('o'), ['k'.repeat(16_000)])).toThrow('is damaged');
  expect(group(Array(30).fill('o'.repeat(2000)), Array(2000).fill('k'))).toThrow('is damaged');
  for (const item of [{}, { time: 'never', keys: [] }, { ...removal('o'.repeat(3000), {}) }])
    expect(parseStored(journalSchema, { entries: Array(100).fill(item) }).error.issues).toHaveLength(1);
});

test('many counts of the breaker are stored small, and open whole', ({ expect }) => {
  const fight = { cause: 'returns', stance: 'hold', holds: 1, writers: [] };
  const breaker = Array.from({ length: 1500 }, (_, index) => ({
    object: `StatefulSet.apps/db-${index}`,
    key: 'a/b',
    removals: [1_800_000_000_000, 1_800_000_001_000],
    fight: index === 0 ? fight : undefined,
  }));
  const data = encodeState({ breaker });
  expect(JSON.stringify(data).length).toBeLessThan(10_000);
  expect(decodeState(configMap(STATE, data)).breaker).toEqual(breaker);
  expect(() => decodeState(configMap(STATE, { ...data, counts: '"AAAA"' }))).toThrow('is damaged');
});

test('as many holds as release 0.1.0 could store are all stored again, before any conflict', ({ expect }) => {
  const fight = { cause: 'returns', stance: 'hold', holds: 1, writers: [] };
  const holds = Array.from({ length: 3000 }, (_, index) => ({
    object: `StatefulSet.apps/db-${index}`,
    key: 'a/b',
    removals: [],
    fight,
  }));
  const breaker = fitting(holds, 256 * 1024).kept;
  const seen = { location: 'metadata', pattern: 'flip', writers: [], since: 1, lastSeen: 2, rounds: 3 };
  const state = new NamespaceState();
  state.restore({ ...decodeState(undefined), breaker, conflicts: [{ ...holds[0], ...seen }] });
  const { sections, overflowing } = state.snapshot();
  expect([sections.breaker, sections.conflicts, overflowing]).toEqual([breaker, [], []]);
});

test.concurrent.for([UNREADABLE[0], [{ version: '1', stops: '{"suspension":' }, '"stops" is not JSON']])(
  'the state %j may hide a suspension, so nothing is removed',
  async ([data, cause], { ns, expect }) => {
    await ns.create(configMap(STATE, data));
    await pollute(ns, 'db');
    const guard = await ns.startGuard({ ready: false });
    expect(await guard.waitForLog({ event: 'state-unsaved' })).toMatchObject({
      msg: expect.stringContaining(cause),
      next: expect.stringContaining('changes nothing'),
    });
    await staysTrue(async () => !(await isClean(ns, 'db')()), 500);
    expect((await guard.probe('/readyz')).status).toBe(503);
    expect((await ns.get('ConfigMap', STATE)).data).toEqual(data);

    await ns.delete('ConfigMap', STATE);
    await waitFor(isClean(ns, 'db'));
  },
);

test.concurrent('a suspension holds when another section is damaged', async ({ ns }) => {
  const suspension = { object: 'StatefulSet.apps/db', dryRun: true, resumed: '' };
  await ns.create(configMap(STATE, { version: '1', journal: '{', stops: JSON.stringify({ suspension }) }));
  await pollute(ns, 'db');
  const guard = await ns.startGuard();
  await guard.waitForLog({ event: 'polluted', msg: /suspended/ });
});

test.concurrent('entries that have aged out leave the journal without a new one', async ({ ns, expect }) => {
  const entry = {
    time: '2020-01-01T00:00:00Z',
    action: 'removed',
    object: 'StatefulSet.apps/db',
    uid: '1',
    keys: [],
  };
  await ns.create(configMap(STATE, { version: '1', journal: JSON.stringify({ entries: [entry] }) }));
  await ns.startGuard();
  await eventually(async () => expect(await history(ns)).toEqual({ entries: [], dropped: 1 }));
});

test.concurrent('a guard beside another one does not answer its writes', async ({ ns, expect }) => {
  await ns.startGuard({ config: { mode: 'audit', rules: [{ keys: ['noise.example.net/*'] }] } });
  const guard = await ns.startGuard();
  for (let round = 0; round < 2; round++) await polluteUntilRemoved(ns, 'db');
  await waitFor(async () => (await history(ns)).entries.length === 2);
  await waitFor(async () => (await ns.get('ConfigMap', STATE)).data.breaker.includes('db'));
  await ns.annotate('StatefulSet', 'db', { 'noise.example.net/a': '1' }, 'noise');
  await waitFor(async () => (await ns.get('ConfigMap', STATE)).data.guard.includes('polluted'));
  const stored = await ns.get('ConfigMap', STATE);
  expect(stored.data.breaker).toContain('StatefulSet.apps/db');
  await consistently(async () => expect(await ns.get('ConfigMap', STATE)).toEqual(stored));
  expect(guard.logged({ event: 'state-unsaved' })).toEqual([]);
});

test.concurrent('a dry run stores nothing', async ({ ns, expect }) => {
  await pollute(ns, 'db', { 'dr.example.com/id': '7' });
  const config = { preserve: [{ keys: ['dr.example.com/*'] }] };
  const trial = await ns.startGuard({ config, args: ['--dry-run'] });
  await consistently(async () => expect(await ns.get('ConfigMap', STATE)).toBeUndefined(), 2500);
  await trial.stop();
  expect(await ns.get('ConfigMap', STATE)).toBeUndefined();
  await ns.startGuard({ config });
  await waitFor(() => ns.get('ConfigMap', STATE));
});

test.concurrent.for(UNREADABLE.slice(1))(
  'the state %j is left as it is, and removals wait for a journal',
  async ([data, cause], { ns, expect }) => {
    await ns.create(configMap(STATE, data));
    const guard = await ns.startGuard();
    expect(await guard.waitForLog({ event: 'state-unsaved' })).toMatchObject({
      msg: expect.stringContaining(cause),
      next: expect.stringContaining('Removals wait'),
    });
    await pollute(ns, 'db');
    expect(await ns.cli(['history'])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    expect([await isClean(ns, 'db')(), (await ns.get('ConfigMap', STATE)).data]).toEqual([false, data]);

    await ns.delete('ConfigMap', STATE);
    await waitFor(isClean(ns, 'db'));
  },
);

test.concurrent.for(UNREADABLE)(
  'the control %j may hide a pause, so nothing is removed',
  async ([data, cause], { ns, expect }) => {
    await ns.create(configMap(CONTROL, data));
    await pollute(ns, 'db');
    const guard = await ns.startGuard({ ready: false });
    expect((await guard.waitForLog({ event: 'blind' })).msg).toContain(cause);
    expect(await ns.cli(['resume'])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    await staysTrue(async () => !(await isClean(ns, 'db')()), 500);
    expect((await ns.get('ConfigMap', CONTROL)).data).toEqual(data);

    await ns.delete('ConfigMap', CONTROL);
    await waitFor(isClean(ns, 'db'));
  },
);
