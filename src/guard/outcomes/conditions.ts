import { Observable, type OperatorFunction } from 'rxjs';
import type { Condition, Outcome, Status } from './outcome.ts';
import { ResolveDelay } from './resolve-delay.ts';

/**
 * Announces how each status differs from the last one of its scope, and lets other outcomes through. When the
 * source ends, as a leader's term does, it withdraws what still fires: the next leader raises what still holds.
 */
export function trackConditions(): OperatorFunction<Outcome | Status, Outcome> {
  return (outputs$) =>
    new Observable((subscriber) => {
      const scopes = new Map<string, Condition[]>();
      const delay = new ResolveDelay();

      const store = (scope: string, conditions: Condition[]): void => {
        if (conditions.length > 0) scopes.set(scope, conditions);
        else scopes.delete(scope);
      };
      const resolveLate = (condition: Condition): void => {
        const { scope } = condition;
        store(
          scope,
          (scopes.get(scope) ?? []).filter((each) => each !== condition),
        );
        subscriber.next({ event: 'resolved', ...condition });
      };

      const update = ({ scope, reports, keep = [] }: Status): void => {
        const before = scopes.get(scope) ?? [];
        const after = reports.flatMap((report) => {
          if (!report) return [];
          delay.hold(scope, report.type);
          const earlier = before.find((condition) => condition.report.type === report.type);
          // A receiver that heard of it at a higher severity must hear of its end.
          const severity = earlier?.report.severity ?? report.severity;
          const condition: Condition = {
            scope,
            report: { ...report, severity },
            since: earlier?.since ?? Date.now(),
          };
          if (!earlier) subscriber.next({ event: 'firing', ...condition });
          else if (earlier.report.summary !== report.summary)
            subscriber.next({ event: 'changed', ...condition });
          return condition;
        });
        for (const condition of before) {
          const { type } = condition.report;
          if (after.some(({ report }) => report.type === type)) continue;
          if (keep.includes(type) || delay.postpone(scope, type, () => resolveLate(condition)))
            after.push(condition);
          else subscriber.next({ event: 'resolved', ...condition });
        }
        store(scope, after);
      };

      const subscription = outputs$.subscribe({
        next: (output) => {
          if (output.event === 'status') return update(output);
          if (output.event === 'notice' && output.entry?.action === 'removed')
            delay.forget(output.entry.object);
          subscriber.next(output);
        },
        error: (error) => subscriber.error(error),
        complete: () => {
          delay.flush();
          for (const condition of [...scopes.values()].flat())
            subscriber.next({ event: 'withdrawn', ...condition });
          subscriber.complete();
        },
      });
      subscription.add(() => delay.flush());
      return subscription;
    });
}
