import { catchError, concat, defer, finalize, mergeMap, of, repeat, tap, timer, type Observable } from 'rxjs';
import { messageOf, UserError } from '../errors.ts';
import type { KubeObject } from '../objects/objects.ts';
import { SECOND } from '../time.ts';
import { backoff } from './backoff.ts';
import { hasStatus, retryAfterOf } from './errors.ts';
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
  readonly convert: (object: KubeObject, resource: Resource) => T;
}

interface Position {
  readonly resources: ResourceClient;
  resourceVersion: string;
}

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
      const toEvents = (event: WireEvent): WatchEvent<T>[] => {
        if (event.type === 'OPENED') {
          openedAt = performance.now();
          return [{ type: 'live' }];
        }
        const { type, object } = event;
        const items = type === 'BOOKMARK' ? [] : [watch.convert(object, from.resources.resource)];
        progressed = true;
        from.resourceVersion = object.metadata.resourceVersion ?? from.resourceVersion;
        return items.map((item) => ({ type: type === 'DELETED' ? 'deleted' : 'changed', item }));
      };
      return watchRequest(from.resources, from.resourceVersion, watch).pipe(
        mergeMap(toEvents),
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
      return position ? resume(position) : start();
    }).pipe(catchError(recover), repeat({ delay: () => timer(pause) }));
  });
}

async function list<T>(
  watch: Watch<T>,
  signal: AbortSignal,
): Promise<{ event: WatchEvent<T>; position: Position } | undefined> {
  const resources = await watch.locate();
  if (!resources) return undefined;
  const { resource } = resources;
  const items: T[] = [];
  let resourceVersion = '';
  for await (const page of resources.pages({ ...watch, signal, background: true })) {
    for (const object of page.items) items.push(watch.convert(object, resource));
    resourceVersion = page.metadata.resourceVersion ?? '';
  }
  return { event: { type: 'listed', resource, items }, position: { resources, resourceVersion } };
}
