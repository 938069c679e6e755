import { setTimeout as sleep } from 'node:timers/promises';

/** Tries until `check` neither throws nor comes back empty-handed, and returns what it gave. */
export async function eventually(check, timeout = 45_000) {
  const deadline = Date.now() + timeout;
  const gaveUp = new Error(`still not so after ${timeout} ms: ${check}`);
  for (let pause = 10; ; pause = Math.min(pause * 1.5, 200)) {
    let failure = gaveUp;
    try {
      const result = await check();
      if (result !== false && result !== null && (result !== undefined || asserts(check))) return result;
    } catch (error) {
      failure = error;
    }
    if (Date.now() > deadline) throw failure;
    await sleep(pause);
  }
}

/** Assertions give undefined when they hold. A look-up such as `() => list.find(...)` gives it when it fails. */
function asserts(check) {
  return /\b(expect|assert)\b/.test(String(check));
}

export async function staysTrue(check, duration = 1000) {
  const deadline = Date.now() + duration;
  do {
    const result = await check();
    if (result === false || result === null || (result === undefined && !asserts(check)))
      throw new Error(`no longer so: ${check}`);
    await sleep(50);
  } while (Date.now() < deadline);
}

export async function inParallel(items, width, work) {
  const results = [];
  const queue = [...items].entries();
  const worker = async () => {
    for (const [index, item] of queue) results[index] = await work(item, index);
  };
  await Promise.all(Array.from({ length: width }, worker));
  return results;
}
