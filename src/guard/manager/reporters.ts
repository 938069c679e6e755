import type { Logger } from 'pino';
import { Dispatcher } from '../reporting/alerts/dispatcher.ts';
import type { NamespaceScope } from '../controller/scope.ts';
import { messageOf } from '../../errors.ts';
import { endOf } from '../outcomes/endings.ts';
import type { Condition, ConditionType, Outcome, Report } from '../outcomes/outcome.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { EventRecorder } from '../reporting/events.ts';
import { logOutcome } from '../reporting/log.ts';
import { Metrics } from '../reporting/metrics.ts';
import { shellCommand, shellWord } from '../../text/escape.ts';

const ENDS_IN_EXPLAIN = /Details: annotation-guard explain -n \S+ \S+$/;

export interface ReporterOptions {
  readonly dryRun: boolean;
  readonly writesEvents: boolean;
  /** What makes `explain` use the configuration of this guard. */
  readonly configFlags: readonly string[];
}

/** The reporters that every namespace shares. */
export interface SharedReporters extends ReporterOptions {
  readonly home: string;
  readonly logger: Logger;
  readonly metrics: Metrics;
  readonly alerts: Dispatcher;
}

/** Hands one namespace's outcomes to everything that tells people: the log, metrics, Events and alerts. */
export class Reporter {
  events?: EventRecorder;
  private readonly firing = new Map<string, Condition>();

  constructor(
    private readonly namespace: string,
    private readonly shared: SharedReporters,
  ) {}

  /** For a namespace that is taken up. */
  open({ connection, cache }: Pick<NamespaceScope, 'connection' | 'cache'>): void {
    const { metrics, logger, writesEvents } = this.shared;
    metrics.open(this.namespace);
    if (writesEvents)
      this.events = new EventRecorder(
        connection,
        cache,
        (result) => metrics.countEvent(result, this.namespace),
        logger,
      );
  }

  /** For a namespace that is released. No other replica will report on it, so its alerts end. */
  close(): void {
    void this.events?.flush();
    this.events = undefined;
    for (const condition of this.firing.values()) {
      const report = endOf(
        condition,
        'the guard no longer covers this namespace, so the problem may still exist',
      );
      this.tell({ ...condition, event: 'resolved', report });
    }
    this.firing.clear();
    this.shared.metrics.close(this.namespace);
  }

  accept(outcome: Outcome): void {
    if (!('scope' in outcome)) return this.tell(outcome);
    if (!this.track(outcome)) return;
    this.tell({
      ...outcome,
      report: outcome.event === 'resolved' ? endOf(outcome) : this.withCommand(outcome.report),
    });
  }

  /** A reporter that throws must not stop the others, or the patch that it reports. */
  private tell(plain: Outcome): void {
    const { logger, metrics, alerts, dryRun, configFlags } = this.shared;
    const outcome = withConfigFlags(dryRun ? markedAsDryRun(plain) : plain, configFlags);
    for (const reporter of [{ accept: () => logOutcome(logger, outcome) }, metrics, this.events, alerts]) {
      try {
        reporter?.accept(outcome, this.namespace);
      } catch (error) {
        logger.error({ event: 'report-failed' }, `An outcome could not be reported: ${messageOf(error)}`);
      }
    }
  }

  /** Only here is it known where the guard runs, and which namespace the report is for. */
  private withCommand(report: Report<ConditionType>): Report<ConditionType> {
    if (!report.see) return report;
    const command = {
      log: () =>
        shellCommand(
          'kubectl',
          'logs',
          '-n',
          this.shared.home,
          '-l',
          `app.kubernetes.io/name=${GUARD_NAME}`,
          '--tail=200',
        ),
      status: () => shellCommand(GUARD_NAME, 'status', '-n', this.namespace),
    }[report.see]();
    return { ...report, next: `${report.next} Details: ${command}` };
  }

  /** False for news of a condition that `close` has already ended. */
  private track(outcome: Outcome & Condition): boolean {
    const key = `${outcome.report.type} ${outcome.scope}`;
    if (outcome.event === 'resolved' || outcome.event === 'withdrawn') return this.firing.delete(key);
    if (outcome.event === 'changed' && !this.firing.has(key)) return false;
    this.firing.set(key, outcome);
    return true;
  }
}

/** Without the flags, `explain` would give the verdicts of the built-in configuration. */
function withConfigFlags(outcome: Outcome, flags: readonly string[]): Outcome {
  if (!('report' in outcome) || flags.length === 0 || !ENDS_IN_EXPLAIN.test(outcome.report.next))
    return outcome;
  const { report } = outcome;
  return {
    ...outcome,
    report: { ...report, next: `${report.next} ${flags.map(shellWord).join(' ')}` },
  } as Outcome;
}

function markedAsDryRun(outcome: Outcome): Outcome {
  if (!('report' in outcome)) return outcome;
  const { report } = outcome;
  return {
    ...outcome,
    report: { ...report, dryRun: true, summary: `Dry run: ${report.summary}` },
  } as Outcome;
}
