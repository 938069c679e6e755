import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { fields } from '../../../config/fields.ts';
import { SECOND } from '../../../time.ts';
import { commonFields, httpUrl, secretFrom, urlFrom, variableName, type Receiver } from './receiver.ts';

const BODY_VERSION = 1;

/** The timestamp is signed too, so that a receiver can refuse a request that someone recorded earlier. */
function signature(secret: string, body: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / SECOND));
  const digest = createHmac('sha256', secret).update(`${timestamp}.${body}`).digest('hex');
  return { 'x-annotation-guard-timestamp': timestamp, 'x-annotation-guard-signature': `sha256=${digest}` };
}

export const webhook = fields({
  type: z.literal('webhook'),
  ...commonFields,
  url: httpUrl.optional(),
  urlEnv: variableName.optional().describe('The environment variable that holds the URL, instead of url.'),
  secretEnv: variableName.optional().describe('The environment variable that holds the signing key.'),
})
  .refine(({ url, urlEnv }) => (url === undefined) !== (urlEnv === undefined), {
    error: 'give either "url" or "urlEnv".',
  })
  .transform((settings): Receiver => ({
    ...settings,
    endpoints(environment) {
      const secret = settings.secretEnv && secretFrom(environment, settings.secretEnv);
      return [
        {
          url: settings.url ? new URL(settings.url) : urlFrom(environment, settings.urlEnv ?? ''),
          mostPerRequest: 500,
          longestPause: 8 * SECOND,
          request({ id, alerts, dropped }) {
            const { labels = {} } = settings;
            const body = JSON.stringify({ version: BODY_VERSION, delivery: id, labels, dropped, alerts });
            return { body, headers: secret ? signature(secret, body) : undefined };
          },
        },
      ];
    },
  }));
