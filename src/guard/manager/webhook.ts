import { setTimeout as sleep } from 'node:timers/promises';
import type { Observable } from 'rxjs';
import { WebhookServer } from '../webhook/server.ts';
import { readTls, type TlsFiles } from '../webhook/tls.ts';
import { SECOND } from '../../time.ts';
import { listen, type Address } from './listen.ts';
import type { Process } from './namespaces.ts';

export interface WebhookOptions {
  readonly address: Address;
  readonly files: TlsFiles;
}

// The API server learns only after a moment that a pod has left the Service, and sends it reviews until then.
const ANSWER_AFTER_SIGTERM = 5 * SECOND;

export interface ServedWebhook {
  /** Takes up renewed certificates while it is subscribed. */
  readonly certificates$: Observable<unknown>;
  /** Resolves when the time has come to close the port. */
  linger(signal: NodeJS.Signals): Promise<void>;
  drain(): Promise<void>;
}

export async function serveWebhook(
  { address, files }: WebhookOptions,
  { guarded, reporters: { metrics, logger } }: Pick<Process, 'guarded' | 'reporters'>,
): Promise<ServedWebhook> {
  const webhook = new WebhookServer(
    await readTls(files),
    (namespace) => {
      const scope = guarded.get(namespace);
      return scope?.isCovered() ? scope.reviewer : undefined;
    },
    (result, namespace) => metrics.countAdmission(result, namespace),
    logger,
  );
  metrics.gauge(
    'certificate_expiry_timestamp_seconds',
    "When the webhook's certificate expires.",
    () => webhook.certificateExpiry / SECOND,
  );
  await listen(webhook.server, 'webhook', address, logger);
  return {
    certificates$: webhook.followCertificate(files),
    linger(signal) {
      webhook.endKeepAlive();
      // Whoever presses Ctrl-C has no Service to wait for.
      return sleep(signal === 'SIGTERM' ? ANSWER_AFTER_SIGTERM : 0);
    },
    drain: () => webhook.drain(),
  };
}
