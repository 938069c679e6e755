import { groupBy, sumBy, uniq } from 'es-toolkit';
import * as z from 'zod';
import { fields } from '../../../config/fields.ts';
import { SEVERITIES } from '../../outcomes/outcome.ts';
import { printable } from '../../../text/escape.ts';
import { count, shortList, truncate } from '../../../text/phrases.ts';
import { MINUTE } from '../../../time.ts';
import type { Alert, Batch } from './alert.ts';
import { commonFields, urlFrom, variableName, type Receiver } from './receiver.ts';

// Slack allows 50 blocks in a message and 3,000 characters in a text. People read far fewer.
const MOST_SHOWN = 10;
const MOST_OF_A_SORT = 5;
const TEXT_LENGTH = 3000;
// Not in Slack's reference, but it refuses blocks that add up to about 12,000 characters.
const DETAILS_LENGTH = 8000;

// The bodies of Slack's refusals.
const REASONS = [
  'action_prohibited',
  'channel_is_archived',
  'channel_not_found',
  'invalid_blocks',
  'invalid_payload',
  'invalid_token',
  'no_active_hooks',
  'no_service',
  'no_service_id',
  'no_team',
  'posting_to_general_channel_denied',
  'team_disabled',
];

/** These three characters are how a text would mention a channel or hide a link. */
function escaped(...lines: string[]): string {
  const text = lines.map(printable).join('\n');
  const entities = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return truncate(entities, TEXT_LENGTH).replace(/&[a-z]*\u2026$/, '…');
}

function sortOf({ type, status }: Alert): string {
  return status === 'notice' ? type : `${type} (${status})`;
}

/** A condition's latest state, or a notice with its repeats. */
interface Entry {
  readonly alert: Alert;
  readonly times: number;
}

function tally(entries: readonly Entry[]): string {
  return Object.entries(groupBy(entries, ({ alert }) => sortOf(alert)))
    .map(([sort, alike]) => `${sumBy(alike, ({ times }) => times)} ${sort}`)
    .join(', ');
}

function entriesOf(alerts: readonly Alert[]): Entry[] {
  const entries = new Map<string, Entry>();
  for (const alert of alerts) {
    const key = alert.status === 'notice' ? `${alert.namespace} ${alert.summary}` : alert.id;
    const repeats = alert.status === 'notice' ? (entries.get(key)?.times ?? 0) : 0;
    entries.set(key, { alert, times: repeats + 1 });
  }
  const rank = ({ alert }: Entry): number => SEVERITIES.indexOf(alert.severity);
  return [...entries.values()].sort((one, other) => rank(other) - rank(one));
}

function details({ alert, times }: Entry, withNamespace: boolean): string {
  const { type, status, severity, owner, replica, summary, next } = alert;
  const about = [
    type,
    withNamespace && `namespace: ${alert.namespace}`,
    times > 1 && `${times} times`,
    owner && `owner: ${owner}`,
    replica && `replica: ${replica}`,
  ]
    .filter(Boolean)
    .join(', ');
  return status === 'resolved'
    ? escaped(`[resolved] ${about}`, summary)
    : escaped(`[${severity}] ${about}`, summary, `Next: ${next}`);
}

function message({ alerts, dropped }: Batch, labels: Receiver['labels']): object {
  const entries = entriesOf(alerts);
  const namespaces = uniq(alerts.map(({ namespace }) => namespace));

  const shown = new Map<Entry, string>();
  let length = 0;
  for (const entry of entries) {
    const alike = [...shown.keys()].filter(({ alert }) => sortOf(alert) === sortOf(entry.alert));
    if (alike.length === MOST_OF_A_SORT) continue;
    const text = details(entry, namespaces.length > 1);
    if (shown.size === MOST_SHOWN || (length += text.length) > DETAILS_LENGTH) break;
    shown.set(entry, text);
  }
  const rest = entries.filter((entry) => !shown.has(entry));
  const omissions = [
    ...(rest.length > 0 ? [`Not shown: ${tally(rest)}.`] : []),
    ...(dropped > 0 ? [`Not delivered: ${count(dropped, 'earlier alert')}.`] : []),
  ];

  const pairs = Object.entries(labels ?? {}).map(([name, value]) => `${name}=${value}`);
  const where = `${shortList(namespaces, 3)}${pairs.length > 0 ? ` (${truncate(pairs.join(', '), 200)})` : ''}`;
  const title = escaped(
    `annotation-guard${alerts[0]?.dryRun ? ' (dry run)' : ''} in ${where}: ${tally(entries)}`,
  );
  const footer = omissions.length > 0 ? [`${omissions.join(' ')} The guard's log has them all.`] : [];
  return {
    text: title,
    mrkdwn: false,
    blocks: [title, ...shown.values(), ...footer].map((text) => ({
      type: 'section',
      text: { type: 'plain_text', emoji: false, text },
    })),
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
      longestPause: MINUTE,
      reasons: REASONS,
      request: (batch) => ({ body: JSON.stringify(message(batch, settings.labels)) }),
    },
  ],
}));
