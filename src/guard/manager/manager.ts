import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import {
  BehaviorSubject,
  defer,
  distinctUntilChanged,
  EMPTY,
  firstValueFrom,
  lastValueFrom,
  merge,
  of,
  shareReplay,
  Subject,
  switchMap,
  take,
  takeUntil,
  tap,
  type Observable,
} from 'rxjs';
import { Dispatcher } from '../reporting/alerts/dispatcher.ts';
import type { Reload } from '../../config/file.ts';
import { discoveryFor } from '../controller/discovery.ts';
import { MemoryPool } from '../controller/memory.ts';
import { messageOf } from '../../errors.ts';
import type { Connection } from '../../kube/client.ts';
import { Election } from '../../kube/election.ts';
import { watchNamespaces, type NamespaceChoice } from '../../kube/namespaces.ts';
import { trackConditions } from '../outcomes/conditions.ts';
import { WatchHealth } from '../outcomes/watch-health.ts';
import type { Log } from '../reporting/log.ts';
import { Metrics } from '../reporting/metrics.ts';
import { probeServer } from '../reporting/probes.ts';
import { count, shortList } from '../../text/phrases.ts';
import { SECOND } from '../../time.ts';
import { listen, type Address } from './listen.ts';
import { forEachNamespace } from './for-each-namespace.ts';
import { serveNamespace, type Guarded, type Process } from './namespaces.ts';
import { Pending } from './pending.ts';
import { allSynced, ownReadiness, sharedReadiness } from './readiness.ts';
import { Reporter, type ReporterOptions } from './reporters.ts';
import { followSettings, type Settings } from './settings.ts';
import { reconcileSlots } from './slots.ts';
import { logConditions } from './stalled-log.ts';
import { serveWebhook, type WebhookOptions } from './webhook.ts';

export interface ManagerOptions extends ReporterOptions {
  /** Its namespace is the guard's home. */
  readonly connection: Connection;
  /** Absent for a guard of its home alone. */
  readonly namespaces?: NamespaceChoice;
  readonly version: string;
  readonly settings: Settings;
  readonly reloads$: Observable<Reload<Settings>>;
  /** Replays its signal to a late subscriber. */
  readonly stop$: Observable<NodeJS.Signals>;
  readonly leaderElect: boolean;
  readonly probes?: Address;
  readonly webhook?: WebhookOptions;
  readonly log: Log;
}

// With the 15 s that a patch may take, two of these stay inside a pod's usual grace period of 30 s.
const CLOSING_STEP = 4 * SECOND;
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
  const { guarded, reporters, starting, draining } = process;

  let [started, stopping] = [false, false];
  const stopped = firstValueFrom(stop$.pipe(tap(() => (stopping = true))));
  const webhook = options.webhook && (await serveWebhook(options.webhook, process));
  const whyNotReady = (): string[] => {
    if (stopping) return ['stopping'];
    const servesWebhook = webhook !== undefined;
    return namespaces
      ? sharedReadiness(health, started, servesWebhook)
      : ownReadiness(health, guarded.get(home), servesWebhook);
  };
  if (options.probes)
    await listen(probeServer(reporters.metrics.registry, whyNotReady), 'probes', options.probes, logger);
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
  const reporter = new Reporter(home, reporters);
  const own$ = merge(
    health.outcomes(),
    merge(followSettings(options, process), logConditions(log)).pipe(trackConditions()),
  );
  const end$ = new Subject<void>();
  const running = lastValueFrom(
    merge(
      own$.pipe(tap((outcome) => reporter.accept(outcome))),
      reporters.alerts.resending(),
      webhook?.certificates$ ?? EMPTY,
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
    await Promise.all([
      closing('write its Events', events),
      closing('send its alerts', reporters.alerts.close()),
    ]);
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
  const {
    connection: { client, namespace: home },
    namespaces,
    settings,
    stop$,
    log,
    version,
    dryRun,
    writesEvents,
  } = options;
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
  const alerts = new Dispatcher(home, logger, (receiver, { result }, amount) =>
    metrics.countDelivery(receiver, result, amount),
  );
  return {
    client,
    config$: new BehaviorSubject(settings.config),
    leadership: { leading$, isLeading },
    discovery: discoveryFor(client),
    servesWebhook: options.webhook !== undefined,
    shared: namespaces && { home, takeSlot: reconcileSlots(), pool: new MemoryPool() },
    seesChoice: () => !namespaces || 'names' in namespaces || health.isSynced(NAMESPACES),
    log,
    reporters: { home, logger, metrics, alerts, dryRun, writesEvents },
    guarded,
    starting: new Pending(),
    draining: new Pending(),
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
