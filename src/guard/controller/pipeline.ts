import {
  auditTime,
  concat,
  EMPTY,
  endWith,
  filter,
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
import { configMapsOf } from '../../state/configmaps.ts';
import { MINUTE, SECOND } from '../../time.ts';
import { Archive } from '../journal/archive.ts';
import { Intents } from '../journal/intents.ts';
import { JournaledObjects } from '../journal/objects.ts';
import { JournalWriter } from '../journal/writer.ts';
import { Applier } from './apply.ts';
import type { Inputs } from './inputs.ts';
import { chargeFor, memoryConditions, roomAgain, withinLimits } from './over-limit.ts';
import { inPhases } from './phases.ts';
import { Reconciler } from './reconcile.ts';
import type { NamespaceScope } from './scope.ts';
import { StateStore } from './state-store.ts';
import { followStops, stopConditions } from './stops.ts';

// Enough for etcd to store them in batches, and few enough to leave the API server to others.
const ALONE = { concurrency: 32 };
// Whatever one namespace has in flight, every other one waits behind at the API server.
const AMONG_MANY = { concurrency: 4, sweepConcurrency: 1 };
// How soon removals go on once a Role or a quota lets the journal grow.
const RETRY_JOURNAL = 5 * SECOND;

/** Guards one namespace until it is unsubscribed. Every replica watches, and the leader also reconciles. */
export function guardNamespace(
  scope: NamespaceScope,
  config$: Observable<Config>,
  onDepth: (waiting: number) => void,
): Observable<Outcome> {
  const { connection, health, inputs, cache, state, history, leadership, selfReporter, webhookCheck } = scope;
  const inputs$ = inputs.watch(config$).pipe(share());
  const changed$ = cache
    .watch(config$, (change) => {
      history.record(change);
      if (!change.gap) webhookCheck?.observe(change);
    })
    .pipe(
      map((request) => history.ranked(request)),
      share(),
    );
  const pruning$ = interval(MINUTE).pipe(tap(() => history.prune()));

  const terms$ = inPhases(leadership.leading$, (leading, end$) =>
    leading
      ? lead(scope, { config$, inputs$, changed$, end$, onDepth })
      : followStops(connection, health, state, inputs).pipe(takeUntil(end$)),
  ).pipe(endWith<Outcome>({ event: 'drained' }));
  return merge(
    health.outcomes(),
    inputs.warnings$,
    merge(inputs$, changed$, pruning$, inputs.checkRights()).pipe(ignoreElements()),
    terms$,
  ).pipe(tap((outcome) => selfReporter.observe(outcome)));
}

interface Term {
  readonly config$: Observable<Config>;
  readonly inputs$: Observable<Inputs>;
  readonly changed$: Observable<ReconcileRequest>;
  readonly end$: Observable<unknown>;
  readonly onDepth: (waiting: number) => void;
}

/** One term as leader. After `end$` it finishes the patches in flight, stores the state, and completes. */
function lead(
  scope: NamespaceScope,
  { config$, inputs$, changed$, end$, onDepth }: Term,
): Observable<Outcome> {
  const { connection, cache, state, inputs, health, history, expectations, memory, leadership, shared } =
    scope;
  const configMaps = configMapsOf(connection);
  const intents = new Intents();
  const journaled = new JournaledObjects(connection, cache);
  const journal = new JournalWriter(intents, new Archive(configMaps), journaled);
  const store = new StateStore({
    configMaps,
    state,
    intents,
    journal,
    health,
    mayWrite: () => scope.storesState && leadership.isLeading(),
    home: shared?.home,
    onRead: (stops) => inputs.recall(stops),
  });
  const tags = new Tags(connection, state, () => inputs.current);
  let ended = false;
  const isLeading = (): boolean => !ended && state.phase === 'leading' && leadership.isLeading();
  const reconciler = new Reconciler({
    cache,
    inputs,
    state,
    history,
    expectations,
    tags,
    intents,
    journaled,
    applier: new Applier({ inputs, state, expectations, log: scope.log, termEnd$: end$ }),
    isLeading,
    isCovered: scope.isCovered,
    selfReporter: scope.selfReporter,
    takeSlot: shared?.takeSlot,
  });
  const limits = { cache, inputs, memory, takeTurn: scope.takeTurn };

  const sweeps$ = merge(inputs$, store.loaded$, tags.changed$, roomAgain(limits)).pipe(
    auditTime(0),
    mergeMap(() => [...cache.ids(), ...state.ids()]),
  );
  const overdue$ = interval(RETRY_JOURNAL).pipe(mergeMap(() => intents.overdue()));
  const background$ = merge(sweeps$, overdue$, intents.freed$).pipe(map((id) => ({ id, urgent: false })));
  const stop = (): void => {
    ended = true;
    intents.refuseUntil(Infinity);
  };
  const reconciles$ = merge(changed$, background$).pipe(
    takeUntil(end$.pipe(tap(stop))),
    newestPerObject<Outcome | Status>(
      withinLimits(limits, (id, emit, upcoming) => reconciler.reconcile(id, emit, upcoming)),
      {
        ...(shared ? AMONG_MANY : ALONE),
        onDepth,
      },
    ),
  );
  const protectors$ = merge(inputs$, store.loaded$).pipe(
    tap(() => state.setProtectors(inputs.protectorNames)),
    ignoreElements(),
  );
  const upkeep$ = merge(
    stopConditions(connection.namespace, state, inputs, merge(inputs$, store.loaded$)),
    protectors$,
    memoryConditions(limits),
    chargeFor(() => journal.bytes, memory),
    tags.recheck(),
    scope.webhookCheck?.conditions(store.loaded$.pipe(filter(() => state.reports('webhook-bypassed')))) ??
      EMPTY,
    scope.selfReporter.publish(config$, merge(inputs$, store.loaded$), leadership.isElected),
    store.run(changed$),
  );

  return concat(merge(reconciles$, upkeep$.pipe(takeUntil(end$))), store.close()).pipe(
    tap((output) => output.event === 'notice' && output.entry && intents.add(output.entry)),
    trackConditions(),
    tap((outcome) => memory.countCondition(outcome)),
  );
}
