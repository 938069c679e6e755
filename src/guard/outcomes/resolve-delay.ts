import { MINUTE, SECOND } from '../../time.ts';
import type { ConditionType } from './outcome.ts';

/** These hold while a key is present. An owner that strips the key ends them only until the writer returns. */
const DELAYED: readonly ConditionType[] = ['polluted', 'foreign'];
// Longer than a writer that watches takes to put its key back: kAppNav needs 2 s.
const FIRST_DELAY = 5 * SECOND;
// For a condition that has resolved and fired again. It is longer than the sync period of most operators.
const RETURNING_DELAY = 10 * MINUTE;

/** Keeps a condition from flapping when another tool removes a key that the guard left, and the key comes back. */
export class ResolveDelay {
  private readonly firing = new Map<
    string,
    { delay: number; timer?: NodeJS.Timeout; resolve?: () => void }
  >();
  /** When each condition last resolved after a delay, oldest first. */
  private readonly resolvedAt = new Map<string, number>();

  /** The condition holds now. */
  hold(scope: string, type: ConditionType): void {
    if (!DELAYED.includes(type)) return;
    const id = idOf(scope, type);
    const earlier = this.firing.get(id);
    clearTimeout(earlier?.timer);
    const returned = Date.now() - (this.resolvedAt.get(id) ?? -Infinity) < RETURNING_DELAY;
    this.resolvedAt.delete(id);
    this.firing.set(id, { delay: returned ? RETURNING_DELAY : Math.max(FIRST_DELAY, earlier?.delay ?? 0) });
  }

  /** The condition no longer holds. If this returns true, `resolve` is called later, unless it holds again first. */
  postpone(scope: string, type: ConditionType, resolve: () => void): boolean {
    const id = idOf(scope, type);
    const entry = this.firing.get(id);
    if (!entry) return false;
    entry.resolve = resolve;
    entry.timer ??= setTimeout(() => {
      this.firing.delete(id);
      this.remember(id);
      entry.resolve?.();
    }, entry.delay);
    return true;
  }

  /** The guard has removed keys from this object itself. If they come back, that is a fight, with its own alert. */
  forget(scope: string): void {
    for (const id of DELAYED.map((type) => idOf(scope, type))) {
      clearTimeout(this.firing.get(id)?.timer);
      this.firing.delete(id);
    }
  }

  /** Stops the timers, and resolves what was only waiting for one. */
  flush(): void {
    for (const { timer, resolve } of this.firing.values()) {
      clearTimeout(timer);
      resolve?.();
    }
    this.firing.clear();
  }

  private remember(id: string): void {
    const now = Date.now();
    for (const [other, time] of this.resolvedAt) {
      if (now - time < RETURNING_DELAY) break;
      this.resolvedAt.delete(other);
    }
    this.resolvedAt.set(id, now);
  }
}

function idOf(scope: string, type: ConditionType): string {
  return `${type} ${scope}`;
}
