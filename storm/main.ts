import { Command, InvalidArgumentError } from 'commander';
import { GRACE } from './checker.ts';
import { JUDGED_FROM_MINUTES, memoryGrowth } from './memory.ts';
import { runStorm } from './storm.ts';

function positive(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give a number above 0.');
}

const options = new Command('npm run storm --')
  .description('Runs one guard through writers, owners and faults, and checks the audit log.')
  .option('--minutes <n>', 'how long the storm lasts', positive, 5)
  .option('--seed <n>', "fixes each actor's choices and the order of the faults", positive, 1)
  .option('--rate <n>', "the writers' annotation writes a second", positive, 8)
  .option('--many-namespaces', 'run it under a namespace selector, with faults in single namespaces too')
  .option('--only <pattern>', 'only the faults whose names match this regular expression')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

const started = Date.now();
const say = (line: string) =>
  console.log(`${((Date.now() - started) / 60_000).toFixed(1).padStart(5)} min  ${line}`);
const row = (label: string, value) => console.log(`  ${label.padEnd(52)}${value}`);
const median = (values: number[]) => values.toSorted((one, other) => one - other)[values.length >> 1];

function printFaults(survived) {
  console.log('\nFaults survived: how often, and the longest time to catch up');
  for (const name of new Set(survived.map((fault) => fault.name).sort())) {
    const times = survived.filter((fault) => fault.name === name).map(({ recovery }) => recovery);
    row(name, `${times.length}  ${(Math.max(...times) / 1000).toFixed(1)} s`);
  }
}

function printMemory(samples) {
  console.log('\nResident memory of the long-lived guard process: median and peak');
  const step = Math.ceil(options.minutes / 12);
  for (let from = 0; from < options.minutes; from += step) {
    const values = samples
      .filter(({ minute }) => minute >= from && minute < from + step)
      .map(({ mebibytes }) => mebibytes);
    if (values.length > 0)
      row(
        `minutes ${from} to ${from + step}`,
        `${median(values).toFixed(0)}  ${Math.max(...values).toFixed(0)} MiB`,
      );
  }
}

say(`A storm of ${options.minutes} minutes, with seed ${options.seed}.`);
const { writes, guardWrites, survived, memory, lifetimes, audit, journal, killed, problems } = await runStorm(
  {
    ...options,
    say,
  },
);

printFaults(survived);
printMemory(memory);
const growth = memoryGrowth(memory);
row(
  'Growth from the second sixth to the last',
  growth === undefined ? `not judged under ${JUDGED_FROM_MINUTES} minutes` : `${(100 * growth).toFixed(1)}%`,
);
console.log('\nTotals');
row('Writes by writers, owners and people', writes);
row('Faults survived', survived.length);
row('Leaders ended with kill -9', killed);
if (lifetimes.troubled.length > 0) {
  console.log("\nA key's lifetime in the home: median and longest");
  for (const [label, times] of [
    ['Before a fault in another namespace', lifetimes.quiet],
    ['During it', lifetimes.troubled],
  ])
    row(label, `${median(times).toFixed(0)}  ${Math.max(...times).toFixed(0)} ms`);
}
console.log("\nFrom the API server's audit log");
row('Writes by the guard', guardWrites);
row('Of those, patches of guarded objects', audit.patches);
row('Patches whose earlier version was not recorded', audit.unchecked);
row('Keys removed', audit.removals.length);
row(
  `Written before a claim, removed within ${GRACE / 1000} s after it`,
  `${audit.withinGrace}, at most ${audit.latestWithinGrace} ms after it`,
);
row('Wrong removals', audit.wrongRemovals.length);
row('Removed values that were not logged first', audit.unlogged.length);
row('Keys whose last value was sought in the journal', journal.sought);
row('Values that the journal lacked at any reading', journal.missing.length);
row('Other breaches of the invariants', audit.breaches.length);
for (const problem of problems) console.log(`FAILED: ${problem}`);
process.exit(problems.length > 0 ? 1 : 0);
