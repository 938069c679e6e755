import type { TagTargets } from '../owners/owner.ts';
import {
  heldByOwner,
  metadataAnnotations,
  objectLabel,
  type Annotation,
  type Subject,
} from '../policy/subject.ts';
import { shortList, unique } from '../text/phrases.ts';
import { HOUR, MINUTE } from '../text/time.ts';
import type { Transition } from './inventory.ts';
import type { Report } from './outcomes.ts';
import {
  describeKeys,
  describeWriters,
  guardCommand,
  guessRemover,
  lastingFix,
  reportOn,
} from './reports.ts';

type Pattern = 'flip' | 'strip' | 'recreation';

interface History {
  /** Without its value, and with every writer that took part. */
  annotation: Annotation;
  touchedAt: number;
  arrivedAt?: number;
  vanished?: boolean;
  rounds: { pattern: Pattern; at: number }[];
}

// Long enough for three rounds with an owner that syncs every 30 minutes, or every hour.
export const RIVALRY_HORIZON = 3 * HOUR;
// Zalando's sync, with some slack.
const RECREATED_WITHIN = 35 * MINUTE;
const ROUNDS_NEEDED: Record<Pattern, number> = { flip: 3, strip: 3, recreation: 1 };
const MOST_OBJECTS = 1000;
const MOST_KEYS = 16;

/** Notices fights in which the guard takes no part. It only watches, and never reads a clock. */
export class Rivalries {
  /** Least recently touched first. */
  private readonly objects = new Map<string, Map<string, History>>();

  get size(): number {
    return this.objects.size;
  }

  remembers(id: string): boolean {
    return this.objects.has(id);
  }

  /** `ours` are the keys that the guard itself changed in this step. */
  observe({ id, before, after }: Transition, ours: ReadonlySet<string> | undefined, now: number): void {
    if (!before || !after) return;
    const histories = this.objects.get(id) ?? new Map<string, History>();
    const [earlier, later] = [metadataAnnotations(before), metadataAnnotations(after)];
    const touch = (annotation: Annotation, pattern?: Pattern): History => {
      const history = histories.get(annotation.key) ?? { annotation, touchedAt: now, rounds: [] };
      const writers = unique([...history.annotation.writers, ...annotation.writers]).slice(-4);
      Object.assign(history, { annotation: { ...annotation, value: undefined, writers }, touchedAt: now });
      if (pattern) history.rounds = [...history.rounds, { pattern, at: now }].slice(-6);
      if (histories.size < MOST_KEYS) histories.set(annotation.key, history);
      return history;
    };

    for (const [key, was] of earlier) {
      const is = later.get(key);
      if (is && tookOver(was, is)) {
        touch(was);
        touch(is, 'flip');
      } else if (!is && isStrangers(before, was)) {
        const { arrivedAt = -Infinity } = histories.get(key) ?? {};
        const provoked = before.uid !== after.uid && now - arrivedAt < RECREATED_WITHIN;
        touch(was, provoked ? 'recreation' : undefined).vanished = before.uid === after.uid;
      }
    }
    for (const [key, is] of later) {
      if (earlier.has(key) || !isStrangers(after, is)) continue;
      Object.assign(touch(is, histories.get(key)?.vanished ? 'strip' : undefined), {
        arrivedAt: now,
        vanished: false,
      });
    }
    for (const key of ours ?? []) histories.delete(key);
    this.keep(id, histories);
  }

  /** The object's conflict, if it has one, and when it would lapse. */
  conflict(
    id: string,
    subject: Subject,
    targets: TagTargets,
    now: number,
  ): { report: Report<'conflict'>; until: number } | undefined {
    const fought = [...(this.objects.get(id)?.values() ?? [])].flatMap(({ annotation, rounds }) => {
      const recent = rounds.filter(({ at }) => now - at < RIVALRY_HORIZON);
      const pattern = (['recreation', 'flip', 'strip'] as const).find(
        (each) => recent.filter((round) => round.pattern === each).length >= ROUNDS_NEEDED[each],
      );
      return pattern ? { annotation, pattern, until: (recent[0]?.at ?? now) + RIVALRY_HORIZON } : [];
    });
    const [first] = fought;
    if (!first) return undefined;
    const annotations = fought
      .filter(({ pattern }) => pattern === first.pattern)
      .map(({ annotation }) => annotation);
    return {
      report: reportOn(
        'conflict',
        subject,
        annotations,
        describe(first.pattern, subject, annotations, targets),
      ),
      until: first.until,
    };
  }

  prune(now: number): void {
    for (const [id, histories] of this.objects) {
      for (const [key, { touchedAt }] of histories)
        if (now - touchedAt >= RIVALRY_HORIZON) histories.delete(key);
      if (histories.size === 0) this.objects.delete(id);
    }
  }

  private keep(id: string, histories: Map<string, History>): void {
    this.objects.delete(id);
    if (histories.size > 0) this.objects.set(id, histories);
    if (this.objects.size <= MOST_OBJECTS) return;
    // A sweep of first sightings must not push out the objects that are already being fought over.
    let victim: string | undefined;
    for (const [other, each] of this.objects) {
      victim ??= other;
      if (other === id || [...each.values()].some(({ rounds }) => rounds.length > 0)) continue;
      victim = other;
      break;
    }
    this.objects.delete(victim ?? id);
  }
}

/** A counter that one manager keeps raising changes its value, but not its hands. */
function tookOver(was: Annotation, is: Annotation): boolean {
  const known = was.writers.length > 0 && is.writers.length > 0;
  return known && was.value !== is.value && !is.writers.some((writer) => was.writers.includes(writer));
}

/** People set keys that an operator consumes, and owners toggle their own. Neither is a fight. */
function isStrangers(subject: Subject, annotation: Annotation): boolean {
  const consumed =
    annotation.known?.class === 'protected' &&
    annotation.writers.every((writer) => writer.startsWith('kubectl'));
  return !consumed && !heldByOwner(subject, annotation);
}

function describe(
  pattern: Pattern,
  subject: Subject,
  annotations: readonly Annotation[],
  targets: TagTargets,
): Pick<Report, 'summary' | 'next'> {
  const [keys, object, writers] = [
    describeKeys(annotations),
    objectLabel(subject),
    describeWriters(annotations),
  ];
  const fix = lastingFix(subject, annotations, targets);
  switch (pattern) {
    case 'flip': {
      const sides = unique(annotations.flatMap((each) => each.writers)).map((writer) => `"${writer}"`);
      const withOwner = annotations.some((each) => heldByOwner(subject, each));
      return {
        summary: `${shortList(sides)} keep overwriting each other's value of ${keys} on ${object}.`,
        next: withOwner
          ? fix
          : `Give both the same value, or take the key out of one tool's settings. Details: ${guardCommand(subject, 'explain')}`,
      };
    }
    case 'strip':
      return {
        summary: `${writers} keeps adding ${keys} to ${object}, and something keeps removing it. ${guessRemover(subject)}`,
        next: fix,
      };
    case 'recreation':
      return {
        summary: `${object} was recreated without ${keys} soon after ${writers} added it. The key is the likely cause.`,
        next: fix,
      };
  }
}
