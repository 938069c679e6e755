import { X509Certificate } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { exhaustMap, interval, type Observable } from 'rxjs';
import { messageOf } from '../../errors.ts';
import { MEBIBYTE } from '../../files.ts';
import { heavyTurns } from '../controller/turns.ts';
import { MINUTE, SECOND } from '../../time.ts';
import { PASS, reviewSchema, type Answer, type Reviewer, type ReviewRequest } from './review.ts';
import { readTls, type Tls, type TlsFiles } from './tls.ts';

// The API server accepts objects of 3 MiB, and a review holds two.
const REVIEW_BYTES = 7 * MEBIBYTE;
// An empty object takes two bytes to send, and thirty times that to hold.
const REVIEW_BRACKETS = 300_000;
const BYTES_IN_FLIGHT = 4 * REVIEW_BYTES;
// A smaller review never waits for the large ones, and is never refused for their sake.
const LARGE_FROM = 64 * 1024;
// The API server learns only after a moment that a pod has left the Service, and sends it reviews until then.
const ANSWER_AFTER_SIGTERM = 5 * SECOND;

export class WebhookServer {
  readonly server: Server;
  private bytesInFlight = 0;
  private readonly takeTurn = heavyTurns();

  constructor(
    private readonly files: TlsFiles,
    private tls: Tls,
    /** Undefined for a namespace that is not guarded. */
    private readonly reviewerFor: (namespace: string) => Reviewer | undefined,
    private readonly count: (result: Answer['result'], namespace?: string) => void,
    private readonly log: Logger,
  ) {
    const limits = {
      requestTimeout: 10 * SECOND,
      connectionsCheckingInterval: 5 * SECOND,
      handshakeTimeout: 10 * SECOND,
    };
    // Longer than the 90 s for which the API server keeps an idle connection, so that it never reuses a closed one.
    const options = { ...tls, ...limits, requestCert: tls.ca !== undefined, keepAliveTimeout: 2 * MINUTE };
    this.server = createServer(options, (request, response) => this.route(request, response));
  }

  get certificateExpiry(): number {
    return Date.parse(new X509Certificate(this.tls.cert).validTo);
  }

  /** Takes up a renewed certificate. A pair that is half written leaves the old one in use. */
  followCertificate(): Observable<unknown> {
    let complaint: string | undefined;
    return interval(SECOND).pipe(
      exhaustMap(async () => {
        try {
          const tls = await readTls(this.files, this.tls);
          complaint = undefined;
          if (tls === this.tls) return;
          this.server.setSecureContext(tls);
          // A kept-alive connection was checked against the old CA.
          if (tls.ca !== this.tls.ca) this.server.closeIdleConnections();
          this.tls = tls;
          this.log.info({ event: 'certificate-reloaded' }, 'The webhook has a new certificate.');
        } catch (error) {
          if (complaint !== messageOf(error))
            this.log.warn({ event: 'certificate-refused' }, `${messageOf(error)} The old one stays in use.`);
          complaint = messageOf(error);
        }
      }),
    );
  }

  /**
   * Resolves when the time has come to close the port.
   * A kept-alive connection stays with this pod after it has left the Service, and a review that is sent just as
   * `drain` closes it fails open. So from now on each answer makes the API server connect anew.
   */
  linger(signal: NodeJS.Signals): Promise<void> {
    this.server.prependListener('request', (_, response) => response.setHeader('connection', 'close'));
    // Whoever presses Ctrl-C has no Service to wait for.
    return sleep(signal === 'SIGTERM' ? ANSWER_AFTER_SIGTERM : 0);
  }

  /** Takes no new connection, and resolves when the open reviews are answered. */
  async drain(): Promise<void> {
    // A kept-alive connection would otherwise stay open, and take further reviews.
    const closer = setInterval(() => this.server.closeIdleConnections(), 50);
    await new Promise((resolve) => this.server.close(resolve));
    clearInterval(closer);
  }

  private route(request: IncomingMessage, response: ServerResponse): void {
    const refuse = (status: number, message: string): void => {
      this.count('invalid');
      response.writeHead(status, { 'content-type': 'text/plain' }).end(`${message}\n`);
    };
    const tooLarge = (): void => refuse(413, `A review holds at most ${REVIEW_BYTES / MEBIBYTE} MiB.`);
    if (request.url?.split('?')[0] !== '/mutate') return refuse(404, 'The webhook is at /mutate.');
    if (request.method !== 'POST') return refuse(405, 'POST an AdmissionReview.');
    if (Number(request.headers['content-length']) > REVIEW_BYTES) return tooLarge();

    const chunks: Buffer[] = [];
    let size = 0;
    request.on('error', () => response.destroy());
    response.on('close', () => {
      this.bytesInFlight -= size;
      size = chunks.length = 0;
    });
    request.on('data', (chunk: Buffer) => {
      if (response.headersSent || response.closed) return;
      size += chunk.length;
      this.bytesInFlight += chunk.length;
      if (size > REVIEW_BYTES) tooLarge();
      else if (size > LARGE_FROM && this.bytesInFlight > BYTES_IN_FLIGHT)
        refuse(429, 'Too many large reviews at once.');
      else chunks.push(chunk);
    });
    const answer = async (): Promise<void> => {
      const endTurn = size > LARGE_FROM ? await this.takeTurn() : undefined;
      try {
        if (response.headersSent || response.closed) return;
        const body = Buffer.concat(chunks);
        if (hasTooManyBrackets(body))
          return refuse(413, `A review holds at most ${REVIEW_BRACKETS} opening brackets.`);
        const review = parseReview(body.toString());
        if (review) await this.respond(review, response);
        else refuse(400, 'The body is not an AdmissionReview of admission.k8s.io/v1.');
      } finally {
        endTurn?.();
      }
    };
    request.on('end', () => void answer());
  }

  private async respond(request: ReviewRequest, response: ServerResponse): Promise<void> {
    const answer = this.reviewerFor(request.namespace ?? '')?.review(request) ?? Promise.resolve(PASS);
    const { result, patch, warnings } = await answer.catch((error): Answer => {
      this.log.error(
        { event: 'admission-error' },
        `An admission review failed, so the webhook allowed the write unchanged: ${messageOf(error)}`,
      );
      return { result: 'error' };
    });
    const change = patch && {
      patchType: 'JSONPatch',
      patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
    };
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify({
        apiVersion: 'admission.k8s.io/v1',
        kind: 'AdmissionReview',
        response: { uid: request.uid, allowed: true, warnings, ...change },
      }),
    );
    this.count(result, request.namespace);
  }
}

function hasTooManyBrackets(body: Buffer): boolean {
  if (body.length <= REVIEW_BRACKETS) return false;
  let count = 0;
  for (const bracket of '{[') {
    for (let at = body.indexOf(bracket); at >= 0; at = body.indexOf(bracket, at + 1))
      if (++count > REVIEW_BRACKETS) return true;
  }
  return false;
}

function parseReview(body: string): ReviewRequest | undefined {
  try {
    return reviewSchema.parse(JSON.parse(body)).request;
  } catch {
    return undefined;
  }
}
