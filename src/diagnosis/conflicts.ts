import { uniq } from 'es-toolkit';
import type { Annotation, ObjectChange } from '../objects/subject.ts';
import { HOUR } from '../time.ts';
import {
  addRound,
  addTo,
  newHistory,
  PATTERNS,
  remember,
  type History,
  type Move,
  type Pattern,
  type Round,
} from './conflict/history.ts';
import { isLock, isThirdParty } from './conflict/parties.ts';
import { causesOf, RECREATED_WITHIN } from './conflict/recreations.ts';
import { contextOf, isWorthKeeping, roundOf, type Context } from './conflict/rounds.ts';
import { annotationChanges, fieldId, type Field, type Write } from './conflict/write.ts';

// A watch of metadata cannot show the other patterns.
const ALERTED = ['recreation', 'flip', 'strip'] as const;

export interface Conflict {
  readonly pattern: (typeof ALERTED)[number];
  readonly annotations: readonly Annotation[];
  /** When it lapses, unless there is another round. */
  readonly until: number;
}

/** A round that one write added to a field's history. */
export interface Played {
  readonly history: History;
  readonly pattern: Pattern;
  /** The move that this one answered. */
  readonly previous?: Move;
}

export interface Capacity {
  readonly objects: number;
  /** Of those, the ones that have shown no round. Healthy traffic reaches every object of a cluster in time. */
  readonly quietObjects?: number;
  /** Of one object. */
  readonly fields: number;
  /** Of one field. */
  readonly moves: number;
}

// Long enough for three rounds with an owner that syncs every 30 minutes, or every hour.
export const CONFLICT_HORIZON = 3 * HOUR;
const FOR_A_CONTROLLER: Capacity = { objects: 1000, fields: 16, moves: 0 };
const MOVES_BEFORE_A_ROUND = 2;

type Histories = Map<string, History>;

/** Notices fights in which the guard takes no part, for the controller and for `watch`. It never reads a clock. */
export class ConflictDetector {
  private readonly objects = new Map<string, Histories>();
  private readonly quiet = new Map<string, Histories>();
  private writes = 0;

  constructor(private readonly capacity = FOR_A_CONTROLLER) {}

  get size(): number {
    return this.objects.size;
  }

  /** For a watch of metadata. `ours` are the keys that the guard itself changed in this step. */
  observe({ id, before, after }: ObjectChange, ours: ReadonlySet<string> | undefined, now: number): void {
    if (!before || !after) return;
    const changes = annotationChanges(before, after).filter(
      ({ was }) => !(was?.location === 'metadata' && ours?.has(was.key)),
    );
    if (changes.length > 0 || before.uid !== after.uid)
      this.observeWrite({ id, before, after, changes }, now);
    const histories = this.objects.get(id);
    if (!histories) return;
    for (const key of ours ?? []) histories.delete(`annotations ${key}`);
    if (histories.size === 0) this.objects.delete(id);
  }

  observeWrite(write: Write, now: number): Played[] {
    const histories = this.objects.get(write.id) ?? new Map<string, History>();
    const context = contextOf(write);
    this.writes++;
    const played =
      write.before.uid === write.after.uid
        ? this.recordUpdate(histories, context, now)
        : this.recordRecreation(histories, context, now);
    if (histories.size > 0) this.keep(write.id, histories);
    return played;
  }

  /** Under the strategy OnDelete, a changed template costs a rollout only once the operator deletes pods. */
  observePodLoss(id: string, now: number): void {
    const waiting = [...(this.objects.get(id)?.values() ?? [])].filter(
      ({ field, last }) =>
        field.location === 'template' && last?.type !== 'recreated' && last?.rollout === false,
    );
    for (const history of waiting) {
      if (!history.last || now - history.last.at >= RECREATED_WITHIN) continue;
      for (const move of [history.last, ...history.moves.slice(-1)]) move.rollout = true;
      addTo(history, 'rollouts');
    }
  }

  /** Keys that are `exempt` raise none. */
  conflictOf(id: string, now: number, exempt?: ReadonlySet<string>): Conflict | undefined {
    const fought = [...(this.objects.get(id)?.values() ?? [])].flatMap((history) => {
      const pattern = exempt?.has(history.field.key)
        ? undefined
        : ALERTED.find((each) => isSure(history, each, now));
      return pattern ? { history, pattern } : [];
    });
    const [first] = fought;
    if (!first) return undefined;
    return {
      pattern: first.pattern,
      annotations: fought
        .filter(({ pattern }) => pattern === first.pattern)
        .map(({ history }) => history.field),
      until: (recentRounds(first.history, now)[0]?.at ?? now) + CONFLICT_HORIZON,
    };
  }

  prune(now: number): void {
    for (const [id, histories] of this.objects) {
      for (const [key, { last, since }] of histories)
        if (now - (last?.at ?? since) >= CONFLICT_HORIZON) histories.delete(key);
      if (histories.size === 0) this.objects.delete(id);
    }
  }

  private keep(id: string, histories: Histories): void {
    const { objects, quietObjects } = this.capacity;
    putWithin(this.objects, id, histories, objects, (each) => [...each.values()].some(isContested));
    if ([...histories.values()].some(({ rounds }) => rounds.length > 0)) this.quiet.delete(id);
    else if (quietObjects)
      this.objects.delete(putWithin(this.quiet, id, histories, quietObjects, () => false));
  }

  private recordUpdate(histories: Histories, write: Context, now: number): Played[] {
    return write.changes.flatMap((change) => {
      const { was, is } = change;
      const field = is ?? was;
      if (!field || isLock(write.after, field)) return [];
      const isOwnersReturn = !was && histories.has(fieldId(field));
      if (!isOwnersReturn && !isWorthKeeping(change, write)) return [];

      const history = this.historyOf(histories, was ?? field, now);
      remember(history, was);
      const round = roundOf(change, history, write);
      remember(history, is);
      const move: Move = {
        at: now,
        type: is ? (was ? 'changed' : 'added') : 'removed',
        by: is ? is.writers : uniq(write.detail?.by ?? []),
        rollout: field.location === 'template' && write.detail?.rolls === 'at once',
      };
      return this.play(history, move, round, is !== undefined && isThirdParty(write.after, is));
    });
  }

  private recordRecreation(histories: Histories, write: Context, now: number): Played[] {
    const causes = causesOf(write, histories, now);
    const played = causes.flatMap(({ field, round }) => {
      const history = this.historyOf(histories, field, now);
      remember(history, field);
      addTo(history, 'recreations');
      return this.play(
        history,
        { at: now, type: 'recreated', by: write.after.owners.slice(0, 1), rollout: false },
        round,
        false,
      );
    });
    // What was written to the old object cannot cause the next recreation.
    for (const history of histories.values())
      if (history.last) history.last = { ...history.last, type: 'recreated', thirdParty: false };
    return played;
  }

  private historyOf(histories: Histories, field: Field, now: number): History {
    const history = histories.get(fieldId(field)) ?? newHistory(field, now);
    putWithin(histories, fieldId(field), history, this.capacity.fields, isContested);
    return history;
  }

  private play(history: History, move: Move, round: Round | undefined, thirdParty: boolean): Played[] {
    const previous = history.last;
    history.last = { ...move, write: this.writes, thirdParty };
    if (move.rollout) addTo(history, 'rollouts');
    if (round) addRound(history, round, move.at);
    if (this.capacity.moves > 0)
      history.moves = [...history.moves, move].slice(
        history.rounds.length > 0 ? -this.capacity.moves : -MOVES_BEFORE_A_ROUND,
      );
    return round ? [{ history, pattern: round.pattern, previous }] : [];
  }
}

/** The pattern that a field has shown often enough to be a conflict. */
export function diagnosisOf(history: History, now: number): Pattern | undefined {
  return PATTERNS.find((pattern) => isSure(history, pattern, now));
}

function isSure(history: History, pattern: Pattern, now: number): boolean {
  const rounds = recentRounds(history, now).filter((round) => round.pattern === pattern);
  // A template that nobody fights over does harm only if pods restart.
  if (pattern === 'churn' && !history.counts.rollouts) return false;
  return rounds.some(({ needed }) => rounds.length >= needed);
}

function recentRounds({ rounds }: History, now: number): History['rounds'] {
  return rounds.filter(({ at }) => now - at < CONFLICT_HORIZON);
}

/** A key that came and went once is no reason to keep its history before others. */
function isContested({ rounds, last }: History): boolean {
  return rounds.length > (last?.type === 'removed' ? 1 : 0);
}

/**
 * Makes room at random, sparing what is being fought over. Dropping the oldest would forget every object just
 * before its next round, once a tool cycles through more objects than there is room for. Returns the name that had
 * to go, which is empty if there was room.
 */
function putWithin<Item>(
  items: Map<string, Item>,
  name: string,
  item: Item,
  most: number,
  isFought: (item: Item) => boolean,
): string {
  let victim = '';
  if (items.size >= most && !items.has(name)) {
    const all = [...items];
    const start = Math.floor(Math.random() * all.length);
    const shifted = [...all.slice(start), ...all.slice(0, start)];
    [victim = ''] = shifted.find(([, each]) => !isFought(each)) ?? shifted[0] ?? [];
    items.delete(victim);
  }
  items.set(name, item);
  return victim;
}
