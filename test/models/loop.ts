/** What all models share: a loop over one StatefulSet, driven by a timer or by a watch. */
import { setTimeout as sleep } from 'node:timers/promises';

export const LOST_RACE = [404, 409];

/** Resolves with the answer. Any failure but those in `tolerated` is a broken model. */
export async function request(ns, method, path, body = undefined, { tolerated = [], ...options } = {}) {
  const answer = await ns.plane.api(method, path, body, options);
  if (answer.status >= 300 && !tolerated.includes(answer.status)) {
    throw new Error(`${method} ${path} was answered with ${answer.status}: ${answer.body?.message}`);
  }
  return answer;
}

/** Resolves with the objects as they are now, and reports each later change to one of them. */
export async function follow(ns, path, onEvent) {
  const { body } = await request(ns, 'GET', path);
  const stop = await ns.plane.watch(path, body.metadata.resourceVersion, (event) => {
    if (event.type !== 'BOOKMARK') onEvent(event);
  });
  return { items: body.items, stop };
}

/** Runs `work` until `stop`, which waits for the step in progress and throws what `work` threw. */
function background(work, cleanUp = () => {}) {
  const stopping = new AbortController();
  const { signal } = stopping;
  const wait = (delay) => sleep(delay, undefined, { signal });
  const failure = work(wait, signal).catch((error) => (error.name === 'AbortError' ? undefined : error));
  return {
    async stop() {
      stopping.abort();
      cleanUp();
      const error = await failure;
      if (error) throw error;
    },
  };
}

/** The first sync comes one period after the start. */
export function periodically(ns, name, period, sync) {
  return background(async (wait) => {
    for (;;) {
      await wait(period);
      const live = await ns.get('StatefulSet', name);
      if (live) await sync(live);
    }
  });
}

/**
 * A work queue of one object. It is queued at the start, and by each event whose object is `relevant`.
 * `delay` passes before each step and `rest` after it. A step that resolves with 'again' is repeated.
 */
export async function onEvents(ns, name, { relevant = () => true, delay = 0, rest = 0 }, step) {
  let queued;
  let wake = () => {};
  const enqueue = (object) => {
    if (object.metadata.name !== name || !relevant(object)) return;
    queued = object;
    wake();
  };
  const watch = await follow(ns, ns.path('StatefulSet'), ({ type, object }) => {
    if (type !== 'DELETED') enqueue(object);
  });
  watch.items.forEach(enqueue);

  const work = async (wait, signal) => {
    while (!signal.aborted) {
      if (!queued) {
        await new Promise((resolve) => (wake = resolve));
        continue;
      }
      if (delay > 0) await wait(delay);
      const seen = queued;
      queued = undefined;
      if ((await step(seen)) === 'again') queued ??= seen;
      if (rest > 0) await wait(rest);
    }
  };
  return background(work, () => (watch.stop(), wake()));
}
