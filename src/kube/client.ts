import http from 'node:http';
import type { Readable } from 'node:stream';
import type { V1Status } from '@kubernetes/client-node';
import { attempt, Semaphore } from 'es-toolkit';
import { UserError } from '../errors.ts';
import { GUARD_NAME } from '../objects/objects.ts';
import { truncate } from '../text/phrases.ts';
import { SECOND } from '../time.ts';
import { Credentials, type Access } from './credentials.ts';
import { ApiError, hasStatus, silence, unreachable } from './errors.ts';
import { loadKubeConfig, namespaceOf, type ClusterOptions } from './kubeconfig.ts';

export interface ApiRequest {
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly accept?: string;
  readonly contentType?: string;
  readonly body?: unknown;
  /** How long the link may stay silent. */
  readonly deadline?: number;
  readonly signal?: AbortSignal;
  /** The list or the watch of an informer, of which thousands may start at once. */
  readonly background?: boolean;
  /** Told the length of the body as it grows. What it throws ends the request. */
  readonly onLength?: (characters: number) => void;
}

export type ApiResponse = Readable &
  Pick<http.IncomingMessage, 'statusCode' | 'headers'> & { complete?: boolean };

// Longer than the 10 s for which an admission webhook may hold a write by default.
const DEFAULT_DEADLINE = 15 * SECOND;
// More than one namespace has informers, and few enough to leave the API server to patches and to the Lease.
const MOST_STARTING = 12;
// One removal has fewer requests in flight. A sweep has none for a moment whenever its answers come together.
const BURST = { from: 6, outlastsBy: 100 };
// The HTTP/2 error code. Node's table of them would load the module for every guard.
const REFUSED_STREAM = 7;
// Each connection takes at least one of the reads that start together, so this many tries serve them all.
const MOST_REFUSALS = MOST_STARTING;

export interface Connection {
  readonly client: Client;
  readonly namespace: string;
}

/** Who uses a client. A shared guard serves many namespaces, and starts their informers in turn. */
export type Use = 'command' | 'guard' | 'shared guard';

export function connect(
  options: ClusterOptions,
  environment: NodeJS.ProcessEnv,
  use: Use = 'command',
): Connection {
  const config = loadKubeConfig(options, environment);
  const credentials = new Credentials(
    config,
    (context) => loadKubeConfig({ ...options, context }, environment),
    environment,
  );
  return {
    client: new Client(credentials, use, options.requestTimeout),
    namespace: namespaceOf(options, config),
  };
}

/** Single requests, in JSON. Retrying is for callers, who know whether it is safe. */
export class Client {
  /** Whether the informers use HTTP/2. */
  isMultiplexed = false;
  readonly shared: boolean;
  private inFlight = 0;
  private burstEnds = 0;
  private readonly starting = new Semaphore(MOST_STARTING);

  constructor(
    private readonly credentials: Credentials,
    private readonly use: Use = 'command',
    private readonly deadline = DEFAULT_DEADLINE,
  ) {
    this.shared = use === 'shared guard';
  }

  async json<T>(request: ApiRequest): Promise<T> {
    const text = await this.bodyOf(await this.open(request), request);
    try {
      return JSON.parse(text) as T;
    } catch {
      throw new UserError(
        `${this.credentials.server} did not answer in JSON. Check that it is an API server.`,
      );
    }
  }

  /** Resolves with a successful response, whose body the caller reads. */
  async open(request: ApiRequest): Promise<ApiResponse> {
    if (!this.shared || !request.background) return this.authenticated(request);
    await this.starting.acquire();
    return this.authenticated(request).finally(() => this.starting.release());
  }

  private async authenticated(request: ApiRequest): Promise<ApiResponse> {
    const access = this.credentials.current();
    try {
      return await this.send(request, await access);
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
      this.credentials.renew(access);
      return this.send(request, await this.credentials.current());
    }
  }

  private async send(request: ApiRequest, access: Access): Promise<ApiResponse> {
    const answer =
      access.http2?.isOffered && this.prefersHttp2(request)
        ? this.exchangeOverHttp2(request, access)
        : this.exchange(request, access);
    this.inFlight++;
    const response = await answer.finally(() => this.inFlight--);
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;

    const body = await this.bodyOf(response, { signal: request.signal });
    const seconds = Number(response.headers['retry-after']);
    const message =
      status === 401 ? `the API server refused the credentials (401). ${this.credentials.cure}` : undefined;
    throw new ApiError(
      status,
      message ?? statusMessage(status, body),
      seconds > 0 ? seconds * SECOND : undefined,
    );
  }

  /** A lone request is answered sooner over HTTP/1.1. Many at once cost both ends less over HTTP/2. */
  private prefersHttp2({ background }: ApiRequest): boolean {
    if (this.use !== 'guard' || background) return this.shared;
    if (this.inFlight >= BURST.from) this.burstEnds = performance.now() + BURST.outlastsBy;
    return performance.now() < this.burstEnds;
  }

  private exchange(request: ApiRequest, access: Access): Promise<http.IncomingMessage> {
    const { hostname, port } = access.server;
    const { method, body, signal, deadline = this.deadline } = request;
    return new Promise((resolve, reject) => {
      let response: http.IncomingMessage | undefined;
      const outgoing = http.request({
        hostname,
        port,
        method,
        path: access.prefix + request.path,
        agent: access.agent,
        signal,
        timeout: deadline,
        headers: headersOf(request, access),
      });
      outgoing.on('response', (incoming) => resolve((response = incoming)));
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        // The other end may close an idle connection just as it is reused. Only a read is safe to repeat.
        const repeatable = outgoing.reusedSocket && error.code === 'ECONNRESET' && body === undefined;
        if (repeatable && !response) resolve(this.exchange(request, access));
        else reject(this.brokenLink(error));
      });
      outgoing.on('timeout', () => {
        this.credentials.dropIdleConnections();
        (response ?? outgoing).destroy(silence(deadline));
      });
      if (this.credentials.proxy) limitTunnelling(outgoing, deadline);
      // With a string, Node would encode the headers as UTF-8 a second time.
      const bytes = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
      // Node leaves it out of a DELETE, and the API server would then not see the preconditions.
      if (bytes) outgoing.setHeader('content-length', bytes.length);
      outgoing.end(bytes);
    });
  }

  private async exchangeOverHttp2(request: ApiRequest, access: Access, refusals = 0): Promise<ApiResponse> {
    const { method = 'GET', body, signal, deadline = this.deadline } = request;
    const headers = {
      ...headersOf(request, access),
      ':method': method,
      ':path': access.prefix + request.path,
    };
    const stream = await access.http2?.request(headers, signal).catch((error: unknown) => {
      throw this.brokenLink(error);
    });
    if (request.background) this.isMultiplexed = stream !== undefined;
    if (!stream) return this.exchange(request, access);

    return new Promise((resolve, reject) => {
      let patience = Math.min(deadline, this.deadline);
      let failed = false;
      stream.setTimeout(patience, () => stream.destroy(silence(patience)));
      stream.on('response', (answer) => {
        stream.setTimeout((patience = deadline));
        resolve(Object.assign(stream, { statusCode: answer[':status'], headers: answer }));
      });
      stream.on('error', (error) => {
        failed = true;
        // A server that closes a connection, as it does after each 401, refuses the streams that it has not begun.
        if (stream.rstCode === REFUSED_STREAM && refusals < MOST_REFUSALS && !('statusCode' in stream))
          resolve(this.exchangeOverHttp2(request, access, refusals + 1));
        else reject(this.brokenLink(error));
      });
      // A stream that is cancelled, as when its connection closes, ends with no error of its own.
      stream.on('close', () => {
        if (!failed && (stream.rstCode || !stream.readableEnded || !('statusCode' in stream)))
          stream.emit('error', new Error('the stream was cancelled'));
      });
      if (!stream.writableEnded) stream.end(body === undefined ? undefined : JSON.stringify(body));
    });
  }

  private bodyOf(response: ApiResponse, { signal, onLength }: Partial<ApiRequest>): string | Promise<string> {
    // A short answer has arrived whole by now, and a patch that waits for it need not wait until the connection is free.
    // Node fails on an abort in between.
    if (response.complete && this.use !== 'command' && !signal) return String(response.read() ?? '');
    return new Promise((resolve, reject) => {
      let text = '';
      response
        .setEncoding('utf8')
        .on('data', (chunk: string) => {
          text += chunk;
          const [refusal] = attempt<unknown, Error>(() => onLength?.(text.length));
          if (!refusal) return;
          reject(refusal);
          response.destroy();
        })
        .on('end', () => resolve(text))
        .on('error', (error) => reject(this.brokenLink(error)));
    });
  }

  brokenLink(error: unknown): UserError {
    return unreachable(this.credentials.server, error, this.credentials.proxy);
  }
}

/** Node's own timeout starts only when the request has a socket. */
function limitTunnelling(outgoing: http.ClientRequest, deadline: number): void {
  const overdue = setTimeout(() => outgoing.destroy().emit('error', silence(deadline)), deadline).unref();
  outgoing.once('socket', () => clearTimeout(overdue));
}

function headersOf({ accept, contentType, body }: ApiRequest, { headers }: Access): http.OutgoingHttpHeaders {
  return {
    ...headers,
    'user-agent': GUARD_NAME,
    accept: accept ?? 'application/json',
    ...(body !== undefined && { 'content-type': contentType ?? 'application/json' }),
  };
}

function statusMessage(status: number, body: string): string {
  try {
    const { message } = JSON.parse(body) as V1Status;
    if (message) return truncate(message, 1000);
  } catch {
    // A proxy or a load balancer answered in its own format.
  }
  return `HTTP ${status} ${truncate(body.trim(), 200)}`;
}
