import {
  defer,
  filter,
  finalize,
  groupBy,
  map,
  merge,
  mergeMap,
  Subject,
  switchMap,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import type { Informer, Snapshot } from '../../kube/informer.ts';
import type { WatchEvent } from '../../kube/watch.ts';
import { SECOND } from '../../time.ts';
import { trackConditions } from './conditions.ts';
import { status, type Outcome } from './outcome.ts';

const STARTING = 'not read yet';
// A relist or a reset link heals in less. A link that only flickers must not resolve the alert either.
const BLIND_AFTER = 3 * SECOND;
const RESOLVED_AFTER = 1.5 * SECOND;

/** Which watches are synced, and what is wrong with the others. */
export class WatchHealth {
  /** Names each source whose health has changed. */
  readonly changes$ = new Subject<string>();
  private readonly sources = new Map<string, string | undefined>();
  private readonly breaks$ = new Subject<Outcome>();
  private readonly absent = new Set<string>();

  /** A kind that the cluster lacks raises its alert, but has no object to miss, and must not block a rollout. */
  get problems(): string[] {
    return [...this.sources].flatMap(([source, problem]) =>
      problem && !this.absent.has(source) ? `${source}: ${problem}` : [],
    );
  }

  get synced(): Map<string, boolean> {
    return new Map([...this.sources.keys()].map((source) => [source, this.isSynced(source)]));
  }

  /** Whether a first attempt to read is still on its way. */
  get isStarting(): boolean {
    return [...this.sources.values()].includes(STARTING);
  }

  isSynced(source: string): boolean {
    return this.sources.has(source) && this.sources.get(source) === undefined;
  }

  setAbsent(kind: string, isAbsent: boolean): void {
    if (isAbsent) this.absent.add(kind);
    else this.absent.delete(kind);
  }

  /** Counts a watch among the sources for as long as it runs. */
  track<T>(source: string, watch$: Observable<T>): Observable<T> {
    return defer(() => {
      this.sources.set(source, STARTING);
      this.changes$.next(source);
      return watch$;
    }).pipe(
      finalize(() => {
        this.sources.delete(source);
        this.absent.delete(source);
        this.changes$.next(source);
      }),
    );
  }

  /** Runs an informer, and keeps its health here. */
  follow<T>(source: string, informer: Informer<T>): Observable<Snapshot<T>> {
    return this.track(source, informer.watch()).pipe(tap(({ problem }) => this.report(source, problem)));
  }

  report(source: string, problem: string | undefined): void {
    const before = this.sources.get(source);
    if (this.sources.has(source) && before === problem) return;
    this.sources.set(source, problem);
    if (problem !== undefined || (before !== undefined && before !== STARTING))
      this.breaks$.next({ event: 'watch', source, problem });
    this.changes$.next(source);
  }

  reportEvent(source: string, event: WatchEvent<unknown>): void {
    if (event.type === 'broken') this.report(source, event.problem);
    if (event.type === 'live' || event.type === 'absent') this.report(source, undefined);
  }

  /** Each break and recovery, and `blind` for each source that stays broken. */
  outcomes(): Observable<Outcome> {
    const settled = (source: string): Observable<string> =>
      timer(this.sources.get(source) ? BLIND_AFTER : RESOLVED_AFTER).pipe(map(() => source));
    const statuses$ = this.changes$.pipe(
      groupBy((source) => source),
      mergeMap((changes$) => changes$.pipe(switchMap(settled))),
      filter((source) => this.sources.get(source) !== STARTING),
      map((source) => {
        const problem = this.sources.get(source);
        const summary = `The guard cannot read ${source}, so it skips the work that depends on it: ${problem}`;
        const next = 'Fix that error. The guard keeps trying, and needs no restart.';
        return status(source, [problem ? { type: 'blind', summary, next, see: 'log' } : undefined]);
      }),
    );
    return merge(this.breaks$, statuses$).pipe(trackConditions());
  }
}
