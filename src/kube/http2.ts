import { once } from 'node:events';
import type http2 from 'node:http2';
import type { TLSSocket } from 'node:tls';
import { SECOND } from '../time.ts';
import { silence } from './errors.ts';

// kube-apiserver allows 100 streams on a connection by default, and says so if it allows fewer.
const MOST_STREAMS = 90;
// A watch may be silent for minutes, so only a ping shows that its connection has died.
const PING_EVERY = 10 * SECOND;
const CONNECT_WITHIN = 15 * SECOND;

interface Link {
  readonly session: http2.ClientHttp2Session;
  streams: number;
}

/** HTTP/2 connections to one server. Hundreds of watches then share a few sockets, as in client-go. */
export class Http2Pool {
  /** False once the server, or a proxy in front of it, has chosen HTTP/1.1. */
  isOffered = true;
  private readonly links = new Set<Link>();
  private connecting?: Promise<void>;

  constructor(
    private readonly server: URL,
    private readonly dial: (protocols: string[]) => Promise<TLSSocket>,
  ) {}

  /** Undefined if the server does not speak HTTP/2. */
  async request(
    headers: http2.OutgoingHttpHeaders,
    signal?: AbortSignal,
  ): Promise<http2.ClientHttp2Stream | undefined> {
    while (this.isOffered) {
      const link = [...this.links].find(hasRoom);
      if (link) {
        signal?.throwIfAborted();
        const stream = link.session.request(headers);
        // With its own `signal` option, Node leaves the timeout running, which keeps all that the listeners reach.
        const cancel = (): void => {
          stream.setTimeout(0);
          stream.destroy(signal?.reason as Error);
        };
        signal?.addEventListener('abort', cancel);
        link.streams++;
        return stream.once('close', () => {
          signal?.removeEventListener('abort', cancel);
          link.streams--;
        });
      }
      await (this.connecting ??= this.connect().finally(() => (this.connecting = undefined)));
    }
    return undefined;
  }

  /** Lets the open streams end, and takes no more. */
  close(): void {
    for (const { session } of this.links) session.close();
  }

  private async connect(): Promise<void> {
    // Most guards never need the module.
    const { connect } = await import('node:http2');
    const socket = await this.dial(['h2', 'http/1.1']);
    const overdue = setTimeout(() => socket.destroy(silence(CONNECT_WITHIN)), CONNECT_WITHIN);
    try {
      await once(socket, 'secureConnect');
      this.isOffered = socket.alpnProtocol === 'h2';
      if (!this.isOffered) return void socket.destroy();
      const session = connect(this.server, { createConnection: () => socket });
      await new Promise((resolve, reject) => {
        // Later errors reach each stream too.
        session.once('remoteSettings', resolve).on('error', reject);
        session.once('close', () => reject(new Error('the connection was closed')));
      });
      this.supervise({ session, streams: 0 });
    } finally {
      clearTimeout(overdue);
    }
  }

  private supervise(link: Link): void {
    const { session } = link;
    let answered = true;
    const pinging = setInterval(() => {
      if (!answered) return session.destroy(silence(PING_EVERY));
      if (link.streams === 0) return session.close();
      answered = false;
      if (!session.destroyed) session.ping((error) => (answered = !error));
    }, PING_EVERY).unref();
    this.links.add(link);
    session.once('close', () => {
      clearInterval(pinging);
      this.links.delete(link);
    });
  }
}

function hasRoom({ session, streams }: Link): boolean {
  if (session.closed || session.destroyed) return false;
  return streams < Math.min(MOST_STREAMS, session.remoteSettings.maxConcurrentStreams ?? MOST_STREAMS);
}
