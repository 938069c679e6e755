/** The ports of a process: the probes with the metrics, and the webhook. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import type { Logger } from 'pino';
import { messageOf, UserError } from '../../errors.ts';
import { SECOND } from '../../time.ts';
import { WebhookServer } from '../webhook/server.ts';
import { readTls, type TlsFiles } from '../webhook/tls.ts';
import type { Process } from './namespaces.ts';

export interface Address {
  /** Absent for every address of the machine. */
  readonly host?: string;
  readonly port: number;
}

export interface WebhookOptions {
  readonly address: Address;
  readonly files: TlsFiles;
}

/** `/healthz` answers while the event loop turns: a pipeline that fails ends the process. */
export function serveProbes(
  address: Address,
  whyNotReady: () => readonly string[],
  { metrics: { registry }, logger }: Process,
): Promise<void> {
  const server = createServer((request, response) => {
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
  return listen(server, 'probes', address, logger);
}

export async function serveWebhook(
  { address, files }: WebhookOptions,
  { guarded, metrics, logger }: Process,
): Promise<WebhookServer> {
  const webhook = new WebhookServer(
    files,
    await readTls(files),
    (namespace) => {
      const scope = guarded.get(namespace);
      return scope?.isCovered() ? scope.reviewer : undefined;
    },
    (result, namespace) => metrics.countResult('admissions_total', result, namespace),
    logger,
  );
  metrics.gauge(
    'certificate_expiry_timestamp_seconds',
    "When the webhook's certificate expires.",
    () => webhook.certificateExpiry / SECOND,
  );
  await listen(webhook.server, 'webhook', address, logger);
  return webhook;
}

async function listen(
  server: Server,
  name: 'probes' | 'webhook',
  address: Address,
  log: Logger,
): Promise<void> {
  try {
    await once(server.listen(address), 'listening');
  } catch (error) {
    throw new UserError(`cannot serve the ${name}: ${messageOf(error)}. Choose another address.`);
  }
  const { port } = server.address() as AddressInfo;
  log.info({ event: 'listening', server: name, port }, `Serving the ${name} on port ${port}.`);
}
