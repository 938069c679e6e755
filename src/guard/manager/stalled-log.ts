import { hostname } from 'node:os';
import { map, of, switchMap, timer, type Observable } from 'rxjs';
import { status, type Report, type Status } from '../outcomes/outcome.ts';
import type { Log } from '../reporting/log.ts';
import { SECOND } from '../../time.ts';

// A reader that only falls behind in a sweep is no reason to alert.
const STALL_ALERT_AFTER = 3 * SECOND;

export function logConditions({ stalled$ }: Log): Observable<Status> {
  const report: Report<'patch-failed'> = {
    type: 'patch-failed',
    summary: `The standard output of ${hostname()} is blocked. The guard logs each value before it removes it, so removals wait, and the webhook lets writes pass.`,
    next: "Check the node's container runtime and its disk, or whatever reads the guard's output. The guard needs no restart.",
    see: 'status',
  };
  return stalled$.pipe(
    switchMap((stalled) => (stalled ? timer(STALL_ALERT_AFTER).pipe(map(() => report)) : of(undefined))),
    map((firing) => status(`log of ${hostname()}`, [firing])),
  );
}
