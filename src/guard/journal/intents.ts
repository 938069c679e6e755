import { Subject as Stream } from 'rxjs';
import { findAnnotation, type Subject } from '../../objects/subject.ts';
import {
  bytesOf,
  entryId,
  HEAD_BYTES,
  REPEAT_MARGIN,
  timeOf,
  type JournalEntry,
} from '../../state/journal.ts';
import { isoTime, MINUTE } from '../../time.ts';
import { RecentValues } from './recent.ts';

/** A removal that the guard is about to make, or whose patch has no answer. An object has at most one. */
interface Intent {
  readonly entry: JournalEntry;
  /** Absent while it waits for its write. */
  place?: 'head' | 'page';
  /** Whether a patch may rest on it. It may not once someone else has written the state. */
  trusted: boolean;
  mayHaveLanded: boolean;
  readonly stored: Promise<boolean>;
  readonly answer: (stored: boolean) => void;
}

/** What the next write of the head must take into account. */
export interface Backlog {
  readonly entries: readonly JournalEntry[];
  /** Those of `entries` that take the place of a pending one, and so hold the only copy of its values. */
  readonly needed: ReadonlySet<JournalEntry>;
  /** The intents that belong in the head, and those that wait for a place. */
  readonly pending: readonly JournalEntry[];
  readonly waiting: readonly JournalEntry[];
  /** The ids of pending entries that have ended. */
  readonly closed: ReadonlySet<string>;
}

// About 250 objects with kAppNav's keys. More would save few writes, and make each of them slower.
const AHEAD_BYTES = 128 * 1024;
// A sweep stores its next values when so few are left, which lasts about as long as the write takes.
const REFILL_AT = 80;
// While the state cannot be written. No value that is its key's only copy is ever dropped.
const MOST_UNSAVED_BYTES = 4 * HEAD_BYTES;
// The API server gives up on a request after a minute.
const LANDS_WITHIN = 2 * MINUTE;
// A larger gap is an edited entry, and not another replica's clock.
const MOST_SKEW = 5 * MINUTE;

/** The journal as the reconciler sees it: values go in before a patch, and what the patch did goes in after. */
export class Intents {
  /** `urgent`: a patch waits for the write. */
  readonly changes$ = new Stream<{ urgent: boolean }>();
  /** The objects that waited for the journal, when it takes values again. */
  readonly freed$ = new Stream<string>();
  private readonly open = new Map<string, Intent>();
  private readonly closed = new Set<string>();
  private readonly recent = new RecentValues();
  private unsaved: JournalEntry[] = [];
  private unsavedBytes = 0;
  private readonly needed = new Set<JournalEntry>();
  private readonly refused = new Set<string>();
  private refusesUntil = 0;
  /** Whether the last look ahead found many removals, so that more are likely to wait behind them. */
  private sweeping = false;
  /** Keeps the entries of this term after those of the last, whose replica's clock may be ahead. */
  private skew = 0;

  /** Whether some removal waits because its values could not be stored. */
  get isBlocking(): boolean {
    return this.refused.size > 0;
  }

  /** Whether no removal is on its way. */
  get isIdle(): boolean {
    return this.open.size === 0;
  }

  get recentBytes(): number {
    return this.recent.bytes;
  }

  /** Whether the values are in the cluster now. */
  holds(entry: JournalEntry): boolean {
    const since = Date.now() + this.skew - REPEAT_MARGIN;
    const intent = this.open.get(entry.object);
    const fresh = intent?.trusted && timeOf(intent.entry) > since;
    return (fresh && covers(intent.entry, entry)) || this.recent.covers(entry, since);
  }

  /** Starts to store the values. If that takes a write, the write also stores the removals `ahead`. */
  announce(entry: JournalEntry, ahead: Iterable<JournalEntry> = []): void {
    const earlier = this.open.get(entry.object);
    const isOnItsWay = earlier && !earlier.place && covers(earlier.entry, entry);
    if (isOnItsWay || this.holds(entry) || Date.now() < this.refusesUntil) return;
    this.intend(entry);
    if (!this.refused.has(entry.object)) this.intendAhead(ahead);
    this.changes$.next({ urgent: true });
  }

  has(object: string): boolean {
    return this.open.has(object);
  }

  /** Stores the removals `ahead` before a sweep has used up those that are stored. */
  keepAhead(ahead: Iterable<JournalEntry>): void {
    if (!this.sweeping || this.open.size > REFILL_AT || Date.now() < this.refusesUntil) return;
    this.intendAhead(ahead);
    this.changes$.next({ urgent: true });
  }

  /** Resolves with whether the values are stored. If not, the object is among the `overdue` until they are. */
  async store(entry: JournalEntry): Promise<boolean> {
    if (this.holds(entry)) return true;
    this.announce(entry);
    const intent = this.open.get(entry.object);
    if (intent && !intent.place && (await intent.stored)) return true;
    this.refused.add(entry.object);
    return false;
  }

  /** Records what the guard did. A removal takes the place of its intent. */
  add(done: JournalEntry): void {
    const entry = this.stamped(done);
    const intent = entry.action === 'removed' ? this.open.get(entry.object) : undefined;
    if (intent) this.close(intent, entry);
    if (intent?.trusted && covers(intent.entry, entry)) this.recent.remember(entry, timeOf(intent.entry));
    else if (entry.action === 'removed' && !this.recent.covers(entry, 0)) this.recent.forget(entry);
    this.queue(entry, intent?.place === 'head');
  }

  patchFailed(object: string, mayHaveLanded: boolean): void {
    const intent = this.open.get(object);
    if (intent && mayHaveLanded) intent.mayHaveLanded = true;
    // One that is on a page cannot be taken back, and the next try would store it once more.
    else if (intent?.place === 'head') this.withdraw(object);
  }

  /** For an object that loses no key now. */
  withdraw(object: string): void {
    const intent = this.open.get(object);
    if (intent && !intent.mayHaveLanded) this.close(intent);
    if (this.refused.delete(object) && !this.isBlocking) this.changes$.next({ urgent: false });
  }

  /** Decides, from the object as it is now, what became of a patch that has no answer. */
  settle(object: string, subject: Subject | undefined): void {
    const intent = this.open.get(object);
    if (!intent?.mayHaveLanded) return;
    const { entry } = intent;
    const same = subject?.uid === entry.uid ? subject : undefined;
    if (same && same.resourceVersion === entry.resourceVersion) {
      if (Date.now() + this.skew - timeOf(entry) < LANDS_WITHIN) return;
      intent.mayHaveLanded = false;
    } else if (same && entry.keys.every(({ key }) => !findAnnotation(same, key))) {
      intent.mayHaveLanded = false;
      this.queue({ ...entry, resourceVersion: undefined, inferred: true }, intent.place === 'head');
    }
    this.close(intent);
  }

  /** The objects that need another look although nothing has changed: one that was refused, and all in doubt. */
  overdue(): string[] {
    const [refused] = this.refused;
    // The next time it is another's turn, since this one may be too large for the room that there is.
    if (refused !== undefined && this.refused.delete(refused)) this.refused.add(refused);
    const doubtful = [...this.open.values()].filter(({ mayHaveLanded }) => mayHaveLanded);
    return [...(refused === undefined ? [] : [refused]), ...doubtful.map(({ entry }) => entry.object)];
  }

  /** At the start of a term. An earlier leader may have sent the patch of any pending entry. */
  inherit(pending: readonly JournalEntry[], newest: number): void {
    const gap = newest + 1 - Date.now();
    this.skew = gap > 0 && gap < MOST_SKEW ? gap : 0;
    for (const entry of pending) {
      const earlier = this.open.get(entry.object);
      if (earlier) this.close(earlier);
      this.open.set(entry.object, { ...newIntent(entry), place: 'head', trusted: true, mayHaveLanded: true });
    }
  }

  /** Someone else has written or deleted a part of the journal, so it may lack what was stored. */
  distrust(): void {
    this.recent.clear();
    for (const intent of this.open.values()) intent.trusted = false;
  }

  /** Of what was meant for a head that is gone, forgets all but the entries that `keeps` accepts. */
  retain(keeps: (entry: JournalEntry) => boolean): void {
    this.setUnsaved(this.unsaved.filter(keeps));
    for (const intent of this.open.values()) {
      if (!intent.place || keeps(intent.entry)) continue;
      intent.mayHaveLanded = false;
      this.close(intent);
    }
  }

  backlog(): Backlog {
    const at = (place: Intent['place']): JournalEntry[] =>
      [...this.open.values()].flatMap((intent) => (intent.place === place ? intent.entry : []));
    return {
      entries: [...this.unsaved],
      needed: new Set(this.needed),
      pending: at('head'),
      waiting: at(undefined),
      closed: new Set(this.closed),
    };
  }

  /** These intents now have a place. */
  placed(entries: readonly JournalEntry[], place: 'head' | 'page'): void {
    let freed = false;
    for (const intent of this.intentsFor(entries)) {
      [intent.place, intent.trusted] = [place, true];
      intent.answer(true);
      freed = this.refused.delete(intent.entry.object) || freed;
    }
    if (freed) for (const object of [...this.refused]) this.freed$.next(object);
  }

  /** The backlog is written. `whole` is false if entries had to be left out. */
  saved({ entries, closed, waiting }: Backlog, whole: boolean): void {
    const written = new Set(entries);
    this.setUnsaved(this.unsaved.filter((entry) => !written.has(entry)));
    for (const id of closed) this.closed.delete(id);
    if (whole) for (const entry of entries) if (entry.action === 'removed') this.recent.renew(entry);
    this.refusesUntil = this.refusesUntil === Infinity ? Infinity : 0;
    this.refuse(waiting);
  }

  /** No values can be stored before this time. */
  refuseUntil(time: number): void {
    if (this.refusesUntil !== Infinity) this.refusesUntil = time;
    this.refuse(this.backlog().waiting);
  }

  /** At the end of a term, when no patch is on its way. */
  withdrawAll(): void {
    this.refused.clear();
    for (const object of [...this.open.keys()]) this.withdraw(object);
  }

  private refuse(entries: readonly JournalEntry[]): void {
    for (const intent of this.intentsFor(entries).filter(({ place }) => !place)) {
      this.refused.add(intent.entry.object);
      this.close(intent, undefined, false);
    }
  }

  private intentsFor(entries: readonly JournalEntry[]): Intent[] {
    return entries.flatMap((entry) => {
      const intent = this.open.get(entry.object);
      return intent?.entry === entry ? intent : [];
    });
  }

  private intend(planned: JournalEntry): void {
    const intent = newIntent(this.stamped(planned));
    const earlier = this.open.get(planned.object);
    if (earlier) this.close(earlier);
    this.recent.forget(planned);
    this.open.set(planned.object, intent);
  }

  private intendAhead(entries: Iterable<JournalEntry>): void {
    let room = AHEAD_BYTES - bytesOf([...this.open.values()].map(({ entry }) => entry));
    // With most of the room taken, the look ahead would cost more than it saves.
    for (const entry of room < AHEAD_BYTES / 2 ? [] : entries) {
      if (this.has(entry.object) || this.holds(entry)) continue;
      room -= bytesOf([entry]);
      if (room < 0) break;
      this.intend(entry);
    }
    this.sweeping = this.open.size > REFILL_AT;
  }

  /** If its patch may have landed, the values that `successor` does not account for stay, as unconfirmed. */
  private close(intent: Intent, successor?: JournalEntry, notify = true): void {
    const { entry, place, mayHaveLanded } = intent;
    this.open.delete(entry.object);
    this.closed.add(entryId(entry));
    intent.answer(false);
    const accounted = new Set(successor?.keys.map(({ key }) => key));
    const keys = entry.keys.filter(({ key }) => !accounted.has(key));
    if (mayHaveLanded && place === 'head' && keys.length > 0)
      this.queue({ ...entry, keys, unconfirmed: true }, true);
    else if (notify) this.changes$.next({ urgent: false });
  }

  private queue(entry: JournalEntry, needed: boolean): void {
    if (needed) this.needed.add(entry);
    else if (this.unsavedBytes > MOST_UNSAVED_BYTES) return;
    this.unsaved.push(entry);
    this.unsavedBytes += bytesOf([entry]);
    this.changes$.next({ urgent: this.unsavedBytes > HEAD_BYTES && Date.now() >= this.refusesUntil });
  }

  private setUnsaved(entries: JournalEntry[]): void {
    const kept = new Set(entries);
    for (const entry of this.needed) if (!kept.has(entry)) this.needed.delete(entry);
    [this.unsaved, this.unsavedBytes] = [entries, bytesOf(entries)];
  }

  private stamped(entry: JournalEntry): JournalEntry {
    return this.skew === 0 ? entry : { ...entry, time: isoTime(timeOf(entry) + this.skew) };
  }
}

function newIntent(entry: JournalEntry): Intent {
  let answer!: Intent['answer'];
  const stored = new Promise<boolean>((resolve) => (answer = resolve));
  return { entry, trusted: false, mayHaveLanded: false, stored, answer };
}

function covers(stored: JournalEntry, wanted: JournalEntry): boolean {
  const keys = new Map(stored.keys.map((each) => [each.key, each]));
  return (
    stored.uid === wanted.uid &&
    wanted.keys.every(
      ({ key, value, rule }) => keys.get(key)?.value === value && keys.get(key)?.rule === rule,
    )
  );
}
