import { UserError } from './errors.ts';
import { truncate } from './text/phrases.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 };

export function parseDuration(text: string): number {
  const compact = text.toLowerCase().replaceAll(' ', '');
  const parts = [...compact.slice(0, 40).matchAll(/(\d+(?:\.\d+)?)(ms|[dhms])/g)];
  const total = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (UNITS[unit ?? ''] ?? 0), 0);
  if (parts.map(([part]) => part).join('') !== compact || total < 1 || total > 366 * DAY) {
    throw new UserError(
      `"${truncate(text, 60)}" is not a duration from 1ms to 366d. Give a unit: 90s, 10m, 1h30m or 7d.`,
    );
  }
  return Math.round(total);
}

/** A longer timer would fire at once. */
export const LONGEST_TIMER = 24 * DAY;

/** For --for. */
export function parseTimeout(text: string): number {
  const duration = parseDuration(text);
  if (duration > LONGEST_TIMER) throw new UserError('--for takes at most 24d.');
  return duration;
}

/** The start of a period that ends now: a duration, or a time with its zone. */
export function parseSince(text: string, now: number): number {
  if (!/^\d{4}-/.test(text)) return now - parseDuration(text);
  const time = /T.*(Z|[+-]\d\d:\d\d)$/.test(text) ? Date.parse(text) : NaN;
  if (time <= now) return time;
  throw new UserError(
    `"${truncate(text, 60)}" is not a past time with a zone. Write one like ${isoSeconds(now - HOUR)}, or a duration such as 2h.`,
  );
}

const ZONED = /^(?!\d\d?[/.-]).{0,40}:\d\d[\d.]{0,13} ?(Z|UTC|GMT|(GMT)?[+-]\d\d(:?\d\d)?)( \(.*\))?$/i;

/** NaN without a zone, or if the day and the month could be swapped. Date.parse would guess, by this machine's zone. */
export function zonedTime(text: string): number {
  return ZONED.test(text) ? Date.parse(text) : NaN;
}

/** For a time that Kubernetes wrote, so in UTC, and of which an export may have dropped the zone. */
export function utcTime(text = ''): number {
  const time = zonedTime(text);
  return Number.isNaN(time) ? zonedTime(`${text}Z`) : time;
}

export function isoTime(time: number): string {
  return new Date(time).toISOString();
}

export function isoSeconds(time: number): string {
  return isoTime(time).replace(/\.\d+/, '');
}

/** Rounded for a reader: "45 s", "6 min", "2.5 h". */
export function spellDuration(duration: number): string {
  if (duration < 2 * MINUTE) return `${Math.round(duration / SECOND)} s`;
  if (duration < 2 * HOUR) return `${Math.round(duration / MINUTE)} min`;
  return `${Number((duration / HOUR).toFixed(1))} h`;
}
