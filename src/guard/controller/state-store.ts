import { isDeepStrictEqual } from 'node:util';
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
import { hasStatus, retryAfterOf } from '../../kube/errors.ts';
import type { ResourceClient } from '../../kube/resource-client.ts';
import { listAndWatch } from '../../kube/watch.ts';
import { newestPerObject } from '../../kube/work-queue.ts';
import { status, type Emit, type Outcome, type Status } from '../outcomes/outcome.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { configMapsOf, createConfigMap, writeData } from '../../state/configmaps.ts';
import { encodeSections, HOME_ANNOTATION, STATE_NAME, UnreadableState } from '../../state/format.ts';
import { appended, hasExpiredEntries, type Journal } from '../../state/journal.ts';
import { decodeState, safeguardsIn } from '../../state/stored.ts';
import { HOUR, SECOND } from '../../time.ts';
import type { NamespaceScope } from './scope.ts';

export const JOURNAL_DELAY = 2 * SECOND;
export const STATE_SOURCE = `ConfigMap ${STATE_NAME}`;

// With the 15 s that a patch may take, this stays inside a pod's usual grace period of 30 s.
const CLOSE_WITHIN = 4 * SECOND;

/** Loads the stored state when a term as leader starts, and writes it back in batches. One for each term. */
export class StateStore {
  /** Fires when the stored state, or at least its safeguards, has been read. The guard acts on nothing before. */
  readonly loaded$ = new Subject<void>();
  private readonly configMaps: ResourceClient;
  private closed = false;
  /** Once is enough: two guards that both claim the namespace must not take turns at it. */
  private homeNoted = false;
  private restored = false;
  private stored?: KubeObject;
  private storedData = encodeSections(decodeState(undefined));
  /** What this guard last had to say. If another guard writes too, answering each of its writes would never end. */
  private ownData?: Record<string, string>;
  private journal: Journal = { dropped: 0, entries: [] };
  private unreadable?: string;
  /** The version that the watch last announced. If it is not the one that was written, someone else wrote. */
  private announced: string | undefined = 'unknown';
  private failures = 0;
  private syncing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly scope: Pick<
      NamespaceScope,
      'connection' | 'state' | 'health' | 'leadership' | 'storesState' | 'shared'
    >,
  ) {
    this.configMaps = configMapsOf(scope.connection);
  }

  run(): Observable<Outcome | Status> {
    const { state, health } = this.scope;
    const urgent$ = state.changes$.pipe(
      filter(({ urgent }) => urgent),
      // Spaced by size, so that a namespace full of fights cannot keep the API server rewriting a large object.
      throttle(() => timer(100 + this.storedSize() / 200), { leading: true, trailing: true }),
      auditTime(0),
    );
    const versions$ = listAndWatch({
      name: STATE_NAME,
      metadataOnly: true,
      locate: () => Promise.resolve(this.configMaps),
      convert: ({ metadata }) => metadata.resourceVersion ?? '',
    });
    const othersWrites$ = health.track(STATE_SOURCE, versions$).pipe(
      filter((event) => {
        health.reportEvent(STATE_SOURCE, event);
        if (event.type === 'changed') this.announced = event.item;
        else if (event.type === 'listed' || event.type === 'deleted') this.announced = 'unknown';
        return this.isStale();
      }),
    );
    return merge(urgent$, state.changes$.pipe(auditTime(JOURNAL_DELAY)), othersWrites$, interval(HOUR)).pipe(
      map(() => ({ id: STATE_NAME, urgent: true })),
      newestPerObject<Outcome | Status>((_id, emit) => this.sync(emit), { concurrency: 1 }),
    );
  }

  /** Stores what the last patches did, and leaves this replica a standby. */
  close(): Observable<Outcome | Status> {
    const { state, leadership } = this.scope;
    const overdue: Outcome = {
      event: 'warning',
      name: 'stop-incomplete',
      message: 'The guard could not store its state: no answer in time',
    };
    const lastWrite$ = new Observable<Outcome | Status>((subscriber) => {
      if (!state.loaded || !leadership.isLeading()) subscriber.complete();
      else void this.sync((output) => subscriber.next(output)).then(() => subscriber.complete());
    });
    return lastWrite$.pipe(
      timeout({ each: CLOSE_WITHIN, with: () => of(overdue) }),
      tap({
        complete: () => {
          this.closed = true;
          state.leadersStops = state.knownStops;
          state.loaded = false;
        },
      }),
    );
  }

  /** Brings the ConfigMap up to date. Resolves with the delay before another try, if one is needed. */
  private sync(emit: Emit): Promise<number | undefined> {
    const result = this.syncing.then(async () => {
      try {
        if (this.isStale()) await this.read(emit);
        emit(this.statusOf(this.unreadable ?? (await this.write())));
        this.failures = 0;
        return undefined;
      } catch (error) {
        // The write may have landed, and someone else may have written.
        this.announced = 'unknown';
        if (!hasStatus(error, 404, 409)) emit(this.statusOf(messageOf(error)));
        return backoff(++this.failures, retryAfterOf(error));
      }
    });
    this.syncing = result;
    return result;
  }

  private storedSize(): number {
    return Object.values(this.storedData).reduce((sum, text) => sum + text.length, 0);
  }

  private isStale(): boolean {
    return this.announced !== undefined && this.announced !== this.stored?.metadata.resourceVersion;
  }

  private async read(emit: Emit): Promise<void> {
    const { state } = this.scope;
    this.announced = undefined;
    const configMap = await this.configMaps.get(STATE_NAME);
    if (this.closed) return;
    if (this.stored && !configMap)
      emit({
        event: 'warning',
        name: 'state-deleted',
        message: `${STATE_SOURCE} was deleted. The guard writes it again from memory.`,
      });
    this.stored = configMap && { metadata: configMap.metadata };
    try {
      const stored = decodeState(configMap);
      if (configMap?.data && !this.restored) state.restore(stored);
      if (configMap?.data) this.journal = stored.journal;
      else this.ownData = undefined;
      if (!configMap) this.homeNoted = false;
      this.storedData = encodeSections(stored);
      this.restored = true;
      this.unreadable = undefined;
    } catch (error) {
      if (!(error instanceof UnreadableState)) throw error;
      this.unreadable = error.message;
      this.ownData = undefined;
      const safeguards = state.loaded ? undefined : safeguardsIn(configMap);
      if (!safeguards) return;
      state.restore(safeguards);
    }
    if (state.loaded) return;
    state.loaded = true;
    this.loaded$.next();
  }

  private async write(): Promise<string | undefined> {
    const { state, leadership, storesState } = this.scope;
    if (this.closed || !state.loaded || !storesState || !leadership.isLeading()) return undefined;
    const { sections, overflowing } = state.snapshot();
    const batch = state.unsaved;
    // A write whose answer was lost has already stored some of these.
    const known = new Set(this.journal.entries.map(({ time, object, action }) => time + object + action));
    const entries = batch.entries.filter(({ time, object, action }) => !known.has(time + object + action));
    const changed = entries.length > 0 || hasExpiredEntries(this.journal, Date.now());
    const journal = changed ? appended(this.journal, { ...batch, entries }, Date.now()) : this.journal;
    const own = encodeSections(sections);
    const data = { ...own, journal: JSON.stringify(journal) };

    const home = this.homeToNote();
    if (
      home ??
      (!isDeepStrictEqual(data, this.storedData) && (changed || !isDeepStrictEqual(own, this.ownData)))
    ) {
      state.unsaved = { dropped: 0, entries: [] };
      try {
        this.stored = await writeData(this.configMaps, this.stored ?? (await this.create()), data, home);
      } catch (error) {
        state.unsaved = {
          dropped: batch.dropped + state.unsaved.dropped,
          entries: [...entries, ...state.unsaved.entries],
        };
        throw error;
      }
      this.journal = journal;
      this.storedData = data;
    }
    this.ownData = own;
    this.homeNoted = true;
    return overflowing.length > 0
      ? `there is more to store under "${overflowing.join('" and "')}" than fits.`
      : undefined;
  }

  private homeToNote(): Record<string, string | null> | undefined {
    const home = this.scope.shared?.home;
    if (this.homeNoted || this.stored?.metadata.annotations?.[HOME_ANNOTATION] === home) return undefined;
    return { [HOME_ANNOTATION]: home ?? null };
  }

  private async create(): Promise<KubeObject> {
    const created = await createConfigMap(this.configMaps, STATE_NAME);
    // Throws if something unreadable has appeared since the last read.
    decodeState(created);
    return created;
  }

  private statusOf(problem: string | undefined): Status {
    const meanwhile = this.scope.state.loaded
      ? 'Meanwhile the guard works from memory, and logs every removed value. A restart would forget what is not stored.'
      : 'The guard changes nothing until it has read its state, which may hold a suspension.';
    const summary = `The guard cannot store its state: ${problem}`;
    return status(STATE_SOURCE, [
      problem ? { type: 'state-unsaved', summary, next: meanwhile, see: 'log' } : undefined,
    ]);
  }
}
