import * as z from 'zod';
import { fields, someOf, text } from '../config/fields.ts';
import { pascalCase } from '../text/phrases.ts';
import { isoTime, MINUTE } from '../text/time.ts';
import type { Alert } from './alert.ts';
import { commonFields, httpUrl, secretFrom, variableName, type Receiver } from './receiver.ts';

// Several resends fit in it, and a guard that has died stops alerting after it.
const LIFETIME = 5 * MINUTE;

function toPostable(alert: Alert, extraLabels: Record<string, string> | undefined): object {
  const { type, severity, namespace, object, summary, next, keys, writers, user, owner, startsAt } = alert;
  return {
    // Labels are the identity, so they hold nothing that can change while a condition fires.
    labels: {
      ...extraLabels,
      alertname: `AnnotationGuard${pascalCase(type)}`,
      type,
      severity,
      namespace,
      ...(object ?? { id: alert.id }),
    },
    annotations: {
      summary,
      description: `${summary} ${next}`,
      next,
      keys: keys.join(', '),
      writers: writers.join(', '),
      user,
      owner,
    },
    startsAt,
    endsAt: alert.endsAt ?? isoTime(Date.now() + LIFETIME),
  };
}

export const alertmanager = fields({
  type: z.literal('alertmanager'),
  ...commonFields,
  urls: someOf(httpUrl).describe('Every replica, not a load balancer in front of them.'),
  tokenEnv: variableName.optional().describe('The environment variable that holds a bearer token.'),
  labels: z
    .record(z.string().regex(/^[A-Za-z_]\w*$/), text, {
      error: 'write labels as name: value, with names of letters, digits and "_".',
    })
    .optional()
    .describe('Added to every alert.'),
}).transform((settings): Receiver => ({
  ...settings,
  endpoints(environment) {
    const headers = settings.tokenEnv
      ? { authorization: `Bearer ${secretFrom(environment, settings.tokenEnv)}` }
      : undefined;
    return settings.urls.map((base) => {
      const url = new URL(base);
      url.pathname = `${url.pathname.replace(/(\/api\/v2\/alerts)?\/*$/, '')}/api/v2/alerts`;
      return {
        url,
        forgets: true,
        mostPerRequest: 500,
        request: (alerts) => ({
          headers,
          body: JSON.stringify(alerts.map((alert) => toPostable(alert, settings.labels))),
        }),
      };
    });
  },
}));
