import {
  catchError,
  concat,
  defer,
  finalize,
  mergeMap,
  of,
  repeat,
  throwError,
  timer,
  type Observable,
} from 'rxjs';
import type { KubeObject } from '../policy/objects.ts';
import { messageOf, UserError } from '../text/errors.ts';
import { SECOND } from '../text/time.ts';
import { backoff } from './backoff.ts';
import type { Collection, Reading } from './collection.ts';
import { hasStatus, retryAfterOf } from './errors.ts';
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
  readonly locate: () => Promise<Collection | undefined>;
  /** Called page by page, so that only its results stay in memory. */
  readonly convert: (object: KubeObject, resource: Resource) => T;
}

interface Position {
  readonly collection: Collection;
  resourceVersion: string;
}

const ABSENT_RECHECK = 10 * SECOND;
// A watch that ends sooner than this, with no event, has made no progress.
const HEALTHY_AFTER = SECOND;

/** Lists, watches from there, resumes after a break and lists again when it must. Never ends and never fails. */
export function listAndWatch<T>(watch: Watch<T>): Observable<WatchEvent<T>> {
  return defer(() => {
    let position: Position | undefined;
    let failures = 0;
    let pause = 0;

    const resume = (from: Position): Observable<WatchEvent<T>> => {
      const opened = performance.now();
      let progressed = false;
      const lasted = (): boolean => progressed || performance.now() - opened >= HEALTHY_AFTER;
      const toEvents = (event: WireEvent): WatchEvent<T>[] => {
        if (event.type === 'OPENED') return [{ type: 'live' }];
        progressed = true;
        failures = 0;
        from.resourceVersion = event.object.metadata.resourceVersion ?? from.resourceVersion;
        if (event.type === 'BOOKMARK') return [];
        const item = watch.convert(event.object, from.collection.resource);
        return [{ type: event.type === 'DELETED' ? 'deleted' : 'changed', item }];
      };
      const ended = defer(() => {
        if (!lasted())
          return throwError(() => new UserError('the API server, or a proxy, closes each watch at once.'));
        failures = 0;
        return [];
      });
      return concat(
        watchRequest(from.collection, from.resourceVersion, watch).pipe(mergeMap(toEvents)),
        ended,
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
      if (hasStatus(error, 404, 410, 504)) position = undefined;
      pause = backoff(++failures, retryAfterOf(error));
      return of({ type: 'broken', problem: messageOf(error) });
    };

    return defer(() => {
      pause = 0;
      return position ? resume(position) : start();
    }).pipe(catchError(recover), repeat({ delay: () => timer(pause) }));
  });
}

async function list<T>(
  watch: Watch<T>,
  signal: AbortSignal,
): Promise<{ event: WatchEvent<T>; position: Position } | undefined> {
  const collection = await watch.locate();
  if (!collection) return undefined;
  const { resource } = collection;
  const items: T[] = [];
  let resourceVersion = '';
  for await (const page of collection.pages({ ...watch, signal })) {
    for (const object of page.items) items.push(watch.convert(object, resource));
    resourceVersion = page.metadata.resourceVersion ?? '';
  }
  return { event: { type: 'listed', resource, items }, position: { collection, resourceVersion } };
}
