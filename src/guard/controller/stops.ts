import { auditTime, filter, ignoreElements, merge, mergeMap, tap, type Observable } from 'rxjs';
import { ALLOWLIST_NAME } from '../../config/namespaces.ts';
import { status, type Status } from '../outcomes/outcome.ts';
import { allowlistReport, EMPTIED, stopReports } from '../outcomes/stop-reports.ts';
import { configMapInformer } from '../../state/configmaps.ts';
import { STATE_NAME } from '../../state/format.ts';
import { safeguardsIn } from '../../state/stored.ts';
import type { Connection } from '../../kube/client.ts';
import type { NamespaceState } from '../../state/namespace-state.ts';
import type { WatchHealth } from '../outcomes/watch-health.ts';
import type { InputCache } from './inputs.ts';
import { STATE_SOURCE } from './state-store.ts';

/** For the leader: forgets the stops that have been lifted, and announces all else that holds it back. */
export function stopConditions(
  namespace: string,
  state: NamespaceState,
  inputs: InputCache,
  inputs$: Observable<unknown>,
): Observable<Status> {
  const stopped$ = state.changes$.pipe(
    filter(({ urgent }) => urgent),
    auditTime(0),
  );
  return merge(inputs$, stopped$).pipe(
    mergeMap(() => {
      const { config, control, allowlistProblem, isEmptied } = inputs.current;
      if (!control || state.phase !== 'leading') return [];
      // The defaults would lift a stop that the lost configuration still needs.
      if (!isEmptied) state.stops.lift(control.resumed, config);
      return [
        status('guard', stopReports(namespace, state.stops.current, control, Date.now())),
        status('configuration file', [isEmptied ? EMPTIED : undefined]),
        status(ALLOWLIST_NAME, [allowlistReport(allowlistProblem)]),
      ];
    }),
  );
}

/** For a standby: follows the stops that the leader stores, since they bind its webhook too. */
export function followStops(
  connection: Connection,
  health: WatchHealth,
  state: NamespaceState,
  inputs: InputCache,
): Observable<never> {
  const informer = configMapInformer(connection, STATE_NAME, (configMap) => safeguardsIn(configMap)?.stops);
  return health.follow(STATE_SOURCE, informer).pipe(
    tap(({ items }) => {
      const stops = items?.length === 0 ? {} : items?.[0];
      state.standBy(stops);
      inputs.recall(stops);
    }),
    ignoreElements(),
  );
}
