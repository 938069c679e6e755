import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import type { Inventory } from '../guard/inventory.ts';
import { SEVERITY_OF, type ObjectReference, type Outcome, type Report } from '../guard/outcomes.ts';
import type { Connection } from '../kube/client.ts';
import { Collection } from '../kube/collection.ts';
import { hasStatus } from '../kube/errors.ts';
import { apiVersionOf, EVENTS } from '../kube/resource.ts';
import { GUARD_NAME } from '../policy/objects.ts';
import { messageOf } from '../text/errors.ts';
import { printable } from '../text/escape.ts';
import { pascalCase } from '../text/phrases.ts';
import { isoTime, SECOND } from '../text/time.ts';
import type { Metrics } from './metrics.ts';

const BURST = 20;
const REFILL_EVERY = 5 * SECOND;
const MOST_SERIES = 500;
const MESSAGE_BYTES = 1024;

/** What does not fit is dropped and not queued, so that a namespace is quiet as soon as a sweep ends. */
class Allowance {
  private left = BURST;
  private at = performance.now();

  spend(): boolean {
    const now = performance.now();
    this.left = Math.min(BURST, this.left + (now - this.at) / REFILL_EVERY);
    this.at = now;
    if (this.left < 1) return false;
    this.left--;
    return true;
  }
}

interface Series {
  name?: string;
  count: number;
}

/** Writes core Events, so that `kubectl describe` tells an object's story. */
export class EventRecorder {
  private readonly events: Collection;
  private readonly series = new Map<string, Series>();
  /** Apart, so that a sweep of removals cannot crowd out a fight. */
  private readonly allowances = { Normal: new Allowance(), Warning: new Allowance() };
  private writing: Promise<void> = Promise.resolve();
  private waiting = 0;
  private lastProblem?: string;

  constructor(
    connection: Connection,
    private readonly inventory: Inventory,
    private readonly metrics: Metrics,
    private readonly log: Logger,
  ) {
    this.events = new Collection(connection.client, EVENTS, connection.namespace);
  }

  accept(outcome: Outcome): void {
    if (outcome.event !== 'notice' && outcome.event !== 'firing') return;
    const { report } = outcome;
    const { object } = report;
    if (!object) return;

    const key = `${object.uid} ${report.type} ${report.keys?.slice(0, 5).join()}`;
    const series = this.series.get(key) ?? { count: 0 };
    series.count++;
    const type = SEVERITY_OF[report.type] === 'info' ? 'Normal' : 'Warning';
    if (this.waiting >= 2 * BURST || !this.allowances[type].spend())
      return this.metrics.countEvent('dropped');

    this.series.delete(key);
    this.series.set(key, series);
    if (this.series.size > MOST_SERIES) this.series.delete(this.series.keys().next().value ?? key);
    this.waiting++;
    this.writing = this.writing.then(() => this.write(series, type, object, report));
  }

  async flush(): Promise<void> {
    await this.writing;
  }

  private async write(series: Series, type: string, object: ObjectReference, report: Report): Promise<void> {
    const now = isoTime(Date.now()).replace(/\.\d+/, '');
    const latest = {
      count: series.count,
      lastTimestamp: now,
      message: clipped(printable(`${report.summary} ${report.next}`)),
    };
    try {
      if (!(series.name && (await this.repeat(series.name, latest)))) {
        const resource = this.inventory.guards(object.type);
        const { namespace } = this.events;
        const name = `${GUARD_NAME}.${randomBytes(8).toString('hex')}`;
        await this.events.create({
          metadata: { name },
          involvedObject: {
            apiVersion: resource && apiVersionOf(resource),
            kind: object.type.kind,
            namespace,
            name: object.name,
            uid: object.uid,
          },
          reason: `Annotation${pascalCase(report.type)}`,
          type,
          source: { component: GUARD_NAME },
          firstTimestamp: now,
          ...latest,
        });
        series.name = name;
      }
      this.metrics.countEvent('written');
    } catch (error) {
      this.metrics.countEvent('failed');
      if (this.lastProblem !== messageOf(error)) this.log.warn({ event: 'event-failed' }, messageOf(error));
      this.lastProblem = messageOf(error);
    }
    this.waiting--;
  }

  /** False if the Event has expired. */
  private async repeat(name: string, latest: object): Promise<boolean> {
    try {
      await this.events.patch(name, latest, { metadataOnly: true });
      return true;
    } catch (error) {
      if (hasStatus(error, 404)) return false;
      throw error;
    }
  }
}

function clipped(message: string): string {
  const { read } = new TextEncoder().encodeInto(message, new Uint8Array(MESSAGE_BYTES));
  return message.slice(0, read);
}
