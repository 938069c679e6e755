/** A restart would hide a leak. So `kill -9` strikes only the other replicas, and one process lives through it all. */
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from 'es-toolkit';
import { runProgram } from '../test/support/index.ts';

export const MOST_GROWTH = 0.1;
// The heap needs some minutes to reach its working size.
export const JUDGED_FROM_MINUTES = 20;

export async function sampleMemory({ pid, exited, transcript }, signal: AbortSignal) {
  const [samples, started] = [[], Date.now()];
  while (!signal.aborted) {
    const { code, stdout } = await runProgram('ps', ['-o', 'rss=', '-p', String(pid)]);
    if (code !== 0) throw new Error(`The guard ended with ${await exited}:\n${transcript()}`);
    const kibibytes = Number(stdout);
    samples.push({ minute: (Date.now() - started) / 60_000, mebibytes: kibibytes / 1024 });
    await sleep(5000, undefined, { signal }).catch(() => undefined);
  }
  return samples;
}

/** From the median of the storm's second sixth to that of its last. Undefined for a storm that is too short to tell. */
export function memoryGrowth(samples): number | undefined {
  const minutes = samples.at(-1)?.minute ?? 0;
  if (Math.round(minutes) < JUDGED_FROM_MINUTES) return undefined;
  const sixth = (index) =>
    median(
      samples
        .filter(({ minute }) => Math.ceil((6 * minute) / minutes) === index)
        .map((each) => each.mebibytes),
    );
  return sixth(6) / sixth(2) - 1;
}

export function memoryProblems(samples): string[] {
  const growth = memoryGrowth(samples);
  return growth === undefined || growth <= MOST_GROWTH ? [] : [`memory grew by ${Math.round(100 * growth)}%`];
}
