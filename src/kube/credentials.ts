import { createPrivateKey, X509Certificate } from 'node:crypto';
import { validateHeaderValue, type OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { attempt } from 'es-toolkit';
import { messageOf, UserError } from '../errors.ts';
import { basicAuth } from '../text/escape.ts';
import { SECOND } from '../time.ts';
import type { ExecConfig, PluginAnswer } from './credential-plugin.ts';
import { impersonationHeaders } from './impersonation.ts';
import type { KubectlCluster, KubectlUser } from './kubeconfig-file.ts';
import { proxyFor, type Proxy } from './proxy.ts';
import { routeTo, type Route } from './route.ts';

export interface Access extends Route {
  readonly headers: OutgoingHttpHeaders;
}

// client-node reads files and builds an agent on every call, so its answer is reused for a while.
const REUSE_FOR = 10 * SECOND;
// A refresh may spend the refresh token, so whoever refreshes must rewrite the kubeconfig. The guard leaves that to kubectl.
const OIDC_CURE =
  'The guard does not refresh the id-token of an "oidc" auth-provider. Run any kubectl command to refresh it, or change to the kubelogin plugin: https://github.com/int128/kubelogin';

/** Credentials from a KubeConfig, which may rotate, on one pool of kept-alive connections. */
export class Credentials {
  /** The one that the last request went through. */
  proxy?: Proxy;
  private access?: Promise<Access>;
  private expires = 0;
  private wasRefused = false;
  private pool?: { identity: string; route: Route };

  constructor(
    private config: KubeConfig,
    private readonly reload: (context: string) => KubeConfig,
    private readonly environment: NodeJS.ProcessEnv,
  ) {}

  /** For messages, so without a login or a query, either of which may hold a secret. */
  get server(): string {
    return this.cluster.server.replace(/(?<=\/\/).*@/s, '').replace(/[?#].*/s, '');
  }

  /** What to do about a 401. */
  get cure(): string {
    return this.user.isOidc ? OIDC_CURE : 'Log in again, or renew the token.';
  }

  private get cluster(): KubectlCluster {
    return this.config.getCurrentCluster() as KubectlCluster;
  }

  private get user(): KubectlUser {
    return this.config.getCurrentUser() as KubectlUser;
  }

  current(): Promise<Access> {
    if (!this.access || performance.now() > this.expires) {
      this.expires = Infinity;
      this.access = this.read().finally(() => (this.expires = performance.now() + REUSE_FOR));
    }
    return this.access;
  }

  /** After a 401, the files or the plugin may have a newer token. */
  renew(refused: Promise<Access>): void {
    // Requests that were refused together share one run of a credential plugin.
    if (refused !== this.access) return;
    // Someone who switches context in a shared kubeconfig must not move a running guard to another cluster.
    const fresh = this.reload(this.config.currentContext);
    if (fresh.getCurrentCluster()?.server === this.cluster.server) this.config = fresh;
    this.access = undefined;
    this.wasRefused = true;
  }

  /** When one connection has gone silent, the idle ones on the same path are suspect too. */
  dropIdleConnections(): void {
    for (const socket of Object.values(this.pool?.route.agent.freeSockets ?? {}).flat()) socket?.destroy();
  }

  private async read(): Promise<Access> {
    try {
      const { user } = this;
      if (user.isOidc && !user.token)
        throw new UserError(`the kubeconfig's user "${user.name}" has no id-token. ${OIDC_CURE}`);
      const impersonation = impersonationHeaders(user.impersonation);
      this.proxy = proxyFor(this.cluster.server, this.cluster.proxy, this.environment);
      const options: RequestOptions = {};
      await this.config.applyToHTTPSOptions(options);
      const headers = { ...options.headers } as OutgoingHttpHeaders;
      if (options.auth) headers.Authorization ??= basicAuth(options.auth);
      // As in kubectl, other credentials come before a plugin.
      if (user.plugin && !headers.Authorization && !options.cert) {
        const answer = await this.askPlugin(user.plugin, options);
        if (answer.token) headers.Authorization = `Bearer ${answer.token}`;
        Object.assign(options, { cert: answer.clientCertificateData, key: answer.clientKeyData });
      }
      checkHeaders({ ...headers, ...impersonation });
      const route = await this.routeFor(options);
      return { ...route, headers: { ...route.headers, ...headers, ...impersonation } };
    } catch (error) {
      if (error instanceof UserError) throw error;
      throw new UserError(
        `cannot get credentials from the kubeconfig: ${messageOf(error).trim()}. Check that kubectl works with it.`,
      );
    }
  }

  private async askPlugin(exec: ExecConfig, { ca }: RequestOptions): Promise<PluginAnswer> {
    const { askPlugin, forgetAnswers } = await import('./credential-plugin.ts');
    if (this.wasRefused) forgetAnswers();
    this.wasRefused = false;
    const cluster = exec.provideClusterInfo ? clusterInfo(this.cluster, ca as Buffer | undefined) : undefined;
    return askPlugin({ exec, cluster }, this.environment);
  }

  private async routeFor({ ca, cert, key, rejectUnauthorized = true }: RequestOptions): Promise<Route> {
    const identity = [ca, cert, key as Buffer, this.proxy?.url].join();
    if (this.pool?.identity !== identity) {
      // A certificate and its key are replaced one after the other.
      if (this.pool && cert && key && !isPair(cert as Buffer, key as Buffer)) return this.pool.route;
      const trust = {
        secureContext: createSecureContext({ ca, cert, key }),
        rejectUnauthorized,
        serverName: this.cluster.tlsServerName,
      };
      const route = await routeTo(new URL(this.cluster.server), this.proxy, trust);
      this.dropIdleConnections();
      this.pool?.route.http2?.close();
      this.pool = { identity, route };
    }
    return this.pool.route;
  }
}

function isPair(cert: Buffer, key: Buffer): boolean {
  return attempt(() => new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)))[1] ?? false;
}

/** The value is a secret, so the error does not repeat it. */
function checkHeaders(headers: OutgoingHttpHeaders): void {
  for (const [name, value] of Object.entries(headers)) {
    const [error] = attempt(() => validateHeaderValue(name, String(value)));
    if (!error) continue;
    const what = name === 'Authorization' ? 'the token' : 'a name to impersonate';
    throw new UserError(
      `cannot get credentials: ${what} holds a line break, or another character that a header cannot carry. Take it out of the kubeconfig, the token file or the plugin's output.`,
    );
  }
}

/** As client-go writes it: what is empty or false is left out, except `config`. */
function clusterInfo(cluster: KubectlCluster, ca?: Buffer): object {
  return {
    server: cluster.writtenServer,
    'tls-server-name': cluster.tlsServerName || undefined,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster.proxy || undefined,
    'disable-compression': cluster.disableCompression || undefined,
    config: cluster.pluginConfig ?? null,
  };
}
