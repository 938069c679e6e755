// npm run bench:audit [-- --mebibytes N --mix cluster|workloads]. The log is written to a scratch folder first.
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import {
  bundlePath,
  isolatedEnvironment,
  removeFolder,
  runProgram,
  scratchFolder,
} from '../test/support/index.ts';
import { FIGHTS, MIXES, writeLog } from './audit/log.ts';
import { printTable } from './speed/statistics.ts';

const { values } = parseArgs({
  options: { mebibytes: { type: 'string', default: '2048' }, mix: { type: 'string', default: 'cluster' } },
});
const FLOOR = `const input = require('node:fs').createReadStream(process.argv[1]);
require('node:readline').createInterface({ input }).on('line', (line) => JSON.parse(line));`;
const USAGE = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;

/** The CPU of all threads, and the peak resident size. */
async function measure(...args) {
  const { stdout, stderr } = await runProgram(process.execPath, ['--import', USAGE, ...args], {
    env: isolatedEnvironment(),
  });
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
  return { stdout, seconds: (userCPUTime + systemCPUTime) / 1e6, mebibytes: maxRSS / 1024 };
}

const folder = scratchFolder();
try {
  const log = join(folder, 'audit.log');
  const share = writeLog(log, Number(values.mebibytes) * 2 ** 20, MIXES[values.mix]);
  const floor = await measure('-e', FLOOR, log);
  const watch = await measure(bundlePath(), 'watch', '-f', log, '-o', 'json');

  console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}`);
  printTable(
    `${values.mebibytes} MiB, of which ${Math.round(share * 100)}% are writes to StatefulSets`,
    ['', 'CPU (s)', 'CPU / floor', 'peak (MiB)'],
    Object.entries({ 'parse each line': floor, 'watch -f': watch }).map(([name, { seconds, mebibytes }]) => [
      name,
      seconds,
      seconds / floor.seconds,
      mebibytes,
    ]),
  );
  const { risks, notes } = JSON.parse(watch.stdout);
  console.log(`\n${risks.length} risks for ${FIGHTS} fights.`);
  for (const note of notes) console.log(`note: ${note}`);
} finally {
  removeFolder(folder);
}
