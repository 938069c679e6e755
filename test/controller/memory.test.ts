/** The store of a namespace's objects and its share of the heap, without a server. */
import { range } from 'es-toolkit';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MemoryAccount, MemoryPool } from '../../src/guard/controller/memory.ts';
import { ObjectStore } from '../../src/guard/controller/object-store.ts';
import { observeChange } from '../../src/guard/controller/history.ts';
import { keys, large } from '../namespaces/tenants.ts';
import { holding, keyPath, policyOf, STATEFUL_SET } from '../policy/subjects.ts';
import { KAPPNAV } from '../support/objects.ts';

const MEBIBYTE = 2 ** 20;
const ID = 'StatefulSet.apps/db';
const { tools } = policyOf({});
let versions = 0;

function namespace(pool = new MemoryPool(160 * MEBIBYTE)) {
  const memory = new MemoryAccount({ state: { ids: () => [] }, conflicts: { size: 0 } }, pool);
  const store = new ObjectStore(memory);
  const states = new Map();
  const onChange = (change) => states.set(change.id, observeChange(states.get(change.id) ?? {}, change));
  const put = (name, metadata) =>
    store.entries.get(
      store.put(
        STATEFUL_SET,
        { metadata: { name, uid: name, resourceVersion: `${++versions}`, ...metadata } },
        tools,
        onChange,
      ),
    );
  const drop = (name) => store.drop(`StatefulSet.apps/${name}`, onChange);
  const fill = (amount, metadata) =>
    range(amount).filter((index) => put(`db-${index}`, metadata)?.subject.annotations.length).length;
  return { pool, memory, store, states, put, drop, fill };
}

const heldBy = (manager, ...held) => [
  holding('operator', [['spec', 'selector']]),
  holding(manager, held.map(keyPath)),
];

test("under the manifests' heap limit, a namespace of a shared guard holds 50,000 ordinary objects", () => {
  const ordinary = {
    annotations: KAPPNAV,
    labels: { app: 'db' },
    managedFields: heldBy('kappnav', ...Object.keys(KAPPNAV)),
  };
  expect(namespace().fill(50_000, ordinary)).toBe(50_000);
});

test.for([
  ['large', 100, { annotations: large(0) }],
  ['not quite large', 10_000, { annotations: { a: 'x'.repeat(15_000) } }],
])('%s objects fill only a share, and a later namespace still has room', ([, amount, metadata]) => {
  const { pool, fill, memory } = namespace();
  const whole = pool.free;
  expect(fill(amount, metadata)).toBeLessThan(amount);
  expect(pool.free).toBeGreaterThan(whole / 5);
  const later = namespace(pool);
  expect(later.fill(5000, { annotations: KAPPNAV })).toBe(5000);
  for (const account of [memory, later.memory]) account.close();
  expect(pool.free).toBe(whole);
});

test('deleted objects keep little memory, and a recreation still shows', () => {
  const { pool, put, drop, states } = namespace();
  const whole = pool.free;
  for (const index of range(50)) {
    put(`db-${index}`, { annotations: large(index) });
    drop(`db-${index}`);
  }
  expect(whole - pool.free).toBeLessThanOrEqual(2 * MEBIBYTE);
  put('db-0', { uid: 'new', annotations: { a: '' }, managedFields: heldBy('operator', 'a') });
  expect(states.get('StatefulSet.apps/db-0').recreatedWith).toEqual(new Set(['a']));
});

const EXCESSES = {
  keys: ({ annotations }) => ({ annotations: { ...annotations, ...MANY } }),
  claims: ({ managedFields }) => ({ managedFields: [...managedFields, ...CLAIMS] }),
  managers: ({ managedFields }) => ({
    managedFields: [...managedFields, ...range(200).map((index) => holding(`m${index}`, []))],
  }),
  references: () => ({
    ownerReferences: range(101).map((index) => ({ apiVersion: 'v1', kind: 'A', name: `${index}` })),
  }),
  bytes: ({ annotations }) => ({ annotations: { ...annotations, big: HUGE } }),
};
const MANY = keys(10_001);
const HUGE = 'x'.repeat(30 * MEBIBYTE);
const CLAIMS = range(3).map((index) => holding(`m${index}`, Object.keys(keys(7000)).map(keyPath)));

test('versions that were left alone never hide that a key was overwritten', () => {
  const version = fc.record({
    writer: fc.constantFrom('operator', 'tool'),
    excess: fc.constantFrom(undefined, ...Object.keys(EXCESSES)),
  });
  let overwrites = 0;
  const property = fc.property(fc.array(version, { minLength: 1, maxLength: 3 }), (earlier) => {
    const [limited, plain] = [namespace(), namespace()];
    for (const { writer, excess } of [...earlier, { writer: 'tool' }]) {
      const metadata = { annotations: { a: writer }, managedFields: heldBy(writer, 'a') };
      plain.put('db', metadata);
      const { leftAlone } = limited.put('db', { ...metadata, ...EXCESSES[excess]?.(metadata) });
      expect(leftAlone !== undefined).toBe(excess !== undefined);
    }
    if (!plain.states.get(ID).overwritten) return;
    overwrites++;
    expect(limited.states.get(ID).overwritten?.keys).toEqual(new Set(['a']));
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
  expect(overwrites).toBeGreaterThan(10);
});

test('alerts count towards the share, and a namespace recovers when they end', () => {
  const { memory } = namespace();
  const count = (event) => range(60_000).forEach(() => memory.countCondition({ event }));
  count('firing');
  expect([memory.isExhausted, memory.hasRecovered()]).toEqual([true, false]);
  count('resolved');
  expect([memory.isExhausted, memory.hasRecovered(), memory.hasRecovered()]).toEqual([false, true, false]);
});
