/** What one tenant can do to a shared guard: `before` it starts, and `during` its run. */
import { range } from 'es-toolkit';
import { application, inParallel, KAPPNAV, statefulSet } from '../support/index.ts';
import { configMap, STATUS } from '../support/pollution.ts';

export const keys = (amount, name = (index) => `k${index.toString(36)}`, value = '') =>
  Object.fromEntries(range(amount).map((index) => [name(index), value]));
// One wide character doubles what the value takes in memory.
export const large = (index) => ({ 'example.com/notes': `€${index}`.padEnd(250_000, 'x') });
export const allowing = (ns, text) => ns.create(configMap('annotation-guard-allow', { 'allow.yaml': text }));

const create = (ns, name, annotations, labels) =>
  ns.create(statefulSet(name, { annotations, labels }), 'operator');
const many = (amount, annotations) => (ns) =>
  inParallel(range(amount), 4, (index) => create(ns, `db-${index}`, annotations(index)));
const longKeys = (amount) =>
  keys(amount, (index) => `${'a'.repeat(60)}.${'a'.repeat(60)}.${'a'.repeat(60)}/a${index}a`);
const patterns = (amount, pattern) => JSON.stringify({ allow: [{ keys: range(amount).map(pattern) }] });

async function written(ns, name, annotations, times = 1) {
  await create(ns, name);
  for (const round of range(times))
    await ns.annotate('StatefulSet', name, { ...annotations, round: `${round}` }, 'tool');
}

export const TENANTS = {
  deleted: {
    async during(ns) {
      for (const index of range(400)) {
        await create(ns, `db-${index}`, large(index));
        await ns.delete('StatefulSet', `db-${index}`);
      }
    },
  },
  large: { during: many(400, large) },
  'large-at-start': { before: many(400, large) },
  'keys-at-start': { before: many(40, () => keys(30_000)) },
  'fewer-keys': {
    before: (ns) => inParallel(range(60), 2, (index) => written(ns, `db-${index}`, keys(9000))),
  },
  aliases: {
    during(ns) {
      const selector = range(2000)
        .map(() => 'a')
        .join();
      return allowing(ns, `allow: [&a {objects: {selector: "${selector}"}}${',*a'.repeat(990)}]`);
    },
  },
  stars: {
    async during(ns) {
      await allowing(
        ns,
        patterns(1000, (index) => `${'*a'.repeat(25)}*b${index}*`),
      );
      await written(ns, 'db', longKeys(1000), 5);
    },
  },
  classes: {
    webhook: true,
    async during(ns) {
      await allowing(
        ns,
        patterns(10, (index) => `*${'[a-z]'.repeat(20)}[b-z]${index}*`),
      );
      await inParallel([300, 1000], 2, (amount) => written(ns, `db-${amount}`, longKeys(amount), 10));
    },
  },
  applications: {
    async during(ns) {
      await written(ns, 'db', keys(5000));
      for (const index of range(40)) {
        const app = application(`app-${index}`, undefined);
        app.spec.selector.matchExpressions = range(25_000).map((each) => ({
          key: `k${each}`,
          operator: 'DoesNotExist',
        }));
        await ns.create({ ...app, spec: { ...app.spec, componentKinds: [] } });
      }
    },
    config: { unlisted: { outside: 'applications' } },
  },
  reviews: {
    webhook: true,
    during: (ns) =>
      inParallel(range(4), 4, (index) => written(ns, `db-${index}`, keys(index % 2 ? 9000 : 12_000), 3)),
  },
  values: {
    during: (ns) =>
      inParallel(range(300), 2, (index) =>
        written(ns, `db-${index}`, { [STATUS]: large(index)['example.com/notes'] }),
      ),
  },
  ordinary: {
    before: (ns) =>
      inParallel(range(50_000), 16, (index) => create(ns, `db-${index}`, KAPPNAV, { app: 'db' })),
    settle: 40_000,
  },
};
