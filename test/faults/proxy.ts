/** A TLS proxy on loopback, between a guard and its API server, that misbehaves on demand. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http2 from 'node:http2';
import https from 'node:https';
import net from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { omit, omitBy } from 'es-toolkit';

/** What a request asks for, in the API server's own terms. */
function describe(incoming, body) {
  const url = new URL(incoming.url, 'https://proxy');
  const query = Object.fromEntries(url.searchParams);
  const [, resource, name] = /\/namespaces\/[^/]+\/([^/]+)(?:\/([^/]+))?/.exec(url.pathname) ?? [];
  const reading = query.watch ? 'watch' : resource && !name ? 'list' : 'get';
  const verb =
    { GET: reading, POST: 'create', PUT: 'update' }[incoming.method] ?? incoming.method.toLowerCase();
  return {
    verb,
    resource,
    name,
    path: url.pathname,
    query,
    body,
    headers: incoming.headers,
    httpVersion: incoming.httpVersionMajor,
    time: Date.now(),
  };
}

/** `replica` goes into the User-Agent, so that the audit log tells the guards of one ServiceAccount apart. */
export async function startProxy(plane, replica?: string, { offersHttp2 = false } = {}) {
  // With the API server's own certificate, a kubeconfig needs only another address.
  const [cert, key] = ['crt', 'key'].map((ending) => readFileSync(join(plane.dir, `apiserver.${ending}`)));
  const agent = new https.Agent({ keepAlive: true, ca: plane.ca });
  const rules = new Set<{ matches; misbehave; left: number }>();
  const links = new Set();
  const silenced = new Set<number>();
  const requests = [];
  let [connections, watches] = [0, 0];

  async function serve(incoming, response) {
    const port = incoming.socket.remotePort;
    const request = describe(incoming, await buffer(incoming));
    const alive = () => !silenced.has(port);
    if (!alive()) return;
    requests.push(request);
    if (request.verb === 'watch' && ++watches) response.on('close', () => watches--);

    const ask = async () => {
      const { url, method, headers } = incoming;
      const tag = replica && { 'user-agent': `${headers['user-agent']}/${replica}` };
      const outgoing = https.request(plane.server + url, {
        method,
        agent,
        headers: {
          ...omitBy(headers, (_value, name) => name.startsWith(':')),
          ...tag,
          host: new URL(plane.server).host,
        },
      });
      // A write that has left goes on, whatever becomes of its sender.
      if (request.verb === 'watch') response.on('close', () => outgoing.destroy());
      outgoing.on('error', () => {}).end(request.body);
      return (await once(outgoing, 'response'))[0];
    };
    const forward = async (cut = (chunks) => chunks) => {
      const answer = await ask();
      if (alive())
        response
          .writeHead(answer.statusCode, omit(answer.headers, ['connection', 'transfer-encoding']))
          .flushHeaders();
      for await (const piece of cut(answer)) if (alive()) response.write(piece);
      if (alive()) response.end();
    };

    const rule = [...rules].find(({ matches, left }) => left > 0 && matches(request));
    if (rule) rule.left--;
    try {
      await (rule ? rule.misbehave({ request, response, ask, forward }) : forward());
    } catch {
      // The API server has gone, and the guard must see that as it would without a proxy.
      if (alive()) response.destroy();
    }
  }

  const handle = (incoming, response) => void serve(incoming, response).catch(() => response.destroy());
  const tls = offersHttp2
    ? Object.assign(http2.createSecureServer({ cert, key, allowHTTP1: true }, handle), {
        keepAliveTimeout: 0,
      })
    : https.createServer({ cert, key, keepAliveTimeout: 0 }, handle);
  // HTTP/2 answers pings by itself, so only a relay of the bytes can go silent.
  const relay = (link) => {
    const inner = net.connect(tls.address().port, '127.0.0.1');
    for (const [from, to] of [
      [link, inner],
      [inner, link],
    ]) {
      from.setNoDelay().on('data', (bytes) => link.isSilenced || to.write(bytes));
      from.on('error', () => undefined).on('close', () => to.destroy());
    }
  };
  const server = offersHttp2 ? net.createServer(relay) : tls;
  server.on('connection', (link) => {
    connections++;
    silenced.delete(link.remotePort);
    links.add(link.on('close', () => links.delete(link)));
  });
  for (const each of new Set([tls, server])) await once(each.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `https://127.0.0.1:${server.address().port}`,
    requests,
    /** How many watches are open now. */
    get watches() {
      return watches;
    },
    get connections() {
      return connections;
    },

    /** Hands matching requests to `misbehave`, `times` times or until `lift()`. */
    inject(matches, misbehave, times = Number.MAX_SAFE_INTEGER) {
      const rule = { matches, misbehave, left: times };
      rules.add(rule);
      return { lift: () => rules.delete(rule), hits: () => times - rule.left };
    },

    /** Sends a TCP reset on every open connection. */
    reset() {
      for (const link of links) link.resetAndDestroy();
    },

    /** Every open connection stays open, and carries nothing any more. New ones work. */
    goHalfOpen() {
      for (const link of links) {
        if (offersHttp2) link.isSilenced = true;
        else silenced.add(link.remotePort);
      }
    },

    close() {
      for (const each of new Set([tls, server])) each.close();
      for (const link of links) link.destroy();
      agent.destroy();
    },
  };
}
