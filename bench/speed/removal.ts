import { setTimeout as sleep } from 'node:timers/promises';
import { KAPPNAV } from '../../test/support/index.ts';
import { writesTo } from './stage.ts';
import { median, percentile, printTable } from './statistics.ts';

// The usual way takes most of the time.
const REMOVERS = process.argv.includes('--no-usual') ? ['floor', 'guard'] : ['floor', 'usual', 'guard'];

async function sweep(stage, remover, during) {
  const { plane } = stage.ns;
  const start = await stage.prepare(remover);
  const before = await writesTo(plane, 'statefulsets');
  const started = performance.now();
  const running = start();
  const extra = await during?.();
  await stage.until(() => stage.polluted.size === 0);
  const seconds = (performance.now() - started) / 1000;
  // The guard's journal is written a little later, and counts towards its peak.
  await sleep(2500);
  return {
    running,
    seconds,
    extra,
    patches: (await writesTo(plane, 'statefulsets')) - before,
    peak: running.peakMebibytes(),
  };
}

function compare(title, measures, results) {
  const rows = Object.entries(measures).map(([label, read]) => {
    const medians = REMOVERS.map((remover) => median(results[remover].map(read)));
    return [label, ...medians, medians[0] > 0 ? (medians.at(-1) / medians[0]).toFixed(2) : ''];
  });
  printTable(title, ['', ...REMOVERS, 'guard/floor'], rows);
}

async function alternate(rounds, measure) {
  const results = Object.fromEntries(REMOVERS.map((remover) => [remover, []]));
  for (let round = 0; round < rounds; round++) {
    for (const place of REMOVERS.keys()) {
      const remover = REMOVERS[(place + round) % REMOVERS.length];
      results[remover].push(await measure(remover));
    }
  }
  return results;
}

export async function smallNamespace(stage, rounds, setting) {
  const results = await alternate(rounds, async (remover) => {
    await stage.polluteAll();
    const result = await sweep(stage, remover);
    const timed = async (names, pause, keys) => {
      const lifetimes = [];
      for (const name of names) {
        await sleep(pause);
        lifetimes.push(await stage.lifetime(name, keys));
      }
      return lifetimes;
    };
    const changed = { ...KAPPNAV, 'kappnav.status.value': 'Changed' };
    const known = await timed(stage.names.slice(0, 300), 5, KAPPNAV);
    const fresh = await timed(stage.names.slice(300, 600), 5, changed);
    const lone = await timed(stage.names.slice(600, 607), 1100, changed);
    await result.running.stop();
    return { ...result, known, fresh, lone };
  });
  const measures = {
    'lifetime of a value that is in the journal, median (ms)': ({ known }) => median(known),
    'lifetime of a new value, median (ms)': ({ fresh }) => median(fresh),
    'lifetime of a new value, 99th percentile (ms)': ({ fresh }) => percentile(fresh, 0.99),
    'a lone new value after 1.1 s of quiet (ms)': ({ lone }) => median(lone),
    'cleaning, from process start (s)': ({ seconds }) => seconds,
    'peak memory (MiB)': ({ peak }) => peak,
    patches: ({ patches }) => patches,
  };
  compare(`${stage.names.length} objects, ${setting}, medians of ${rounds} rounds`, measures, results);
}

/** Against the running guard, which must then leave the keys alone. */
async function undoAll({ ns, names, polluted }) {
  const started = performance.now();
  const { code, stderr } = await ns.cli(['undo', '--since', '1h', '--yes']);
  const seconds = (performance.now() - started) / 1000;
  await sleep(3000);
  console.log(
    `\nundo --since: exit ${code}, ${polluted.size} of ${names.length} objects have their keys back, in ${seconds.toFixed(0)} s. ${stderr}`,
  );
}

export async function largeNamespace(stage) {
  const { plane } = stage.ns;
  const [spare, ...swept] = stage.names;
  const everyWrite = () => writesTo(plane, 'statefulsets', 'events', 'configmaps');
  const results = await alternate(1, async (remover) => {
    await stage.polluteAll(swept);
    const result = await sweep(stage, remover, async () => {
      await stage.until(() => stage.polluted.size < 0.9 * swept.length);
      return stage.lifetime(spare);
    });
    const before = await everyWrite();
    await sleep(10_000);
    const idleWrites = (await everyWrite()) - before;
    if (remover === 'guard') await undoAll(stage);
    await result.running.stop();
    // The one write of the spare object's key was the benchmark's own.
    return { ...result, idleWrites, patches: result.patches - 1 };
  });
  const measures = {
    'cleaning, from process start (s)': ({ seconds }) => seconds,
    'a new key during the sweep (ms)': ({ extra }) => extra,
    'peak memory (MiB)': ({ peak }) => peak,
    patches: ({ patches }) => patches,
    'writes in 10 idle seconds': ({ idleWrites }) => idleWrites,
  };
  compare(`${stage.names.length} objects, one round`, measures, results);
}
