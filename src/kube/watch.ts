import { setTimeout as sleep } from 'node:timers/promises';
import {
  catchError,
  concat,
  defer,
  filter,
  finalize,
  map,
  mergeMap,
  of,
  repeat,
  takeWhile,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import { messageOf, UserError } from '../errors.ts';
import { MEBIBYTE } from '../files.ts';
import { bytesOf } from '../objects/size.ts';
import type { KubeObject } from '../objects/objects.ts';
import { SECOND } from '../time.ts';
import { backoff } from './backoff.ts';
import { hasStatus, retryAfterOf } from './errors.ts';
import { startStep } from './pace.ts';
import type { Reading, ResourceClient } from './resource-client.ts';
import type { Resource } from './resource.ts';
import { watchRequest, type WireEvent } from './watch-request.ts';

export type WatchEvent<T> =
  /** Everything that exists. It replaces what was known. */
  | { readonly type: 'listed'; readonly resource: Resource; readonly items: readonly T[] }
  | { readonly type: 'changed' | 'deleted'; readonly item: T }
  /** The watch is open, so what is known is current. */
  | { readonly type: 'live' }
  /** The cluster does not serve this kind. */
  | { readonly type: 'absent' }
  | { readonly type: 'broken'; readonly problem: string };

export interface Watch<T> extends Reading {
  /** Called before each list, since a CRD can come, go or change its version. */
  readonly locate: () => Promise<ResourceClient | undefined>;
  /** Called page by page, so that only its results stay in memory. */
  readonly convert: (object: KubeObject, resource: Resource, deleted?: boolean) => T;
  /** The most memory that those results may take together. Past it, the watch is broken. */
  readonly mostBytes?: number;
}

interface Position {
  readonly resources: ResourceClient;
  resourceVersion: string;
  /** What is left of `mostBytes`, if no event since the list had replaced an object. */
  room: number;
}

// Parsed, a page can take ten times as much. 250 ordinary objects fit.
const PAGE_BYTES = 2 * MEBIBYTE;
const ABSENT_RECHECK = 10 * SECOND;
// A watch that ends sooner than this, with no event, has made no progress.
const HEALTHY_AFTER = SECOND;
// A watch that breaks after this long had been working, so the back-off starts afresh.
const STEADY_AFTER = 10 * SECOND;
// A version may be what keeps failing. And a server that is back from a backup never reaches it, without a word.
const RELIST_AFTER_FAILURES = 3;

/** Lists, watches from there, resumes after a break and lists again when it must. Never ends and never fails. */
export function listAndWatch<T>(watch: Watch<T>): Observable<WatchEvent<T>> {
  return defer(() => {
    let position: Position | undefined;
    let failures = 0;
    let pause = 0;

    const resume = (from: Position): Observable<WatchEvent<T>> => {
      let openedAt = Infinity;
      let progressed = false;
      const worked = (least: number): boolean => progressed || performance.now() - openedAt >= least;
      const toEvent = (event: WireEvent): WatchEvent<T> | undefined => {
        if (event.type === 'OPENED') {
          openedAt = performance.now();
          return { type: 'live' };
        }
        const { type, object } = event;
        const deleted = type === 'DELETED';
        const item =
          type === 'BOOKMARK' ? undefined : watch.convert(object, from.resources.resource, deleted);
        if (watch.mostBytes && !deleted) from.room -= bytesOf(item);
        progressed = true;
        from.resourceVersion = object.metadata.resourceVersion ?? from.resourceVersion;
        return type === 'BOOKMARK' ? undefined : { type: deleted ? 'deleted' : 'changed', item: item as T };
      };
      return watchRequest(from.resources, from.resourceVersion, watch).pipe(
        map(toEvent),
        filter(Boolean),
        // Only a list can tell whether the objects are past their limit, or have merely changed often.
        takeWhile(() => from.room >= 0),
        tap({
          error: () => {
            if (worked(STEADY_AFTER)) failures = 0;
          },
          complete: () => {
            if (!worked(HEALTHY_AFTER))
              throw new UserError('the API server, or a proxy, closes each watch at once.');
            failures = 0;
          },
        }),
      );
    };

    const start = (): Observable<WatchEvent<T>> => {
      const abort = new AbortController();
      return defer(() => list(watch, abort.signal)).pipe(
        mergeMap((listing): Observable<WatchEvent<T>> => {
          position = listing?.position;
          if (listing) return concat(of(listing.event), resume(listing.position));
          pause = ABSENT_RECHECK;
          return of({ type: 'absent' });
        }),
        finalize(() => abort.abort()),
      );
    };

    const recover = (error: unknown): Observable<WatchEvent<T>> => {
      // 410: the version is compacted away. 504: it lies in the future, as after a restore. 404: the CRD changed.
      const outdated = hasStatus(error, 404, 410, 504);
      pause = backoff(++failures, retryAfterOf(error));
      // A server that sheds load is not helped by a list.
      if (outdated || (failures >= RELIST_AFTER_FAILURES && !hasStatus(error, 429))) position = undefined;
      return of({ type: 'broken', problem: messageOf(error) });
    };

    return defer(() => {
      pause = 0;
      return position && position.room >= 0 ? resume(position) : start();
    }).pipe(catchError(recover), repeat({ delay: () => timer(pause) }));
  });
}

async function list<T>(
  watch: Watch<T>,
  signal: AbortSignal,
): Promise<{ event: WatchEvent<T>; position: Position } | undefined> {
  const resources = await watch.locate();
  if (!resources) return undefined;
  const { items, resourceVersion, room } = await convertedList(resources, {
    ...watch,
    signal,
    background: true,
  });
  return {
    event: { type: 'listed', resource: resources.resource, items },
    position: { resources, resourceVersion, room },
  };
}

/** A list that never holds more than a page of whole objects, and leaves time for other namespaces. */
export async function convertedList<T>(
  resources: ResourceClient,
  { convert, mostBytes, ...reading }: Omit<Watch<T>, 'locate'>,
): Promise<{ items: T[]; resourceVersion: string; room: number }> {
  const { resource, client } = resources;
  const items: T[] = [];
  let resourceVersion = '';
  let room = mostBytes ?? Infinity;
  for await (const page of resources.pages({ ...reading, pageBytes: PAGE_BYTES })) {
    let restNeeded = client.shared ? startStep() : undefined;
    for (const object of page.items) {
      reading.signal?.throwIfAborted();
      items.push(convert(object, resource));
      if (mostBytes && (room -= bytesOf(items.at(-1))) < 0)
        throw new UserError(
          `the ${resource.plural} take more than the limit of ${mostBytes / MEBIBYTE} MiB in the guard's memory. Delete some, or shorten them.`,
        );
      const pause = restNeeded?.();
      if (pause) restNeeded = await sleep(pause).then(startStep);
    }
    resourceVersion = page.metadata.resourceVersion ?? '';
  }
  return { items, resourceVersion, room };
}
