import { isDeepStrictEqual } from 'node:util';
import { Subject } from 'rxjs';
import type { Stops } from '../policy/gate.ts';
import { ConflictMemory } from './conflicts.ts';
import { fitting, sizeOf } from './format.ts';
import {
  breakerSection,
  isUrgentChange,
  overwrittenSection,
  preservedSection,
  restoreObjects,
  type ObjectState,
} from './object-state.ts';
import { StopState } from './stops.ts';
import {
  SECTION_BYTES,
  tagId,
  TOO_MANY_PROTECTORS,
  type SelfReport,
  type State,
  type TagRecord,
} from './stored.ts';

const NOTHING: ObjectState = {};

/** Until it leads, a replica goes by the stops that a leader has stored. They are absent while it cannot read them. */
type Phase =
  | { readonly name: 'standby'; readonly storedStops?: Stops }
  | { readonly name: 'loading'; readonly storedStops?: Stops }
  | { readonly name: 'leading' };

/** All that the guard knows of a namespace, and its objects do not say. The state store keeps it in a ConfigMap. */
export class NamespaceState {
  private readonly changed$ = new Subject<{ urgent: boolean }>();
  /** `urgent`: a kill must not lose the change. */
  readonly changes$ = this.changed$.asObservable();
  readonly stops = new StopState(() => this.changed$.next({ urgent: true }));
  readonly conflicts = new ConflictMemory(() => this.changed$.next({ urgent: false }));
  private current: Phase = { name: 'standby' };
  private objects = new Map<string, ObjectState>();
  private tagRecords = new Map<string, TagRecord>();
  private protectors: readonly string[] = [];
  private report: SelfReport = {};

  get phase(): Phase['name'] {
    return this.current.name;
  }

  /** Undefined while they cannot be read. */
  get knownStops(): Stops | undefined {
    return this.current.name === 'leading' ? this.stops.current : this.current.storedStops;
  }

  /** By `tagId`. */
  get tags(): ReadonlyMap<string, TagRecord> {
    return this.tagRecords;
  }

  standBy(storedStops: Stops | undefined): void {
    this.current = { name: 'standby', storedStops };
  }

  startLoading(): void {
    this.current = { name: 'loading', storedStops: this.knownStops };
  }

  lead(): void {
    this.current = { name: 'leading' };
  }

  /** The objects that it says something about, which may no longer exist. */
  ids(): string[] {
    return [...this.objects.keys()];
  }

  get(id: string): ObjectState {
    return this.objects.get(id) ?? NOTHING;
  }

  set(id: string, next: ObjectState): void {
    const before = this.get(id);
    const parts = ['breaker', 'overwritten', 'preserved', 'recreatedWith'] as const;
    if (parts.every((part) => next[part] === before[part])) return;
    if (parts.some((part) => next[part])) this.objects.set(id, next);
    else this.objects.delete(id);
    this.changed$.next({ urgent: isUrgentChange(before, next) });
  }

  setTag(record: TagRecord): void {
    this.tagRecords.set(tagId(record), record);
    this.changed$.next({ urgent: true });
  }

  deleteTag(record: TagRecord): void {
    this.tagRecords.delete(tagId(record));
    this.changed$.next({ urgent: false });
  }

  setProtectors(names: readonly string[]): void {
    if (isDeepStrictEqual(names, this.protectors)) return;
    this.protectors = names;
    this.changed$.next({ urgent: true });
  }

  /** Whether the stored report has a condition of this type. */
  reports(type: string): boolean {
    return this.report.firing?.some((each) => each.type === type) ?? false;
  }

  updateReport(parts: SelfReport): void {
    // In the schema's order, since a write is due when the JSON differs.
    const { loaded, elected, firing, polluted } = { ...this.report, ...parts };
    const next = { loaded, elected, firing, polluted };
    if (JSON.stringify(next) === JSON.stringify(this.report)) return;
    this.report = next;
    this.changed$.next({ urgent: true });
  }

  /** `overflowing` names the sections that had to be cut short. */
  snapshot(): { sections: Omit<State, 'journal'>; overflowing: string[] } {
    const overflowing: string[] = [];
    const fit = <Item>(section: keyof typeof SECTION_BYTES, items: Iterable<Item>): Item[] => {
      const { kept, complete } = fitting(items, SECTION_BYTES[section]);
      if (!complete) overflowing.push(section);
      return kept;
    };
    const { kept, complete } = fitting(this.protectors, SECTION_BYTES.protectors);
    const protectors = complete ? kept : [...kept, TOO_MANY_PROTECTORS];
    const breaker = fit('breaker', breakerSection(this.objects));
    const conflictBytes = Math.min(SECTION_BYTES.conflicts, SECTION_BYTES.breaker - sizeOf(breaker));
    const sections = {
      breaker,
      stops: { ...this.stops.snapshot(), protectors: protectors.length > 0 ? protectors : undefined },
      overwritten: fit('overwritten', overwrittenSection(this.objects)),
      tags: fit('tags', this.tagRecords.values()),
      preserved: fit('preserved', preservedSection(this.objects)),
      conflicts: fitting(this.conflicts.snapshot(), conflictBytes).kept,
      guard: this.report,
    };
    return { sections, overflowing };
  }

  restore(stored: State): void {
    this.objects = restoreObjects(stored, this.objects);
    this.stops.restore(stored.stops);
    this.conflicts.restore(stored.conflicts ?? []);
    this.report = stored.guard ?? {};
    this.tagRecords = new Map(stored.tags.map((record) => [tagId(record), record]));
  }
}
