import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { once, Semaphore } from 'es-toolkit';
import type { Logger } from 'pino';
import {
  auditTime,
  BehaviorSubject,
  defer,
  distinctUntilChanged,
  EMPTY,
  filter,
  firstValueFrom,
  lastValueFrom,
  map,
  merge,
  of,
  shareReplay,
  Subject,
  switchMap,
  take,
  takeUntil,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import { Dispatcher } from '../reporting/alerts/dispatcher.ts';
import { discoveryFor } from '../controller/discovery.ts';
import { MemoryPool } from '../controller/memory.ts';
import { messageOf } from '../../errors.ts';
import type { Connection } from '../../kube/client.ts';
import { Election } from '../../kube/election.ts';
import { watchNamespaces, type NamespaceChoice } from '../../kube/namespaces.ts';
import { trackConditions } from '../outcomes/conditions.ts';
import { status, type Report, type Status } from '../outcomes/outcome.ts';
import { WatchHealth } from '../outcomes/watch-health.ts';
import type { Log } from '../reporting/log.ts';
import { Metrics } from '../reporting/metrics.ts';
import { count, shortList } from '../../text/phrases.ts';
import { SECOND } from '../../time.ts';
import { serveProbes, serveWebhook, type Address, type WebhookOptions } from './listen.ts';
import { forEachNamespace } from './for-each-namespace.ts';
import { Pending, serveNamespace, type Guarded, type Process } from './namespaces.ts';
import { Reporter, type SharedReporters } from './reporters.ts';
import { followSettings, type SettingsSources } from './settings.ts';

export interface ManagerOptions extends SettingsSources, Pick<SharedReporters, 'dryRun' | 'writesEvents'> {
  /** Its namespace is the guard's home. */
  readonly connection: Connection;
  /** Absent for a guard of its home alone. */
  readonly namespaces?: NamespaceChoice;
  readonly version: string;
  /** Replays its signal to a late subscriber. */
  readonly stop$: Observable<NodeJS.Signals>;
  readonly leaderElect: boolean;
  readonly probes?: Address;
  readonly webhook?: WebhookOptions;
  readonly log: Log;
}

// With the 15 s that a patch may take, two of these stay inside a pod's usual grace period of 30 s.
const CLOSING_STEP = 4 * SECOND;
const MOST_RECONCILES = 64;
// Behind a slow webhook a patch takes many seconds, and no other namespace must wait for that.
const SLOT_HELD_AT_MOST = SECOND;
// A reader that only falls behind in a sweep is no reason to alert.
const STALL_ALERT_AFTER = 3 * SECOND;
const NAMESPACES = 'Namespaces';

/** Runs one process. Resolves after `stop$`, when all that was started has been finished and stored. */
export async function runManager(options: ManagerOptions): Promise<void> {
  const { connection, namespaces, stop$, log } = options;
  const { logger } = log;
  const home = connection.namespace;
  const election = options.leaderElect
    ? new Election(connection, `${hostname()}_${randomBytes(4).toString('hex')}`)
    : undefined;
  const health = new WatchHealth();
  const process = createProcess(options, election, health);
  const { guarded, alerts, starting, draining } = process;

  let [started, stopping] = [false, false];
  const stopped = firstValueFrom(stop$.pipe(tap(() => (stopping = true))));
  const webhook = options.webhook && (await serveWebhook(options.webhook, process));
  const whyNotReady = (): string[] => {
    if (stopping) return ['stopping'];
    if (!namespaces) return ownReadiness(health, guarded.get(home), process.servesWebhook);
    // A guard of many is ready once it has tried each of them. After that, no namespace's trouble counts.
    if (!started) return ['starting', ...health.problems];
    const answersReviews =
      webhook && [...guarded.values()].some((each) => each.isCovered() && each.canJudge());
    return answersReviews ? [] : health.problems;
  };
  if (options.probes) await serveProbes(options.probes, whyNotReady, process);
  logStart(options);

  const names$ = chosenNamespaces(connection, namespaces, health).pipe(takeUntil(stop$), shareReplay(1));
  // Subscribed after the namespaces, which are by then known to be starting.
  const ready$ = defer(() => {
    const own = guarded.get(home);
    return namespaces || !own
      ? names$.pipe(
          take(1),
          switchMap(() => starting.none()),
        )
      : allSynced(health, own.health);
  }).pipe(
    takeUntil(stop$),
    tap(() => {
      started = true;
      logger.info(
        { event: 'ready' },
        namespaces ? `Guarding ${count(guarded.size, 'namespace')}.` : 'All watches are synced.',
      );
    }),
  );
  const reporter = new Reporter(home, process);
  const own$ = merge(
    health.outcomes(),
    merge(followSettings(options, process), logConditions(log)).pipe(trackConditions()),
  );
  const end$ = new Subject<void>();
  const running = lastValueFrom(
    merge(
      own$.pipe(tap((outcome) => reporter.accept(outcome))),
      alerts.resending(),
      webhook?.followCertificate() ?? EMPTY,
      forEachNamespace(names$, (name, released$) => serveNamespace(name, released$, process)),
      ready$,
    ).pipe(takeUntil(end$)),
    { defaultValue: undefined },
  );
  const campaign = election && campaignFor(election, health, logger).subscribe();

  const closing = async (what: string, step: Promise<unknown> | undefined): Promise<void> => {
    const failure = await Promise.race([
      step?.then(() => undefined, messageOf),
      sleep(CLOSING_STEP, 'no answer in time'),
    ]);
    if (failure) logger.warn({ event: 'stop-incomplete' }, `The guard could not ${what}: ${failure}`);
  };
  const shutDown = async (signal: NodeJS.Signals): Promise<void> => {
    await Promise.all([
      firstValueFrom(draining.none()).then(() => {
        campaign?.unsubscribe();
        return closing('release its Lease', election?.resign());
      }),
      webhook?.linger(signal).then(() => closing('answer its open admission reviews', webhook.drain())),
    ]);
    const events = Promise.all([...guarded.values()].flatMap((each) => each.reporter.events?.flush() ?? []));
    await Promise.all([closing('write its Events', events), closing('send its alerts', alerts.close())]);
    end$.next();
  };
  await Promise.all([running, stopped.then(shutDown)]);
  logger.info({ event: 'stopped' }, 'Stopped.');
}

function createProcess(
  options: ManagerOptions,
  election: Election | undefined,
  health: WatchHealth,
): Process {
  const { connection, namespaces, settings, stop$, log, version, dryRun, writesEvents } = options;
  const { client, namespace: home } = connection;
  const { logger } = log;
  // Without an election, the only replica leads.
  const leading$ = (election?.leading$ ?? new BehaviorSubject(true)).pipe(takeUntil(stop$));
  const isLeading = (): boolean => election?.isLeading() ?? true;
  const guarded = new Map<string, Guarded>();
  const metrics = new Metrics({
    version,
    home,
    byNamespace: namespaces !== undefined,
    isLeading,
    health,
    scopes: guarded,
  });
  return {
    client,
    home,
    config$: new BehaviorSubject(settings.config),
    leadership: { isElected: election !== undefined, leading$, isLeading },
    discovery: discoveryFor(client),
    servesWebhook: options.webhook !== undefined,
    shared: namespaces && { home, takeSlot: reconcileSlots(), pool: new MemoryPool() },
    seesChoice: () => !namespaces || 'names' in namespaces || health.isSynced(NAMESPACES),
    log,
    logger,
    metrics,
    alerts: new Dispatcher(logger, (...delivery) => metrics.countDelivery(...delivery)),
    dryRun,
    writesEvents,
    guarded,
    starting: new Pending(),
    draining: new Pending(),
  };
}

function reconcileSlots(): () => Promise<() => void> {
  const slots = new Semaphore(MOST_RECONCILES);
  return async () => {
    await slots.acquire();
    const free = once(() => {
      clearTimeout(overdue);
      slots.release();
    });
    const overdue = setTimeout(free, SLOT_HELD_AT_MOST);
    return free;
  };
}

function chosenNamespaces(
  { client, namespace }: Connection,
  choice: NamespaceChoice | undefined,
  health: WatchHealth,
): Observable<ReadonlySet<string>> {
  if (!choice || 'names' in choice) return of(new Set(choice?.names ?? [namespace]));
  return health.track(
    NAMESPACES,
    watchNamespaces(client, choice.selector, (event) => health.reportEvent(NAMESPACES, event)),
  );
}

function logStart({ connection: { namespace }, namespaces, settings, version, log }: ManagerOptions): void {
  const { mode, kinds } = settings.config;
  const many =
    namespaces &&
    ('names' in namespaces ? shortList(namespaces.names) : `the namespaces with ${namespaces.text}`);
  const where = many ? `${many}, from "${namespace}"` : `"${namespace}"`;
  log.logger.info(
    { event: 'started', version, namespace, mode, kinds },
    `Guarding ${kinds.join(', ')} in ${where}, in ${mode} mode.`,
  );
}

function campaignFor(election: Election, health: WatchHealth, logger: Logger): Observable<unknown> {
  const announce = (leading: boolean): void =>
    logger.info(
      { event: leading ? 'leading' : 'standby' },
      leading ? 'This replica is the leader.' : 'This replica is on standby.',
    );
  return merge(
    election.problem$.pipe(tap((problem) => health.report('the Lease', problem))),
    election.leading$.pipe(distinctUntilChanged(), tap(announce)),
    election.campaign(),
  );
}

/** Why a guard of one namespace should get no traffic. Empty when it is ready. */
function ownReadiness(own: WatchHealth, home: Guarded | undefined, servesWebhook: boolean): string[] {
  if (!home) return ['starting'];
  // An unready replica leaves the webhook's Service, so the writes that it can still judge would pass too.
  if (servesWebhook && home.canJudge()) return [];
  const problems = [...home.health.problems, ...own.problems];
  return problems.length === 0 && home.isLoading() ? ['its stored state is not read yet'] : problems;
}

/** Fires each time that the last of these watches becomes synced. */
function allSynced(...healths: WatchHealth[]): Observable<unknown> {
  return merge(...healths.map(({ changes$ }) => changes$)).pipe(
    // A change of role or of kinds ends one watch just before it starts the next.
    auditTime(0),
    map(() => healths.every(({ problems }) => problems.length === 0)),
    distinctUntilChanged(),
    filter(Boolean),
  );
}

function logConditions({ stalled$ }: Log): Observable<Status> {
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
