import {
  ignoreElements,
  interval,
  lastValueFrom,
  merge,
  takeUntil,
  tap,
  timer,
  type Observable,
  type Subscription,
} from 'rxjs';
import type { Logger } from 'pino';
import type { Condition, Outcome, Report } from '../guard/outcomes.ts';
import { objectId } from '../policy/subject.ts';
import { count } from '../text/phrases.ts';
import { MINUTE, SECOND } from '../text/time.ts';
import { toAlert, type Alert } from './alert.ts';
import { Channel, MOST_QUEUED, type Delivery } from './channel.ts';
import { post } from './post.ts';
import { wants } from './receiver.ts';
import type { Destination } from './receivers.ts';

interface Route extends Destination {
  readonly identity: string;
  readonly channel: Channel;
  readonly subscription: Subscription;
}

export type OnDelivery = (receiver: string, delivery: Delivery, alerts: number) => void;

const RESEND_EVERY = MINUTE;
const FLUSH_FOR = 3 * SECOND;

/** Hands each outcome to the receivers that want it. Each has its own queue, so none can hold up another. */
export class Dispatcher {
  private routes: Route[] = [];
  private readonly firing = new Map<string, Condition>();

  constructor(
    private readonly namespace: string,
    private readonly log: Logger,
    private readonly onDelivery: OnDelivery,
  ) {}

  /** A receiver that has not changed keeps its queue. A new one is told what is firing. */
  configure(destinations: readonly Destination[]): void {
    const before = this.routes;
    this.routes = destinations.map((destination) => {
      const identity = JSON.stringify([destination.label, destination.receiver]);
      return before.find((route) => route.identity === identity) ?? this.open(destination, identity);
    });
    void this.close(before.filter((route) => !this.routes.includes(route)));
    this.repeatFiring(this.routes.filter((route) => !before.includes(route)));
  }

  accept(outcome: Outcome): void {
    if (outcome.event === 'notice') {
      const { report } = outcome;
      return this.offer(
        this.routes,
        'notice',
        report,
        report.object ? objectId(report.object) : '',
        Date.now(),
      );
    }
    if (!('scope' in outcome)) return;
    const { event, report, scope, since } = outcome;
    const key = `${report.type} ${scope}`;
    if (event === 'firing' || event === 'changed') this.firing.set(key, outcome);
    else this.firing.delete(key);

    if (event === 'changed') this.offer(this.forgetful(), 'firing', report, scope, since);
    else if (event !== 'withdrawn') this.offer(this.routes, event, report, scope, since);
  }

  resending(): Observable<never> {
    return interval(RESEND_EVERY).pipe(
      tap(() => this.repeatFiring(this.forgetful())),
      ignoreElements(),
    );
  }

  async close(routes = this.routes): Promise<void> {
    for (const { subscription } of routes) subscription.unsubscribe();
    const flushed$ = merge(...routes.map(({ channel }) => channel.flush())).pipe(takeUntil(timer(FLUSH_FOR)));
    await lastValueFrom(flushed$, { defaultValue: undefined });
  }

  private forgetful(): Route[] {
    return this.routes.filter(({ endpoint }) => endpoint.forgets);
  }

  private repeatFiring(routes: readonly Route[]): void {
    if (routes.length === 0) return;
    const conditions = [...this.firing.values()];
    // Reported foreign keys can outnumber a queue. They go last, so that they are the ones left out.
    const ranked = conditions.toSorted(
      (one, other) => Number(one.report.type === 'foreign') - Number(other.report.type === 'foreign'),
    );
    for (const route of routes) {
      const wanted = ranked.filter(({ report }) => wants(route.receiver, report.type));
      for (const { report, scope, since } of wanted.slice(0, MOST_QUEUED))
        this.offer([route], 'firing', report, scope, since);
      if (wanted.length > MOST_QUEUED)
        this.onDelivery(route.label, { result: 'dropped' }, wanted.length - MOST_QUEUED);
    }
  }

  private offer(
    routes: readonly Route[],
    status: Alert['status'],
    report: Report,
    scope: string,
    since: number,
  ): void {
    let alert: Alert | undefined;
    for (const { receiver, channel } of routes) {
      if (wants(receiver, report.type))
        channel.offer((alert ??= toAlert(this.namespace, status, report, scope, since)));
    }
  }

  private open(destination: Destination, identity: string): Route {
    const { label, endpoint } = destination;
    let lastProblem: string | undefined;
    const channel = new Channel(endpoint, post, (delivery, alerts) => {
      this.onDelivery(label, delivery, alerts);
      if (delivery.result === 'dropped') return;
      const problem = delivery.result === 'delivered' ? undefined : `${delivery.result} ${delivery.detail}`;
      if (problem && problem !== lastProblem) {
        const fate =
          delivery.result === 'retry' ? 'The guard keeps trying.' : `${count(alerts, 'alert')} dropped.`;
        this.log.warn(
          { event: 'delivery-failed', receiver: label },
          `Receiver ${label} failed: ${delivery.detail}. ${fate}`,
        );
      }
      lastProblem = problem;
    });
    return { ...destination, identity, channel, subscription: channel.run().subscribe() };
  }
}
