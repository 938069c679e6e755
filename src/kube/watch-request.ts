import { randomInt } from 'node:crypto';
import type { V1Status } from '@kubernetes/client-node';
import { Observable } from 'rxjs';
import type { KubeObject } from '../objects/objects.ts';
import { SECOND } from '../time.ts';
import type { ApiResponse } from './client.ts';
import { ApiError } from './errors.ts';
import { startStep } from './pace.ts';
import { acceptFor, selectorQuery, type Reading, type ResourceClient } from './resource-client.ts';

export type WireEvent =
  | { readonly type: 'OPENED' }
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; readonly object: KubeObject };

// Bookmarks are not promised, but the end of a watch is. So a longer silence than this is a dead link.
const WATCH_SECONDS = 30;
// Over HTTP/2 pings find a dead link. Thousands of watches must not all be renewed every half minute, or in step.
const LONG_WATCH_SECONDS = { least: 240, most: 480 };

/** One watch request. It completes when the server ends it, and fails on anything else. */
export function watchRequest(
  resources: ResourceClient,
  resourceVersion: string,
  reading: Reading,
): Observable<WireEvent> {
  const { client } = resources;
  const seconds = client.isMultiplexed
    ? randomInt(LONG_WATCH_SECONDS.least, LONG_WATCH_SECONDS.most)
    : WATCH_SECONDS;
  const query = { watch: 1, resourceVersion, allowWatchBookmarks: 'true', timeoutSeconds: seconds };
  const path = resources.path(undefined, { ...query, ...selectorQuery(reading) });

  return new Observable((subscriber) => {
    const abort = new AbortController();
    const fail = (error: unknown): void => subscriber.error(resources.explain('watch', error));
    const emit = (line: string): void => {
      try {
        subscriber.next(parseEvent(line));
      } catch (error) {
        fail(
          error instanceof ApiError ? error : client.brokenLink('the watch sent a line that is not an event'),
        );
      }
    };
    const follow = (response: ApiResponse): void => {
      let rest = '';
      subscriber.next({ type: 'OPENED' });
      response
        .setEncoding('utf8')
        .on('data', (chunk: string) => {
          const lines = chunk.split('\n');
          lines[0] = rest + lines[0];
          rest = lines.pop() ?? '';
          const restNeeded = client.shared ? startStep() : undefined;
          lines.filter(Boolean).forEach(emit);
          const pause = restNeeded?.();
          if (!pause) return;
          response.pause();
          setTimeout(() => response.resume(), pause);
        })
        .on('end', () => subscriber.complete())
        .on('error', (error) => fail(client.brokenLink(error)));
    };
    const request = {
      path,
      accept: acceptFor(reading.metadataOnly),
      deadline: (seconds + 5) * SECOND,
      background: true,
      signal: abort.signal,
    };
    client.open(request).then(follow, fail);
    return () => abort.abort();
  });
}

function parseEvent(line: string): WireEvent {
  const event = JSON.parse(line) as
    Exclude<WireEvent, { type: 'OPENED' }> | { type: 'ERROR'; object: V1Status };
  if (event.type === 'ERROR') {
    const { code = 500, message = 'the watch failed', details } = event.object;
    throw new ApiError(code, message, (details?.retryAfterSeconds ?? 0) * SECOND);
  }
  if (!event.object.metadata.resourceVersion) throw new TypeError('an event without a version');
  return event;
}
