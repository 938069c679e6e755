/** Shares the heap among namespaces. Each may take a multiple of what is still free, so none can take it all. */
import { getHeapStatistics } from 'node:v8';
import { MEBIBYTE } from '../../files.ts';
import { bytesOf } from '../../objects/size.ts';
import type { ObjectState } from '../../state/object-state.ts';
import type { Outcome } from '../outcomes/outcome.ts';
import type { Excess } from './limits.ts';

// V8 adds this to --max-old-space-size when it reports the limit, and nothing lasts there.
const YOUNG_GENERATION = 48 * MEBIBYTE;
// For the program, a page of a list and a review.
const RESERVED = 48 * MEBIBYTE;
// Whatever the others hold, a small namespace works.
const ALWAYS_GRANTED = MEBIBYTE;
const LARGE_FROM = 16 * 1024;

/** The most that a namespace may hold, as a multiple of the free bytes. */
const SHARES = {
  // Large objects get little, so that they cannot crowd out the ordinary ones of any namespace.
  shared: { large: 1 / 4, objects: 3, everything: 8 },
  // With no other namespace to protect, only large objects are limited, for the sake of the ordinary ones.
  alone: { large: 2, objects: Infinity, everything: Infinity },
};

const BYTES = { condition: 2000, conflicts: 4000, tallies: 200, tally: 120, key: 60 };
const RECOUNT_AFTER = 500;

const RAISE = "Delete objects that are not needed, or raise the guard's memory limit.";

export const NO_ROOM_FOR_LARGE: Excess = {
  why: 'Its metadata is large, and the large objects of this namespace have used their share of the memory.',
  next: RAISE,
};
export const NO_ROOM: Excess = {
  why: "The namespace has used its share of the guard's memory.",
  next: RAISE,
};

export class MemoryPool {
  free: number;

  constructor(heapLimit = getHeapStatistics().heap_size_limit - YOUNG_GENERATION) {
    this.free = Math.max(heapLimit - RESERVED, heapLimit / 4);
  }
}

/** What a namespace holds besides its objects. */
export interface Remembered {
  readonly state: { ids(): string[]; get(id: string): ObjectState };
  readonly conflicts: { readonly size: number };
}

/** One namespace's part of the pool, by estimate. */
export class MemoryAccount {
  wasExhausted = false;
  private held = 0;
  private large = 0;
  private remembered = { bytes: 0, large: 0 };
  private countedAt = -Infinity;
  private closed = false;
  private readonly pool: MemoryPool;
  private readonly shares: (typeof SHARES)['shared'];

  /** Without a pool, the process guards this namespace alone. */
  constructor(
    private readonly others: Remembered,
    pool?: MemoryPool,
  ) {
    this.pool = pool ?? new MemoryPool();
    this.shares = pool ? SHARES.shared : SHARES.alone;
  }

  /** Why an object of `before` bytes may not grow to `after`. A new one has none. */
  refusal(before: number, after: number): Excess | undefined {
    if (after <= before) return undefined;
    this.recountSoon();
    if (!this.hasRoomFor(after - before)) return NO_ROOM;
    // What is remembered counts too, since one large object after another could pile that up.
    const large = this.large + this.remembered.large - largePart(before) + after;
    return after < LARGE_FROM || this.fits(large, this.shares.large, after - before)
      ? undefined
      : NO_ROOM_FOR_LARGE;
  }

  hasRoomFor(growth: number): boolean {
    return growth <= 0 || this.fits(this.held + growth, this.shares.objects, growth);
  }

  /** Whether even the alerts and the state of the objects that it holds must stop growing. */
  get isExhausted(): boolean {
    this.recountSoon();
    const exhausted = !this.fits(this.held, this.shares.everything, 0);
    this.wasExhausted ||= exhausted;
    return exhausted;
  }

  /** True once, when there is room again after that. It takes some, or each deletion would start a sweep. */
  hasRecovered(): boolean {
    if (!this.wasExhausted) return false;
    this.recount();
    this.wasExhausted = !this.fits(this.held, this.shares.everything / 2, 0);
    return !this.wasExhausted;
  }

  resize(before: number, after: number): void {
    this.large += largePart(after) - largePart(before);
    this.charge(after - before);
  }

  countCondition({ event }: Outcome): void {
    if (event === 'firing') this.charge(BYTES.condition);
    if (event === 'resolved' || event === 'withdrawn') this.charge(-BYTES.condition);
  }

  close(): void {
    this.charge(-this.held);
    this.closed = true;
  }

  private fits(held: number, share: number, growth: number): boolean {
    return held <= ALWAYS_GRANTED || share === Infinity || held <= share * (this.pool.free - growth);
  }

  charge(bytes: number): void {
    if (this.closed) return;
    this.held += bytes;
    this.pool.free -= bytes;
  }

  /** Counting visits every object, so a patch goes first. */
  private recountSoon(): void {
    if (performance.now() - this.countedAt < RECOUNT_AFTER) return;
    this.countedAt = performance.now();
    setImmediate(() => this.recount());
  }

  private recount(): void {
    const { state, conflicts } = this.others;
    let [bytes, large] = [conflicts.size * BYTES.conflicts, 0];
    for (const id of state.ids()) {
      const one = stateBytes(state.get(id));
      bytes += one;
      large += largePart(one);
    }
    this.charge(bytes - this.remembered.bytes);
    this.remembered = { bytes, large };
  }
}

function largePart(bytes: number): number {
  return bytes < LARGE_FROM ? 0 : bytes;
}

function stateBytes({ breaker, overwritten, recreatedWith, preserved }: ObjectState): number {
  return (
    (breaker ? BYTES.tallies + breaker.size * BYTES.tally : 0) +
    ((overwritten?.keys.size ?? 0) + (recreatedWith?.size ?? 0)) * BYTES.key +
    bytesOf(preserved)
  );
}
