import type { Observable } from 'rxjs';
import { messageOf } from '../../errors.ts';
import type { ResourceClient } from '../../kube/resource-client.ts';
import { delayUntil } from '../../kube/work-queue.ts';
import { objectConditions, patchFailed, reconcileFailed } from '../outcomes/object-conditions.ts';
import { status, type Emit } from '../outcomes/outcome.ts';
import type { TagStatus } from '../../tools/owners/tags.ts';
import { writeGate, type Refusal } from '../../policy/gate.ts';
import { isActionable, isUnlistedRemoval, type Judgement } from '../../policy/judge.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { lossSince, type Loss } from '../../policy/preserve.ts';
import type { Tags } from '../tagging/tags.ts';
import { SECOND } from '../../time.ts';
import { Applier, type PatchResult } from './apply.ts';
import { ObjectBackoff } from './backoff.ts';
import type { CacheEntry } from './cache.ts';
import { release, rememberPreserved, reportConflict } from './history.ts';
import { FRESH_FOR, type Inputs } from './inputs.ts';
import { ownMarker } from './marker.ts';
import { annotationsOf, isEmpty, type Patch } from './patch.ts';
import { keysToTag, plan } from './plan.ts';
import type { NamespaceScope } from './scope.ts';
import { awaitsApplications, judgeStored } from './verdicts.ts';

/** One term as leader. */
export interface Term {
  readonly end$: Observable<unknown>;
  /** False before the stored state is read, and from the moment that the Lease may have lapsed. */
  readonly isLeading: () => boolean;
}

/** One object as judged, and what the verdicts rest on. */
interface Judged {
  readonly id: string;
  readonly entry: CacheEntry;
  readonly inputs: Inputs;
  readonly judgements: readonly Judgement[];
  readonly loss?: Loss;
}

/** The delay after which the object needs reconciling again, if it does. */
type Requeue = number | undefined;

const NO_TAGS: ReadonlyMap<string, TagStatus> = new Map();

/** Brings one object at a time to what the configuration wants: judge, plan, ask the write gate, apply. */
export class Reconciler {
  private readonly backoff = new ObjectBackoff();
  private readonly applier: Applier;

  constructor(
    private readonly scope: NamespaceScope,
    private readonly term: Term,
    private readonly tags: Tags,
  ) {
    this.applier = new Applier(scope, term.end$);
  }

  /** Never fails: a failure in one object is an outcome, and the others go on. */
  async reconcile(id: string, emit: Emit): Promise<Requeue> {
    const { shared } = this.scope;
    const leave = shared && (await shared.takeSlot());
    const entry = this.scope.cache.get(id);
    try {
      if (!this.term.isLeading()) return undefined;
      this.applier.recordLate(id, emit);
      if (entry?.error) throw entry.error as Error;
      const delay = entry ? await this.reconcileObject(id, entry, emit) : release(id, this.scope, emit);
      if (!entry) this.backoff.clear(id);
      return sooner(delay, this.term.isLeading() ? reportConflict(id, this.scope, emit) : undefined);
    } catch (error) {
      emit({
        event: 'warning',
        name: 'reconcile-failed',
        fields: { object: id },
        message: `Cannot reconcile ${id}: ${messageOf(error)}`,
      });
      if (entry) emit(status(id, [reconcileFailed(entry.subject)], ['fight', 'polluted', 'lost']));
      // Only a new version can cure one that cannot be read.
      return entry?.error ? undefined : this.backoff.postpone(id);
    } finally {
      leave?.();
    }
  }

  private async reconcileObject(id: string, entry: CacheEntry, emit: Emit): Promise<Requeue> {
    const { cache, expectations, state } = this.scope;
    const { subject } = entry;
    const client = cache.clientFor(subject.type);
    if (!client || !this.scope.inputs.current.synced || expectations.awaitsWatch(id)) return undefined;

    const judged = this.judge(id, entry);
    const { judgements, loss, inputs } = judged;
    const { config, control } = inputs;
    const resumed = control?.resumed ?? '';

    let tags = NO_TAGS;
    if (mayNeedWrite(judged) && !this.refusal(judged)) {
      const wait = this.backoff.notBefore(id) - Date.now();
      if (wait > 0) return wait;
      if (!(await this.confirmInputs(judged))) return this.backoff.postpone(id);
      const toTag = keysToTag(judgements, state.get(id), { now: Date.now(), settings: config.breaker });
      if (toTag.length > 0 && this.isCurrent(judged))
        tags = await this.tags.apply(subject, toTag, {
          resumed,
          emit,
          mayWrite: () => this.mayWrite(judged),
        });
      if (!this.isCurrent(judged)) return 0;
    }

    const now = Date.now();
    const unlistedRoom = state.stops.roomFor(id, config.breaker, now);
    const stops = state.stops.current;
    const planned = plan(
      subject,
      { config, control, stops, judgements, loss, tags, unlistedRoom },
      state.get(id),
      now,
    );
    state.set(id, planned.state);
    if (planned.stopsUnlisted)
      state.stops.add({ unlisted: { limit: config.breaker.unlistedObjects, resumed } });

    const retry = await this.apply(judged, planned.patch, client, emit);
    if (!this.term.isLeading()) return undefined;
    const conditions = objectConditions(subject, { ...planned, loss }, config.tag);
    // What cannot be judged now, or could not be removed, has not been cured.
    const uncured = retry !== undefined || judgements.some(awaitsApplications);
    emit(status(id, [...conditions, this.backoff.reportOf(id)], uncured ? ['polluted'] : undefined));
    return sooner(retry, delayUntil(planned.wakeAt));
  }

  private judge(id: string, entry: CacheEntry): Judged {
    const { state } = this.scope;
    const { subject } = entry;
    const inputs = this.scope.inputs.current;
    const { config, applications } = inputs;
    const exempt = inputs.exempt.get(id);
    const { overwritten, preserved } = rememberPreserved(id, subject, this.scope);
    const judgements = judgeStored(subject, {
      config,
      applications,
      exempt,
      overwritten: overwritten?.uid === subject.uid ? overwritten.keys : undefined,
      tags: state.tags,
      now: Date.now(),
    });
    return { id, entry, inputs, judgements, loss: lossSince(preserved, subject, { policy: config, exempt }) };
  }

  private async apply(judged: Judged, patch: Patch, client: ResourceClient, emit: Emit): Promise<Requeue> {
    const { id, entry } = judged;
    const { state, inputs } = this.scope;
    if (isEmpty(patch)) return void this.backoff.clear(id);

    const unlisted = patch.remove.some(({ decision }) => isUnlistedRemoval(decision));
    if (unlisted) state.stops.reserve(id);
    const mayWrite = (): Promise<boolean> => this.mayWrite(judged, unlisted);
    const resumed = judged.inputs.control?.resumed ?? '';
    let answer: PatchResult | undefined;
    try {
      answer = await this.applier.apply({ id, entry, patch, resumed, client, mayWrite, emit });
    } finally {
      const untouched =
        answer?.result === 'outdated' || (answer?.result === 'failed' && !answer.mayHaveLanded);
      if (unlisted) state.stops.release(id, untouched ? undefined : Date.now());
    }
    // Keys come in bursts. Reading ahead, after the patch, spares the next one the wait.
    void inputs.confirm(performance.now() - FRESH_FOR / 2);

    if (answer.result === 'failed')
      return this.backoff.fail(
        id,
        patchFailed(entry.subject, annotationsOf(patch), answer.error),
        answer.error,
      );
    if (answer.result === 'applied') this.backoff.clear(id);
    // The watch brings a newer version at once, if there is one.
    const changed =
      answer.result === 'applied' && answer.stored.metadata.resourceVersion !== entry.subject.resourceVersion;
    return changed ? undefined : SECOND;
  }

  /** Asked last thing before every write, however long the steps before it took. */
  private async mayWrite(judged: Judged, unlisted = false): Promise<boolean> {
    return (await this.confirmInputs(judged)) && this.isCurrent(judged) && !this.refusal(judged, unlisted);
  }

  private refusal({ entry, inputs: { config, control } }: Judged, unlisted = false): Refusal | undefined {
    const gateInputs = {
      config,
      control,
      stops: this.scope.state.knownStops,
      standby: !this.term.isLeading(),
    };
    return writeGate({ via: 'patch', terminating: entry.subject.deleting, unlisted }, gateInputs, Date.now());
  }

  private isCurrent({ id, entry, inputs }: Judged): boolean {
    return (
      this.term.isLeading() && this.scope.inputs.current === inputs && this.scope.cache.get(id) === entry
    );
  }

  private async confirmInputs({ entry, judgements, loss }: Judged): Promise<boolean> {
    if (!this.scope.isCovered()) return false;
    const recently = performance.now() - FRESH_FOR;
    // `undo` and `exempt` store the exemption before the object changes, so a read after that change must show it.
    const mayBeExempt = loss !== undefined || judgements.some(mayComeFromUndo);
    return this.scope.inputs.confirm(recently, mayBeExempt ? Math.max(recently, entry.seenAt) : recently);
  }
}

function mayComeFromUndo({ annotation: { writers }, decision }: Judgement): boolean {
  return isActionable(decision) && (writers.length === 0 || writers.includes(GUARD_NAME));
}

function mayNeedWrite({ entry, inputs, judgements, loss }: Judged): boolean {
  return (
    judgements.some(({ decision }) => isActionable(decision)) ||
    loss !== undefined ||
    ownMarker(entry.subject, inputs.config.tag) !== undefined
  );
}

function sooner(one: Requeue, other: Requeue): Requeue {
  return one === undefined || other === undefined ? (one ?? other) : Math.min(one, other);
}
