import { closeSync, mkdirSync, openSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chunk } from 'es-toolkit';
import { dump } from 'js-yaml';
import { create } from 'tar';
import {
  bundlePath,
  isolatedEnvironment,
  PROJECT,
  scratchFolder,
  startChild,
} from '../../test/support/index.ts';
import { savedObjects } from './saved-objects.ts';
import { median, printTable } from './statistics.ts';

const OBJECTS = 100_000;
const YAML_OBJECTS = 10_000;
const MEBIBYTE = 1024 * 1024;
const REPORT_USAGE = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(3, JSON.stringify(process.resourceUsage())));`;

/** CPU seconds of all threads, and the peak resident size, of one Node process. */
export async function costOf(args, expectedCode, output) {
  const stdout = openSync(output, 'w');
  const child = startChild(process.execPath, ['--import', REPORT_USAGE, ...args], {
    cwd: PROJECT,
    env: isolatedEnvironment(),
    stdio: ['ignore', stdout, 'pipe', 'pipe'],
  });
  const [errors, usage] = await Promise.all([2, 3].map((pipe) => child.stdio[pipe].toArray()));
  closeSync(stdout);
  const code = await child.exited;
  if (code !== expectedCode) throw new Error(`${args.join(' ')} exited with ${code}: ${errors.join('')}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(usage.join(''));
  return { cpu: (userCPUTime + systemCPUTime) / 1e6, memory: maxRSS / 1024 };
}

/** The contenders take turns, so that a busy moment on the machine costs each of them alike. */
export async function medians(rounds, contenders) {
  const costs = contenders.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, run] of contenders.entries()) costs[index].push(await run());
  return costs.map((runs) => ({
    cpu: median(runs.map(({ cpu }) => cpu)),
    memory: median(runs.map(({ memory }) => memory)),
  }));
}

const list = (items) => ({ apiVersion: 'v1', kind: 'List', items });
const sizeOf = (files) => files.reduce((sum, file) => sum + statSync(file).size, 0) / MEBIBYTE;

function writeInputs(folder) {
  const save = (name, items, indent) => {
    writeFileSync(join(folder, name), JSON.stringify(list(items), null, indent));
    return join(folder, name);
  };
  mkdirSync(join(folder, 'bundle'));
  const bundle = chunk(savedObjects(OBJECTS, { pollutedEvery: 10, full: true }), 1000).map((items, index) =>
    save(`bundle/${index}.json`, items, 2),
  );
  const archive = join(folder, 'bundle.tar.gz');
  create({ file: archive, cwd: folder, gzip: true, sync: true }, ['bundle']);
  const [some, all] = [10, 1].map((pollutedEvery) =>
    save(`list-${pollutedEvery}.json`, savedObjects(OBJECTS, { pollutedEvery })),
  );
  return [
    ['One list, a tenth polluted', some, [some], OBJECTS / 10],
    ['One list, all polluted', all, [all], OBJECTS],
    ['A folder, a tenth polluted', join(folder, 'bundle'), bundle, OBJECTS / 10],
    ['That folder as .tar.gz', archive, bundle, OBJECTS / 10],
  ];
}

/** `scan -o json` against a process that only reads the same files and passes them to `JSON.parse`. */
export async function savedObjectCosts(rounds) {
  const folder = scratchFolder();
  const output = join(folder, 'output');
  const parse = `for (const file of process.argv.slice(1)) JSON.parse(fs.readFileSync(file, 'utf8'))`;
  const rows = [];
  for (const [name, input, files, polluted] of writeInputs(folder)) {
    const [floor, scan] = await medians(rounds, [
      () => costOf(['-e', parse, ...files], 0, output),
      () => costOf([bundlePath(), 'scan', '-o', 'json', '-f', input], 1, output),
    ]);
    const { findings } = JSON.parse(readFileSync(output, 'utf8'));
    if (findings.length !== polluted) throw new Error(`${name}: ${findings.length} findings of ${polluted}`);
    rows.push([name, sizeOf(files), floor.cpu, scan.cpu, scan.cpu / floor.cpu, floor.memory, scan.memory]);
  }
  printTable(
    `${OBJECTS} saved objects, medians of ${rounds}`,
    ['', 'JSON (MiB)', 'parse (s)', 'scan (s)', 'ratio', 'parse (MiB)', 'scan (MiB)'],
    rows,
  );
}

/** Both YAML libraries on one export, each with its plainest schema. */
export async function yamlLibraryCosts(rounds) {
  const folder = scratchFolder();
  const file = join(folder, 'export.yaml');
  const items = savedObjects(YAML_OBJECTS, { pollutedEvery: 10, full: true });
  writeFileSync(file, dump(list(items), { noRefs: true, noArrayIndent: true }));
  const parsers = {
    'js-yaml': `library.load(text, { schema: library.FAILSAFE_SCHEMA })`,
    yaml: `library.parse(text, { schema: 'failsafe', uniqueKeys: false })`,
  };
  const costs = await medians(
    rounds,
    Object.entries(parsers).map(([name, call]) => () => {
      const script = `const library = require('${name}'), text = fs.readFileSync(process.argv[1], 'utf8');
        assert.equal(${call}.items.length, ${YAML_OBJECTS})`;
      return costOf(['-e', script, file], 0, join(folder, 'output'));
    }),
  );
  printTable(
    `${YAML_OBJECTS} objects in ${sizeOf([file]).toFixed(0)} MiB of YAML, medians of ${rounds}`,
    ['', 'CPU (s)', 'peak memory (MiB)'],
    Object.keys(parsers).map((name, index) => [name, costs[index].cpu, costs[index].memory]),
  );
}
