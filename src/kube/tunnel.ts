/** Connections through a proxy. They are plain sockets, so that HTTP/1.1 and HTTP/2 can both use them. */
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { unescape } from 'node:querystring';
import tls from 'node:tls';
import { basicAuth } from '../text/escape.ts';
import { SECOND } from '../time.ts';
import { silence } from './errors.ts';
import { addressOf, type Address } from './proxy.ts';
import { tlsOptionsFor, type Trust } from './tls.ts';

const OPEN_WITHIN = 15 * SECOND;

export function proxyHeaders({ username, password }: URL): http.OutgoingHttpHeaders {
  if (!username && !password) return {};
  return { 'proxy-authorization': basicAuth(`${unescape(username)}:${unescape(password)}`) };
}

/** A socket that leads to `target`, whose name the proxy resolves. */
export async function openTunnel(proxy: URL, target: Address, trust: Trust): Promise<net.Socket> {
  const socket = await dialProxy(proxy, trust);
  const isSocks = proxy.protocol.startsWith('socks');
  await inTime(socket, isSocks ? askSocks(socket, proxy, target) : askHttp(socket, proxy, target));
  return socket;
}

export async function dialProxy(proxy: URL, trust: Trust): Promise<net.Socket> {
  const address = addressOf(proxy);
  if (proxy.protocol !== 'https:') return connected(net.connect(address), 'connect');
  const secure = (by: Trust): tls.TLSSocket =>
    tls.connect({ ...address, ...tlsOptionsFor(address.host, by) });
  // kubectl checks a proxy by the cluster's CA alone. One that the system trusts is good too.
  const socket = secure(trust);
  return connected(socket, 'secureConnect').catch((error: unknown) => {
    if (!socket.authorizationError) throw error;
    return connected(secure({}), 'secureConnect');
  });
}

async function connected(socket: net.Socket, event: string): Promise<net.Socket> {
  await inTime(socket, once(socket, event));
  return socket.setNoDelay();
}

async function inTime(socket: net.Socket, step: Promise<unknown>): Promise<void> {
  let overdue: NodeJS.Timeout | undefined;
  try {
    await new Promise((resolve, reject) => {
      overdue = setTimeout(() => reject(silence(OPEN_WITHIN)), OPEN_WITHIN);
      // The listener stays, since an error between two steps would otherwise end the process.
      socket.on('error', reject);
      step.then(resolve, reject);
    });
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(overdue);
  }
}

async function askHttp(socket: net.Socket, proxy: URL, { host, port }: Address): Promise<void> {
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const request = http.request({
    method: 'CONNECT',
    path,
    headers: { host: path, connection: 'keep-alive', ...proxyHeaders(proxy) },
    createConnection: () => socket,
  });
  const [{ statusCode, statusMessage }] = (await once(request.end(), 'connect')) as [http.IncomingMessage];
  if (statusCode !== 200) throw new Error(`the proxy answered ${statusCode} ${statusMessage}`);
}

async function askSocks(socket: net.Socket, proxy: URL, { host, port }: Address): Promise<void> {
  const { SocksClient } = (await import('socks')).default;
  await SocksClient.createConnection({
    command: 'connect',
    existing_socket: socket,
    proxy: {
      ...addressOf(proxy),
      type: proxy.protocol.startsWith('socks4') ? 4 : 5,
      userId: unescape(proxy.username),
      password: unescape(proxy.password),
    },
    // SOCKS 4 cannot carry a name.
    destination: { host: proxy.protocol === 'socks4:' ? (await lookup(host, 4)).address : host, port },
  });
}
