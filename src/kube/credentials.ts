import http from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf, UserError } from '../text/errors.ts';
import { SECOND } from '../text/time.ts';

export interface Access {
  readonly server: URL;
  readonly agent: http.Agent;
  readonly headers: http.OutgoingHttpHeaders;
  readonly auth?: string | null;
}

// client-node reads files and builds an agent on every call, so its answer is reused for a while.
const REUSE_FOR = 10 * SECOND;

/** Credentials from a KubeConfig, which may rotate, on one pool of kept-alive connections. */
export class Credentials {
  private access?: Promise<Access>;
  private expires = 0;
  private pool?: { identity: string; agent: http.Agent };

  constructor(
    private config: KubeConfig,
    private readonly reload: () => KubeConfig,
  ) {}

  get server(): string {
    return this.config.getCurrentCluster()?.server ?? '';
  }

  current(): Promise<Access> {
    if (!this.access || performance.now() > this.expires) {
      this.expires = performance.now() + REUSE_FOR;
      this.access = this.read();
    }
    return this.access;
  }

  /** After a 401, the files may hold a newer token. */
  renew(): void {
    const fresh = this.reload();
    // Someone who switches context in a shared kubeconfig must not move a running guard to another cluster.
    fresh.setCurrentContext(this.config.currentContext);
    if (fresh.getCurrentCluster()?.server === this.server) this.config = fresh;
    this.access = undefined;
  }

  /** When one connection has gone silent, the idle ones on the same path are suspect too. */
  dropIdleConnections(): void {
    for (const socket of Object.values(this.pool?.agent.freeSockets ?? {}).flat()) socket?.destroy();
  }

  private async read(): Promise<Access> {
    const options: https.RequestOptions = {};
    try {
      await this.config.applyToHTTPSOptions(options);
      const headers = (options.headers ?? {}) as http.OutgoingHttpHeaders;
      return { server: new URL(this.server), agent: this.agentFor(options), headers, auth: options.auth };
    } catch (error) {
      throw new UserError(`cannot get credentials from the kubeconfig: ${messageOf(error)}`);
    }
  }

  private agentFor({
    agent,
    ca,
    cert,
    key,
    rejectUnauthorized,
    servername,
  }: https.RequestOptions): http.Agent {
    if (this.config.getCurrentCluster()?.proxyUrl) return agent as http.Agent;
    const identity = [ca, cert].join();
    if (this.pool?.identity !== identity) {
      this.dropIdleConnections();
      // Load balancers drop idle connections after a minute or more, often without a word.
      const pooling = { keepAlive: true, timeout: 50 * SECOND };
      const tls = { rejectUnauthorized: rejectUnauthorized ?? true, ...(servername && { servername }) };
      this.pool = {
        identity,
        agent: this.server.startsWith('https:')
          ? new https.Agent({ ...pooling, ...tls, secureContext: createSecureContext({ ca, cert, key }) })
          : new http.Agent(pooling),
      };
    }
    return this.pool.agent;
  }
}
