import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import { Dispatcher } from '../../src/guard/reporting/alerts/dispatcher.ts';
import { destinations } from './samples.ts';

export const SLACK = { type: 'slack', urlEnv: 'SLACK_URL' };
export const WEBHOOK = { type: 'webhook', url: 'http://127.0.0.1:1/webhook' };
export const ALERTMANAGER = { type: 'alertmanager', urls: ['http://127.0.0.1:1'] };

export const OK = { result: 'delivered', detail: 'HTTP 200' };
export const BUSY = { result: 'retry', detail: 'HTTP 503' };
export const HANG = new Promise(() => undefined);

export const seconds = (amount) => vi.advanceTimersByTimeAsync(amount * 1000);

/** A dispatcher on a virtual clock that starts at zero. `answer` stands in for the network. */
export function dispatching(receivers, answer = () => OK) {
  vi.useFakeTimers({ now: 0 });
  const requests = [];
  const log = [];
  let dropped = 0;
  const dispatcher = new Dispatcher(
    pino({}, { write: (line) => log.push(JSON.parse(line)) }),
    (_receiver, result, alerts) => (dropped += ['dropped', 'rejected'].includes(result) ? alerts : 0),
    async (endpoint, batch) => {
      const request = { ...batch, at: Date.now() / 1000, path: endpoint.url.pathname };
      requests.push(request);
      return answer(request, requests.length);
    },
  );
  const configure = (next) =>
    dispatcher.configure(destinations(next, { SLACK_URL: 'http://127.0.0.1:1/slack' }));
  configure(receivers);
  const resending = dispatcher.resending().subscribe();
  onTestFinished(() => {
    resending.unsubscribe();
    vi.useRealTimers();
  });
  return {
    requests,
    log,
    configure,
    close: () => dispatcher.close(),
    accept: (...outcomes) => outcomes.forEach((outcome) => dispatcher.accept(outcome, 'shop')),
    acceptFrom: (namespace, outcome) => dispatcher.accept(outcome, namespace),
    dropped: () => dropped,
    /** What one receiver was sent, as "status type name". */
    told: (path = '') =>
      requests
        .filter((request) => request.path.includes(path))
        .flatMap(({ alerts }) =>
          alerts.map(({ status, type, object }) => `${status} ${type} ${object.name}`),
        ),
  };
}
