import {
  auditTime,
  BehaviorSubject,
  distinctUntilChanged,
  filter,
  first,
  identity,
  ignoreElements,
  map,
  merge,
  mergeMap,
  of,
  retry,
  shareReplay,
  switchMap,
  takeUntil,
  takeWhile,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import { Notices } from '../webhook/notices.ts';
import { Reviewer } from '../webhook/review.ts';
import type { Config } from '../../config/schema.ts';
import { inPhases } from '../controller/phases.ts';
import { guardNamespace } from '../controller/pipeline.ts';
import { createScope, type NamespaceScope, type ScopeOptions } from '../controller/scope.ts';
import { messageOf } from '../../errors.ts';
import type { Client, Connection } from '../../kube/client.ts';
import type { Outcome } from '../outcomes/outcome.ts';
import { WatchHealth } from '../outcomes/watch-health.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { configMapInformer } from '../../state/configmaps.ts';
import type { Log } from '../reporting/log.ts';
import { SECOND } from '../../time.ts';
import { watchLeftNamespace } from './left-namespace.ts';
import { Reporter, type SharedReporters } from './reporters.ts';

/** What the namespaces of one process share. */
export interface Process
  extends SharedReporters, Pick<ScopeOptions, 'leadership' | 'discovery' | 'shared' | 'servesWebhook'> {
  readonly client: Client;
  readonly config$: BehaviorSubject<Config>;
  readonly log: Log;
  /** Whether it is known which namespaces are chosen. */
  readonly seesChoice: () => boolean;
  /** The namespaces that are guarded now. */
  readonly guarded: Map<string, Guarded>;
  /** Those whose first reads, or whose last term, have not ended yet. */
  readonly starting: Pending;
  readonly draining: Pending;
}

/** What the process's servers see of a namespace. */
export interface Guarded extends Pick<NamespaceScope, 'health' | 'cache' | 'isCovered'> {
  readonly reviewer: Reviewer;
  readonly reporter: Reporter;
  readonly queueDepth: () => number;
  /** Whether the pause and at least one guarded kind are read. */
  readonly canJudge: () => boolean;
  /** Whether this replica leads, and has not read the stored state yet. */
  readonly isLoading: () => boolean;
}

/** The namespaces that something waits for. */
export class Pending {
  private readonly names = new Set<string>();
  private readonly isEmpty$ = new BehaviorSubject(true);

  add(name: string): void {
    this.names.add(name);
    this.isEmpty$.next(false);
  }

  delete(name: string): void {
    if (this.names.delete(name) && this.names.size === 0) this.isEmpty$.next(true);
  }

  /** Fires once, as soon as there are none. */
  none(): Observable<unknown> {
    return this.isEmpty$.pipe(first(Boolean));
  }
}

// A reinstall or "kubectl replace --force" deletes the ConfigMap for a moment, and a guard that leaves stores its state.
const TAKE_OVER_AFTER = 5 * SECOND;
const START_OVER_AFTER = 10 * SECOND;

/** Guards a namespace whenever it has no guard of its own, and leaves nothing behind when it is released. */
export function serveNamespace(
  namespace: string,
  released$: Observable<unknown>,
  process: Process,
): Observable<unknown> {
  const { client, home, shared, logger, leadership, starting } = process;
  const connection = { client, namespace };
  const reporter = new Reporter(
    namespace,
    shared ? { ...process, logger: logger.child({ namespace }) } : process,
  );
  const health = new WatchHealth();
  const isCovered = (): boolean => process.seesChoice() && health.problems.length === 0;

  const ours$ = home === namespace ? new BehaviorSubject(true) : lacksOwnGuard(connection, health, process);
  const phases$ = inPhases(
    ours$.pipe(takeUntil(released$), shareReplay({ bufferSize: 1, refCount: true })),
    (ours, end$) =>
      ours
        ? guardUntil(end$, { connection, reporter, isCovered }, process)
        : watchLeftNamespace(connection, home, leadership, end$),
  );
  starting.add(namespace);
  return merge(health.outcomes().pipe(takeUntil(released$)), phases$).pipe(
    tap((outcome) => reporter.accept(outcome)),
    shared ? retry({ delay: (error) => pauseAfter(error, namespace, process) }) : identity,
    tap({
      complete: () => {
        starting.delete(namespace);
        reporter.close();
      },
    }),
  );
}

/** A fault of the guard's own that one namespace sets off must not end the process. */
function pauseAfter(error: unknown, namespace: string, { logger, starting }: Process): Observable<unknown> {
  starting.delete(namespace);
  logger.error(
    { event: 'namespace-failed', namespace },
    `Restarting the watches of "${namespace}" after an error: ${messageOf(error)}`,
  );
  return timer(START_OVER_AFTER);
}

function lacksOwnGuard(
  connection: Connection,
  health: WatchHealth,
  { starting, logger }: Process,
): Observable<boolean> {
  const { namespace } = connection;
  return health
    .follow(
      `ConfigMap ${GUARD_NAME}`,
      configMapInformer(connection, GUARD_NAME, () => true),
    )
    .pipe(
      tap(({ items }) => items?.length !== 0 && starting.delete(namespace)),
      mergeMap(({ items }) => (items ? [items.length === 0] : [])),
      distinctUntilChanged(),
      switchMap((lacks, index) =>
        lacks && index > 0 ? timer(TAKE_OVER_AFTER).pipe(map(() => true)) : of(lacks),
      ),
      distinctUntilChanged(),
      tap(
        (lacks) =>
          lacks ||
          logger.info(
            { event: 'namespace-left', namespace },
            `Leaving "${namespace}" to its own guard, since it has the ConfigMap ${GUARD_NAME}.`,
          ),
      ),
    );
}

function guardUntil(
  end$: Observable<unknown>,
  { connection, reporter, isCovered }: Pick<Guarded, 'reporter' | 'isCovered'> & { connection: Connection },
  process: Process,
): Observable<Outcome> {
  const { config$, log, logger, discovery, shared, guarded, starting, draining } = process;
  const { namespace } = connection;
  let released = false;
  const leading$ = process.leadership.leading$.pipe(takeUntil(end$.pipe(tap(() => (released = true)))));
  const leadership = { ...process.leadership, leading$ };
  const scope = createScope({
    connection,
    config: config$.value,
    leadership,
    isCovered: () => !released && isCovered(),
    storesState: !process.dryRun,
    servesWebhook: process.servesWebhook,
    log,
    discovery,
    shared,
  });

  const { health, cache, inputs, state, takeTurn } = scope;
  let depth = 0;
  const notices = new Notices(
    log,
    () => inputs.current.config.tag,
    (notice) => guarded.has(namespace) && reporter.accept(notice),
  );
  guarded.set(namespace, {
    health,
    cache,
    isCovered: scope.isCovered,
    reviewer: new Reviewer({ cache, inputs, state, shared, takeTurn }, notices),
    reporter,
    queueDepth: () => depth,
    canJudge: () =>
      inputs.current.synced && inputs.current.config.kinds.some((kind) => health.isSynced(kind)),
    isLoading: () => leadership.isLeading() && state.phase !== 'leading',
  });
  reporter.open({ connection, cache });
  draining.add(namespace);
  if (shared) logger.info({ event: 'namespace-added', namespace }, `Guarding "${namespace}".`);

  const release = (): void => {
    guarded.delete(namespace);
    draining.delete(namespace);
    if (shared) logger.info({ event: 'namespace-released', namespace }, `No longer guarding "${namespace}".`);
    reporter.close();
  };

  const started$ = health.changes$.pipe(
    auditTime(0),
    first(() => !health.isStarting),
    tap(() => starting.delete(namespace)),
    ignoreElements(),
  );
  return merge(
    started$,
    guardNamespace(scope, config$, (waiting) => (depth = waiting)),
  ).pipe(
    tap(({ event }) => event === 'drained' && draining.delete(namespace)),
    // When the process stops instead, the watches go on for the webhook.
    takeWhile(({ event }) => !(released && event === 'drained')),
    filter((outcome) => !released || outlastsRelease(outcome)),
    tap({ complete: release, error: release }),
  );
}

/** A namespace that is going away breaks watches and writes, and none of that needs a person. */
function outlastsRelease(outcome: Outcome): boolean {
  return outcome.event === 'notice' || (outcome.event === 'warning' && outcome.name === 'stop-incomplete');
}
