import { Observable, type OperatorFunction } from 'rxjs';

export interface ReconcileRequest {
  readonly id: string;
  /** News from a watch goes ahead of a sweep. */
  readonly urgent: boolean;
}

/** Resolves with the delay after which the object needs reconciling again, if it does. `upcoming` lists who waits. */
export type Reconcile<Output> = (
  id: string,
  emit: (output: Output) => void,
  upcoming: Iterable<string>,
) => Promise<number | undefined>;

export interface QueueOptions {
  readonly concurrency: number;
  /** How many of those places a sweep may take. */
  readonly sweepConcurrency?: number;
  readonly onDepth?: (waiting: number) => void;
}

// setTimeout overflows after 24 days. A reconcile that comes early only sets a new timer.
const LONGEST_DELAY = 2 ** 30;
// A sweep that sends no request would otherwise keep probes and reviews waiting until it ends.
const YIELD_AFTER = 20;

/** First in, first out, without duplicates. One iterator lives on, so that taking the first stays cheap. */
class Fifo extends Set<string> {
  private readonly cursor = this.values();

  take(): string | undefined {
    const id = this.size > 0 ? this.cursor.next().value : undefined;
    if (id !== undefined) this.delete(id);
    return id;
  }
}

/**
 * Reconciles each object that is requested: serially per object, once for any number of requests, and for
 * a bounded number of objects at a time. Only ids wait, so a reconcile always reads the newest version.
 * When the source completes, waiting objects are dropped and the result completes after the running ones.
 */
export function newestPerObject<Output>(
  reconcile: Reconcile<Output>,
  { concurrency, sweepConcurrency = concurrency, onDepth }: QueueOptions,
): OperatorFunction<ReconcileRequest, Output> {
  return (requests$) =>
    new Observable((subscriber) => {
      const urgent = new Fifo();
      const sweep = new Fifo();
      /** With the most urgent request that came meanwhile. */
      const running = new Map<string, { again?: ReconcileRequest }>();
      const timers = new Map<string, NodeJS.Timeout>();
      const emit = (output: Output): void => subscriber.next(output);
      const upcoming = {
        *[Symbol.iterator](): Iterator<string> {
          yield* urgent;
          yield* sweep;
        },
      };
      let closing = false;
      let sweeping = 0;
      let yieldedAt = 0;

      const request = (next: ReconcileRequest): void => {
        const { id } = next;
        const run = running.get(id);
        if (run) run.again = run.again?.urgent ? run.again : next;
        else if (next.urgent) moveTo(urgent, sweep, id);
        else if (!urgent.has(id)) sweep.add(id);
        fillSlots();
      };

      const fillSlots = (): void => {
        while (!closing && running.size < concurrency) {
          // A sweep keeps one place of several, or steady news would hold it up for ever.
          const isStarved = sweeping === 0 && concurrency > 1;
          const isSweep =
            sweep.size > 0 && (isStarved || (urgent.size === 0 && running.size < sweepConcurrency));
          const id = (isSweep ? sweep : urgent).take();
          if (id === undefined) break;
          start(id, isSweep).catch((error) => subscriber.error(error));
        }
        onDepth?.(urgent.size + sweep.size);
        if (closing && running.size === 0) subscriber.complete();
      };

      const start = async (id: string, isSweep: boolean): Promise<void> => {
        const run: { again?: ReconcileRequest } = {};
        if (isSweep) sweeping++;
        running.set(id, run);
        clearTimeout(timers.get(id));
        timers.delete(id);
        const delay = await reconcile(id, emit, upcoming);
        if (performance.now() - yieldedAt > YIELD_AFTER) {
          await new Promise((resolve) => setImmediate(resolve));
          yieldedAt = performance.now();
        }
        running.delete(id);
        if (isSweep) sweeping--;
        if (run.again) (run.again.urgent ? urgent : sweep).add(id);
        if (!run.again?.urgent && delay !== undefined && !closing)
          timers.set(id, setTimeout(request, Math.min(delay, LONGEST_DELAY), { id, urgent: true }));
        fillSlots();
      };

      const subscription = requests$.subscribe({
        next: request,
        error: (error) => subscriber.error(error),
        complete: () => {
          closing = true;
          fillSlots();
        },
      });
      return () => {
        closing = true;
        subscription.unsubscribe();
        timers.forEach(clearTimeout);
      };
    });
}

function moveTo(target: Fifo, source: Fifo, id: string): void {
  source.delete(id);
  target.add(id);
}

/** What a reconcile returns in order to run again at this time. */
export function delayUntil(time: number): number | undefined {
  return time === Infinity ? undefined : Math.max(1, time - Date.now());
}
