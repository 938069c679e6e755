// The package's index also loads its cluster, gateway and process collectors: 2 MiB and 25 ms for each start.
import { uniq } from 'es-toolkit';
import Counter from 'prom-client/lib/counter.js';
import Gauge from 'prom-client/lib/gauge.js';
import Histogram from 'prom-client/lib/histogram.js';
import Registry from 'prom-client/lib/registry.js';
import type { NamespaceScope } from '../controller/scope.ts';
import { CONDITIONS, NOTICES, type AdmissionResult, type Outcome } from '../outcomes/outcome.ts';
import type { WatchHealth } from '../outcomes/watch-health.ts';
import { SECOND } from '../../time.ts';

const PREFIX = 'annotation_guard_';

/** The label of each series that a namespace starts with, and the values that it takes. */
const SERIES = {
  notices: ['type', Object.keys(NOTICES)],
  conditions: ['type', Object.keys(CONDITIONS)],
  patches: ['result', ['applied', 'dry-run', 'conflict', 'failed']],
  admissions: ['result', ['passed', 'changed', 'dry-run', 'audited', 'invalid', 'error']],
  events: ['result', ['written', 'dropped', 'failed']],
} as const;

type Labels = Record<string, string>;
type Sample = [Labels, number];
type Named = { name: string; help: string; labelNames: string[]; registers: Registry[] };
type Gauged = Pick<NamespaceScope, 'cache' | 'health'> & { readonly queueDepth: () => number };

export interface MetricsOptions {
  readonly version: string;
  /** The namespace in which the process runs. What concerns no other is counted for it. */
  readonly home: string;
  /** Whether series carry a `namespace` label. One guard for one namespace gets that label from Prometheus. */
  readonly byNamespace: boolean;
  readonly isLeading: () => boolean;
  /** The watches of the process itself. */
  readonly health: WatchHealth;
  readonly scopes: ReadonlyMap<string, Gauged>;
}

/** Label values come from closed sets, the configuration or a namespace's name, never from an object. */
export class Metrics {
  readonly registry = new Registry();
  private readonly notices: Counter;
  private readonly keys: Counter;
  private readonly patches: Counter;
  private readonly fights: Counter;
  private readonly watchErrors: Counter;
  private readonly admissions: Counter;
  private readonly events: Counter;
  private readonly conditions: Gauge;
  private readonly removalTime: Histogram;
  private readonly reloads = new Counter(
    this.named('config_reloads_total', 'Configuration reloads.', 'result'),
  );
  private readonly dropped = new Counter(
    this.named(
      'alerts_dropped_total',
      'Alerts dropped by a full queue or refused by the receiver.',
      'receiver',
    ),
  );
  private readonly deliveries = new Counter(
    this.named('alert_deliveries_total', 'Requests to alert receivers.', 'receiver', 'result'),
  );
  /** For each namespace, the sources that have a series of errors. */
  private readonly failedSources = new Map<string, Set<string>>();

  constructor(private readonly options: MetricsOptions) {
    const { version, home, health, scopes, isLeading } = options;
    const named = (name: string, help: string, ...labels: string[]): Named =>
      this.named(name, help, ...Object.keys(this.labels(home)), ...labels);
    this.notices = new Counter(
      named('outcomes_total', 'Removals, preventions, tags, restores and attempted deletions.', 'type'),
    );
    this.keys = new Counter(named('keys_total', 'Annotation keys in those outcomes.', 'type'));
    this.patches = new Counter(named('patches_total', 'Patches of guarded objects.', 'result'));
    this.fights = new Counter(named('fights_total', 'Fights that have started.'));
    this.watchErrors = new Counter(named('watch_errors_total', 'Failed lists and watches.', 'source'));
    this.admissions = new Counter(named('admissions_total', 'Admission reviews.', 'result'));
    this.events = new Counter(
      named('events_total', 'Kubernetes Events written, dropped or failed.', 'result'),
    );
    this.conditions = new Gauge(named('conditions', 'Conditions that are firing.', 'type'));
    this.removalTime = new Histogram({
      ...named('removal_duration_seconds', 'Time from a watch event to the completed patch.'),
      buckets: [0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60],
    });

    const perNamespace = (read: (scope: Gauged) => number) => (): Sample[] =>
      uniq([home, ...scopes.keys()]).map((namespace) => {
        const scope = scopes.get(namespace);
        return [this.labels(namespace), scope ? read(scope) : 0];
      });
    collected(
      named('queue_depth', 'Objects that wait to be reconciled.'),
      perNamespace(({ queueDepth }) => queueDepth()),
    );
    collected(
      named('objects', 'Objects in the cache.'),
      perNamespace(({ cache }) => cache.size),
    );
    collected(named('watch_up', '1 if the watch is synced.', 'source'), () =>
      [[home, { health }] as const, ...scopes].flatMap(([namespace, scope]) =>
        [...scope.health.synced].map(([source, synced]): Sample => [
          this.labels(namespace, { source }),
          Number(synced),
        ]),
      ),
    );
    // Its last value outlives the process, so a rule can tell which namespaces a dead guard had.
    collected(
      named('guarded_timestamp_seconds', 'The current time, for each namespace that is guarded.'),
      () => [...scopes.keys()].map((namespace) => [this.labels(namespace), Math.round(Date.now() / SECOND)]),
    );
    collected(this.named('build_info', 'The running version.', 'version'), () => [[{ version }, 1]]);
    this.gauge('leader', '1 if this replica is the leader.', () => Number(isLeading()));
    this.gauge('resident_memory_bytes', 'Resident memory of the process.', () => process.memoryUsage.rss());
    for (const result of ['accepted', 'refused']) this.reloads.inc({ result }, 0);
    // Says where the pods are, and so the log.
    if (options.byNamespace) this.registry.setDefaultLabels({ home });
    this.open(home);
  }

  /** Starts a namespace's series at zero, so that its first event shows as an increase. */
  open(namespace: string): void {
    for (const [metric, labels] of this.seriesOf(namespace)) metric.inc(labels, 0);
  }

  /** Removes the series of a namespace that is no longer guarded. */
  close(namespace: string): void {
    if (namespace === this.options.home) return;
    for (const [metric, labels] of this.seriesOf(namespace)) metric.remove(labels);
    for (const source of this.failedSources.get(namespace) ?? [])
      this.watchErrors.remove(this.labels(namespace, { source }));
    this.failedSources.delete(namespace);
    this.removalTime.remove(this.labels(namespace));
  }

  accept(outcome: Outcome, namespace: string): void {
    const labels = (more?: Labels): Labels => this.labels(namespace, more);
    switch (outcome.event) {
      case 'notice':
        this.notices.inc(labels({ type: outcome.report.type }));
        this.keys.inc(labels({ type: outcome.report.type }), outcome.report.keys?.length ?? 0);
        if (outcome.latency !== undefined) this.removalTime.observe(labels(), outcome.latency / SECOND);
        return;
      case 'firing':
        if (outcome.report.type === 'fight') this.fights.inc(labels());
        return this.conditions.inc(labels({ type: outcome.report.type }));
      case 'resolved':
      case 'withdrawn':
        return this.conditions.dec(labels({ type: outcome.report.type }));
      case 'patch':
        return this.patches.inc(labels({ result: outcome.result }));
      case 'watch':
        this.failedSources.set(
          namespace,
          (this.failedSources.get(namespace) ?? new Set<string>()).add(outcome.source),
        );
        return this.watchErrors.inc(labels({ source: outcome.source }), outcome.problem ? 1 : 0);
      case 'reload':
        return this.reloads.inc({ result: outcome.accepted ? 'accepted' : 'refused' });
      default:
    }
  }

  /** Starts a receiver's series at zero, so that its first failure shows as an increase. */
  expectReceiver(receiver: string): void {
    this.dropped.inc({ receiver }, 0);
    for (const result of ['delivered', 'retry', 'rejected']) this.deliveries.inc({ receiver, result }, 0);
  }

  countDelivery(receiver: string, result: string, alerts: number): void {
    if (result !== 'dropped') this.deliveries.inc({ receiver, result });
    if (result === 'dropped' || result === 'rejected') this.dropped.inc({ receiver }, alerts);
  }

  countEvent(result: (typeof SERIES.events)[1][number], namespace: string): void {
    this.events.inc(this.labels(this.guarded(namespace), { result }));
  }

  countAdmission(result: AdmissionResult, namespace = ''): void {
    this.admissions.inc(this.labels(this.guarded(namespace), { result }));
  }

  gauge(name: string, help: string, read: () => number): void {
    collected(this.named(name, help), () => [[{}, read()]]);
  }

  /** A forged review, or an Event that ends after its namespace is released, must not start a series. */
  private guarded(namespace: string): string {
    return this.options.scopes.has(namespace) ? namespace : this.options.home;
  }

  private seriesOf(namespace: string): [Counter | Gauge, Labels][] {
    const each = (
      metric: Counter | Gauge,
      [label, values]: readonly [string, readonly string[]],
    ): [Counter | Gauge, Labels][] =>
      values.map((value) => [metric, this.labels(namespace, { [label]: value })]);
    return [
      [this.fights, this.labels(namespace)],
      ...each(this.notices, SERIES.notices),
      ...each(this.keys, SERIES.notices),
      ...each(this.conditions, SERIES.conditions),
      ...each(this.patches, SERIES.patches),
      ...each(this.admissions, SERIES.admissions),
      ...each(this.events, SERIES.events),
    ];
  }

  private labels(namespace: string, more: Labels = {}): Labels {
    return this.options.byNamespace ? { namespace, ...more } : more;
  }

  private named(name: string, help: string, ...labelNames: string[]): Named {
    return { name: PREFIX + name, help, labelNames, registers: [this.registry] };
  }
}

/** A gauge that is read afresh for each scrape. */
function collected(named: Named, read: () => Sample[]): void {
  new Gauge({
    ...named,
    collect(): void {
      this.reset();
      for (const [labels, value] of read()) this.set(labels, value);
    },
  });
}
