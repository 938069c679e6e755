import type { Writable } from 'node:stream';
import { levels, pino, stdTimeFunctions, type Logger } from 'pino';
import { BehaviorSubject, firstValueFrom, map, merge, type Observable } from 'rxjs';
import { MEBIBYTE } from '../../files.ts';
import { severityOf, type Outcome, type ValueLog } from '../outcomes/outcome.ts';
import { objectId } from '../../objects/subject.ts';
import { printable, printableLines } from '../../text/escape.ts';
import { count } from '../../text/phrases.ts';

export type LogFormat = 'json' | 'pretty';

const STALLED_AFTER = 250;
// Past this, lines that nothing waits for are dropped, so that a reader who has left cannot fill the memory.
const MOST_WAITING = 8 * MEBIBYTE;

/** The log. It never blocks the process: what a pipe cannot take waits in memory. */
export class Log implements ValueLog {
  readonly logger: Logger;
  readonly stalled$ = new BehaviorSubject(false);
  private lastWrite = Promise.resolve(true);
  private recording = false;
  private dropped = 0;
  private stallTimer?: NodeJS.Timeout;

  constructor(
    private readonly output: Writable,
    format: LogFormat,
    { showsNamespaces = false } = {},
  ) {
    const render =
      format === 'pretty' ? (line: string): string => prettyLines(line, showsNamespaces) : printableLines;
    this.logger = pino(
      { base: undefined, timestamp: stdTimeFunctions.isoTime },
      { write: (line) => this.write(render(line)) },
    );
  }

  get stalled(): boolean {
    return this.stalled$.value;
  }

  record(fields: object, message: string, giveUp$: Observable<unknown>): Promise<boolean> {
    this.recording = true;
    this.logger.info(fields, message);
    this.recording = false;
    return this.flush(giveUp$);
  }

  /** Whether every line so far has left the process. */
  flush(giveUp$: Observable<unknown>): Promise<boolean> {
    if (this.output.writableLength === 0)
      return Promise.resolve(!this.output.errored && !this.output.destroyed);
    return firstValueFrom(merge(this.lastWrite, giveUp$.pipe(map(() => false))));
  }

  private write(line: string): void {
    if (this.output.writableLength > MOST_WAITING && !this.recording) return void this.dropped++;
    this.lastWrite = new Promise((resolve) => {
      this.output.write(line, (error) => {
        resolve(!error);
        this.progressed();
      });
    });
    this.expectProgress();
  }

  private expectProgress(): void {
    if (this.output.writableLength > 0)
      this.stallTimer ??= setTimeout(() => this.stalled$.next(true), STALLED_AFTER);
  }

  private progressed(): void {
    clearTimeout(this.stallTimer);
    this.stallTimer = undefined;
    if (this.stalled) this.stalled$.next(false);
    this.expectProgress();
    if (this.dropped === 0 || this.output.writableLength > 0) return;
    const lines = count(this.dropped, 'line');
    this.dropped = 0;
    this.logger.warn(
      { event: 'log-dropped' },
      `Dropped ${lines} while standard output was blocked. No removed value was among them.`,
    );
  }
}

interface LogRecord {
  readonly level: number;
  readonly time: string;
  readonly namespace?: string;
  readonly msg: string;
  readonly next?: string;
  readonly annotations?: readonly { key: string; value?: string }[];
}

/** The sentence, and under it the removed values and the next step. The other fields only repeat it. */
function prettyLines(line: string, showsNamespace: boolean): string {
  const { level, time, namespace, msg, next, annotations = [] } = JSON.parse(line) as LogRecord;
  const margin = `${new Date(time).toTimeString().slice(0, 8)} ${levels.labels[level]?.toUpperCase().padEnd(6)}`;
  const details = [
    ...annotations.map(({ key, value = '' }) => `${key} = ${JSON.stringify(value)}`),
    ...(next ? [next] : []),
  ];
  return [
    margin + (showsNamespace && namespace ? `${namespace}: ${msg}` : msg),
    ...details.map((detail) => ' '.repeat(margin.length) + detail),
  ]
    .map((text) => `${printable(text)}\n`)
    .join('');
}

const LEVELS = { info: 'info', warning: 'warn', critical: 'error' } as const;

export function logOutcome(log: Logger, outcome: Outcome): void {
  if (outcome.event === 'warning') log.warn({ event: outcome.name, ...outcome.fields }, outcome.message);
  if (outcome.event === 'watch') {
    const { source, problem } = outcome;
    if (problem) log.warn({ event: 'watch-broken', source }, `Cannot read ${source}: ${problem}`);
    else log.info({ event: 'watch-restored', source }, `Can read ${source} again.`);
  }
  if (!('report' in outcome) || outcome.event === 'withdrawn') return;

  const { type, object, keys, writers, user, owner, effect, summary, next } = outcome.report;
  const status = outcome.event === 'notice' ? undefined : outcome.event;
  const fields = {
    event: type,
    status,
    object: object && objectId(object),
    keys,
    writers,
    user,
    owner,
    effect,
  };
  if (status === 'resolved') log.info(fields, summary);
  else log[LEVELS[severityOf(outcome.report)]]({ ...fields, next }, summary);
}
