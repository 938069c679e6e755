/** A TLS proxy on loopback, between a guard and its API server, that misbehaves on demand. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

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
    time: Date.now(),
  };
}

/** `replica` goes into the User-Agent, so that the audit log tells the guards of one ServiceAccount apart. */
export async function startProxy(plane, replica?: string) {
  // With the API server's own certificate, a kubeconfig needs only another address.
  const [cert, key] = ['crt', 'key'].map((ending) => readFileSync(join(plane.dir, `apiserver.${ending}`)));
  const agent = new https.Agent({ keepAlive: true, ca: plane.ca });
  const rules = new Set<{ matches; misbehave; left: number }>();
  const links = new Set();
  const silenced = new Set<number>();
  const requests = [];
  let connections = 0;

  async function serve(incoming, response) {
    const port = incoming.socket.remotePort;
    const request = describe(incoming, await buffer(incoming));
    const alive = () => !silenced.has(port);
    if (!alive()) return;
    requests.push(request);

    const ask = async () => {
      const { url, method, headers } = incoming;
      const tag = replica && { 'user-agent': `${headers['user-agent']}/${replica}` };
      const outgoing = https.request(plane.server + url, {
        method,
        agent,
        headers: { ...headers, ...tag, host: new URL(plane.server).host },
      });
      // A write that has left goes on, whatever becomes of its sender.
      if (request.verb === 'watch') response.on('close', () => outgoing.destroy());
      outgoing.on('error', () => {}).end(request.body);
      return (await once(outgoing, 'response'))[0];
    };
    const forward = async (cut = (chunks) => chunks) => {
      const answer = await ask();
      if (alive()) response.writeHead(answer.statusCode, answer.headers).flushHeaders();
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

  const server = https.createServer({ cert, key, keepAliveTimeout: 0 }, (incoming, response) => {
    serve(incoming, response).catch(() => response.destroy());
  });
  server.on('connection', (link) => {
    const port = link.remotePort;
    connections++;
    silenced.delete(port);
    links.add(link.on('close', () => links.delete(link)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `https://127.0.0.1:${server.address().port}`,
    requests,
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
      for (const link of links) silenced.add(link.remotePort);
    },

    close() {
      server.close();
      server.closeAllConnections();
      agent.destroy();
    },
  };
}
