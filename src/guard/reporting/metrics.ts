import { mapValues, uniq } from 'es-toolkit';
// The package's index also loads its cluster, gateway and process collectors: 2 MiB and 25 ms for each start.
import Counter from 'prom-client/lib/counter.js';
import Gauge from 'prom-client/lib/gauge.js';
import Histogram from 'prom-client/lib/histogram.js';
import Registry from 'prom-client/lib/registry.js';
import type { NamespaceScope } from '../controller/scope.ts';
import { CONDITIONS, NOTICES, type Outcome } from '../outcomes/outcome.ts';
import type { WatchHealth } from '../outcomes/watch-health.ts';
import { SECOND } from '../../time.ts';

const PREFIX = 'annotation_guard_';

/** What is counted for each namespace: the help text, the label, and the values whose series start at zero. */
const COUNTED = {
  outcomes_total: [
    'Removals, preventions, tags, restores and attempted deletions.',
    'type',
    Object.keys(NOTICES),
  ],
  keys_total: ['Annotation keys in those outcomes.', 'type', Object.keys(NOTICES)],
  patches_total: ['Patches of guarded objects.', 'result', ['applied', 'dry-run', 'conflict', 'failed']],
  fights_total: ['Fights that have started.', undefined, ['']],
  watch_errors_total: ['Failed lists and watches.', 'source', []],
  admissions_total: [
    'Admission reviews.',
    'result',
    ['passed', 'changed', 'dry-run', 'audited', 'invalid', 'error'],
  ],
  events_total: ['Kubernetes Events written, dropped or failed.', 'result', ['written', 'dropped', 'failed']],
  conditions: ['Conditions that are firing.', 'type', Object.keys(CONDITIONS)],
} as const;

type Counted = keyof typeof COUNTED;

const FIRST_SERIES = Object.entries(COUNTED).flatMap(([name, [, , values]]) =>
  values.map((value) => [name as Counted, value] as const),
);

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
  private readonly counted: Record<Counted, Counter | Gauge>;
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
  /** The sources that have a series of errors in some namespace. */
  private readonly failedSources = new Set<string>();

  constructor(private readonly options: MetricsOptions) {
    const { version, home, health, scopes, isLeading } = options;
    const named = (name: string, help: string, ...labels: string[]): Named =>
      this.named(name, help, ...Object.keys(this.labels(home)), ...labels);
    this.counted = mapValues(COUNTED, ([help, label], name) => {
      const Metric = name.endsWith('_total') ? Counter : Gauge;
      return new Metric(label ? named(name, help, label) : named(name, help));
    });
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
          this.labels(namespace, 'source', source),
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
    for (const [name, value] of FIRST_SERIES) this.add(name, namespace, value, 0);
  }

  /** Removes the series of a namespace that is no longer guarded. */
  close(namespace: string): void {
    if (namespace === this.options.home) return;
    const errors = [...this.failedSources].map((source) => ['watch_errors_total', source] as const);
    for (const [name, value] of [...FIRST_SERIES, ...errors])
      this.counted[name].remove(this.labels(namespace, COUNTED[name][1], value));
    this.removalTime.remove(this.labels(namespace));
  }

  accept(outcome: Outcome, namespace: string): void {
    switch (outcome.event) {
      case 'notice':
        this.add('outcomes_total', namespace, outcome.report.type);
        this.add('keys_total', namespace, outcome.report.type, outcome.report.keys?.length ?? 0);
        if (outcome.latency !== undefined)
          this.removalTime.observe(this.labels(namespace), outcome.latency / SECOND);
        return;
      case 'firing':
        if (outcome.report.type === 'fight') this.add('fights_total', namespace);
        return this.add('conditions', namespace, outcome.report.type);
      case 'resolved':
      case 'withdrawn':
        return this.add('conditions', namespace, outcome.report.type, -1);
      case 'patch':
        return this.add('patches_total', namespace, outcome.result);
      case 'watch':
        this.failedSources.add(outcome.source);
        return this.add('watch_errors_total', namespace, outcome.source, outcome.problem ? 1 : 0);
      default:
    }
  }

  countReload(result: 'accepted' | 'refused'): void {
    this.reloads.inc({ result });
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

  /** A forged review, or an Event that ends after its namespace is released, must not start a series. */
  countResult(name: 'admissions_total' | 'events_total', result: string, namespace = ''): void {
    const { scopes, home } = this.options;
    this.add(name, scopes.has(namespace) ? namespace : home, result);
  }

  gauge(name: string, help: string, read: () => number): void {
    collected(this.named(name, help), () => [[{}, read()]]);
  }

  private add(name: Counted, namespace: string, value?: string, amount = 1): void {
    this.counted[name].inc(this.labels(namespace, COUNTED[name][1], value), amount);
  }

  private labels(namespace: string, label?: string, value = ''): Labels {
    const labels: Labels = this.options.byNamespace ? { namespace } : {};
    if (label) labels[label] = value;
    return labels;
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
