/** Puts the writes of several files into the order of time, in little memory if each file is in that order. */
import { minBy, sumBy } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { MEBIBYTE } from '../../files.ts';
import { MINUTE, SECOND } from '../../time.ts';
import { compress, decompress } from '../watch/events.ts';
import type { Entry } from './lines.ts';

export interface Source {
  /** How far it has been read. */
  time: number;
  readonly batches: AsyncIterator<Entry[]>;
}

/** An event is older than those that were passed on. The files must be read again, and sorted first. */
export class OutOfOrder extends Error {}

// A small log is sorted whole. Of a large one, this much shows whether it is in order.
const FIRST_WINDOW = 24 * MEBIBYTE;
const WINDOW = 4 * MEBIBYTE;
const SORTED_BYTES = 256 * MEBIBYTE;
const BYTES_OF_AN_ENTRY = 100;
// An API server writes each line when its request ends, and the clocks of two servers differ.
const SKEW = 2 * SECOND;
const JITTER = MINUTE;
const BATCH = 200;

interface Held extends Entry {
  readonly isPacked?: true;
}

export async function* inOrder(all: readonly Source[], sortFirst: boolean): AsyncGenerator<Entry[]> {
  const sources = new Set(all);
  const window = new Window(sortFirst);
  const earliest = (): Source | undefined => minBy([...sources], ({ time }) => time);
  for (let source = earliest(); source; source = earliest()) {
    const next = await source.batches.next();
    if (next.done) sources.delete(source);
    for (const entry of next.done ? [] : next.value) {
      window.add(entry, source.time);
      source.time = Math.max(source.time, entry.time);
    }
    if (window.isFull) yield window.release(earliest()?.time ?? Infinity);
  }
  yield* lastOf(window.held);
}

/** The entries that an earlier one may still come before. */
class Window {
  readonly held: Held[] = [];
  private bytes = 0;
  /** The time of the last entry that was released. */
  private passed?: number;

  constructor(private holdsAll: boolean) {}

  get isFull(): boolean {
    return !this.holdsAll && this.bytes >= (this.passed === undefined ? FIRST_WINDOW : WINDOW);
  }

  /** `newest` is the latest time that the entry's file has shown. */
  add(entry: Entry, newest: number): void {
    const { time, text } = entry;
    if (this.passed === undefined) this.holdsAll ||= time < newest - JITTER;
    else if (time < this.passed - SKEW) throw new OutOfOrder();
    const isPacked = this.holdsAll && this.bytes > FIRST_WINDOW;
    const kept: Held = isPacked ? { time, text: compress(text), isPacked } : entry;
    this.held.push(kept);
    this.bytes += sizeOf(kept);
    if (this.bytes > SORTED_BYTES)
      throw new UserError(
        `the audit log must be sorted, and its writes take more than the limit of ${SORTED_BYTES / MEBIBYTE} MiB when compressed. Choose fewer with -n or --kinds, or export it oldest first.`,
      );
  }

  /** `until` is as far as every file has been read. */
  release(until: number): Entry[] {
    let taken = 0;
    const kept = sorted(this.held).findIndex(
      (entry) => entry.time > until || (taken += sizeOf(entry)) > this.bytes - WINDOW / 2,
    );
    const ready = this.held.splice(0, kept < 0 ? this.held.length : kept);
    this.bytes -= sumBy(ready, sizeOf);
    this.passed = ready.at(-1)?.time ?? this.passed;
    // Too many files overlap, or do not say when they begin.
    this.holdsAll = this.bytes > FIRST_WINDOW;
    return ready;
  }
}

/** Unpacks a few at a time. */
function* lastOf(held: Held[]): Generator<Entry[]> {
  held.sort((one, other) => one.time - other.time).reverse();
  for (let carried: Held[] = []; held.length + carried.length > 0;) {
    const oldest = held.splice(-BATCH).reverse().map(unpacked);
    carried = sorted([...carried, ...oldest]);
    yield carried.splice(0, held.length > 0 ? carried.length - BATCH / 2 : carried.length);
  }
}

function sizeOf({ text }: Entry): number {
  return text.length + BYTES_OF_AN_ENTRY;
}

function unpacked(entry: Held): Entry {
  return entry.isPacked ? { time: entry.time, text: decompress(entry.text) } : entry;
}

/** By time. Where two writes to one object are close, the versions that they stored know better than two clocks. */
function sorted(entries: Entry[]): Entry[] {
  entries.sort((one, other) => one.time - other.time);
  const places = new Map<string, { index: number; version: number }[]>();
  for (const [index, entry] of entries.entries()) {
    const { uid, version } = storedBy(entry) ?? {};
    if (uid === undefined || version === undefined) continue;
    const earlier = places.get(uid) ?? [];
    places.set(uid, earlier);
    let place = { index, version };
    earlier.push(place);
    for (let at = earlier.length - 2; at >= 0; at--) {
      const before = earlier[at]!;
      const [one, other] = [entries[before.index]!, entries[place.index]!];
      if (before.version <= place.version || other.time - one.time > SKEW) break;
      [entries[before.index], entries[place.index]] = [
        { ...other, time: one.time },
        { ...one, time: other.time },
      ];
      [before.version, place.version] = [place.version, before.version];
      place = before;
    }
  }
  return entries;
}

/** Read from the text, as a parsed event would take several times the room. An owner's uid groups them as well. */
function storedBy({ text }: Entry): { uid: string; version: number } | undefined {
  const start = text.indexOf('"responseObject":{');
  const after = (name: string): string | undefined => {
    const at = start < 0 ? -1 : text.indexOf(name, start);
    return at < 0 ? undefined : text.slice(at + name.length, text.indexOf('"', at + name.length));
  };
  const [uid, version] = [after('"uid":"'), Number(after('"resourceVersion":"'))];
  return uid === undefined || Number.isNaN(version) ? undefined : { uid, version };
}
