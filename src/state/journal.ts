/** The journal's entries, and which of them matter. Its head is a section of the state; the rest is in pages. */
import { hash } from 'node:crypto';
import * as z from 'zod';
import { DAY, MINUTE } from '../time.ts';
import { sizeOf, storedKey, storedObject, storedTime } from './format.ts';

export const journalKeySchema = z.object({
  key: storedKey,
  /** Only a restored key can be one. */
  label: z.literal(true).optional(),
  /** Release 0.1.0 left out the values that were too large for it. */
  value: z.string().optional(),
  rule: z.string().optional(),
  writers: z.array(z.string()),
});

export const entrySchema = z.object({
  time: storedTime,
  action: z.enum(['removed', 'tagged', 'restored']),
  object: storedObject,
  uid: z.string(),
  /** Of the object after the change, where it is known. In a pending entry, of the version that was judged. */
  resourceVersion: z.string().optional(),
  keys: z.array(journalKeySchema),
  /** The values were stored first, and it can no longer be told whether the patch landed. */
  unconfirmed: z.literal(true).optional(),
  /** No answer said that the patch landed, but the keys were gone when a guard next looked. */
  inferred: z.literal(true).optional(),
});

export const journalSchema = z.object({
  /** How many entries have expired or made room. */
  dropped: z.int().default(0),
  /** What the guard did last, oldest first. */
  entries: z.array(entrySchema).default([]),
  /** Removals whose values are stored, and whose patch is not known to have landed. */
  pending: z.array(entrySchema).optional(),
  /** How many pages are in use. */
  pages: z.int().nonnegative().optional(),
  /** Since when it lacks no key's newest value, expiry aside. */
  completeSince: storedTime.optional(),
  /** Removals wait for room. */
  full: z.literal(true).optional(),
});

export type JournalEntry = z.output<typeof entrySchema>;
export type JournalHead = z.output<typeof journalSchema>;

/** A little more than the 256 KiB of release 0.1.0, so that the same removals fit while some are pending. */
export const HEAD_BYTES = 264 * 1024;
export const JOURNAL_AGE = 30 * DAY;
/** For so long, a key's newest value covers a further removal of the same value under the same rule. */
export const REPEAT_MARGIN = 10 * MINUTE;

// Each write would otherwise measure the whole head again.
const sizes = new WeakMap<JournalEntry, number>();

export function bytesOf(entries: readonly JournalEntry[]): number {
  let bytes = 0;
  for (const entry of entries) {
    if (!sizes.has(entry)) sizes.set(entry, sizeOf(entry));
    bytes += sizes.get(entry) ?? 0;
  }
  return bytes;
}

/** A write whose answer was lost is repeated, so one entry can be stored twice. */
export function entryId({ time, object, action, unconfirmed }: JournalEntry): string {
  return `${time} ${object} ${action}${unconfirmed ? '?' : ''}`;
}

export function timeOf({ time }: Pick<JournalEntry, 'time'>): number {
  return Date.parse(time);
}

export function isExpired(entry: JournalEntry, now: number): boolean {
  return now - timeOf(entry) >= JOURNAL_AGE;
}

/** Oldest first. A removal that is planned in the millisecond in which the last one landed is the later one. */
export function inOrder<Entry extends JournalEntry>(entries: readonly Entry[]): Entry[] {
  return entries
    .map((entry) => ({ entry, place: timeOf(entry) + (entry.unconfirmed ? 0.5 : 0) }))
    .sort((one, other) => one.place - other.place)
    .map(({ entry }) => entry);
}

/** Since when a head and its pages lack no key's newest value. `created` is when the head's ConfigMap was made. */
export function completeSince(head: JournalHead, created: number, now: number): number {
  if (head.completeSince) return Date.parse(head.completeSince);
  if (head.dropped === 0) return 0;
  // Release 0.1.0 dropped its oldest entries when it was full, and then stayed over half full.
  const onlyExpired = now - created >= JOURNAL_AGE && bytesOf(head.entries) < 128 * 1024;
  return onlyExpired ? 0 : (head.entries[0] ? timeOf(head.entries[0]) : now) + 1;
}

// More than a journal of ordinary entries holds. A tenant can write pages with millions of keys.
const MOST_KEYS = 400_000;

/** When each key of each object was last removed. */
export class LastRemovals {
  /** An unconfirmed removal may never have landed, so it replaces only another try at the same value. */
  private readonly times = new Map<number, number>();

  add(entries: readonly JournalEntry[]): this {
    for (const entry of entries.filter(({ action }) => action === 'removed')) {
      for (const { key, value } of entry.keys) {
        if (this.times.size >= MOST_KEYS) return this;
        const id = entry.unconfirmed ? numberOf(entry.object, key, value) : numberOf(entry.object, key);
        this.times.set(id, Math.max(timeOf(entry), this.times.get(id) ?? 0));
      }
    }
    return this;
  }

  /** The entry with only the values that no later one replaces. */
  newestOf(entry: JournalEntry): JournalEntry[] {
    if (entry.action !== 'removed') return [];
    const isNewest = (id: number): boolean => timeOf(entry) >= (this.times.get(id) ?? 0);
    const keys = entry.keys.filter(
      ({ key, value }) =>
        isNewest(numberOf(entry.object, key)) &&
        (!entry.unconfirmed || isNewest(numberOf(entry.object, key, value))),
    );
    if (keys.length === entry.keys.length) return [entry];
    return keys.length > 0 ? [{ ...entry, keys }] : [];
  }
}

/** 52 bits, which take a tenth of the memory of the names. */
function numberOf(...texts: (string | undefined)[]): number {
  return parseInt(hash('sha256', JSON.stringify(texts)).slice(0, 13), 16);
}
