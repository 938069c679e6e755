// npm run bench:namespaces [-- --namespaces N] [--churn N] [--sweep N]. Memory is read from /proc, so it needs Linux.
import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { inParallel, sandbox, startControlPlane, waitFor } from '../test/support/index.ts';
import { cluster } from './namespaces/cluster.ts';
import { median, printTable } from './speed/statistics.ts';

const { values } = parseArgs({
  options: {
    namespaces: { type: 'string', default: '200' },
    churn: { type: 'string', default: '1000' },
    sweep: { type: 'string', default: '5000' },
  },
});
const [size, churn, sweep] = [values.namespaces, values.churn, values.sweep].map(Number);
const OBJECTS = 10;
const PATIENCE = 900_000;
const range = (length, prefix) => Array.from({ length }, (_, index) => `${prefix}-${index}`);

const plane = await startControlPlane();
try {
  const { gitVersion } = (await plane.api('GET', '/version')).body;
  console.log(
    `Node ${process.version}, kube-apiserver ${gitVersion}, ${cpus().length} cores of ${cpus()[0].model}`,
  );
  const home = await sandbox(plane, 'platform');
  const { addNamespace, removeNamespace, pollute, lifetimes, serverCounts, start, watchKeys } =
    await cluster(home);
  await inParallel(range(size, 'team'), 8, (name) => addNamespace(name, OBJECTS));
  const rows = [];

  // The same objects under a guard of their own, and then under the guard for all.
  const alone = await sandbox(plane, 'alone');
  await addNamespace('alone', 300, { exists: true, selected: false });
  await addNamespace('timed', 300);
  await alone.grant();
  const unguarded = await serverCounts();
  const own = await start(alone, []);
  await lifetimes('alone', ['db-0']);
  await sleep(3000);

  const before = await serverCounts();
  const started = performance.now();
  const guard = await start(home, ['--leader-elect', '--namespace-selector=guarded=yes']);
  // Each namespace gets a state ConfigMap, and then the note of its home.
  while ((await serverCounts()).stateWrites - before.stateWrites < 2 * (size + 1)) await sleep(1000);
  const startedIn = (performance.now() - started) / 1000;
  await sleep(3000);
  const after = await serverCounts();
  rows.push(
    ['start, until every namespace is guarded (s)', startedIn],
    ['requests at the start, the watches aside', after.requests - before.requests],
  );

  // More than a renewal of a short watch, and than the timers that run once in a while.
  const idle = await serverCounts();
  await sleep(40_000);
  const later = await serverCounts();
  rows.push(
    ['open watches', later.watches - before.watches],
    [
      "writes in 40 idle seconds: Leases, the API server's own included",
      later.leaseWrites - idle.leaseWrites,
    ],
    ['writes in 40 idle seconds: others', later.otherWrites - idle.otherWrites],
  );

  const [one, quiet] = [[], []];
  for (const round of [0, 1, 2]) {
    const names = range(300, 'db').slice(100 * round, 100 * (round + 1));
    one.push(...(await lifetimes('alone', names)));
    quiet.push(...(await lifetimes('timed', names)));
  }
  await own.stop();
  rows.push(
    ["key's lifetime, one namespace (ms)", median(one)],
    ["key's lifetime, among all (ms)", median(quiet)],
    ['  ratio', median(quiet) / median(one)],
  );
  await inParallel(range(size, 'team'), 4, (name) => lifetimes(name, ['db-0']));
  rows.push(['peak memory, after a removal in each (MiB)', guard.peakMebibytes()]);

  if (churn > 0) {
    const settled = async () => {
      const samples = [];
      while (samples.length < 15) samples.push(await sleep(2000).then(guard.residentMebibytes));
      return median(samples);
    };
    const first = await settled();
    await inParallel(range(churn, 'passing'), 4, async (name) => {
      await addNamespace(name, 1);
      await lifetimes(name, ['db-0']);
      await removeNamespace(name);
    });
    const last = await settled();
    rows.push(
      ['memory before the churn (MiB)', first],
      [`memory after ${churn} namespaces came and went (MiB)`, last],
      ['  ratio', last / first],
      ['open watches after that', (await serverCounts()).watches - unguarded.watches],
    );
  }

  if (sweep > 0) {
    await addNamespace('swept', sweep, { selected: false });
    await pollute('swept', range(sweep, 'db'));
    const polluted = await watchKeys('swept', sweep);
    // Measured anew, since the machine's speed drifts, and these values are in the journal by now.
    const justBefore = await lifetimes('timed', range(300, 'db').slice(150));
    const begun = performance.now();
    await addNamespace('swept', 0, { exists: true });
    await waitFor(() => polluted() < sweep - 20, PATIENCE);
    const during = await lifetimes('timed', range(150, 'db'), () => polluted() > 0);
    await waitFor(() => polluted() === 0, PATIENCE);
    rows.push(
      [`key's lifetime while another sweeps ${sweep} (ms)`, median(during)],
      ['  ratio to quiet', median(during) / median(justBefore)],
      ['that sweep (s)', (performance.now() - begun) / 1000],
    );
  }
  rows.push(['peak memory at the end (MiB)', guard.peakMebibytes()]);
  await guard.stop();
  printTable(`${size} namespaces of ${OBJECTS} StatefulSets`, ['', ''], rows);
} finally {
  await plane.stop();
}
process.exit();
