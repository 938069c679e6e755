import { destination, pino, stdTimeFunctions, type DestinationStream, type Logger } from 'pino';
import { SEVERITY_OF, type Outcome } from '../guard/outcomes.ts';
import { objectId } from '../policy/subject.ts';
import { printable, printableLines } from '../text/escape.ts';

export type LogFormat = 'json' | 'pretty';

/** Writes to standard output before it returns. `onBroken` is called when that is no longer possible. */
export async function createLogger(format: LogFormat, onBroken: (error: Error) => void): Promise<Logger> {
  const output = destination({ dest: 1, sync: true }).on('error', onBroken);
  const render = format === 'pretty' ? await prettyLine() : printableLines;
  const stream: DestinationStream = { write: (line) => void output.write(render(line)) };
  return pino({ base: undefined, timestamp: stdTimeFunctions.isoTime }, stream);
}

async function prettyLine(): Promise<(line: string) => string> {
  const { prettyFactory } = (await import('pino-pretty')).default;
  const pretty = prettyFactory({
    colorize: false,
    singleLine: true,
    include: 'time,level,annotations',
    translateTime: 'SYS:HH:MM:ss',
  });
  return (line) => {
    const record = JSON.parse(line) as { msg: string; next?: string };
    const next = record.next ? `    ${printable(record.next)}\n` : '';
    return printableLines(pretty({ ...record, msg: printable(record.msg) })) + next;
  };
}

const LEVELS = { info: 'info', warning: 'warn', critical: 'error' } as const;

export function logOutcome(log: Logger, outcome: Outcome): void {
  if (outcome.event === 'watch') {
    const { source, problem } = outcome;
    if (problem) log.warn({ event: 'watch-broken', source }, `Lost sight of ${source}: ${problem}`);
    else log.info({ event: 'watch-restored', source }, `${source}: in view again.`);
  }
  if (!('report' in outcome) || outcome.event === 'withdrawn') return;

  const { type, object, keys, writers, user, owner, summary, next } = outcome.report;
  const status = outcome.event === 'notice' ? undefined : outcome.event;
  const fields = { event: type, status, object: object && objectId(object), keys, writers, user, owner };
  if (status === 'resolved') log.info(fields, `Resolved: ${summary}`);
  else log[LEVELS[SEVERITY_OF[type]]]({ ...fields, next }, summary);
}
