import {
  concat,
  defer,
  EMPTY,
  exhaustMap,
  finalize,
  first,
  ignoreElements,
  interval,
  of,
  repeat,
  Subject,
  takeUntil,
  takeWhile,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import { backoff } from '../../../kube/backoff.ts';
import { HOUR, SECOND } from '../../../time.ts';
import type { Alert } from './alert.ts';
import type { Reply } from './post.ts';
import { AlertQueue, MOST_QUEUED, type Batch } from './queue.ts';
import type { Endpoint } from './receiver.ts';

export type Post = (endpoint: Endpoint, batch: Batch) => Promise<Reply>;

export type Delivery = Reply | { readonly result: 'dropped'; readonly detail: string };

const GATHER = SECOND;
// Slack takes about one message a second.
const SHORTEST_PAUSE = SECOND;
const FIRST_PAUSE = 2 * SECOND;
const SERIOUS_PAUSE = 4 * SECOND;
// A message that a receiver chokes on must not hold up the rest for ever.
const GIVE_UP_AFTER = HOUR;

/** Groups, paces and retries the alerts for one endpoint. Nothing here can make a caller wait. */
export class Channel {
  private readonly queue: AlertQueue;
  private readonly arrivals$ = new Subject<void>();
  /** The batch that has left the queue, and the request for it if one is open. */
  private current?: { readonly batch: Batch; request?: Promise<Reply> };
  /** Doubles with each message while alerts keep coming, so that a long burst makes few. */
  private pause = 0;
  private quietSince = 0;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly post: Post,
    private readonly report: (delivery: Delivery, alerts: number) => void,
  ) {
    this.queue = new AlertQueue(endpoint.forgets ?? false);
  }

  offer(alert: Alert): void {
    if (!this.queue.add(alert)) this.overflow(1);
    this.arrivals$.next();
  }

  overflow(alerts: number): void {
    this.drop(alerts, `more than ${MOST_QUEUED} alerts are queued`);
  }

  run(): Observable<never> {
    const message$ = defer(() => concat(this.deliver(this.take()), this.rest()));
    const burst$ = defer(() => {
      if (Date.now() - this.quietSince > this.endpoint.longestPause) this.pause = 0;
      return concat(
        timer(GATHER),
        message$.pipe(repeat({ delay: () => (this.queue.size > 0 ? of(0) : EMPTY) })),
      );
    }).pipe(finalize(() => (this.quietSince = Date.now())));
    return this.arrivals$.pipe(
      exhaustMap(() => burst$),
      ignoreElements(),
    );
  }

  /** After `run`: one last attempt at what is left, for a guard that stops or a receiver that is taken out. */
  flush(within: number): Observable<never> {
    const rest = this.current ? [this.current] : [];
    while (this.queue.size > 0) rest.push({ batch: this.take() });
    let unsent = rest.reduce((sum, { batch }) => sum + batch.alerts.length, 0);

    const attempts = rest.map(({ batch, request }) =>
      defer(() => request ?? this.post(this.endpoint, batch)).pipe(
        tap((reply) => {
          if (reply.result !== 'retry') unsent -= batch.alerts.length;
          this.report(reply, batch.alerts.length);
        }),
      ),
    );
    return concat(...attempts).pipe(
      takeUntil(timer(within)),
      tap({ complete: () => unsent > 0 && this.drop(unsent, 'the last attempt failed') }),
      ignoreElements(),
    );
  }

  private take(): Batch {
    return this.queue.take(this.endpoint.mostPerRequest);
  }

  private deliver(batch: Batch): Observable<unknown> {
    const current: NonNullable<Channel['current']> = (this.current = { batch });
    let last: Reply | undefined;
    const settle = (): void => {
      this.current = undefined;
      if (last?.result === 'delivered') return;
      this.queue.noteDropped(batch.dropped);
      if (last?.result === 'rejected') this.queue.noteDropped(batch.alerts.length);
      else this.drop(batch.alerts.length, 'it has failed for an hour');
    };
    return defer(() => (current.request = this.post(this.endpoint, batch))).pipe(
      tap((reply) => {
        current.request = undefined;
        this.report((last = reply), batch.alerts.length);
      }),
      repeat({
        delay: (failures) => timer(Math.max(SHORTEST_PAUSE, backoff(failures + 3, last?.retryAfter))),
      }),
      takeWhile(({ result }) => result === 'retry'),
      takeUntil(timer(GIVE_UP_AFTER)),
      tap({ complete: settle }),
    );
  }

  /** The wait after a message. What arrives meanwhile can shorten it. */
  private rest(): Observable<unknown> {
    const { queue, endpoint } = this;
    const isOver = (waited: number): boolean =>
      waited >= this.pause ||
      queue.size >= Math.min(endpoint.mostPerRequest, MOST_QUEUED / 2) ||
      (waited >= SERIOUS_PAUSE && queue.holdsSeriousCondition);
    this.pause = Math.min(endpoint.longestPause, this.pause * 2 || FIRST_PAUSE);
    return interval(SHORTEST_PAUSE).pipe(first((tick) => isOver((tick + 1) * SHORTEST_PAUSE)));
  }

  private drop(alerts: number, detail: string): void {
    this.queue.noteDropped(alerts);
    this.report({ result: 'dropped', detail }, alerts);
  }
}
