/** Counts removals, and decides when going on would be a fight. Each function takes a key's tally and returns the next. */
import { sum } from 'es-toolkit';
import type { BreakerSettings } from '../../config/schema.ts';
import type { ObjectState, Tally } from '../../state/object-state.ts';
import { heldUntil, type Fight } from '../../state/stored.ts';
import { DAY, SECOND } from '../../time.ts';

export interface Clock {
  readonly now: number;
  readonly settings: BreakerSettings;
}

interface Attempt {
  readonly writers: readonly string[];
  readonly onFight: 'hold' | 'persist';
  /** The last removal from this object, since `persist` paces patches and not keys. */
  readonly lastRemoval?: number;
}

export interface Ruling {
  readonly tally: Tally;
  /** Absent if the guard may act now. */
  readonly waitUntil?: number;
}

export const NEW_TALLY: Tally = { removals: [] };
const PERSIST_INTERVAL = SECOND;
const ROUNDS_JUDGED = { least: 3, most: 10 };

export function isFight(tally: Tally, clock: Clock): boolean {
  return tally.fight !== undefined || recentRemovals(tally, clock).length >= clock.settings.removals;
}

export function hasFight(tallies: ObjectState['breaker']): boolean {
  for (const { fight } of tallies?.values() ?? []) if (fight) return true;
  return false;
}

/** Whether to act on a key that needs it now. Asking again with the result changes nothing. */
export function rule(earlier: Tally, { writers, onFight, lastRemoval = 0 }: Attempt, clock: Clock): Ruling {
  if (!isFight(earlier, clock)) return { tally: earlier };
  const { now } = clock;
  const tally = { ...earlier, backSince: earlier.backSince ?? now };
  const { cause = 'returns', stance, until = 0 } = tally.fight ?? {};
  const mayPersist = onFight === 'persist' && (cause === 'returns' || cause === 'present');
  const wait = (next: Tally, time: number): Ruling => ({
    tally: next,
    waitUntil: now < time ? time : undefined,
  });
  const held = (next: Tally): Ruling => wait(next, heldUntil(next.fight));

  if (stance === 'hold' && !(mayPersist && cause === 'returns')) return wait(tally, until);
  if (!mayPersist) return held(hold(tally, cause, writers, clock));
  const persisting =
    stance === 'persist' ? tally : fighting(tally, writers, { cause: 'returns', stance: 'persist' });

  const { margins = [] } = tally;
  const losing = margins.length >= ROUNDS_JUDGED.least && sum(margins) < 0;
  return losing
    ? held(hold(persisting, 'present', writers, clock))
    : wait(persisting, lastRemoval + PERSIST_INTERVAL);
}

/** Each hold lasts twice as long as the one before, up to a day. */
export function hold(
  tally: Tally,
  cause: Fight['cause'],
  writers: readonly string[],
  { now, settings }: Clock,
): Tally {
  // An owner is most likely to see the key during a hold, so what it does then must not be forgotten.
  if (tally.fight && now < heldUntil(tally.fight))
    return cause === 'recreated' && tally.fight.cause !== cause
      ? fighting(tally, writers, { ...tally.fight, cause })
      : tally;
  const holds = tally.fight?.holds ?? 0;
  const until = now + Math.min(settings.window * 2 ** holds, Math.max(settings.window, DAY));
  return fighting({ ...tally, margins: undefined }, writers, {
    cause,
    stance: 'hold',
    until,
    holds: holds + 1,
  });
}

/** The owner now lives with the key. The fight is announced for one more window. */
export function concede(tally: Tally, writers: readonly string[], { now, settings }: Clock): Tally {
  if (tally.fight?.stance === 'tag') return tally;
  return fighting(tally, writers, { cause: 'returns', stance: 'tag', until: now + settings.window });
}

export function countRemoval(tally: Tally, writers: readonly string[], clock: Clock): Tally {
  const { now, settings } = clock;
  const { fight, backSince = now, margins = [] } = tally;
  const removals = [...recentRemovals(tally, clock), now].slice(-settings.removals);
  if (!fight) return { removals };

  const next = { ...tally, removals, backSince: undefined, quietSince: now };
  if (fight.stance === 'hold') return fighting(next, writers, { cause: fight.cause, stance: 'probe' });
  if (fight.stance !== 'persist') return next;
  // A pause or an outage keeps the key present too, but says nothing about the writer.
  const present = Math.min(now - backSince, 1.5 * PERSIST_INTERVAL);
  const away = backSince - (tally.removals.at(-1) ?? backSince);
  return { ...next, margins: [...margins, away - present].slice(-ROUNDS_JUDGED.most) };
}

/** `accepted`: the key is there, and may now stay. */
export type KeyStanding = 'contested' | 'quiet' | 'accepted';

export interface Review {
  readonly tallies: ObjectState['breaker'];
  /** The fights to announce, by key. */
  readonly fights: readonly [string, Fight][];
  /** When one of them could next end. */
  readonly wakeAt: number;
}

/** Ends the fights over keys that have been quiet for a window, or that may now stay. */
export function reviewFights(
  tallies: ObjectState['breaker'],
  standingOf: (key: string) => KeyStanding,
  { now, settings }: Clock,
): Review {
  const inFight = [...(tallies ?? [])].flatMap(([key, tally]) =>
    tally.fight ? { key, tally, fight: tally.fight } : [],
  );
  if (inFight.length === 0) return { tallies, fights: [], wakeAt: Infinity };

  const next = new Map(tallies);
  const fights: [string, Fight][] = [];
  let wakeAt = Infinity;
  for (const { key, tally, fight } of inFight) {
    const standing = standingOf(key);
    const quietSince = standing === 'quiet' ? (tally.quietSince ?? now) : undefined;
    const endsAt = standing === 'accepted' ? now : (quietSince ?? Infinity) + settings.window;
    const shownUntil = fight.stance === 'tag' ? (fight.until ?? now) : Infinity;
    if (now >= endsAt) {
      next.delete(key);
      continue;
    }
    next.set(key, { ...tally, quietSince });
    if (now < shownUntil) fights.push([key, fight]);
    wakeAt = Math.min(wakeAt, endsAt, now < shownUntil ? shownUntil : Infinity);
  }
  return { tallies: next.size > 0 ? next : undefined, fights, wakeAt };
}

/** Leaves out the counts that have left the window. */
export function pruneTallies(tallies: ObjectState['breaker'], clock: Clock): ObjectState['breaker'] {
  const kept = [...(tallies ?? [])].filter(
    ([, tally]) => tally.fight ?? recentRemovals(tally, clock).length > 0,
  );
  if (kept.length === 0) return undefined;
  return kept.length === tallies?.size ? tallies : new Map(kept);
}

function recentRemovals({ removals }: Tally, { now, settings }: Clock): number[] {
  return removals.filter((time) => now - time < settings.window);
}

function fighting(
  tally: Tally,
  writers: readonly string[],
  change: Pick<Fight, 'cause' | 'stance'> & Partial<Fight>,
): Tally {
  return { ...tally, fight: { holds: tally.fight?.holds ?? 0, writers: [...writers], ...change } };
}
