import { UserError } from '../../errors.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { ResourceClient } from '../../kube/resource-client.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { createConfigMap, writeData } from '../../state/configmaps.ts';
import { fitting, UnreadableState } from '../../state/format.ts';
import {
  decodePage,
  encodePage,
  entriesIn,
  HOW_TO_FREE_PAGES,
  JOURNAL_PAGES,
  pack,
  PACKED_BYTES,
  PAGE_BYTES,
  unpack,
  type Page,
} from '../../state/journal-pages.ts';
import {
  bytesOf,
  isExpired,
  JOURNAL_AGE,
  LastRemovals,
  timeOf,
  type JournalEntry,
} from '../../state/journal.ts';

interface OpenPage extends Page {
  readonly index: number;
  readonly resourceVersion: string;
  /** Unpacked. */
  readonly bytes: number;
}

/** Keeps an entry, a part of it, or nothing. */
export type Sieve = (entry: JournalEntry) => JournalEntry[];

/** No page can take more: all are full, or a Role or a quota forbids another. */
export class NoRoom extends UserError {}

/** What the head must say of the pages. */
export interface Tally {
  readonly pages: number;
  /** Since the last `takeTally`. */
  readonly dropped: number;
  /** When a page was found deleted, or 0. */
  readonly lostAt: number;
}

/** Writes the journal's pages. An entry that is on a page is never moved, so a reader cannot miss it. */
export class Archive {
  private tally: Tally = { pages: 0, dropped: 0, lostAt: 0 };
  /** The page that took the last entries. It is kept, so that adding to it takes one request. */
  private open?: OpenPage;
  /** The pages before this one are taken to be full, until something has made room. */
  private first?: number;

  constructor(private readonly configMaps: ResourceClient) {}

  knowOf(pages: number): void {
    this.tally = { ...this.tally, pages: Math.min(Math.max(pages, this.tally.pages), JOURNAL_PAGES.length) };
  }

  reset(): void {
    [this.tally, this.open, this.first] = [{ pages: 0, dropped: 0, lostAt: 0 }, undefined, undefined];
  }

  /** Counts the pages of a journal whose head is gone. If there are any, newer entries went with it. */
  async findOrphans(): Promise<void> {
    const pages = await this.firstAbsent();
    this.knowOf(pages);
    if (pages > 0) this.tally = { ...this.tally, lostAt: Date.now() };
  }

  takeTally(): Tally {
    const { tally } = this;
    this.tally = { ...tally, dropped: 0, lostAt: 0 };
    return tally;
  }

  /** Stores the entries in their order, and names each batch that is stored. Fails if some are left. */
  async append(entries: readonly JournalEntry[], onStored: (stored: JournalEntry[]) => void): Promise<void> {
    let left = entries;
    for (let index = this.first ?? Math.max(0, this.tally.pages - 1); left.length > 0;) {
      if (index === JOURNAL_PAGES.length) index = await this.firstAbsent();
      if (index === JOURNAL_PAGES.length)
        throw new NoRoom(`all ${JOURNAL_PAGES.length} of its pages are in use. ${HOW_TO_FREE_PAGES}`);
      const stored = await this.appendTo(index, left).catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
        const cure = error.message.includes('exceeded quota')
          ? '. Let that quota allow more ConfigMaps.'
          : '';
        throw new NoRoom(error.message + cure);
      });
      if (stored.length === 0) index++;
      else {
        this.first = index;
        onStored(stored);
        left = left.slice(stored.length);
      }
    }
  }

  /** Drops the entries that are older than the journal keeps. */
  expire(now: number): Promise<void> {
    return this.sift(
      (entry) => (isExpired(entry, now) ? [] : [entry]),
      ({ oldest }) => oldest !== null && now - oldest >= JOURNAL_AGE,
    );
  }

  async lastRemovals(): Promise<LastRemovals> {
    const last = new LastRemovals();
    await this.eachPage(async (configMap) => void last.add(await entriesIn(configMap)));
    return last;
  }

  sift(sieve: Sieve, concerns: (page: Page) => boolean = () => true): Promise<void> {
    return this.eachPage(async (configMap, index) => {
      if (!concerns(decodePage(configMap))) return;
      const entries = await entriesIn(configMap);
      const kept = entries.flatMap(sieve);
      if (kept.length === entries.length && kept.every((entry, at) => entry === entries[at])) return;
      const page = { packed: await pack(kept), oldest: oldestOf(kept, null) };
      await this.write(index, configMap.metadata.resourceVersion ?? '', page);
      this.tally = { ...this.tally, dropped: this.tally.dropped + entries.length - kept.length };
    });
  }

  /** The first page that does not exist or may not be read, or else the number of pages. */
  private async firstAbsent(): Promise<number> {
    const exists = (name: string): Promise<unknown> =>
      this.configMaps.get(name, { metadataOnly: true }).catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
      });
    for (const [index, name] of JOURNAL_PAGES.entries()) if (!(await exists(name))) return index;
    return JOURNAL_PAGES.length;
  }

  /** One page at a time is in memory. A damaged page is left as it is. */
  private async eachPage(visit: (configMap: KubeObject, index: number) => Promise<void>): Promise<void> {
    [this.open, this.first] = [undefined, 0];
    for (let index = 0; index < this.tally.pages; index++)
      await visit(await this.read(index), index).catch(unlessUnreadable);
  }

  /** Resolves with the leading entries that the page took. */
  private async appendTo(index: number, entries: readonly JournalEntry[]): Promise<JournalEntry[]> {
    const page = this.open?.index === index ? this.open : await this.openPage(index).catch(unlessUnreadable);
    this.open = undefined;
    if (!page) return [];
    let batch = fitting(entries, PAGE_BYTES - page.bytes, (entry) => bytesOf([entry])).kept;
    for (; batch.length > 0; batch = batch.slice(0, Math.floor(batch.length / 2))) {
      const packed = Buffer.concat([page.packed, await pack(batch)]);
      if (packed.length > PACKED_BYTES) continue;
      const next = {
        index,
        packed,
        oldest: oldestOf(batch, page.oldest),
        bytes: page.bytes + bytesOf(batch),
      };
      this.open = { ...next, resourceVersion: await this.write(index, page.resourceVersion, next) };
      break;
    }
    if (batch.length === 0 && page.bytes === 0)
      throw new NoRoom(`the keys of ${entries[0]?.object} and their writers are too many for a page of it.`);
    return batch;
  }

  private async openPage(index: number): Promise<OpenPage> {
    const configMap = await this.read(index);
    const { resourceVersion = '' } = configMap.metadata;
    return { ...decodePage(configMap), index, resourceVersion, bytes: (await unpack(configMap)).length };
  }

  private async read(index: number): Promise<KubeObject> {
    const name = JOURNAL_PAGES[index] ?? '';
    const found = await this.configMaps.get(name);
    if (!found && index < this.tally.pages) this.tally = { ...this.tally, lostAt: Date.now() };
    const configMap = found ?? (await createConfigMap(this.configMaps, name));
    this.knowOf(index + 1);
    return configMap;
  }

  private async write(index: number, resourceVersion: string, page: Page): Promise<string> {
    const name = JOURNAL_PAGES[index] ?? '';
    const written = await writeData(this.configMaps, { name, resourceVersion }, encodePage(page));
    return written.metadata.resourceVersion ?? '';
  }
}

function oldestOf(entries: readonly JournalEntry[], known: number | null): number | null {
  return entries.reduce<number | null>((oldest, entry) => Math.min(oldest ?? Infinity, timeOf(entry)), known);
}

function unlessUnreadable(error: unknown): undefined {
  if (error instanceof UnreadableState) return undefined;
  throw error;
}
