// V8's defaults suit a machine with one busy process. A guard runs in every namespace, and mostly waits.
// Without these flags, 1,000 objects take 113 MiB and are cleaned no sooner. They are set here so that they hold
// however the guard is started, and before the other modules load, since a heap that has grown does not shrink back.
// Not every flag can change while V8 runs: with its concurrent collection turned off here, Node 24 crashes.
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

const LONG_RUNNING = [
  '--semi-space-growth-factor=1',
  '--no-turbofan',
  '--no-maglev',
  // On few cores, the main thread waits longer for these helper threads than it needs to do their work.
  '--no-parallel-scavenge',
  '--no-concurrent-array-buffer-sweeping',
];
// Node 24 itself takes about 10 MiB more than Node 20, which a guard of one namespace wins back with these.
const ON_NODE_24 = [
  // V8 lets even a small heap grow by 8 MiB. This collects when 40% of the room is used.
  '--incremental-marking-hard-trigger=40',
  // Code that runs only at start-up is then not compiled, and no other thread keeps memory for compiling.
  '--invocation-count-for-feedback-allocation=100',
  '--no-concurrent-sparkplug',
];
// It saves 3 MiB at 10,000 objects. On Node 24 it raises the peak instead.
const BEFORE_NODE_24 = ['--heap-growing-percent=30'];
// Twice Node 20's first size, which halves the collections in a sweep.
const YOUNG_BYTES = 4_000_000;

/** No flag sets this size once Node runs. V8 doubles it when enough has survived there. */
function growYoungGeneration(): void {
  const isSmall = (): boolean =>
    getHeapSpaceStatistics().some(
      (space) => space.space_name === 'new_space' && space.space_size < YOUNG_BYTES,
    );
  for (const survivors = []; survivors.length < 200 && isSmall();) survivors.push(new Array(4096).fill(0));
}

const command = process.argv[2];
// Reading a file does not wait, and needs the optimising compiler.
const isWatching = command === 'watch' && !process.argv.some((each) => /^(-f|--filename)/.test(each));
if (command === 'run' || isWatching) {
  // Node's precompiled code for its own modules is only valid under the default flags.
  for (const name of ['https', 'crypto', 'fs/promises']) process.getBuiltinModule(name);
  growYoungGeneration();
  for (const flag of LONG_RUNNING) setFlagsFromString(flag);
}

// Left alone, V8 lets the heap grow to four times what is alive. One that holds a whole cluster gets even less room.
const manyNamespaces = process.argv.some((each) => /^--namespace(s|-selector)/.test(each));
const holdsCluster = isWatching || (command === 'run' && manyNamespaces);
setFlagsFromString(`--heap-growing-percent=${holdsCluster ? 15 : 50}`);
if (command === 'run' && !holdsCluster)
  for (const flag of parseInt(process.versions.node) >= 24 ? ON_NODE_24 : BEFORE_NODE_24)
    setFlagsFromString(flag);
