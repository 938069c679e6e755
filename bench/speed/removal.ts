/**
 * Removers beside each other: the floor, the shipped bundle with its log, journal, Events and metrics on, and
 * client-node's informer with its typed patch, which is the usual way.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { chunk } from 'es-toolkit';
import { KAPPNAV } from '../../test/support/index.ts';
import { stage, writesTo } from './stage.ts';
import { median, percentile, printTable } from './statistics.ts';

// The usual way takes most of the time.
const REMOVERS = process.argv.includes('--no-usual') ? ['floor', 'guard'] : ['floor', 'usual', 'guard'];

async function sweep(set, remover, during) {
  const { plane } = set.ns;
  const start = await set.prepare(remover);
  const before = await writesTo(plane, 'statefulsets');
  const started = performance.now();
  const running = start();
  const extra = await during?.();
  await set.until(() => set.polluted.size === 0);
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

/** A round maps each remover to its result. Ratios are taken within a round, since the machine's speed drifts. */
function compare(title, measures, rounds) {
  const rows = Object.entries(measures).map(([label, read]) => {
    const medians = REMOVERS.map((remover) => median(rounds.map((round) => read(round[remover]))));
    const ratios = rounds.map(({ floor, guard }) => read(guard) / read(floor));
    const shown = [median(ratios), Math.min(...ratios), Math.max(...ratios)].map((ratio) => ratio.toFixed(2));
    return [label, ...medians, ...(medians[0] > 0 ? shown : [])];
  });
  printTable(title, ['', ...REMOVERS, 'guard/floor', 'least', 'most'], rows);
}

/** Each remover has a namespace of its own, so that they can take short turns. */
async function smallRound(stages, order) {
  const round = {};
  for (const remover of order) {
    await stages[remover].polluteAll();
    round[remover] = { ...(await sweep(stages[remover], remover)), known: [], fresh: [], lone: [] };
  }
  const changed = { ...KAPPNAV, 'kappnav.status.value': 'Changed' };
  const { names } = stages.floor;
  const series = {
    known: { turns: chunk(names.slice(0, 300), 25), pause: 5, keys: KAPPNAV },
    fresh: { turns: chunk(names.slice(300, 600), 25), pause: 5, keys: changed },
    lone: { turns: chunk(names.slice(600, 615), 1), pause: 1100 / order.length, keys: changed },
  };
  for (const [kind, { turns, pause, keys }] of Object.entries(series)) {
    const writes = turns.flatMap((turn) => order.flatMap((remover) => turn.map((name) => [remover, name])));
    for (const [remover, name] of writes) {
      await sleep(pause);
      round[remover][kind].push(await stages[remover].lifetime(name, keys));
    }
  }
  for (const remover of order) await round[remover].running.stop();
  return round;
}

export async function smallNamespace(plane, rounds, setting) {
  const stages = {};
  for (const remover of REMOVERS) stages[remover] = await stage(plane, 1000);
  const results = [];
  for (let round = 0; round < rounds; round++) {
    const order = REMOVERS.map((_, place) => REMOVERS[(place + round) % REMOVERS.length]);
    results.push(await smallRound(stages, order));
  }
  for (const each of Object.values(stages)) await each.close();
  const measures = {
    'lifetime of a value that is in the journal, median (ms)': ({ known }) => median(known),
    'lifetime of a new value, median (ms)': ({ fresh }) => median(fresh),
    'lifetime of a new value, 99th percentile (ms)': ({ fresh }) => percentile(fresh, 0.99),
    'a lone new value after 1.1 s of quiet (ms)': ({ lone }) => median(lone),
    'cleaning, from process start (s)': ({ seconds }) => seconds,
    'peak memory (MiB)': ({ peak }) => peak,
    patches: ({ patches }) => patches,
  };
  compare(`1000 objects, ${setting}, medians of ${rounds} rounds`, measures, results);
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

export async function largeNamespace(set) {
  const { plane } = set.ns;
  const [spare, ...swept] = set.names;
  const everyWrite = () => writesTo(plane, 'statefulsets', 'events', 'configmaps');
  const round = {};
  for (const remover of REMOVERS) {
    await set.polluteAll(swept);
    const result = await sweep(set, remover, async () => {
      await set.until(() => set.polluted.size < 0.9 * swept.length);
      return set.lifetime(spare);
    });
    const before = await everyWrite();
    await sleep(10_000);
    const idleWrites = (await everyWrite()) - before;
    if (remover === 'guard') await undoAll(set);
    await result.running.stop();
    // The one write of the spare object's key was the benchmark's own.
    round[remover] = { ...result, idleWrites, patches: result.patches - 1 };
  }
  const measures = {
    'cleaning, from process start (s)': ({ seconds }) => seconds,
    'a new key during the sweep (ms)': ({ extra }) => extra,
    'peak memory (MiB)': ({ peak }) => peak,
    patches: ({ patches }) => patches,
    'writes in 10 idle seconds': ({ idleWrites }) => idleWrites,
  };
  compare(`${set.names.length} objects, one round`, measures, [round]);
}
