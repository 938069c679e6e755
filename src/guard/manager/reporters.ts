import type { Logger } from 'pino';
import type { Dispatcher } from '../reporting/alerts/dispatcher.ts';
import type { NamespaceScope } from '../controller/scope.ts';
import { messageOf } from '../../errors.ts';
import { conditionId, endOf } from '../outcomes/conditions.ts';
import type { Condition, Outcome, Report } from '../outcomes/outcome.ts';
import { logCommand } from '../outcomes/reports.ts';
import { guardCommand } from '../../diagnosis/fixes/sharing.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { EventRecorder } from '../reporting/events.ts';
import { logOutcome } from '../reporting/log.ts';
import type { Metrics } from '../reporting/metrics.ts';
import { configFlags, shellCommand } from '../../text/commands.ts';

/** The reporters that every namespace shares. */
export interface SharedReporters {
  readonly home: string;
  readonly dryRun: boolean;
  readonly writesEvents: boolean;
  readonly logger: Logger;
  readonly metrics: Metrics;
  readonly alerts: Dispatcher;
}

/** Hands one namespace's outcomes to everything that tells people: the log, metrics, Events and alerts. */
export class Reporter {
  events?: EventRecorder;
  private readonly firing = new Map<string, Condition>();
  private readonly reporters: ((outcome: Outcome) => void)[];

  constructor(
    private readonly namespace: string,
    private readonly shared: SharedReporters,
  ) {
    const { logger, metrics, alerts } = shared;
    this.reporters = [
      (outcome) => logOutcome(logger, outcome),
      (outcome) => metrics.accept(outcome, namespace),
      (outcome) => this.events?.accept(outcome),
      (outcome) => alerts.accept(outcome, namespace),
    ];
  }

  /** For a namespace that is taken up. */
  open({ connection, cache }: Pick<NamespaceScope, 'connection' | 'cache'>): void {
    const { metrics, logger, writesEvents } = this.shared;
    metrics.open(this.namespace);
    if (writesEvents)
      this.events = new EventRecorder(
        connection,
        cache,
        (result) => metrics.countResult('events_total', result, this.namespace),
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
    this.tell(outcome.event === 'resolved' ? { ...outcome, report: endOf(outcome) } : outcome);
  }

  /** A reporter that throws must not stop the others, or the patch that it reports. */
  private tell(plain: Outcome): void {
    const outcome = this.complete(plain);
    for (const report of this.reporters) {
      try {
        report(outcome);
      } catch (error) {
        const message = `An outcome could not be reported: ${messageOf(error)}`;
        this.shared.logger.error({ event: 'report-failed' }, message);
      }
    }
  }

  private complete(outcome: Outcome): Outcome {
    const { dryRun } = this.shared;
    if (!('report' in outcome) || !(outcome.report.see ?? dryRun)) return outcome;
    const { summary, next } = outcome.report;
    const command = this.detailsCommand(outcome.report);
    const details = command && ` Details: ${command}`;
    const report = {
      ...outcome.report,
      ...(details && { details, next: next + details }),
      ...(dryRun && { dryRun, summary: `Dry run: ${summary}` }),
    };
    return { ...outcome, report } as Outcome;
  }

  /** Only here is it known where the guard runs, and which namespace the report is for. */
  private detailsCommand({ see, object }: Report): string | undefined {
    const { namespace } = this;
    if (see === 'status') return shellCommand(GUARD_NAME, 'status', '-n', namespace);
    if (see === 'explain')
      return object && guardCommand({ ...object, namespace }, 'explain', ...configFlags());
    return see && logCommand(this.shared.home);
  }

  /** False for news of a condition that `close` has already ended. */
  private track(outcome: Outcome & Condition): boolean {
    const key = conditionId(outcome);
    if (outcome.event === 'resolved' || outcome.event === 'withdrawn') return this.firing.delete(key);
    if (outcome.event === 'changed' && !this.firing.has(key)) return false;
    this.firing.set(key, outcome);
    return true;
  }
}
