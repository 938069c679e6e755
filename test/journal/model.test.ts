// The journal's writer and reader, on a model of the API server's ConfigMaps that fails at random.
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { Archive } from '../../src/guard/journal/archive.ts';
import { Intents } from '../../src/guard/journal/intents.ts';
import { JournalWriter } from '../../src/guard/journal/writer.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { encodeSections, STATE_NAME } from '../../src/state/format.ts';
import { JOURNAL_PAGES, readJournal } from '../../src/state/journal-pages.ts';
import { inOrder } from '../../src/state/journal.ts';
import { decodeState } from '../../src/state/stored.ts';
import { DAY } from '../../src/time.ts';
import { KAPPNAV } from '../support/objects.ts';

afterEach(() => vi.useRealTimers());

function modelCluster(pages) {
  const stored = new Map();
  let version = 0;
  const cluster = {
    stored,
    /** What happens to each of the next writes. */
    faults: [],
    gone: new Set(),
    async get(name) {
      if (JOURNAL_PAGES.indexOf(name) >= pages) throw new ApiError(403, 'the Role lacks "get".');
      return stored.get(name);
    },
    async apply({ metadata }) {
      stored.set(metadata.name, { metadata: { ...metadata, resourceVersion: String(++version) } });
      return stored.get(metadata.name);
    },
    async patchAt(name, resourceVersion, body) {
      const fault = cluster.faults.shift();
      if (fault === 'refused') throw new ApiError(500, 'refused');
      if (name !== STATE_NAME && stored.get(name).metadata.resourceVersion !== resourceVersion)
        throw new ApiError(409, 'conflict');
      const texts = [...Object.values(body.data), ...Object.values(body.binaryData ?? {}).map(atob)];
      expect(texts.join('').length).toBeLessThan(name === STATE_NAME ? 270 * 1024 : 1024 * 1024);
      stored.set(name, { ...body, metadata: { name, resourceVersion: String(++version) } });
      if (fault === 'unanswered') throw new Error('no answer');
      return stored.get(name);
    },
  };
  return cluster;
}

/** One term as leader, with what the state store does for the journal. */
function modelTerm(cluster) {
  const intents = new Intents();
  const objects = { witnesses: () => [], isLongGone: ({ object }) => cluster.gone.has(object) };
  const writer = new JournalWriter(intents, new Archive(cluster), objects);
  const load = (first) => writer.load(decodeState(cluster.stored.get(STATE_NAME)).journal, 0, first);
  load(true);
  async function write() {
    try {
      const { head, landed } = await writer.prepare();
      if (head) await cluster.patchAt(STATE_NAME, '', { data: encodeSections({ journal: head }) });
      landed();
    } catch (error) {
      if (error.name === 'AssertionError') throw error;
      intents.refuseUntil(0);
      intents.distrust();
      load(false);
    }
  }
  return { intents, writer, write };
}

const removal = (object, values) => ({
  time: new Date().toISOString(),
  action: 'removed',
  object,
  uid: '1',
  keys: Object.entries(values).map(([key, value]) => ({
    key,
    value,
    rule: 'kappnav',
    writers: ['controller'],
  })),
});

const read = (cluster) => readJournal(async (name) => cluster.stored.get(name));

async function remove({ intents, write }, object, values) {
  const stored = intents.store(removal(object, values));
  if (!intents.holds(removal(object, values))) await write();
  return stored;
}

test('whatever fails, the last value that a patch took is the newest in the journal', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const step = fc.record({
    object: fc.constantFrom('o/a', 'o/b', 'o/c', 'o/d'),
    keys: fc.subarray(['k', 'l'], { minLength: 1 }),
    value: fc.constantFrom('1', '2'),
    size: fc.constantFrom(1, 1, 30_000, 120_000, 400_000),
    fault: fc.constantFrom(undefined, undefined, undefined, 'refused', 'unanswered'),
    patch: fc.constantFrom('lands', 'lands', 'lands', 'lands unanswered', 'lands, then a kill'),
    flush: fc.boolean(),
    pause: fc.constantFrom(2, 5000, 700_000),
  });
  const property = fc.asyncProperty(
    fc.nat(2),
    fc.array(step, { minLength: 10, maxLength: 25 }),
    async (pages, steps) => {
      const cluster = modelCluster(pages);
      const lastRemoved = new Map();
      const standing = new Set();
      let term = modelTerm(cluster);
      for (const { object, keys, value, size, fault, patch, flush, pause } of steps) {
        const values = Object.fromEntries(keys.map((key) => [key, value.repeat(size)]));
        cluster.faults = [fault];
        const stored = await remove(term, object, values);
        for (const key of keys) standing[stored ? 'delete' : 'add'](`${object} ${key}`);
        vi.advanceTimersByTime(2);
        if (stored) {
          for (const key of keys) lastRemoved.set(`${object} ${key}`, values[key]);
          if (patch === 'lands') term.intents.add(removal(object, values));
          else if (patch === 'lands unanswered') term.intents.patchFailed(object, true);
          else term = modelTerm(cluster);
        }
        if (flush) await term.write();
        vi.advanceTimersByTime(pause);

        const { entries, unconfirmed } = await read(cluster);
        const newest = new Map(
          inOrder([...entries, ...unconfirmed]).flatMap((entry) =>
            entry.keys.map((each) => [`${entry.object} ${each.key}`, each.value]),
          ),
        );
        // A key that is on its object again needs no undo.
        for (const [id, taken] of lastRemoved)
          if (!standing.has(id)) expect(newest.get(id) === taken).toBe(true);
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 10 });
});

test('a namespace has room for 50,000 objects with three keys each', async () => {
  const cluster = modelCluster(JOURNAL_PAGES.length);
  const { intents, write } = modelTerm(cluster);
  const name = (index) => `StatefulSet.apps/${'long-name-'.repeat(5)}${index}`;
  for (let first = 0; first < 50_000; first += 500) {
    for (let index = first; index < first + 500; index++) intents.add(removal(name(index), KAPPNAV));
    await write();
  }
  const { entries, dropped } = await read(cluster);
  expect([entries.length, dropped]).toEqual([50_000, 0]);
  expect(cluster.stored.size).toBeLessThan(JOURNAL_PAGES.length / 2);
});

test.for([0, 1])(
  'with %i pages, older values make room, then objects that are gone, then removals wait',
  async (pages) => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const cluster = modelCluster(pages);
    const term = modelTerm(cluster);
    const removed = async (object, value) => {
      vi.advanceTimersByTime(5000);
      const values = { key: value.padEnd(60_000) };
      if (!(await remove(term, object, values))) return false;
      term.intents.add(removal(object, values));
      await term.write();
      return true;
    };
    await removed('o/gone', 'first');
    cluster.gone.add('o/gone');
    for (let round = 0; round < 50; round++) expect(await removed('o/fight', String(round))).toBe(true);
    const valuesOf = async (object) =>
      (await read(cluster)).entries
        .filter((each) => each.object === object)
        .map(({ keys }) => keys[0].value.trim());
    expect([await valuesOf('o/gone'), (await valuesOf('o/fight')).at(-1)]).toEqual([['first'], '49']);
    expect((await read(cluster)).completeSince).toBe(0);

    let objects = 0;
    while (await removed(`o/${objects}`, 'x')) objects++;
    const { entries, completeSince } = await read(cluster);
    expect([await valuesOf('o/gone'), await valuesOf('o/fight')]).toEqual([[], ['49']]);
    expect(new Set(entries.map(({ object }) => object)).size).toBe(objects + 1);
    expect(completeSince).toBeGreaterThan(0);
    expect(term.writer.problem).toContain('the Role lacks');
  },
);

test('entries leave the pages after 30 days', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const cluster = modelCluster(2);
  const { intents, writer, write } = modelTerm(cluster);
  for (const object of ['o/old', 'o/young']) {
    intents.add(removal(object, { key: 'x'.repeat(20_000) }));
    await write();
    vi.advanceTimersByTime(15 * DAY);
  }
  await writer.tidy();
  await write();
  expect(await read(cluster)).toMatchObject({
    entries: [{ object: 'o/young' }],
    dropped: 1,
    completeSince: 0,
  });
});

test('a leader whose clock is behind still writes the newest entry', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const cluster = modelCluster(0);
  for (const value of ['first', 'second']) {
    const term = modelTerm(cluster);
    term.intents.add(removal('o/a', { key: value }));
    await term.write();
    vi.setSystemTime(Date.now() - 30_000);
  }
  expect((await read(cluster)).entries.map(({ keys }) => keys[0].value)).toEqual(['first', 'second']);
});

test('an unconfirmed value is shown until a later removal of its key has landed', async () => {
  const [first, second, third] = ['a', 'b', 'c'].map((value, index) => ({
    time: new Date(Date.now() - 3000 + 1000 * index).toISOString(),
    action: 'removed',
    object: 'StatefulSet.apps/db',
    uid: 'u',
    keys: [{ key: 'k', value, writers: [] }],
  }));
  const shown = async (entries) => {
    const data = encodeSections({ journal: { entries, pending: [{ ...first, unconfirmed: true }, second] } });
    const get = async (name) => (name === STATE_NAME ? { metadata: { name }, data } : undefined);
    return (await readJournal(get)).unconfirmed.map(({ keys }) => keys[0].value);
  };
  expect(await shown([])).toEqual(['a', 'b']);
  expect(await shown([third])).toEqual([]);
});

test('a page that was deleted to make room is used before any page is sifted', async () => {
  const cluster = modelCluster(JOURNAL_PAGES.length);
  for (const name of JOURNAL_PAGES) cluster.stored.set(name, { metadata: { name }, data: { version: '99' } });
  const archive = new Archive(cluster);
  archive.knowOf(JOURNAL_PAGES.length);
  const entry = { time: new Date().toISOString(), action: 'removed', object: 'db', uid: 'u', keys: [] };
  const stored = [];
  const append = () => archive.append([entry], (batch) => stored.push(...batch));
  await expect(append()).rejects.toThrow('pages are in use');
  cluster.stored.delete(JOURNAL_PAGES[3]);
  await append();
  expect(stored).toEqual([entry]);
});
