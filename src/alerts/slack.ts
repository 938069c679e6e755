import * as z from 'zod';
import { fields } from '../config/fields.ts';
import { SEVERITIES } from '../guard/outcomes.ts';
import { printable } from '../text/escape.ts';
import { truncate } from '../text/phrases.ts';
import type { Alert } from './alert.ts';
import { commonFields, urlFrom, variableName, type Receiver } from './receiver.ts';

// Slack allows 50 blocks in a message and 3,000 characters in a text. People read far fewer.
const MOST_SHOWN = 10;
const TEXT_LENGTH = 3000;

/** These three characters are how a text would mention a channel or hide a link. */
function escaped(text: string): string {
  const entities = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return truncate(entities, TEXT_LENGTH).replace(/&[a-z]*…$/, '…');
}

function section(...lines: string[]): object {
  return {
    type: 'section',
    text: { type: 'plain_text', emoji: false, text: escaped(lines.map(printable).join('\n')) },
  };
}

function heading({ type, status }: Alert): string {
  return status === 'notice' ? type : `${type} (${status})`;
}

function tally(alerts: readonly Alert[]): string {
  const counts = new Map<string, number>();
  for (const alert of alerts) counts.set(heading(alert), (counts.get(heading(alert)) ?? 0) + 1);
  return [...counts].map(([name, amount]) => `${amount} ${name}`).join(', ');
}

function details(alert: Alert): object {
  const title = `[${alert.severity}] ${heading(alert)}${alert.owner ? `, owner: ${alert.owner}` : ''}`;
  return alert.status === 'resolved'
    ? section(title, `No longer so: ${alert.summary}`)
    : section(title, alert.summary, `Next: ${alert.next}`);
}

function message(alerts: readonly Alert[]): object {
  const ranked = alerts.toSorted(
    (one, other) => SEVERITIES.indexOf(other.severity) - SEVERITIES.indexOf(one.severity),
  );
  const rest = ranked.slice(MOST_SHOWN);
  const title = `annotation-guard in ${alerts[0]?.namespace}: ${tally(ranked)}`;
  return {
    text: escaped(title),
    mrkdwn: false,
    blocks: [
      section(title),
      ...ranked.slice(0, MOST_SHOWN).map(details),
      ...(rest.length > 0
        ? [section(`Not shown: ${tally(rest)}. "annotation-guard history" and the guard's log have them.`)]
        : []),
    ],
  };
}

export const slack = fields({
  type: z.literal('slack'),
  ...commonFields,
  urlEnv: variableName.describe("The environment variable that holds the incoming webhook's URL."),
}).transform((settings): Receiver => ({
  ...settings,
  endpoints: (environment) => [
    {
      url: urlFrom(environment, settings.urlEnv),
      mostPerRequest: Infinity,
      request: (alerts) => ({ body: JSON.stringify(message(alerts)) }),
    },
  ],
}));
