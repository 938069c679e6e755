import { randomUUID } from 'node:crypto';
import {
  concat,
  defer,
  EMPTY,
  exhaustMap,
  ignoreElements,
  of,
  repeat,
  Subject,
  takeWhile,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import { backoff } from '../kube/backoff.ts';
import { SECOND } from '../text/time.ts';
import type { Alert } from './alert.ts';
import type { Reply } from './post.ts';
import type { Endpoint } from './receiver.ts';

export type Post = (
  endpoint: Endpoint,
  alerts: readonly Alert[],
  delivery: string,
) => Promise<Reply> | Observable<Reply>;

export type Delivery = Reply | { readonly result: 'dropped' };

export const MOST_QUEUED = 2000;
// The first wait gathers a burst. The second keeps a long one to a few messages, well under Slack's one a second.
const GATHER = SECOND;
const BETWEEN_MESSAGES = 4 * SECOND;

/** The queue in front of one endpoint. Nothing here can make a caller wait. */
export class Channel {
  /** By id for an endpoint that only needs the latest state, else in order of arrival. */
  private readonly queue = new Map<string | number, Alert>();
  private readonly arrivals$ = new Subject<void>();
  private sequence = 0;
  private inFlight: readonly Alert[] = [];

  constructor(
    private readonly endpoint: Endpoint,
    private readonly post: Post,
    private readonly report: (delivery: Delivery, alerts: number) => void,
  ) {}

  offer(alert: Alert): void {
    const key = this.endpoint.forgets ? alert.id : this.sequence++;
    if (this.queue.size >= MOST_QUEUED && !this.queue.has(key)) {
      this.report({ result: 'dropped' }, 1);
      if (alert.severity === 'info') return;
      const [oldest] = this.queue.keys();
      const [leastUrgent] = [...this.queue].find(([, each]) => each.severity === 'info') ?? [oldest];
      this.queue.delete(leastUrgent ?? key);
    }
    this.queue.set(key, alert);
    this.arrivals$.next();
  }

  run(): Observable<never> {
    const pause = (): number => (this.queue.size >= this.endpoint.mostPerRequest ? 0 : BETWEEN_MESSAGES);
    const round$ = concat(
      defer(() => this.deliver(this.take())),
      defer(() => timer(pause())),
    );
    const drain$ = concat(
      timer(GATHER),
      round$.pipe(repeat({ delay: () => (this.queue.size > 0 ? of(0) : EMPTY) })),
    );
    return this.arrivals$.pipe(
      exhaustMap(() => drain$),
      ignoreElements(),
    );
  }

  /** One last attempt at what is left, for a guard that stops or a receiver that is no longer configured. */
  flush(): Observable<unknown> {
    const batches = [this.inFlight];
    while (this.queue.size > 0) batches.push(this.take());
    const attempt = (alerts: readonly Alert[]): Observable<Reply> =>
      defer(() => this.post(this.endpoint, alerts, randomUUID())).pipe(
        tap((reply) =>
          this.report(reply.result === 'retry' ? { ...reply, result: 'rejected' } : reply, alerts.length),
        ),
      );
    return concat(...batches.filter((alerts) => alerts.length > 0).map(attempt));
  }

  private take(): Alert[] {
    const batch = [...this.queue].slice(0, this.endpoint.mostPerRequest);
    for (const [key] of batch) this.queue.delete(key);
    return batch.map(([, alert]) => alert);
  }

  private deliver(alerts: readonly Alert[]): Observable<unknown> {
    const delivery = randomUUID();
    let retryAfter: number | undefined;
    this.inFlight = alerts;
    return defer(() => this.post(this.endpoint, alerts, delivery)).pipe(
      tap((reply) => {
        this.report(reply, alerts.length);
        retryAfter = reply.retryAfter;
        if (reply.result !== 'retry') this.inFlight = [];
      }),
      repeat({ delay: (failures) => timer(Math.max(SECOND, backoff(failures + 2, retryAfter))) }),
      takeWhile(({ result }) => result === 'retry'),
    );
  }
}
