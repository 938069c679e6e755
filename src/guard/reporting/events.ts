import { randomBytes } from 'node:crypto';
import { pascalCase } from 'es-toolkit';
import type { Logger } from 'pino';
import type { Cache } from '../controller/cache.ts';
import { messageOf } from '../../errors.ts';
import type { Connection } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import { apiVersionOf, EVENTS } from '../../kube/resource.ts';
import { severityOf, type ObjectReference, type Outcome, type Report } from '../outcomes/outcome.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { objectId } from '../../objects/subject.ts';
import { printable } from '../../text/escape.ts';
import { isoSeconds, SECOND } from '../../time.ts';

const BURST = 20;
const REFILL_EVERY = 5 * SECOND;
// Past these, the repeats on one object share a write, and leave the allowance to other objects.
const PROMPT_REPEATS = 5;
const LATER_REPEATS_EVERY = 15 * SECOND;
const MOST_WAITING = 60;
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

/** One Event and its repeats. */
interface Series {
  readonly object: ObjectReference;
  readonly resolved: boolean;
  readonly allowance: Allowance;
  readonly firstAt: number;
  lastAt: number;
  report: Report;
  count: number;
  /** Set once it is stored. */
  name?: string;
  queuedAt: number;
  /** A write is on its way, and will carry the count as it is then. */
  due?: 'queued' | NodeJS.Timeout;
}

/** Writes core Events, so that `kubectl describe` tells an object's story. */
export class EventRecorder {
  private readonly events: ResourceClient;
  private readonly series = new Map<string, Series>();
  /** Apart, so that a sweep of removals cannot crowd out a fight, nor a start's findings a removal. */
  private readonly allowances = {
    warnings: new Allowance(),
    changes: new Allowance(),
    rest: new Allowance(),
  };
  private writing: Promise<void> = Promise.resolve();
  private waiting = 0;
  private lastProblem?: string;

  constructor(
    connection: Connection,
    private readonly cache: Pick<Cache, 'get' | 'resourceOf'>,
    private readonly count: (result: 'written' | 'dropped' | 'failed') => void,
    private readonly log: Logger,
  ) {
    this.events = new ResourceClient(connection.client, EVENTS, connection.namespace);
  }

  accept(outcome: Outcome): void {
    if (!('report' in outcome) || outcome.event === 'withdrawn') return;
    const { event } = outcome;
    // A series outlives its object, and needs few of what may be thousands of keys.
    const report = { ...outcome.report, keys: outcome.report.keys?.slice(0, 5), writers: undefined };
    const { object } = report;
    if (!object) return;
    const resolved = event === 'resolved';
    const serious = severityOf(report) !== 'info';
    if (resolved && !(serious && this.cache.get(objectId(object))?.subject.uid === object.uid)) return;

    const key = `${object.uid} ${report.type} ${resolved} ${report.keys?.join()}`;
    const now = Date.now();
    const known = this.series.get(key);
    if (known) {
      Object.assign(known, { report, lastAt: now, count: known.count + 1 });
      this.remember(key, known);
      return this.repeat(known);
    }
    const allowance =
      this.allowances[serious && !resolved ? 'warnings' : event === 'notice' ? 'changes' : 'rest'];
    const series = { object, resolved, allowance, report, firstAt: now, lastAt: now, count: 1, queuedAt: 0 };
    if (this.enqueue(series)) this.remember(key, series);
  }

  async flush(): Promise<void> {
    for (const series of this.series.values()) {
      if (typeof series.due !== 'object') continue;
      clearTimeout(series.due);
      this.enqueue(series);
    }
    await this.writing;
  }

  private remember(key: string, series: Series): void {
    this.series.delete(key);
    this.series.set(key, series);
    if (this.series.size > MOST_SERIES) this.series.delete(this.series.keys().next().value ?? key);
  }

  private repeat(series: Series): void {
    if (series.due) return;
    const wait =
      series.count > PROMPT_REPEATS ? series.queuedAt + LATER_REPEATS_EVERY - performance.now() : 0;
    if (wait > 0) series.due = setTimeout(() => this.enqueue(series), wait).unref();
    else this.enqueue(series);
  }

  private enqueue(series: Series): boolean {
    const admitted = this.waiting < MOST_WAITING && series.allowance.spend();
    series.due = admitted ? 'queued' : undefined;
    if (!admitted) {
      this.count('dropped');
      return false;
    }
    series.queuedAt = performance.now();
    this.waiting++;
    this.writing = this.writing.then(() => this.write(series));
    return true;
  }

  private async write(series: Series): Promise<void> {
    series.due = undefined;
    const { report, count, lastAt, resolved, name } = series;
    const text = resolved ? report.summary : `${report.summary} ${report.next}`;
    const latest = {
      count,
      lastTimestamp: isoSeconds(lastAt),
      message: clipped(printable(text), printable(report.details ?? '')),
    };
    try {
      if (!(name && (await this.update(name, latest)))) series.name = await this.create(series, latest);
      this.count('written');
      this.lastProblem = undefined;
    } catch (error) {
      this.count('failed');
      // The API server's message names the Event, which differs each time.
      const problem = messageOf(error).replace(/\.[0-9a-f]{16}\b/g, '');
      if (problem !== this.lastProblem)
        this.log.warn({ event: 'event-failed' }, `Could not write an Event: ${problem}`);
      this.lastProblem = problem;
    }
    this.waiting--;
  }

  private async create({ object, report, resolved, firstAt }: Series, latest: object): Promise<string> {
    const resource = this.cache.resourceOf(object.type);
    const name = `${GUARD_NAME}.${randomBytes(8).toString('hex')}`;
    await this.events.create({
      metadata: { name },
      involvedObject: {
        apiVersion: resource && apiVersionOf(resource),
        kind: object.type.kind,
        namespace: this.events.namespace,
        name: object.name,
        uid: object.uid,
      },
      reason: `Annotation${pascalCase(report.type)}${resolved ? 'Resolved' : ''}`,
      type: resolved || severityOf(report) === 'info' ? 'Normal' : 'Warning',
      source: { component: GUARD_NAME },
      reportingComponent: GUARD_NAME,
      firstTimestamp: isoSeconds(firstAt),
      ...latest,
    });
    return name;
  }

  /** False if the Event has expired. */
  private async update(name: string, latest: object): Promise<boolean> {
    try {
      await this.events.patch(name, latest, { metadataOnly: true });
      return true;
    } catch (error) {
      if (hasStatus(error, 404)) return false;
      throw error;
    }
  }
}

/** The command at the end outlives the cut. */
function clipped(message: string, details: string): string {
  if (Buffer.byteLength(message) <= MESSAGE_BYTES) return message;
  const ending = `…${Buffer.byteLength(details) <= MESSAGE_BYTES / 2 ? details : ''}`;
  const room = new Uint8Array(MESSAGE_BYTES - Buffer.byteLength(ending));
  return message.slice(0, new TextEncoder().encodeInto(message, room).read) + ending;
}
