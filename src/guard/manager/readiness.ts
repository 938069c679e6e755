import { auditTime, distinctUntilChanged, filter, map, merge, type Observable } from 'rxjs';
import type { WatchHealth } from '../outcomes/watch-health.ts';
import type { Guarded } from './namespaces.ts';

/** Why a guard of one namespace should get no traffic. Empty when it is ready. */
export function ownReadiness(own: WatchHealth, home: Guarded | undefined, servesWebhook: boolean): string[] {
  if (!home) return ['starting'];
  // An unready replica leaves the webhook's Service, so the writes that it can still judge would pass too.
  if (servesWebhook && home.canJudge()) return [];
  const problems = [...home.health.problems, ...own.problems];
  return problems.length === 0 && home.isLoading() ? ['its stored state is not read yet'] : problems;
}

/** A guard of many is ready once it has tried each of them. After that, no namespace's trouble counts. */
export function sharedReadiness(own: WatchHealth, started: boolean, servesWebhook: boolean): string[] {
  if (!started) return ['starting', ...own.problems];
  return servesWebhook ? [] : own.problems;
}

/** Fires each time that the last of these watches becomes synced. */
export function allSynced(...healths: WatchHealth[]): Observable<unknown> {
  return merge(...healths.map(({ changes$ }) => changes$)).pipe(
    // A change of role or of kinds ends one watch just before it starts the next.
    auditTime(0),
    map(() => healths.every(({ problems }) => problems.length === 0)),
    distinctUntilChanged(),
    filter(Boolean),
  );
}
