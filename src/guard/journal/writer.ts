import { isDeepStrictEqual } from 'node:util';
import { partition, uniqBy } from 'es-toolkit';
import { messageOf } from '../../errors.ts';
import { hasStatus } from '../../kube/errors.ts';
import {
  bytesOf,
  completeSince,
  entryId,
  HEAD_BYTES,
  inOrder,
  isExpired,
  LastRemovals,
  timeOf,
  type JournalEntry,
  type JournalHead,
} from '../../state/journal.ts';
import { isoTime, MINUTE, SECOND } from '../../time.ts';
import { NoRoom, type Archive, type Sieve } from './archive.ts';
import type { Backlog, Intents } from './intents.ts';
import type { JournaledObjects, Witness } from './objects.ts';

// A patch waits for a write of the head, so the head is kept small. Entries move when no patch waits, if they can.
const MOVE_WHEN_IDLE = 6 * 1024;
const MOVE_WHEN_BUSY = 8 * 1024;
// A namespace that is out of room asks this often for more. One that is not yet asks once a minute.
const ASK_AGAIN = 4 * SECOND;
// Making room reads every page, and may take this share of the time.
const SIFTING_SHARE = 0.05;

const EMPTY: JournalHead = { dropped: 0, entries: [] };

/** One write of the head. */
export interface HeadWrite {
  /** Absent if the stored head is right as it is. */
  readonly head?: JournalHead;
  /** Whether the journal has no news. A `head` is then written only to see that it is still there. */
  readonly isRepeat: boolean;
  readonly landed: () => void;
}

/** What the head is to hold. */
interface Layout {
  entries: JournalEntry[];
  readonly pending: JournalEntry[];
  waiting: JournalEntry[];
  dropped: number;
}

/** Decides what the head holds and what moves to a page, and makes room. The state store writes the head. */
export class JournalWriter {
  private head = EMPTY;
  /** False while the ConfigMap lacks `head`, since it was deleted. */
  private isStored = true;
  /** Objects that existed before the head was last written, and so in the same namespace. */
  private witnesses: readonly Witness[] = [];
  private lostUntil = 0;
  private dropped = 0;
  /** On a page, and perhaps still in the stored head. */
  private readonly moved = new Set<string>();
  private noRoom?: { readonly cause: string; readonly at: number };
  private siftAfter = 0;

  constructor(
    private readonly intents: Intents,
    private readonly archive: Archive,
    private readonly objects: JournaledObjects,
  ) {}

  /** Why removals wait, if they do. */
  get problem(): string | undefined {
    return this.intents.isBlocking && this.noRoom
      ? `its journal is full, and ${this.noRoom.cause}`
      : undefined;
  }

  /** About how much of the heap it holds. Parsed entries take twice their text. */
  get bytes(): number {
    const { entries, pending, waiting } = this.intents.backlog();
    return (
      2 * bytesOf([...entriesOf(this.head), ...entries, ...pending, ...waiting]) + this.intents.recentBytes
    );
  }

  get hasEntries(): boolean {
    const { entries, pending } = this.intents.backlog();
    return this.head !== EMPTY || entries.length + pending.length > 0;
  }

  /** Whether entries should move now, between two patches, so that the next one need not wait for that. */
  get isDueToMove(): boolean {
    const { entries } = this.head;
    // The last entry stays, however large it is.
    return this.intents.isIdle && !this.noRoom && entries.length > 1 && bytesOf(entries) > MOVE_WHEN_IDLE;
  }

  /** Whether every object by which `recover` would know the namespace has gone, as after a recreation. */
  get lacksWitness(): boolean {
    const isCached = (witness: Witness): boolean => this.objects.isCached(witness);
    if (this.witnesses.some(isCached)) return false;
    const entries = entriesOf(this.head);
    return entries.length > 0 && !entries.some(isCached);
  }

  /** `first` is true at the start of a term. */
  load(head: JournalHead, created: number, first: boolean): void {
    [this.head, this.isStored] = [head, true];
    this.lostUntil = Math.max(this.lostUntil, completeSince(head, created, Date.now()));
    this.archive.knowOf(head.pages ?? 0);
    if (!first) return;
    const newest = entriesOf(head).reduce((latest, entry) => Math.max(latest, timeOf(entry)), 0);
    this.intents.inherit(head.pending?.filter(({ unconfirmed }) => !unconfirmed) ?? [], newest);
  }

  /**
   * After the head's ConfigMap was deleted. It is written again only if an object from before still exists.
   * Otherwise the namespace may be a new one of the same name, which must not get the old one's values.
   */
  async recover(): Promise<void> {
    if (await this.objects.anyExists([...entriesOf(this.head), ...this.witnesses]))
      return void (this.isStored = false);
    [this.head, this.lostUntil, this.dropped] = [EMPTY, 0, 0];
    this.archive.reset();
    await this.archive.findOrphans();
    const { entries, pending } = this.intents.backlog();
    if (!(await this.objects.anyExists([...entries, ...pending]))) this.intents.retain(() => false);
    else this.intents.retain((entry) => this.objects.isCached(entry));
  }

  /** For a guard that has found no head, and remembers none. */
  startAfresh(): Promise<void> {
    return this.archive.findOrphans();
  }

  /** Drops what has expired from the pages. */
  async tidy(): Promise<void> {
    await this.archive.expire(Date.now()).catch((error: unknown) => {
      // Without the right to the pages, nothing can be done about them.
      if (!hasStatus(error, 403)) throw error;
    });
  }

  /** Writes to the pages what belongs there, and returns the head to write. */
  async prepare(): Promise<HeadWrite> {
    const witnesses = this.objects.witnesses(this.witnesses);
    const backlog = this.intents.backlog();
    const layout = this.layoutFor(backlog);
    const moveAbove = backlog.waiting.length > 0 ? MOVE_WHEN_BUSY : MOVE_WHEN_IDLE;
    if (isOverfull(layout) || bytesOf(layout.entries) > moveAbove) await this.moveToPages(layout);
    const whole = !isOverfull(layout) || this.makeRoomInHead(layout, backlog);

    const admitted: JournalEntry[] = [];
    let room = HEAD_BYTES - bytesOf(layout.entries) - bytesOf(layout.pending);
    for (const entry of layout.waiting) {
      if (bytesOf([entry]) > room) continue;
      room -= bytesOf([entry]);
      admitted.push(entry);
    }
    const full = admitted.length < layout.waiting.length || this.problem !== undefined;
    const head = this.headFor({ ...layout, waiting: admitted }, full);
    const differs =
      admitted.length > 0 || !this.isStored || !isDeepStrictEqual(comparable(head), comparable(this.head));
    // A write that changes nothing still shows that the head has outlived these objects' creation.
    const isDue = differs || (witnesses.length > 0 && this.lacksWitness);
    return {
      head: isDue ? head : undefined,
      isRepeat: !differs,
      landed: () => {
        if (isDue) [this.head, this.isStored, this.witnesses] = [head, true, witnesses];
        this.dropped = 0;
        this.moved.clear();
        this.intents.placed(admitted, 'head');
        this.intents.saved(backlog, whole);
      },
    };
  }

  private layoutFor(backlog: Backlog): Layout {
    const [unconfirmed, open] = partition(this.head.pending ?? [], (entry) => entry.unconfirmed === true);
    const all = uniqBy([...this.head.entries, ...unconfirmed, ...backlog.entries], entryId);
    const now = Date.now();
    const [expired, entries] = partition(
      all.filter((entry) => !this.moved.has(entryId(entry))),
      (entry) => isExpired(entry, now),
    );
    // Those that are not this guard's own belong to another that runs beside it.
    const pending = uniqBy([...open, ...backlog.pending], entryId);
    return {
      entries: inOrder(entries),
      pending: pending.filter((entry) => !backlog.closed.has(entryId(entry))),
      waiting: [...backlog.waiting],
      dropped: expired.length,
    };
  }

  private headFor({ entries, pending, waiting, dropped }: Layout, full: boolean): JournalHead {
    const { pages, lostAt, dropped: sifted } = this.archive.takeTally();
    if (lostAt > 0) this.intents.distrust();
    this.dropped += sifted;
    this.lostUntil = Math.max(this.lostUntil, lostAt);
    const total = this.head.dropped + this.dropped + dropped;
    const [unconfirmed, landed] = partition(entries, (entry) => entry.unconfirmed === true);
    const open = [...unconfirmed, ...pending, ...waiting];
    return {
      dropped: total,
      entries: landed,
      pending: open.length > 0 ? open : undefined,
      pages: pages || undefined,
      completeSince: total > 0 || this.lostUntil > 0 ? isoTime(this.lostUntil) : undefined,
      full: full || undefined,
    };
  }

  private async moveToPages(layout: Layout): Promise<void> {
    const urgent = isOverfull(layout);
    if (this.noRoom && Date.now() - this.noRoom.at < (urgent ? ASK_AGAIN : MINUTE)) return;
    try {
      let refusal = await this.tryToMove(layout);
      if (refusal && urgent && Date.now() >= this.siftAfter) refusal = await this.makeRoomOnPages(layout);
      this.noRoom = refusal && { cause: refusal.message, at: Date.now() };
    } catch (error) {
      if (hasStatus(error, 400, 403, 422)) this.noRoom = { cause: messageOf(error), at: Date.now() };
      else if (isOverfull(layout)) throw error;
    }
  }

  private tryToMove(layout: Layout): Promise<NoRoom | undefined> {
    return this.move(layout).then(
      () => undefined,
      (error: unknown) => {
        if (error instanceof NoRoom) return error;
        throw error;
      },
    );
  }

  /** The older entries move. If the waiting ones still do not fit in the head, they go to a page too. */
  private async move(layout: Layout): Promise<void> {
    // The last entry stays if it can, for `status`.
    const staying = isOverfull({ ...layout, entries: layout.entries.slice(-1) }) ? 0 : 1;
    await this.archive.append(layout.entries.slice(0, layout.entries.length - staying), (stored) => {
      for (const entry of stored) this.moved.add(entryId(entry));
      layout.entries = layout.entries.slice(stored.length);
    });
    if (!isOverfull(layout)) return;
    const unconfirmed = layout.waiting.map((entry) => ({ ...entry, unconfirmed: true as const }));
    await this.archive.append(unconfirmed, ({ length }) => {
      this.intents.placed(layout.waiting.slice(0, length), 'page');
      layout.waiting = layout.waiting.slice(length);
    });
  }

  /** Older values go first, then those of objects that have been gone for a day. */
  private async makeRoomOnPages(layout: Layout): Promise<NoRoom | undefined> {
    const started = Date.now();
    try {
      // Only a value that is stored may replace an older one.
      const last = (await this.archive.lastRemovals()).add(this.isStored ? this.head.entries : []);
      await this.archive.sift((entry) => last.newestOf(entry));
      if (!(await this.tryToMove(layout))) return undefined;
      await this.archive.sift(this.withoutLongGone());
      return await this.tryToMove(layout);
    } finally {
      this.siftAfter = started + (Date.now() - started) / SIFTING_SHARE;
    }
  }

  /** The same for the head. Returns false if it also had to leave out entries that only repeat stored values. */
  private makeRoomInHead(layout: Layout, { entries: unsaved, needed }: Backlog): boolean {
    const all = layout.entries;
    const sift = (entries: JournalEntry[]): void => {
      const last = new LastRemovals().add(entries);
      layout.entries = entries.flatMap((entry) => last.newestOf(entry));
      if (isOverfull(layout)) layout.entries = layout.entries.flatMap(this.withoutLongGone());
    };
    sift(all);
    const whole = !isOverfull({ ...layout, waiting: [] });
    const optional = new Set(unsaved.filter((entry) => !needed.has(entry)));
    if (!whole) sift(all.filter((entry) => !optional.has(entry)));
    layout.dropped += all.length - layout.entries.length;
    return whole;
  }

  /** Such an object may yet be made again, so the journal says that it is no longer complete for that time. */
  private withoutLongGone(): Sieve {
    const now = Date.now();
    return (entry) => {
      if (!this.objects.isLongGone(entry, now)) return [entry];
      this.lostUntil = Math.max(this.lostUntil, timeOf(entry) + 1);
      return [];
    };
  }
}

function entriesOf({ entries, pending = [] }: JournalHead): JournalEntry[] {
  return [...entries, ...pending];
}

function isOverfull({ entries, pending, waiting }: Layout): boolean {
  return bytesOf(entries) + bytesOf(pending) + bytesOf(waiting) > HEAD_BYTES;
}

/** A field that is absent equals one that is undefined. */
function comparable({ dropped, entries, pending, pages, completeSince, full }: JournalHead): unknown[] {
  return [dropped, entries, pending, pages, completeSince, full];
}
