import http from 'node:http';
import type { Duplex } from 'node:stream';
import tls from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { basicAuth } from '../text/escape.ts';
import { SECOND } from '../time.ts';
import { Http2Pool } from './http2.ts';
import { addressOf, type Proxy } from './proxy.ts';
import { tlsOptionsFor, type Trust } from './tls.ts';

/** The way to one API server, with its kept-alive connections. */
export interface Route {
  readonly server: Pick<http.RequestOptions, 'hostname' | 'port'>;
  /** What goes before the path of each request. */
  readonly prefix: string;
  readonly agent: http.Agent;
  /** Absent unless the server is reached over TLS. */
  readonly http2?: Http2Pool;
  /** A login in the URL, and that of a proxy which reads each request. */
  readonly headers?: http.OutgoingHttpHeaders;
}

// Load balancers drop idle connections after a minute or more, often without a word.
const POOLING = { keepAlive: true, timeout: 50 * SECOND };

export async function routeTo(url: URL, proxy: Proxy | undefined, trust: Trust): Promise<Route> {
  // Rancher and other proxies serve a cluster under a path.
  const prefix = url.pathname.replace(/\/$/, '');
  const server = urlToHttpOptions(url);
  // A login in the URL counts where the kubeconfig has no other credentials.
  const login = server.auth ? { Authorization: basicAuth(server.auth) } : {};
  if (url.protocol === 'http:') {
    const plain = await plainRoute(url, prefix, proxy);
    return { server, ...plain, headers: { ...login, ...plain.headers } };
  }

  const address = addressOf(url);
  const options = { ...address, ...tlsOptionsFor(address.host, trust) };
  const secure = (ALPNProtocols?: string[], socket?: Duplex): tls.TLSSocket =>
    tls.connect({ ...options, ALPNProtocols, socket }).setNoDelay();
  const dial = async (protocols?: string[]): Promise<tls.TLSSocket> =>
    secure(protocols, proxy && (await (await import('./tunnel.ts')).openTunnel(proxy.url, address, trust)));
  // An `https.Agent` would copy and compare its options for each request.
  const direct = Object.assign(new http.Agent(POOLING), { createConnection: () => secure() });
  return {
    server,
    prefix,
    headers: login,
    agent: proxy ? dialling(dial) : direct,
    http2: new Http2Pool(url, dial),
  };
}

async function plainRoute(url: URL, prefix: string, proxy?: Proxy): Promise<Omit<Route, 'server'>> {
  if (!proxy) return { prefix, agent: new http.Agent(POOLING) };
  const { dialProxy, openTunnel, proxyHeaders } = await import('./tunnel.ts');
  if (proxy.url.protocol.startsWith('socks'))
    return { prefix, agent: dialling(() => openTunnel(proxy.url, addressOf(url), {})) };
  // Proxies tunnel only to ports of TLS, as a rule. They forward a plain request that names its whole URL.
  return {
    prefix: url.origin + prefix,
    agent: dialling(() => dialProxy(proxy.url, {})),
    headers: proxyHeaders(proxy.url),
  };
}

function dialling(dial: () => Promise<Duplex>): http.Agent {
  return Object.assign(new http.Agent(POOLING), {
    createConnection: (_: unknown, done: (error: unknown, socket?: Duplex) => void): void =>
      void dial().then((socket) => done(null, socket), done),
  });
}
