import { createServer, type Server } from 'node:http';
import type { Registry } from 'prom-client';

/** `/healthz` answers while the event loop turns: a pipeline that fails ends the process. */
export function probeServer(registry: Registry, whyNotReady: () => readonly string[]): Server {
  return createServer((request, response) => {
    const reply = (status: number, body: string, type = 'text/plain; charset=utf-8'): void => {
      response.writeHead(status, { 'content-type': type, 'x-content-type-options': 'nosniff' }).end(body);
    };
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return reply(200, 'ok\n');
      case '/readyz': {
        const problems = whyNotReady();
        return problems.length > 0 ? reply(503, `${problems.join('\n')}\n`) : reply(200, 'ok\n');
      }
      case '/metrics':
        return void registry.metrics().then(
          (text) => reply(200, text, registry.contentType),
          () => reply(500, 'The metrics could not be collected.\n'),
        );
      default:
        return reply(404, 'The routes are /healthz, /readyz and /metrics.\n');
    }
  });
}
