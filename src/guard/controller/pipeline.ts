import {
  auditTime,
  concat,
  endWith,
  ignoreElements,
  interval,
  map,
  merge,
  mergeMap,
  share,
  takeUntil,
  tap,
  type Observable,
} from 'rxjs';
import type { Config } from '../../config/schema.ts';
import { newestPerObject, type ReconcileRequest } from '../../kube/work-queue.ts';
import { trackConditions } from '../outcomes/conditions.ts';
import type { Outcome, Status } from '../outcomes/outcome.ts';
import { Tags } from '../tagging/tags.ts';
import { MINUTE } from '../../time.ts';
import { prune, recordChange } from './history.ts';
import type { Inputs } from './inputs.ts';
import { inPhases } from './phases.ts';
import { Reconciler } from './reconcile.ts';
import type { NamespaceScope } from './scope.ts';
import { StateStore } from './state-store.ts';
import { followStops, stopConditions } from './stops.ts';

// Enough to keep an API server busy, and few enough to leave it to others.
const ALONE = { concurrency: 16 };
// Whatever one namespace has in flight, every other one waits behind at the API server.
const AMONG_MANY = { concurrency: 4, sweepConcurrency: 1 };

/** Guards one namespace until it is unsubscribed. Every replica watches, and the leader also reconciles. */
export function guardNamespace(scope: NamespaceScope, config$: Observable<Config>): Observable<Outcome> {
  const { health, inputs, cache, leadership } = scope;
  const inputs$ = inputs.watch(config$).pipe(share());
  const kinds$ = config$.pipe(map(({ kinds }) => kinds));
  const changed$ = cache.watch(kinds$, (change) => recordChange(change, scope)).pipe(share());
  const pruning$ = interval(MINUTE).pipe(tap(() => prune(scope)));

  const terms$ = inPhases(leadership.leading$, (leading, end$) =>
    leading ? lead(scope, inputs$, changed$, end$) : followStops(scope).pipe(takeUntil(end$)),
  ).pipe(endWith<Outcome>({ event: 'drained' }));
  return merge(health.outcomes(), merge(inputs$, changed$, pruning$).pipe(ignoreElements()), terms$);
}

/** One term as leader. After `end$` it finishes the patches in flight, stores the state, and completes. */
function lead(
  scope: NamespaceScope,
  inputs$: Observable<Inputs>,
  changed$: Observable<ReconcileRequest>,
  end$: Observable<unknown>,
): Observable<Outcome> {
  const { cache, state, leadership } = scope;
  let ended = false;
  const store = new StateStore(scope);
  const tags = new Tags(scope.connection.client, state, () => scope.inputs.current);
  const isLeading = (): boolean => !ended && state.loaded && leadership.isLeading();
  const reconciler = new Reconciler(scope, { end$, isLeading }, tags);

  const sweeps$ = merge(inputs$, store.loaded$, tags.changed$).pipe(
    auditTime(0),
    mergeMap(() => [...cache.ids(), ...state.ids()].map((id) => ({ id, urgent: false }))),
  );
  const reconciles$ = merge(changed$, sweeps$).pipe(
    takeUntil(end$.pipe(tap(() => (ended = true)))),
    newestPerObject<Outcome | Status>((id, emit) => reconciler.reconcile(id, emit), {
      ...(scope.shared ? AMONG_MANY : ALONE),
      onDepth: (depth) => (scope.queueDepth = depth),
    }),
  );
  const upkeep$ = merge(stopConditions(scope, merge(inputs$, store.loaded$)), tags.recheck(), store.run());

  return concat(merge(reconciles$, upkeep$.pipe(takeUntil(end$))), store.close()).pipe(
    tap((output) => output.event === 'notice' && output.entry && state.addToJournal(output.entry)),
    trackConditions(),
  );
}
