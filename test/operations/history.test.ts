import fc from 'fast-check';
import { appended, JOURNAL_AGE, JOURNAL_BYTES } from '../../src/state/journal.ts';
import { test } from '../support/fixtures.ts';
import { eventually, inParallel } from '../support/index.ts';
import { history, pollute, polluteUntilRemoved, STATUS } from '../support/pollution.ts';

test.concurrent(
  'history gives the time, rule, writer and value, across a restart',
  async ({ ns, expect }) => {
    const first = await ns.startGuard();
    await polluteUntilRemoved(ns, 'one', { [STATUS]: 'a\u001b[31mb' });
    await first.stop();
    const second = await ns.startGuard();
    await polluteUntilRemoved(ns, 'two');
    await second.stop();

    expect((await history(ns)).entries.map(({ object }) => object)).toEqual([
      'StatefulSet.apps/one',
      'StatefulSet.apps/two',
    ]);
    expect((await history(ns, 'sts/one')).entries).toMatchObject([
      {
        action: 'removed',
        keys: [{ key: STATUS, value: 'a\u001b[31mb', rule: 'kappnav', writers: ['controller'] }],
      },
    ]);
    const { stdout } = await ns.cli(['history']);
    expect(stdout).toContain('rule kappnav, written by controller');
    expect(stdout).not.toContain('\u001b');
  },
);

test.concurrent(
  'a full journal drops its oldest entries, says so, and is written in batches',
  async ({ ns, expect }) => {
    const names = Array.from({ length: 60 }, (_, index) => `db-${index}`);
    await inParallel(names, 8, (name) => pollute(ns, name, { [STATUS]: 'x'.repeat(10_000) }));
    const writes = [];
    const { body } = await ns.plane.api('GET', ns.path('ConfigMap'));
    const stop = await ns.plane.watch(ns.path('ConfigMap'), body.metadata.resourceVersion, (event) =>
      writes.push(event.type),
    );
    await ns.startGuard();

    await eventually(async () => {
      const { entries, dropped } = await history(ns);
      expect(entries.length + dropped).toBe(60);
      expect(dropped).toBeGreaterThan(30);
    });
    stop();
    expect(writes.length).toBeLessThan(15);
    expect((await ns.cli(['history'])).stdout).toContain('has dropped');
  },
);

test('the journal keeps a recent tail within its size, and counts the rest', ({ expect }) => {
  const now = Date.UTC(2030, 0, 1);
  const shapes = fc.array(fc.record({ age: fc.nat(2 * JOURNAL_AGE), size: fc.nat(100_000) }), {
    maxLength: 30,
  });
  const property = fc.property(shapes, (drawn) => {
    const entries = drawn
      .toSorted((one, other) => other.age - one.age)
      .map(({ age, size }, index) => ({
        time: new Date(now - age).toISOString(),
        action: 'removed',
        object: `o/${index}`,
        uid: '',
        keys: [{ key: 'k', value: 'é'.repeat(size), writers: [] }],
      }));
    const journal = appended({ dropped: 0, entries: [] }, { dropped: 0, entries }, now);
    expect(journal.entries.map(({ object }) => object)).toEqual(
      entries.slice(journal.dropped).map(({ object }) => object),
    );
    expect(journal.entries.filter(({ time }) => now - Date.parse(time) >= JOURNAL_AGE)).toEqual([]);
    expect(Buffer.byteLength(JSON.stringify(journal.entries))).toBeLessThanOrEqual(JOURNAL_BYTES + 1);
    if (drawn.some(({ age }) => age < JOURNAL_AGE)) expect(journal.entries).not.toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
