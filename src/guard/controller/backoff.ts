import { backoff } from '../../kube/backoff.ts';
import { Forbidden, retryAfterOf } from '../../kube/errors.ts';
import type { Report } from '../outcomes/outcome.ts';
import { MINUTE, SECOND } from '../../time.ts';

const QUICK_RETRIES = 10;
// A change of mode is one write to the configuration and one to the Role, in either order.
const ROLE_LAG = 5 * SECOND;

/** The objects whose reconcile has failed, and when each may be tried again. */
export class ObjectBackoff {
  private readonly objects = new Map<
    string,
    { failures: number; since?: number; notBefore?: number; report?: Report<'patch-failed'> }
  >();
  /** The API server has asked every request to wait. */
  private throttledUntil = 0;

  notBefore(id: string): number {
    return Math.max(this.throttledUntil, this.objects.get(id)?.notBefore ?? 0);
  }

  reportOf(id: string): Report<'patch-failed'> | undefined {
    return this.objects.get(id)?.report;
  }

  isFailing(id: string): boolean {
    return this.objects.get(id)?.since !== undefined;
  }

  clear(id: string): void {
    this.objects.delete(id);
  }

  /** Returns the delay before the next try. News of the object may bring that sooner. */
  postpone(id: string): number {
    const earlier = this.objects.get(id);
    const failures = (earlier?.failures ?? 0) + 1;
    this.objects.set(id, { ...earlier, failures });
    // A denial that lasts must not cost a request every few seconds for each object.
    return failures > QUICK_RETRIES ? MINUTE * (0.5 + Math.random() / 2) : backoff(failures);
  }

  /** Returns the delay before the next try. No patch is sent sooner. */
  fail(id: string, report: Report<'patch-failed'>, error: unknown): number {
    const now = Date.now();
    const retryAfter = retryAfterOf(error);
    if (retryAfter > 0) this.throttledUntil = now + backoff(1, retryAfter);
    const delay = this.postpone(id);
    const { failures = 1, since = now, report: earlier } = this.objects.get(id) ?? {};
    const mayPass = error instanceof Forbidden && now - since < ROLE_LAG;
    this.objects.set(id, { failures, since, notBefore: now + delay, report: mayPass ? earlier : report });
    return delay;
  }
}
