import type { JournalEntry } from '../../state/journal.ts';
import { HOUR, isoTime } from '../../time.ts';
import { shortTime, writersOf } from '../model.ts';
import { amount, markup, namespaceOf, valueOf, type Content, type Markup, type Section } from './markup.ts';
import { objectAddress, type Report } from './rows.ts';

const MOST_CHANGES = 500;
const BARS = 60;
const BAR_SHARE = 0.72;

interface Change extends JournalEntry {
  readonly namespace: string;
}

/** What the guard has changed. Without a guard there is no journal, and no section. */
export function journalSection({ journals, objects, time, values }: Report): Section | undefined {
  if (journals.size === 0) return undefined;
  const changes = [...journals]
    .flatMap(([namespace, { entries, unconfirmed }]) =>
      [...entries, ...unconfirmed].map((entry) => ({ ...entry, namespace })),
    )
    .reverse()
    .sort((one, other) => Date.parse(other.time) - Date.parse(one.time));
  const dropped = [...journals.values()].reduce((sum, journal) => sum + journal.dropped, 0);
  const addresses = new Set(objects.map(({ id }) => id));
  const rows = changes.slice(0, MOST_CHANGES).map((change) => row(change, values, addresses));
  return {
    id: 'journal',
    title: 'Journal',
    aside: [
      changes.length > 0 ? 'What the guard has changed, newest first.' : 'It holds no change by the guard.',
      changes.length > MOST_CHANGES &&
        ` These are ${MOST_CHANGES} of ${amount(changes.length)}; "history" lists all.`,
      dropped > 0 && ` It has dropped ${amount(dropped, 'older change')}.`,
    ],
    body:
      changes.length > 0
        ? [
            markup`<div class="card">${histogram(changes, Date.parse(time))}<ol class="changes" tabindex="0">${rows}</ol></div>`,
          ]
        : [],
  };
}

function histogram(changes: readonly Change[], now: number): Markup {
  const times = changes.map(({ time }) => Date.parse(time));
  const end = Math.max(now, times[0] ?? now);
  const start = Math.min(times.at(-1) ?? end, end - HOUR);
  const counts = new Array<number>(BARS).fill(0);
  for (const time of times) {
    const bar = Math.min(BARS - 1, Math.floor((BARS * (time - start)) / (end - start)));
    counts[bar] = (counts[bar] ?? 0) + 1;
  }
  const tallest = Math.max(...counts);
  const bars = counts.map((changed, bar) => {
    const height = Math.max(3, Math.round((100 * changed) / tallest));
    const from = shortTime(isoTime(start + (bar * (end - start)) / BARS));
    return markup`<rect class="${changed > 0 ? 'busy' : 'idle'}" x="${bar}" width="${BAR_SHARE}" y="${100 - height}" height="${height}"><title>${amount(changed, 'change')} from ${from}</title></rect>`;
  });
  return markup`<figure>
    <svg viewBox="0 0 ${BARS - 1 + BAR_SHARE} 100" preserveAspectRatio="none" role="img" aria-label="Changes over time">${bars}</svg>
    <figcaption class="muted"><span>${shortTime(isoTime(start))}</span><span>${shortTime(isoTime(end))}</span></figcaption>
  </figure>`;
}

function row(change: Change, values: boolean, addresses: ReadonlySet<string>): Markup {
  const { time, action, object, namespace, keys, unconfirmed } = change;
  const line = ({ key, value, writers }: Change['keys'][number]): Content => markup`<p>
    <code>${key}</code> <span class="muted">written by ${writersOf({ writers })}</span>
    ${values && valueOf(value)}
  </p>`;
  const address = objectAddress(namespace, object);
  const name = `${namespaceOf(change)}/${object}`;
  return markup`<li class="change">
    <time class="muted" datetime="${time}">${shortTime(time)}</time>
    <div><span class="badge ${action}">${unconfirmed ? 'unconfirmed' : action}</span></div>
    <h3>${addresses.has(address) ? markup`<a href="#${address}">${name}</a>` : name}</h3>
    <div>${keys.map(line)}</div>
  </li>`;
}
