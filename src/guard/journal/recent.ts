import { hash } from 'node:crypto';
import { timeOf, type JournalEntry } from '../../state/journal.ts';

// Enough for a writer that fights over a thousand objects. A key that is forgotten costs one more write.
const MOST_KEYS = 5000;
const KEY_BYTES = 400;
// A shorter value costs less to keep than to hash.
const HASHED_FROM = 200;

/** The values that were stored last, each still the newest of its key. Removing one again needs no write first. */
export class RecentValues {
  private readonly keys = new Map<string, { digest: string; time: number }>();

  get bytes(): number {
    return this.keys.size * KEY_BYTES;
  }

  /** Whether each of its values was stored after `since`. */
  covers(entry: JournalEntry, since: number): boolean {
    return entry.keys.every((key) => {
      const known = this.keys.get(keyId(entry, key));
      return known !== undefined && known.time > since && known.digest === digestOf(entry, key);
    });
  }

  /** `time` is that of the stored entry with these values. */
  remember(entry: JournalEntry, time: number): void {
    this.forget(entry);
    for (const key of entry.keys) this.keys.set(keyId(entry, key), { digest: digestOf(entry, key), time });
    for (const id of this.keys.keys()) {
      if (this.keys.size <= MOST_KEYS) break;
      this.keys.delete(id);
    }
  }

  /** For an entry that has just been stored. It renews nothing that a later value has replaced. */
  renew(entry: JournalEntry): void {
    for (const key of entry.keys) {
      const known = this.keys.get(keyId(entry, key));
      if (known?.digest === digestOf(entry, key)) known.time = timeOf(entry);
    }
  }

  forget(entry: JournalEntry): void {
    for (const key of entry.keys) this.keys.delete(keyId(entry, key));
  }

  clear(): void {
    this.keys.clear();
  }
}

type Key = JournalEntry['keys'][number];

function keyId({ object }: JournalEntry, { key }: Key): string {
  return `${object} ${key}`;
}

function digestOf({ uid }: JournalEntry, { rule, value }: Key): string {
  const text = `${uid} ${rule?.length} ${rule} ${value}`;
  return text.length <= HASHED_FROM ? text : hash('sha256', text, 'base64');
}
