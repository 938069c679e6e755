/** The life of a condition: when it fires, changes and ends. */
import { isEqual } from 'es-toolkit';
import { Observable, type OperatorFunction } from 'rxjs';
import { ALLOWLIST_NAME } from '../../config/namespaces.ts';
import { objectLabel } from '../../objects/subject.ts';
import { shortList } from '../../text/phrases.ts';
import { MINUTE, SECOND } from '../../time.ts';
import type { Condition, ConditionType, Outcome, Report, Status } from './outcome.ts';

/** These hold while a key is present. An owner that strips the key ends them only until the writer returns. */
const DELAYED: readonly ConditionType[] = ['polluted', 'foreign'];
// Longer than a writer that watches takes to put its key back: kAppNav needs 2 s.
const FIRST_DELAY = 5 * SECOND;
// For a condition that has resolved and fired again. It is longer than the sync period of most operators.
const RETURNING_DELAY = 10 * MINUTE;

/**
 * Announces how each status differs from the last one of its scope, and lets other outcomes through. When the
 * source ends, as a leader's term does, it withdraws what still fires: the next leader raises what still holds.
 */
export function trackConditions(): OperatorFunction<Outcome | Status, Outcome> {
  return (outputs$) =>
    new Observable((subscriber) => {
      const tracker = new Tracker((outcome) => subscriber.next(outcome));
      subscriber.add(() => tracker.end());
      return outputs$.subscribe({
        next: (output) => tracker.accept(output),
        error: (error) => subscriber.error(error),
        complete: () => {
          tracker.end();
          subscriber.complete();
        },
      });
    });
}

interface Firing extends Condition {
  report: Condition['report'];
  /** How long it must have ceased to hold before it resolves, so that it does not flap. */
  delay: number;
  /** Present while that time runs. */
  timer?: NodeJS.Timeout;
}

class Tracker {
  private readonly scopes = new Map<string, Firing[]>();
  /** When each condition last resolved after a delay, oldest first. */
  private readonly resolvedAt = new Map<string, number>();

  constructor(private readonly emit: (outcome: Outcome) => void) {}

  accept(output: Outcome | Status): void {
    if (output.event === 'status') return this.update(output);
    // If keys that the guard has removed come back, that is a fight, with its own alert.
    if (output.event === 'notice' && output.entry?.action === 'removed')
      for (const firing of this.firingIn(output.entry.object)) setDelay(firing, 0);
    this.emit(output);
  }

  end(): void {
    for (const firing of [...this.scopes.values()].flat())
      this.finish(firing.timer ? 'resolved' : 'withdrawn', firing);
  }

  private update({ scope, reports, keep = [] }: Status): void {
    for (const report of reports) if (report) this.hold(scope, report);
    for (const firing of this.firingIn(scope)) {
      const { type } = firing.report;
      if (keep.includes(type) || reports.some((report) => report?.type === type)) continue;
      if (firing.delay === 0) this.finish('resolved', firing);
      else firing.timer ??= setTimeout(() => this.resolveLate(firing), firing.delay);
    }
  }

  private hold(scope: string, report: Condition['report']): void {
    const earlier = this.firingIn(scope).find((each) => each.report.type === report.type);
    // A summary names only the first keys.
    const isNews = earlier?.report.summary !== report.summary || !isEqual(earlier.report.keys, report.keys);
    const firing = earlier ?? { scope, since: Date.now(), report, delay: 0 };
    // A receiver that heard of it at a higher severity must hear of its end.
    firing.report = { ...report, severity: firing.report.severity ?? report.severity };
    if (DELAYED.includes(report.type))
      setDelay(firing, this.hasReturned(firing) ? RETURNING_DELAY : firing.delay || FIRST_DELAY);
    if (!earlier) this.scopes.set(scope, this.firingIn(scope).concat(firing));
    if (isNews) this.announce(earlier ? 'changed' : 'firing', firing);
  }

  private hasReturned(firing: Firing): boolean {
    const resolvedAt = this.resolvedAt.get(conditionId(firing)) ?? -Infinity;
    this.resolvedAt.delete(conditionId(firing));
    return Date.now() - resolvedAt < RETURNING_DELAY;
  }

  private resolveLate(firing: Firing): void {
    const now = Date.now();
    for (const [id, time] of this.resolvedAt) {
      if (now - time < RETURNING_DELAY) break;
      this.resolvedAt.delete(id);
    }
    this.resolvedAt.set(conditionId(firing), now);
    this.finish('resolved', firing);
  }

  private finish(event: 'resolved' | 'withdrawn', firing: Firing): void {
    clearTimeout(firing.timer);
    const others = this.firingIn(firing.scope).filter((each) => each !== firing);
    if (others.length > 0) this.scopes.set(firing.scope, others);
    else this.scopes.delete(firing.scope);
    this.announce(event, firing);
  }

  private announce(
    event: 'firing' | 'changed' | 'resolved' | 'withdrawn',
    { scope, since, report }: Firing,
  ): void {
    this.emit({ event, scope, since, report });
  }

  private firingIn(scope: string): readonly Firing[] {
    return this.scopes.get(scope) ?? [];
  }
}

function setDelay(firing: Firing, delay: number): void {
  clearTimeout(firing.timer);
  firing.timer = undefined;
  firing.delay = delay;
}

/** Its identity within a namespace. */
export function conditionId({ report, scope }: Condition): string {
  return `${report.type} ${scope}`;
}

/** Each claims only what is known: a key may be gone, allowed by now, or deleted with its object. */
function describeEnd({ report: { type, object, keys = [] }, scope }: Condition): string {
  const where = object ? objectLabel(object) : scope;
  const what = `${shortList(keys)} on ${where}`;
  const settled = `${what} no longer needs attention`;
  const endings: Record<ConditionType, string> = {
    fight: `the fight over ${what} has ended`,
    conflict: `the conflict over ${what} has ended`,
    polluted: settled,
    foreign: settled,
    lost: settled,
    'tag-pending': `the tag for ${shortList(keys)} is no longer pending`,
    'tag-failed': `the guard no longer fails to tag ${shortList(keys)}`,
    'patch-failed': object ? `patches of ${where} are no longer failing` : `the ${scope} is read again`,
    'unlisted-stopped': 'removals under "unlisted" are no longer stopped',
    'config-refused': `the ${scope === ALLOWLIST_NAME ? "team's allowlist" : scope} is no longer refused`,
    'state-unsaved': 'the guard stores its state again',
    'over-limit': `${object ? where : 'the namespace'} is no longer past a limit`,
    'webhook-bypassed': 'writes are no longer known to bypass the webhook',
    unguarded: 'the namespace is no longer known to be without a guard',
    paused: 'the pause has ended',
    blind: `the guard is no longer failing to read ${scope}`,
    suspended: 'the suspension has ended',
  };
  return endings[type];
}

/** The report for the end of a condition. The original summary would read as if it still held. */
export function endOf(condition: Condition, why = describeEnd(condition)): Report<ConditionType> {
  return { ...condition.report, summary: `Resolved: ${why}.`, next: 'No action is needed.', see: undefined };
}
