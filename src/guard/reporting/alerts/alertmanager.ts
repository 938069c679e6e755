import { pascalCase } from 'es-toolkit';
import * as z from 'zod';
import { fields, someOf } from '../../../config/fields.ts';
import { UserError } from '../../../errors.ts';
import { basicAuth } from '../../../text/escape.ts';
import { isoTime, MINUTE, SECOND } from '../../../time.ts';
import type { Alert } from './alert.ts';
import { commonFields, httpUrl, secretFrom, variableName, type Receiver } from './receiver.ts';

// Several resends fit in it, and a guard that has died stops alerting after it.
const LIFETIME = 5 * MINUTE;

function toPostable(alert: Alert, extraLabels: Receiver['labels']): object {
  const { type, severity, namespace, object, summary, next, keys, writers, user, owner, startsAt } = alert;
  return {
    // Labels are the identity, so they hold nothing that can change while a condition fires.
    labels: {
      ...extraLabels,
      alertname: `AnnotationGuard${pascalCase(type)}`,
      type,
      severity,
      namespace,
      ...object,
      id: alert.id,
      ...(alert.dryRun && { dry_run: 'true' }),
    },
    annotations: {
      summary,
      description: alert.status === 'resolved' ? summary : `${summary} Next: ${next}`,
      next,
      keys: keys.join(', ') || undefined,
      writers: writers.join(', ') || undefined,
      user,
      owner,
      effect: alert.effect,
      replica: alert.replica,
    },
    startsAt,
    endsAt: alert.endsAt ?? isoTime(Date.now() + LIFETIME),
  };
}

function credentials(
  { tokenEnv, basicAuthEnv }: { tokenEnv?: string; basicAuthEnv?: string },
  environment: NodeJS.ProcessEnv,
): Record<string, string> {
  if (basicAuthEnv) {
    const pair = secretFrom(environment, basicAuthEnv);
    if (pair.includes(':')) return { authorization: basicAuth(pair) };
    throw new UserError(`the environment variable ${basicAuthEnv} has no colon. Set it to USER:PASSWORD.`);
  }
  if (!tokenEnv) return {};
  const token = secretFrom(environment, tokenEnv).replace(/^bearer +/i, '');
  if (/^[!-~]+$/.test(token)) return { authorization: `Bearer ${token}` };
  throw new UserError(
    `the environment variable ${tokenEnv} does not hold a token. Set it to one word of ASCII.`,
  );
}

export const alertmanager = fields({
  type: z.literal('alertmanager'),
  ...commonFields,
  urls: someOf(httpUrl).describe('The URL of each Alertmanager replica, not of a load balancer.'),
  tokenEnv: variableName.optional().describe('The environment variable that holds a bearer token.'),
  basicAuthEnv: variableName.optional().describe('The environment variable that holds USER:PASSWORD.'),
})
  .refine(({ tokenEnv, basicAuthEnv }) => !(tokenEnv && basicAuthEnv), {
    error: 'give "tokenEnv" or "basicAuthEnv", not both.',
  })
  .transform((settings): Receiver => ({
    ...settings,
    endpoints(environment) {
      const headers = credentials(settings, environment);
      return settings.urls.map((base) => {
        const url = new URL(base);
        url.pathname = `${url.pathname.replace(/(\/api\/v2(\/alerts)?)?\/*$/, '')}/api/v2/alerts`;
        return {
          url,
          forgets: true,
          mostPerRequest: 500,
          longestPause: 8 * SECOND,
          request: ({ alerts }) => ({
            headers,
            body: JSON.stringify(alerts.map((alert) => toPostable(alert, settings.labels))),
          }),
        };
      });
    },
  }));
