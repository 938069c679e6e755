import { groupBy } from 'es-toolkit';
import type { Logger } from 'pino';
import { ignoreElements, interval, tap, type Observable } from 'rxjs';
import { conditionId, endOf } from '../../outcomes/conditions.ts';
import {
  CONFIG_SCOPE,
  SEVERITIES,
  severityOf,
  type Condition,
  type Outcome,
  type Report,
} from '../../outcomes/outcome.ts';
import { objectId } from '../../../objects/subject.ts';
import { count } from '../../../text/phrases.ts';
import { MINUTE } from '../../../time.ts';
import { isPerReplica, toAlert, type Alert } from './alert.ts';
import { Channel, MOST_QUEUED, type Delivery, type Post } from './channel.ts';
import { describeReply, post } from './post.ts';
import { wants } from './receiver.ts';
import type { Destination } from './receivers.ts';

interface Route extends Destination {
  readonly identity: string;
  readonly channel: Channel;
}

type Firing = Condition & { readonly namespace: string };

const RESEND_EVERY = MINUTE;
const SUPERSEDED = 'an alert of a higher severity has taken its place';
const HANDED_OVER = 'this replica no longer reports it. If the problem still exists, the next replica will';

/** Hands each outcome to the receivers that want it. Each has its own queue, so none can hold up another. */
export class Dispatcher {
  private routes: Route[] = [];
  private readonly firing = new Map<string, Firing>();

  constructor(
    private readonly log: Logger,
    private readonly count: (receiver: string, result: Delivery['result'], alerts: number) => void,
    private readonly transport: Post = post,
  ) {}

  /** A receiver that has not changed keeps its queue. A new one is told what is firing. */
  configure(destinations: readonly Destination[]): void {
    const before = this.routes;
    const unclaimed = new Set(before);
    this.routes = destinations.map((destination) => {
      // Without the label, which for an unnamed receiver changes with its place in the list.
      const identity = JSON.stringify([destination.receiver, destination.endpoint.url]);
      const kept = [...unclaimed].find((route) => route.identity === identity);
      if (kept && unclaimed.delete(kept)) return Object.assign(kept, { label: destination.label });
      return this.open(destination, identity);
    });
    for (const { channel } of unclaimed) void channel.close();
    this.repeatFiring(this.routes.filter((route) => !before.includes(route)));
  }

  accept(outcome: Outcome, namespace: string): void {
    if (outcome.event === 'notice' && this.routes.length > 0) {
      const { report } = outcome;
      // To Alertmanager, a notice with the same id takes the place of the last.
      const scope = [report.object && objectId(report.object), report.user, ...(report.keys ?? [])].join();
      return this.offer(this.routes, 'notice', { namespace, report, scope, since: Date.now() });
    }
    if (!('scope' in outcome)) return;
    const { event, report } = outcome;
    const condition = { ...outcome, namespace };
    const key = `${namespace} ${conditionId(outcome)}`;
    const earlier = this.firing.get(key);
    if (event === 'firing' || event === 'changed') this.firing.set(key, condition);
    else this.firing.delete(key);

    if (event === 'withdrawn') return this.withdraw(condition);
    if (event !== 'changed') return this.offer(this.routes, event, condition);
    // To Alertmanager, another severity is another alert.
    const rose = earlier !== undefined && severityOf(earlier.report) !== severityOf(report);
    if (rose) this.offer(this.forgetful(), 'resolved', { ...earlier, report: endOf(earlier, SUPERSEDED) });
    // A new key is news to everyone. New words about the same keys only update what Alertmanager shows.
    this.offer(
      rose || gainsKey(earlier?.report, report) ? this.routes : this.forgetful(),
      'firing',
      condition,
    );
  }

  resending(): Observable<never> {
    return interval(RESEND_EVERY).pipe(
      tap(() => this.repeatFiring(this.forgetful())),
      ignoreElements(),
    );
  }

  /** For a process that stops. */
  async close(): Promise<void> {
    // The next replica may start on the refused configuration, without its receivers or its `allow` entries.
    for (const condition of this.firing.values())
      if (condition.scope !== CONFIG_SCOPE) this.withdraw(condition);
    await Promise.all(this.routes.map(({ channel }) => channel.close()));
  }

  /** The next leader takes a condition over under the same id. Nobody else could end one that names this replica. */
  private withdraw(condition: Firing): void {
    if (isPerReplica(condition.report))
      this.offer(this.routes, 'resolved', { ...condition, report: endOf(condition, HANDED_OVER) });
  }

  private forgetful(): Route[] {
    return this.routes.filter(({ endpoint }) => endpoint.forgets);
  }

  private repeatFiring(routes: readonly Route[]): void {
    if (routes.length === 0) return;
    const rank = ({ report }: Condition): number => SEVERITIES.indexOf(severityOf(report));
    // Conditions can outnumber a queue. Namespaces take turns, and the same ones are left out each time, so none flaps.
    const ranked = Object.values(
      groupBy([...this.firing.values()], (each) => `${rank(each)} ${each.namespace}`),
    )
      .flatMap((peers) => peers.map((condition, place) => ({ condition, place })))
      .sort((one, other) => rank(other.condition) - rank(one.condition) || one.place - other.place)
      .map(({ condition }) => condition);
    for (const route of routes) {
      const wanted = ranked.filter(({ report }) => wants(route.receiver, report));
      for (const condition of wanted.slice(0, MOST_QUEUED)) this.offer([route], 'firing', condition);
      if (wanted.length > MOST_QUEUED) route.channel.overflow(wanted.length - MOST_QUEUED);
    }
  }

  private offer(
    routes: readonly Route[],
    status: Alert['status'],
    { namespace, report, scope, since }: { namespace: string; report: Report; scope: string; since: number },
  ): void {
    let alert: Alert | undefined;
    for (const { receiver, channel } of routes) {
      if (wants(receiver, report))
        channel.offer((alert ??= toAlert(namespace, status, report, scope, since)));
    }
  }

  private open(destination: Destination, identity: string): Route {
    const logDelivery = deliveryLog(this.log);
    const channel = new Channel(destination.endpoint, this.transport, (delivery, alerts) => {
      this.count(route.label, delivery.result, alerts);
      logDelivery(route.label, delivery, alerts);
    });
    const route = { ...destination, identity, channel };
    return route;
  }
}

function gainsKey(before: Report | undefined, after: Report): boolean {
  const known = new Set(before?.keys);
  return after.keys?.some((key) => !known.has(key)) ?? false;
}

/** Logs each trouble of a receiver once, until a message gets through. */
function deliveryLog(log: Logger): (receiver: string, delivery: Delivery, alerts: number) => void {
  const logged = new Set<string>();
  let failing = false;
  return (receiver, { result, detail }, alerts) => {
    if (result === 'delivered') {
      if (failing) log.info({ event: 'delivery-restored', receiver }, `Receiver ${receiver} works again.`);
      failing = false;
      return logged.clear();
    }
    if (logged.has(detail)) return;
    logged.add(detail);
    if (result === 'dropped')
      return log.warn({ event: 'alerts-dropped', receiver }, `Dropping alerts for ${receiver}: ${detail}.`);
    failing = true;
    const fate = result === 'retry' ? 'The guard keeps trying.' : `Dropped ${count(alerts, 'alert')}.`;
    log.warn(
      { event: 'delivery-failed', receiver },
      `Receiver ${receiver} failed: ${describeReply(detail)} ${fate}`,
    );
  };
}
