import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import {
  concat,
  EMPTY,
  filter,
  ignoreElements,
  map,
  startWith,
  Subject,
  switchMap,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import { messageOf } from '../errors.ts';
import type { KubeObject } from '../objects/objects.ts';
import { backoff } from './backoff.ts';
import { hasStatus, retryAfterOf } from './errors.ts';
import type { ResourceClient } from './resource-client.ts';
import { convertedList, listAndWatch, type Watch, type WatchEvent } from './watch.ts';

/** The objects, or why they cannot be seen. Neither, until the first attempt to read them has ended. */
export interface Snapshot<T> {
  readonly items?: readonly T[];
  readonly problem?: string;
}

type Named<T> = readonly [name: string, item: T | Error];

/** A direct read disagreed with the watch, or failed. */
interface Mismatch {
  readonly error?: unknown;
}

interface Reading {
  readonly startedAt: number;
  readonly result: Promise<boolean>;
}

// A read that takes longer may be on a dead link, and holds up no other.
const SHARE_WITHIN = 100;

function brokenFor(error: unknown): Observable<WatchEvent<never>> {
  const pause$ = timer(backoff(1, retryAfterOf(error))).pipe(ignoreElements());
  return pause$.pipe(startWith({ type: 'broken' as const, problem: messageOf(error) }));
}

/** A small set of objects that is only of use whole. A watch keeps it current, and a direct read can check it. */
export class Informer<T> {
  snapshot: Snapshot<T> = {};
  private known = new Map<string, T | Error>();
  private live = false;
  private restarting = false;
  private client?: ResourceClient;
  private confirmedAt = -Infinity;
  private reading?: Reading;
  private readonly restart$ = new Subject<Mismatch>();

  constructor(
    private readonly source: Pick<Watch<T>, 'locate' | 'name' | 'mostBytes'> & {
      convert: (object: KubeObject) => T;
    },
  ) {}

  /** Emits each new snapshot. */
  watch(): Observable<Snapshot<T>> {
    const { name, locate, mostBytes } = this.source;
    const watch: Watch<Named<T>> = {
      name,
      mostBytes,
      locate: async () => (this.client = await locate()),
      convert: (object) => this.named(object),
    };
    return this.restart$.pipe(
      startWith<Mismatch>({}),
      switchMap(({ error }) => concat(error ? brokenFor(error) : EMPTY, listAndWatch(watch))),
      map((event) => this.apply(event)),
      filter((snapshot) => !isDeepStrictEqual(snapshot, this.snapshot)),
      tap((snapshot) => (this.snapshot = snapshot)),
    );
  }

  /**
   * Whether the snapshot is at least as new as `since`, a reading of performance.now(). A watch cannot tell: its
   * link may have died a moment ago. Callers share reads, and a read that disagrees restarts the watch.
   */
  async confirm(since: number): Promise<boolean> {
    if (this.isConfirmed(since)) return true;
    const tooEarly = this.reading && this.reading.startedAt < since ? this.reading : undefined;
    // All who arrive during one read share the next.
    if (tooEarly) await Promise.race([tooEarly.result, sleep(SHARE_WITHIN, undefined, { ref: false })]);
    if (this.isConfirmed(since)) return true;
    if (!this.reading || this.reading.startedAt < since) this.reading = this.startReading();
    return this.reading.result;
  }

  /** Whether the kind exists. If it does not, the snapshot is empty. */
  get isServed(): boolean {
    return this.client !== undefined;
  }

  /** Whether `confirm` would need no read. */
  isConfirmed(since: number): boolean {
    return this.confirmedAt >= since;
  }

  private startReading(): Reading {
    const startedAt = performance.now();
    const result = this.compareWithServer().then((mismatch) => {
      if (this.reading?.result === result) this.reading = undefined;
      this.confirmedAt = mismatch ? -Infinity : Math.max(this.confirmedAt, startedAt);
      // A broken watch has its own back-off, and a new list must be left to finish.
      if (mismatch && this.live && !this.restarting) {
        this.restarting = true;
        this.restart$.next(mismatch);
      }
      return !mismatch;
    });
    return { startedAt, result };
  }

  private async compareWithServer(): Promise<Mismatch | undefined> {
    try {
      const client = this.client ?? (await this.source.locate());
      return isDeepStrictEqual(new Map(client && (await this.read(client))), this.known) ? undefined : {};
    } catch (error) {
      // 404: the CRD has gone, which the restarted watch finds out.
      return hasStatus(error, 404) ? {} : { error };
    }
  }

  private async read(client: ResourceClient): Promise<Named<T>[]> {
    const { name, mostBytes } = this.source;
    if (name === undefined)
      return (await convertedList(client, { mostBytes, convert: (object) => this.named(object) })).items;
    // A list must first bring the API server's cache up to date, and a get goes straight to etcd.
    const object = await client.get(name);
    return object ? [this.named(object)] : [];
  }

  private named(object: KubeObject): Named<T> {
    try {
      return [object.metadata.name, this.source.convert(object)];
    } catch (error) {
      return [object.metadata.name, new Error(messageOf(error))];
    }
  }

  private apply(event: WatchEvent<Named<T>>): Snapshot<T> {
    if (event.type === 'listed') this.known = new Map(event.items);
    else if (event.type === 'changed') this.known.set(...event.item);
    else if (event.type === 'deleted') this.known.delete(event.item[0]);
    else {
      if (event.type === 'absent') this.known.clear();
      this.live = event.type !== 'broken';
      this.restarting = false;
    }
    if (!this.live) return event.type === 'broken' ? { problem: event.problem } : this.snapshot;
    const items = [...this.known.values()];
    const unreadable = items.find((item) => item instanceof Error);
    return unreadable ? { problem: unreadable.message } : { items: items as T[] };
  }
}
