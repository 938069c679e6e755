import http from 'node:http';
import https from 'node:https';
import { GUARD_NAME } from '../policy/objects.ts';
import { SECOND } from '../text/time.ts';
import type { Alert } from './alert.ts';
import type { Endpoint } from './receiver.ts';

export interface Reply {
  readonly result: 'delivered' | 'retry' | 'rejected';
  /** A status or an error code. Messages and bodies can repeat a secret URL, so they are never kept. */
  readonly detail: string;
  readonly retryAfter?: number;
}

const DEADLINE = 10 * SECOND;

/** One attempt. It never throws, and follows no redirect. */
export function post(endpoint: Endpoint, alerts: readonly Alert[], delivery: string): Promise<Reply> {
  const failed = ({ code = 'no answer' }: NodeJS.ErrnoException): Reply => ({
    result: 'retry',
    detail: code === 'ABORT_ERR' ? `no answer in ${DEADLINE / SECOND} s` : code,
  });
  return new Promise<Reply>((resolve, reject) => {
    const { body, headers } = endpoint.request(alerts, delivery);
    const options = {
      method: 'POST',
      agent: false,
      signal: AbortSignal.timeout(DEADLINE),
      headers: { 'content-type': 'application/json', 'user-agent': GUARD_NAME, ...headers },
    };
    (endpoint.url.protocol === 'https:' ? https : http)
      .request(endpoint.url, options, (response) => {
        resolve(replyTo(response));
        response.destroy();
      })
      .on('error', reject)
      .end(body);
  }).catch(failed);
}

function replyTo({ statusCode = 0, headers }: http.IncomingMessage): Reply {
  const detail = `HTTP ${statusCode}`;
  if (statusCode >= 200 && statusCode < 300) return { result: 'delivered', detail };
  if (statusCode !== 408 && statusCode !== 429 && statusCode < 500) return { result: 'rejected', detail };
  const header = headers['retry-after'] ?? '';
  const retryAfter = /^\d+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - Date.now();
  return { result: 'retry', detail, retryAfter: retryAfter > 0 ? retryAfter : undefined };
}
