import http from 'node:http';
import https from 'node:https';
import { GUARD_NAME } from '../../../objects/objects.ts';
import { SECOND } from '../../../time.ts';
import type { Batch } from './alert.ts';
import type { Endpoint } from './receiver.ts';

export interface Reply {
  readonly result: 'delivered' | 'retry' | 'rejected';
  /** A status or an error code. Messages and bodies can repeat a secret URL, so they are never kept. */
  readonly detail: string;
  readonly retryAfter?: number;
}

const DEADLINE = 10 * SECOND;
const SILENCE = `no answer in ${DEADLINE / SECOND} s`;

/** One attempt. It never throws, and follows no redirect. */
export async function post(endpoint: Endpoint, batch: Batch): Promise<Reply> {
  try {
    const response = await send(endpoint, batch);
    const reply = replyTo(response);
    const reason = reply.result === 'delivered' ? undefined : await reasonIn(response, endpoint.reasons);
    response.destroy();
    return reason ? { ...reply, detail: `${reply.detail} ${reason}` } : reply;
  } catch (error) {
    const { code = 'no answer' } = error as NodeJS.ErrnoException;
    return { result: 'retry', detail: code === 'ABORT_ERR' ? SILENCE : code };
  }
}

function send(endpoint: Endpoint, batch: Batch): Promise<http.IncomingMessage> {
  const { body, headers } = endpoint.request(batch);
  const options = {
    method: 'POST',
    signal: AbortSignal.timeout(DEADLINE),
    // Messages are too rare to keep a connection for.
    headers: {
      'content-type': 'application/json',
      'user-agent': GUARD_NAME,
      connection: 'close',
      ...headers,
    },
  };
  return new Promise((resolve, reject) => {
    (endpoint.url.protocol === 'https:' ? https : http)
      .request(endpoint.url, options, resolve)
      .on('error', reject)
      .end(body);
  });
}

function replyTo({ statusCode = 0, headers }: http.IncomingMessage): Reply {
  const detail = `HTTP ${statusCode}`;
  if (statusCode >= 200 && statusCode < 300) return { result: 'delivered', detail };
  if (statusCode !== 408 && statusCode !== 429 && statusCode < 500) return { result: 'rejected', detail };
  const header = headers['retry-after'] ?? '';
  const retryAfter = /^\d+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - Date.now();
  return { result: 'retry', detail, retryAfter: retryAfter > 0 ? retryAfter : undefined };
}

function reasonIn(response: http.IncomingMessage, reasons?: readonly string[]): Promise<string | undefined> {
  return new Promise((resolve) => {
    if (!reasons) return resolve(undefined);
    response
      .once('data', (chunk: Buffer) => resolve(reasons.find((reason) => reason === chunk.toString().trim())))
      .once('close', () => resolve(undefined));
  });
}

const ADVICE: [RegExp, string][] = [
  [/^HTTP 3/, 'The guard follows no redirect: give the final URL.'],
  [/^HTTP 40[13]/, 'Check the credentials.'],
  [/^HTTP (404|405|410)/, 'Check the URL, and that it has not been revoked.'],
  [/^HTTP 429/, 'It is rate limiting the guard.'],
  [/^(ENOTFOUND|EAI_AGAIN)/, 'Its host name does not resolve.'],
  [/^ECONNREFUSED/, 'Nothing listens at its address.'],
  [/^(no answer|ETIMEDOUT|E(HOST|NET)UNREACH)/, 'Check that it runs, and that no NetworkPolicy blocks it.'],
  [/^(EPROTO|ERR_SSL_WRONG_VERSION)/, 'Check that it speaks TLS on that port.'],
  [/SELF_SIGNED|^UNABLE_TO_/, 'Name the file of its CA in NODE_EXTRA_CA_CERTS.'],
  [/CERT/, 'Its certificate is out of date, or for another name.'],
];

/** The answer as a sentence, with the likely fix. */
export function describeReply(detail: string): string {
  const advice = ADVICE.find(([pattern]) => pattern.test(detail))?.[1];
  return advice ? `${detail}. ${advice}` : `${detail}.`;
}
