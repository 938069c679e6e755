import { isDeepStrictEqual } from 'node:util';
import { omit, pick } from 'es-toolkit';
import {
  auditTime,
  filter,
  interval,
  map,
  merge,
  Observable,
  of,
  Subject,
  tap,
  throttle,
  timeout,
  timer,
} from 'rxjs';
import { messageOf } from '../../errors.ts';
import { backoff } from '../../kube/backoff.ts';
import { ApiError, hasStatus, retryAfterOf } from '../../kube/errors.ts';
import type { ResourceClient } from '../../kube/resource-client.ts';
import { listAndWatch } from '../../kube/watch.ts';
import { newestPerObject } from '../../kube/work-queue.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { createConfigMap, writeData } from '../../state/configmaps.ts';
import { encodeSections, HOME_ANNOTATION, STATE_NAME, UnreadableState } from '../../state/format.ts';
import type { NamespaceState } from '../../state/namespace-state.ts';
import { decodeState, encodeState, repairedStops, safeguardsIn, type State } from '../../state/stored.ts';
import { HOUR, SECOND } from '../../time.ts';
import type { Intents } from '../journal/intents.ts';
import type { JournalWriter } from '../journal/writer.ts';
import { status, type Emit, type Outcome, type Status } from '../outcomes/outcome.ts';
import { withoutQuotes } from '../outcomes/reports.ts';
import type { WatchHealth } from '../outcomes/watch-health.ts';

export const STATE_SOURCE = `ConfigMap ${STATE_NAME}`;

// What no patch waits for is written in batches.
const BATCH_DELAY = 2 * SECOND;
// With the 15 s that a patch may take, this stays inside a pod's usual grace period of 30 s.
const CLOSE_WITHIN = 4 * SECOND;
// After so many conflicts in a row, someone else keeps writing, and the patches that wait are told so.
const CONFLICTS_BORNE = 3;
// A guard in audit mode writes these too, and must leave alone what a guard beside it has stored.
const REPORTS = ['guard', 'conflicts'];

export interface StoreParts {
  readonly configMaps: ResourceClient;
  readonly state: NamespaceState;
  readonly intents: Intents;
  readonly journal: JournalWriter;
  readonly health: WatchHealth;
  /** False once the Lease may have lapsed, and for a dry run. */
  readonly mayWrite: () => boolean;
  /** Of a guard that serves several namespaces. */
  readonly home?: string;
  /** Hears of each attempt to read the state, with its safeguards if they could be read. */
  readonly onRead: (stops: State['stops'] | undefined) => void;
}

/** Loads the stored state when a term as leader starts, and writes it back. One for each term. */
export class StateStore {
  /** Fires when the stored state, or at least its safeguards, has been read. The guard acts on nothing before. */
  readonly loaded$ = new Subject<void>();
  private closed = false;
  /** Once is enough: two guards that both claim the namespace must not take turns at it. */
  private homeNoted = false;
  private restored = false;
  /** Whether the ConfigMap was found absent, and it is not yet known what else has gone. */
  private deleted = false;
  private stored?: KubeObject;
  private hasData = false;
  private storedSections = sectionsOf(decodeState(undefined));
  /** What this guard last had to say. If another guard writes too, answering each of its writes would never end. */
  private ownSections?: Record<string, string>;
  /** A write that a patch waits for leaves the other sections to their own batch. */
  private sectionsDue = true;
  private journalDue = false;
  private tidyDue = true;
  private overflowing: string[] = [];
  private counts = 0;
  private unreadable?: string;
  /** The version that the watch last announced. If it is none that was written or read, someone else wrote. */
  private announced: string | undefined = 'unknown';
  private knownVersions: string[] = [];
  private failures = 0;
  private failure?: string;
  private syncing: Promise<unknown> = Promise.resolve();

  constructor(private readonly parts: StoreParts) {
    parts.state.startLoading();
  }

  /** `objects$` fires when a guarded object changes. */
  run(objects$: Observable<unknown>): Observable<Outcome | Status> {
    const { state, intents, journal, health, configMaps } = this.parts;
    const urgent$ = state.changes$.pipe(
      filter(({ urgent }) => urgent),
      // Spaced by size, so that a namespace full of fights cannot keep the API server rewriting a large object.
      throttle(() => timer(100 + this.storedSize() / 200 + this.counts / 2), {
        leading: true,
        trailing: true,
      }),
      auditTime(0),
    );
    const versions$ = listAndWatch({
      name: STATE_NAME,
      metadataOnly: true,
      locate: () => Promise.resolve(configMaps),
      convert: ({ metadata }) => metadata.resourceVersion ?? '',
    });
    const othersWrites$ = health.track(STATE_SOURCE, versions$).pipe(
      filter((event) => {
        health.reportEvent(STATE_SOURCE, event);
        if (event.type === 'changed' && this.announced !== 'unknown') this.announced = event.item;
        else if (event.type === 'listed' || event.type === 'deleted') this.announced = 'unknown';
        return this.isStale();
      }),
    );
    const unwitnessed$ = objects$.pipe(filter(() => journal.lacksWitness));
    const batches$ = merge(state.changes$, intents.changes$, unwitnessed$).pipe(auditTime(BATCH_DELAY));
    const hours$ = interval(HOUR).pipe(tap(() => (this.tidyDue = true)));
    return merge(
      merge(urgent$, batches$, hours$).pipe(tap(() => (this.sectionsDue = true))),
      intents.changes$.pipe(
        filter(({ urgent }) => urgent || (this.failures === 0 && journal.isDueToMove)),
        tap(() => (this.journalDue = true)),
      ),
      othersWrites$,
    ).pipe(
      map(() => ({ id: STATE_NAME, urgent: true })),
      newestPerObject<Outcome | Status>((_id, emit) => this.sync(emit), { concurrency: 1 }),
    );
  }

  /** Stores what the last patches did, and leaves this replica a standby. */
  close(): Observable<Outcome | Status> {
    const { state, intents, mayWrite } = this.parts;
    const overdue: Outcome = {
      event: 'warning',
      name: 'stop-incomplete',
      message: 'The guard could not store its state: no answer in time',
    };
    const lastWrite$ = new Observable<Outcome | Status>((subscriber) => {
      intents.withdrawAll();
      [this.sectionsDue, this.tidyDue] = [true, false];
      if (state.phase !== 'leading' || !mayWrite()) subscriber.complete();
      else void this.sync((output) => subscriber.next(output)).then(() => subscriber.complete());
    });
    return lastWrite$.pipe(
      timeout({ each: CLOSE_WITHIN, with: () => of(overdue) }),
      tap({
        complete: () => {
          this.closed = true;
          state.standBy(state.knownStops);
        },
      }),
    );
  }

  /** Brings the ConfigMap up to date. Resolves with the delay before another try, if one is needed. */
  private sync(emit: Emit): Promise<number | undefined> {
    const { intents, onRead } = this.parts;
    const result = this.syncing.then(async () => {
      // The watch often announces a write of the guard's own before the answer does.
      if (!this.isStale() && !this.sectionsDue && !this.journalDue) return undefined;
      this.journalDue = false;
      try {
        if (this.isStale()) await this.read(emit);
        if (this.unreadable ?? !this.isWriting()) intents.refuseUntil(Date.now() + SECOND);
        else await this.write();
        // A write that lacks the refused values may well succeed, and mends nothing.
        if (!intents.isBlocking) this.failure = undefined;
        emit(this.statusOf(this.unreadable ?? this.parts.journal.problem ?? this.failure));
        this.failures = 0;
        return undefined;
      } catch (error) {
        // The write may have landed, and someone else may have written.
        [this.announced, this.sectionsDue] = ['unknown', true];
        onRead(undefined);
        const delay = backoff(++this.failures, retryAfterOf(error));
        if (hasStatus(error, 404, 409) && this.failures <= CONFLICTS_BORNE) return delay;
        intents.refuseUntil(Date.now() + delay);
        const message = messageOf(error);
        const failure = withoutQuotes(message);
        if (failure !== message && failure !== this.failure)
          emit({ event: 'warning', name: 'state-refused', message });
        emit(this.statusOf((this.failure = failure)));
        return delay;
      }
    });
    this.syncing = result;
    return result;
  }

  private storedSize(): number {
    return Object.values(this.storedSections).reduce((sum, text) => sum + text.length, 0);
  }

  private isStale(): boolean {
    return this.announced !== undefined && !this.knownVersions.includes(this.announced);
  }

  private isWriting(): boolean {
    return !this.closed && this.parts.state.phase === 'leading' && this.parts.mayWrite();
  }

  private async read(emit: Emit): Promise<void> {
    const { state, configMaps, intents, onRead } = this.parts;
    this.announced = undefined;
    const configMap = await configMaps.get(STATE_NAME);
    if (this.closed) return;
    const unchanged = this.stored?.metadata.resourceVersion === configMap?.metadata.resourceVersion;
    if (unchanged && state.phase === 'leading') return;
    if (this.stored && !configMap)
      emit({
        event: 'warning',
        name: 'state-deleted',
        message: `${STATE_SOURCE} was deleted. The guard writes it again from memory, but gives no journal to a namespace that was made anew.`,
      });
    intents.distrust();
    this.note(configMap);
    this.sectionsDue = true;
    const safeguards = this.load(configMap);
    onRead(safeguards?.stops);
    if (!safeguards || state.phase === 'leading') return;
    state.lead();
    this.loaded$.next();
  }

  /** Returns as much of the state as can be read, if that includes its safeguards. */
  private load(configMap: KubeObject | undefined): State | undefined {
    const { state, journal } = this.parts;
    try {
      const stored = decodeState(configMap);
      if (configMap?.data) {
        if (!this.restored) state.restore(stored);
        journal.load(stored.journal, Date.parse(configMap.metadata.creationTimestamp ?? ''), !this.restored);
      } else [this.ownSections, this.homeNoted] = [undefined, false];
      this.hasData = configMap?.data !== undefined;
      this.deleted = this.restored ? !this.hasData : !configMap;
      [this.storedSections, this.restored, this.unreadable] = [sectionsOf(stored), true, undefined];
      return stored;
    } catch (error) {
      if (!(error instanceof UnreadableState)) throw error;
      [this.unreadable, this.ownSections] = [error.message, undefined];
      const safeguards = safeguardsIn(configMap);
      if (safeguards && state.phase !== 'leading') state.restore(safeguards);
      return safeguards;
    }
  }

  private async write(): Promise<void> {
    const { journal, intents, configMaps } = this.parts;
    if (this.deleted && journal.hasEntries) {
      // In this order: a namespace that is replaced after the check takes the new ConfigMap with it.
      await this.storedOrCreated();
      await journal.recover();
    } else if (this.deleted) await journal.startAfresh();
    this.deleted = false;
    // Pages without a head would look like a journal that has lost it.
    if (intents.backlog().waiting.length > 0) await this.storedOrCreated();
    if (this.tidyDue) {
      this.tidyDue = false;
      await journal.tidy();
    }
    // Before the wait: what becomes due during it, such as the last write of a term, needs a write of its own.
    const own = this.sectionsDue ? this.snapshot() : undefined;
    const { head, isRepeat, landed } = await journal.prepare();
    const differs = own && !isDeepStrictEqual(own, this.storedSections);
    const sections = differs ? (isRepeat ? this.newsIn(own) : own) : undefined;
    const home = this.homeToNote();
    if (head ?? sections ?? home) {
      // A new ConfigMap gets every section.
      const base = this.hasData ? {} : this.storedSections;
      const data = { ...base, ...sections, ...encodeSections(head ? { journal: head } : {}) };
      const { metadata } = await this.storedOrCreated();
      // Once they are cleared, the API server stops tracking fields, and each write takes a seventh less time.
      const managedFields = metadata.managedFields && [{}];
      this.note(
        await writeData(configMaps, metadata, { data, metadata: { annotations: home, managedFields } }),
      );
      this.hasData = true;
    }
    this.storedSections = { ...this.storedSections, ...sections };
    this.ownSections = own ?? this.ownSections;
    this.homeNoted = true;
    landed();
  }

  private newsIn(own: Record<string, string>): Record<string, string> | undefined {
    const changed = Object.keys(own).filter((name) => own[name] !== this.ownSections?.[name]);
    if (changed.some((name) => !REPORTS.includes(name))) return own;
    const news = { ...pick(own, changed), ...repairedStops(this.storedSections, own) };
    return Object.keys(news).length > 0 ? news : undefined;
  }

  private snapshot(): Record<string, string> {
    const { sections, overflowing } = this.parts.state.snapshot();
    [this.sectionsDue, this.overflowing] = [false, overflowing];
    this.counts = sections.breaker.length;
    return encodeState(sections);
  }

  private homeToNote(): Record<string, string | null> | undefined {
    const { home } = this.parts;
    if (this.homeNoted || this.stored?.metadata.annotations?.[HOME_ANNOTATION] === home) return undefined;
    return { [HOME_ANNOTATION]: home ?? null };
  }

  private async storedOrCreated(): Promise<KubeObject> {
    if (this.stored) return this.stored;
    const created = await createConfigMap(this.parts.configMaps, STATE_NAME);
    if (created.data) throw new ApiError(409, `someone else has just written ${STATE_SOURCE}.`);
    this.note(created);
    return created;
  }

  private note(configMap: KubeObject | undefined): void {
    this.stored = configMap && { metadata: configMap.metadata };
    // The watch can be a few writes behind.
    this.knownVersions = [configMap?.metadata.resourceVersion ?? '', ...this.knownVersions.slice(0, 15)];
  }

  private statusOf(blocking: string | undefined): Status {
    const { state } = this.parts;
    const report = (problem: string, next: string): Status =>
      status(STATE_SOURCE, [
        { type: 'state-unsaved', summary: `The guard cannot store its state: ${problem}`, next, see: 'log' },
      ]);
    if (blocking && state.phase !== 'leading')
      return report(
        blocking,
        'The guard changes nothing until it has read its state, which may hold a suspension.',
      );
    if (blocking)
      return report(
        blocking,
        'Removals wait, since each value is stored before it is removed. They go on by themselves when this is mended.',
      );
    if (this.overflowing.length === 0) return status(STATE_SOURCE, []);
    return report(
      `there is more to store under "${this.overflowing.join('" and "')}" than fits.`,
      'The guard keeps the rest in memory, and a restart would forget it.',
    );
  }
}

function sectionsOf(state: State): Record<string, string> {
  return encodeState(omit(state, ['journal']));
}
