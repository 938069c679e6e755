/** One run of `watch`, live or replayed: events go in, and what is worth saying comes out. It reads no clock. */
import type { Tools } from '../../tools/tools.ts';
import { CONFIG_MAPS } from '../../kube/resource.ts';
import type { Subject } from '../../objects/subject.ts';
import { assessConflicts } from '../../diagnosis/assess.ts';
import type { WithRisk } from '../../diagnosis/assessment.ts';
import { isUnknown, type SeenConflict } from '../../diagnosis/conflict/history.ts';
import { RECREATED_WITHIN } from '../../diagnosis/conflict/recreations.ts';
import { lostPods, takesOverFromKubectl, writeBetween, type Write } from '../../diagnosis/conflict/write.ts';
import { fieldId } from '../../objects/diff.ts';
import {
  ConflictDetector,
  diagnosisOf,
  type Capacity,
  type CountedRound,
} from '../../diagnosis/conflict/detector.ts';
import { isMadeByKubernetes } from '../../diagnosis/foreign.ts';
import { STATE_NAME } from '../../state/format.ts';
import { MINUTE } from '../../time.ts';
import type { SavedObject } from '../saved/schema.ts';
import { idOf, type ObjectEvent, type PackedObject, type StreamEvent } from './events.ts';

const CAPACITY: Capacity = { objects: 10_000, quietObjects: 500, fields: 64, moves: 60, keepsTotals: true };
const MOST_CONFLICTS = 2000;
const MOST_DELETED = 5000;
const MOST_NOTES = 50;

const LIMIT_NOTES = {
  objects: `More than ${CAPACITY.objects} objects were contested, so some conflicts may be missing. Watch fewer namespaces or kinds to see them.`,
  fields: `An object had more than ${CAPACITY.fields} changing fields. Only that many are followed, so some of its conflicts may be missing.`,
};

export interface LastWrite {
  readonly time: number;
  readonly by: readonly string[];
  readonly key: string;
}

export type News =
  | {
      readonly type: 'rounds';
      readonly time: number;
      readonly write: Write;
      readonly rounds: readonly CountedRound[];
    }
  /** A recreation that no write explains. */
  | {
      readonly type: 'recreated';
      readonly time: number;
      readonly subject: Subject;
      readonly total: number;
      readonly lastWrite?: LastWrite;
    }
  | { readonly type: 'conflict'; readonly time: number; readonly risks: readonly WithRisk[] }
  | { readonly type: 'note'; readonly time: number; readonly message: string };

interface Tracked {
  object: PackedObject;
  /** The next change is compared with this version, in which kubectl still held its fields. */
  beforeTakeover?: PackedObject;
  lastWrite?: LastWrite;
  recreations?: number;
}

export class WatchSession {
  /** Writes that changed more than a status. */
  changes = 0;
  readonly notes = new Set<string>();
  private readonly detector = new ConflictDetector(CAPACITY);
  private readonly tracked = new Map<string, Tracked>();
  /** When each deleted object went, the oldest first. It is kept for a while, in case it comes back. */
  private readonly deleted = new Map<string, number>();
  private readonly conflicts = new Map<string, Omit<SeenConflict, 'guarded'>>();
  private prunedAt = 0;

  constructor(private readonly tools: Tools) {}

  get objects(): number {
    return this.tracked.size - this.deleted.size;
  }

  get conflictCount(): number {
    return this.conflicts.size;
  }

  observe(event: StreamEvent): News[] {
    if (event.type === 'NOTE') return this.note(event.message, event.time);
    this.prune(event.time);
    const { id } = event.object;
    const tracked = this.tracked.get(id);
    this.deleted.delete(id);
    if (event.type === 'DELETED') this.deleted.set(id, event.time);
    if (!tracked) this.tracked.set(id, { object: event.object });
    return tracked && event.type !== 'DELETED' ? this.compare(tracked, event) : [];
  }

  seenConflicts(): SeenConflict[] {
    const all = [...this.conflicts.values()].map((conflict) => this.seen(conflict));
    const story = ({ subject: { type, namespace, name }, pattern }: SeenConflict): string =>
      `${idOf(type, namespace, name)} ${pattern}`;
    // An audit log can show the key in some rounds and not in others.
    const keyed = new Set(all.filter(({ history }) => !isUnknown(history.field)).map(story));
    return all.filter((each) => !isUnknown(each.history.field) || !keyed.has(story(each)));
  }

  /** The newest version of each object, also of those that were deleted in the last half hour. */
  *lastVersions(): Generator<SavedObject> {
    for (const { object } of this.tracked.values()) yield object.unpack();
  }

  private compare(tracked: Tracked, { type, time, object, logged, versions }: ObjectEvent): News[] {
    const [was, is] = versions ?? [tracked.object.unpack(), object.unpack()];
    // What happens to an object while it is being deleted did not cause the deletion.
    if (is.metadata.deletionTimestamp && is.metadata.uid === was.metadata.uid) return [];
    if (lostPods(was, is)) this.detector.observePodLoss(object.id, time);
    const earlier = tracked.beforeTakeover?.unpack() ?? was;
    const circumstances = { logged, evenEmpty: this.detector.hasLeftover(object.id) };
    const write = writeBetween(object.id, earlier, is, type === 'ADDED', this.tools, circumstances);
    if (write) tracked.beforeTakeover = undefined;
    else if (takesOverFromKubectl(was, is)) tracked.beforeTakeover ??= tracked.object;
    tracked.object = object;
    if (!write) return [];

    const rounds = this.detector.observeWrite(write, time);
    const news: News[] = rounds.length > 0 ? [{ type: 'rounds', time, write, rounds }] : [];
    const recreation = this.count(tracked, write, time);
    if (recreation && rounds.length === 0 && !isMadeByKubernetes(write.after)) news.push(recreation);
    const notes = [...this.detector.exceeded].flatMap((limit) => this.note(LIMIT_NOTES[limit], time));
    return [...news, ...this.diagnose(write, rounds, time), ...notes];
  }

  /** Gives what there is to say of a recreation. */
  private count(tracked: Tracked, write: Write, time: number): News | undefined {
    const { before, after, changes } = write;
    const { lastWrite } = tracked;
    if (before.uid === after.uid && changes.length === 0) return undefined;
    this.changes++;
    tracked.lastWrite = before.uid === after.uid ? lastWriteOf(write, time) : undefined;
    if (tracked.lastWrite) return undefined;
    tracked.recreations = (tracked.recreations ?? 0) + 1;
    return { type: 'recreated', time, subject: after, total: tracked.recreations, lastWrite };
  }

  private diagnose({ id, before }: Write, rounds: readonly CountedRound[], time: number): News[] {
    const found: SeenConflict[] = [];
    for (const { history } of rounds) {
      const pattern = diagnosisOf(history, time);
      if (!pattern) continue;
      const key = `${id} ${fieldId(history.field)}`;
      const earlier = this.conflicts.get(key);
      if (!earlier && this.conflicts.size >= MOST_CONFLICTS)
        return this.note(
          `Only the first ${MOST_CONFLICTS} conflicts are listed. Watch fewer namespaces or kinds to see others.`,
          time,
        );
      const conflict = { subject: before, history, pattern };
      this.conflicts.set(key, conflict);
      if (earlier?.pattern !== pattern) found.push(this.seen(conflict));
    }
    return found.length > 0 ? [{ type: 'conflict', time, risks: assessConflicts(found) }] : [];
  }

  private seen(conflict: Omit<SeenConflict, 'guarded'>): SeenConflict {
    const guarded = this.tracked.has(idOf(CONFIG_MAPS, conflict.subject.namespace, STATE_NAME));
    return { ...conflict, guarded };
  }

  private note(text: string, time: number): News[] {
    const message = this.notes.size < MOST_NOTES ? text : 'More notes were left out.';
    if (this.notes.has(message)) return [];
    this.notes.add(message);
    return [{ type: 'note', time, message }];
  }

  private prune(now: number): void {
    for (const [id, time] of this.deleted) {
      if (now - time < RECREATED_WITHIN && this.deleted.size <= MOST_DELETED) break;
      this.deleted.delete(id);
      this.tracked.delete(id);
    }
    if (Math.abs(now - this.prunedAt) < MINUTE) return;
    this.prunedAt = now;
    this.detector.prune(now);
  }
}

function lastWriteOf({ changes, detail }: Write, time: number): LastWrite | undefined {
  const [{ was, is } = {}] = changes;
  const field = is ?? was;
  const user = detail?.logged?.user;
  return field && { time, by: user === undefined ? (detail?.by ?? []) : [user], key: field.key };
}
