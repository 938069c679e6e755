/** Stores what `status` cannot find out by itself: the loaded configuration, some conditions, and the keys that stay. */
import {
  auditTime,
  combineLatest,
  defer,
  filter,
  ignoreElements,
  map,
  merge,
  Subject,
  tap,
  type Observable,
} from 'rxjs';
import { configIn } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import type { NamespaceState } from '../../state/namespace-state.ts';
import type { SelfReport } from '../../state/stored.ts';
import { truncate } from '../../text/phrases.ts';
import { SECOND } from '../../time.ts';
import type { ConditionType, Outcome } from '../outcomes/outcome.ts';
import type { WatchHealth } from '../outcomes/watch-health.ts';
import type { InputCache } from './inputs.ts';
import { STATE_SOURCE } from './state-store.ts';

/** The other conditions follow from what is stored anyway. */
export const SELF_REPORTED = [
  'blind',
  'webhook-bypassed',
  'patch-failed',
  'over-limit',
  'lost',
  'tag-failed',
] as const satisfies ConditionType[];

// Patches wait for writes of the state, so these are few and small.
const SETTLE_FOR = 2 * SECOND;
const SUMMARY_LENGTH = 400;
const MOST_KINDS = 20;

export class SelfReporter {
  /** For each type, the summary of each scope. */
  private readonly firing = new Map<string, Map<string, string>>(
    SELF_REPORTED.map((type) => [type, new Map()]),
  );
  private readonly polluted = new Map<string, number>();
  private readonly changed$ = new Subject<void>();

  constructor(
    private readonly namespace: string,
    private readonly state: NamespaceState,
    private readonly inputs: Pick<InputCache, 'current'>,
    private readonly health: WatchHealth,
  ) {}

  observe(outcome: Outcome): void {
    if (!('scope' in outcome)) return;
    const { event, scope, report } = outcome;
    const summaries = this.firing.get(report.type);
    if (!summaries) return;
    if (event === 'firing' || event === 'changed') summaries.set(scope, report.summary);
    else summaries.delete(scope);
    this.changed$.next();
  }

  countPolluted(id: string, keys: number): void {
    if (keys === (this.polluted.get(id) ?? 0)) return;
    if (keys > 0) this.polluted.set(id, keys);
    else this.polluted.delete(id);
    this.changed$.next();
  }

  /** For one term as leader. `inputs$` fires when the state has been read, and when the inputs change. */
  publish(config$: Observable<Config>, inputs$: Observable<unknown>, isElected: boolean): Observable<never> {
    const { state, inputs, health } = this;
    const loaded$ = combineLatest([config$, inputs$]).pipe(
      filter(() => state.phase === 'leading'),
      map(([config]) => this.loaded(config)),
      tap((loaded) => state.updateReport({ loaded, elected: loaded && isElected ? true : undefined })),
    );
    const trouble$ = merge(this.changed$, inputs$, health.changes$).pipe(
      auditTime(SETTLE_FOR),
      // While the guard cannot read its ConfigMaps, a write would only fail, and raise a second alert.
      filter(() => state.phase === 'leading' && inputs.current.synced && health.isSynced(STATE_SOURCE)),
      tap(() => state.updateReport(this.trouble())),
    );
    return defer(() => {
      this.polluted.clear();
      return merge(loaded$, trouble$);
    }).pipe(ignoreElements());
  }

  private loaded(config: Config): SelfReport['loaded'] {
    const { current } = this.inputs;
    // Until the team's allowlist is read, the inputs are in audit mode for a moment.
    const { digest, mode, kinds } = current.synced ? current.config : configIn(this.namespace, config);
    return digest === undefined ? undefined : { digest, mode, kinds: kinds.slice(0, MOST_KINDS) };
  }

  private trouble(): SelfReport {
    const firing = [...this.firing].flatMap(([type, summaries]) => {
      const [first] = summaries.values();
      return first ? { type, summary: truncate(first, SUMMARY_LENGTH), count: summaries.size } : [];
    });
    let polluted = 0;
    for (const keys of this.polluted.values()) polluted += keys;
    return { firing: firing.length > 0 ? firing : undefined, polluted: polluted || undefined };
  }
}
