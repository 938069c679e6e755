import { messageOf } from '../../errors.ts';
import { startStep } from '../../kube/pace.ts';
import type { ResourceClient } from '../../kube/resource-client.ts';
import { delayUntil } from '../../kube/work-queue.ts';
import { objectConditions, patchFailed, reconcileFailed } from '../outcomes/object-conditions.ts';
import { status, type Emit } from '../outcomes/outcome.ts';
import type { TagStatus } from '../../policy/tagging.ts';
import { writeGate, type Refusal, type Stops } from '../../policy/gate.ts';
import { isActionable, isUnlistedRemoval, restsOnApplications, type Judgement } from '../../policy/judge.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { lossSince, type Loss } from '../../policy/preserve.ts';
import type { JournalEntry } from '../../state/journal.ts';
import type { NamespaceState } from '../../state/namespace-state.ts';
import type { ObjectState } from '../../state/object-state.ts';
import type { UnlistedRoom } from '../../state/stops.ts';
import type { Intents } from '../journal/intents.ts';
import type { JournaledObjects } from '../journal/objects.ts';
import type { Tags } from '../tagging/tags.ts';
import { HOUR, SECOND } from '../../time.ts';
import type { Applier, PatchResult } from './apply.ts';
import { ObjectBackoff } from './backoff.ts';
import type { Cache, CacheEntry } from './cache.ts';
import type { Expectations } from './expectations.ts';
import type { History } from './history.ts';
import { FRESH_FOR, type InputCache, type Inputs } from './inputs.ts';
import { isHeavy } from './limits.ts';
import { ownMarker } from './marker.ts';
import { annotationsOf, intentOf, isEmpty, type Patch } from './patch.ts';
import { keysToTag, plan, type Plan } from './plan.ts';
import type { SelfReporter } from './self-report.ts';
import { awaitsApplications, judgeStored, overruledByTeam } from './verdicts.ts';

export interface ReconcilerParts {
  readonly cache: Cache;
  readonly inputs: InputCache;
  readonly state: NamespaceState;
  readonly history: History;
  readonly expectations: Expectations;
  readonly tags: Tags;
  readonly intents: Intents;
  readonly journaled: JournaledObjects;
  readonly applier: Applier;
  readonly selfReporter: Pick<SelfReporter, 'countPolluted'>;
  /** False before the stored state is read, and from the moment that the Lease may have lapsed. */
  readonly isLeading: () => boolean;
  /** False while it cannot be seen whether this namespace is still this guard's. */
  readonly isCovered: () => boolean;
  /** Present if the process guards many namespaces. Resolves with the function that frees the slot. */
  readonly takeSlot?: () => Promise<() => void>;
}

/** One object as judged, and what the verdicts rest on. */
interface Judged {
  readonly id: string;
  readonly entry: CacheEntry;
  readonly inputs: Inputs;
  readonly judgements: readonly Judgement[];
  readonly overruled: readonly Judgement[];
  readonly loss?: Loss;
  /** What the guard remembered of the object. */
  readonly remembered: ObjectState;
  /** The control ConfigMap's. */
  readonly resumed: string;
}

interface Planned extends Plan {
  /** The values that the patch takes away, as the journal stores them. */
  readonly intent?: JournalEntry;
  readonly judged: Judged;
  /** What it rests on besides the verdicts and the tags. */
  readonly basis: { readonly now: number; readonly stops: Stops; readonly unlistedRoom: UnlistedRoom };
}

/** The delay after which the object needs reconciling again, if it does. */
type Requeue = number | undefined;

const NO_TAGS: ReadonlyMap<string, TagStatus> = new Map();
// How many waiting objects are judged ahead of their turn, so that one write of the journal serves them all.
const LOOK_AHEAD = 256;
// The journal names the object again when it has room. This delay only keeps its alerts from resolving.
const AWAIT_JOURNAL = HOUR;
// A plan holds times, which go into the journal. A sweep reaches a foreseen object sooner than this.
const PLAN_LASTS = 5 * SECOND;

/** Brings one object at a time to what the configuration wants: judge, plan, ask the write gate, journal, apply. */
export class Reconciler {
  private readonly backoff = new ObjectBackoff();
  /** The plans that the look ahead has made, until their objects' turn. */
  private readonly foreseen = new WeakMap<CacheEntry, Planned>();

  constructor(private readonly parts: ReconcilerParts) {}

  /** Never fails: a failure in one object is an outcome, and the others go on. */
  async reconcile(id: string, emit: Emit, upcoming: Iterable<string>): Promise<Requeue> {
    const { takeSlot, history } = this.parts;
    const leave = takeSlot && (await takeSlot());
    const entry = this.parts.cache.get(id);
    try {
      if (!this.parts.isLeading()) return undefined;
      this.parts.applier.recordLate(id, emit);
      if (entry?.error) throw entry.error as Error;
      const delay = entry ? await this.reconcileObject(id, entry, emit, upcoming) : this.release(id, emit);
      return sooner(delay, this.parts.isLeading() ? history.reportConflict(id, emit) : undefined);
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

  private release(id: string, emit: Emit): Requeue {
    const { intents, journaled } = this.parts;
    this.backoff.clear(id);
    this.parts.selfReporter.countPolluted(id, 0);
    journaled.noteDeletion(id, Date.now());
    if (this.parts.cache.absenceOf(id) !== 'unknown') intents.settle(id, undefined);
    intents.withdraw(id);
    return this.parts.history.release(id, emit);
  }

  private async reconcileObject(
    id: string,
    entry: CacheEntry,
    emit: Emit,
    upcoming: Iterable<string>,
  ): Promise<Requeue> {
    const { cache, expectations, state } = this.parts;
    const { subject } = entry;
    const client = cache.clientFor(subject.type);
    if (!client || !this.parts.inputs.current.synced || expectations.awaitsWatch(id)) return undefined;

    this.parts.intents.settle(id, subject);
    let planned = this.firstPlan(id, entry);
    const { judged } = planned;
    const { judgements, loss, resumed } = judged;
    const { config } = judged.inputs;

    if (mayNeedWrite(judged) && !this.refusal(judged)) {
      const wait = this.backoff.notBefore(id) - Date.now();
      if (wait > 0) return wait;
      this.journalEarly(id, planned, upcoming);
      const confirmed = this.confirmInputs(judged);
      const toTag = keysToTag(judgements, state.get(id), { now: Date.now(), settings: config.breaker });
      if (confirmed !== true || toTag.length > 0) {
        if (!(await confirmed)) return this.backoff.postpone(id);
        const tags = await this.tag(judged, toTag, emit);
        if (!this.isCurrent(judged)) return 0;
        if (tags.size > 0 || !this.stands(planned)) planned = this.plan(judged, tags);
      }
    }

    state.set(id, planned.state);
    if (planned.stopsUnlisted)
      state.stops.add({ unlisted: { limit: config.breaker.unlistedObjects, resumed } });

    const retry = await this.journalAndApply(planned, client, emit);
    if (!this.parts.isLeading()) return undefined;
    this.countPolluted(id, planned, retry);
    const conditions = objectConditions(subject, { ...planned, loss }, config.tag);
    // What cannot be judged now, or could not be removed, has not been cured.
    const uncured = retry !== undefined || judgements.some(awaitsApplications);
    emit(status(id, [...conditions, this.backoff.reportOf(id)], uncured ? ['polluted'] : undefined));
    return sooner(retry, delayUntil(planned.wakeAt));
  }

  private async tag(judged: Judged, keys: readonly Judgement[], emit: Emit): Promise<typeof NO_TAGS> {
    if (keys.length === 0 || !this.isCurrent(judged)) return NO_TAGS;
    const writing = { resumed: judged.resumed, emit, mayWrite: () => this.mayWrite(judged) };
    return this.parts.tags.apply(judged.entry.subject, keys, writing);
  }

  private countPolluted(id: string, { polluted, patch }: Plan, retry: Requeue): void {
    const isStuck = retry === AWAIT_JOURNAL || this.backoff.isFailing(id);
    const stuck = isStuck ? patch.remove.filter(({ decision }) => decision.verdict === 'polluted') : [];
    this.parts.selfReporter.countPolluted(id, polluted + stuck.length);
  }

  private firstPlan(id: string, entry: CacheEntry): Planned {
    const earlier = this.foreseen.get(entry);
    this.foreseen.delete(entry);
    return earlier && this.stands(earlier) ? earlier : this.plan(this.judge(id, entry), NO_TAGS);
  }

  /** Whether judging and planning again would give the same. */
  private stands({ judged, basis }: Planned): boolean {
    const { state } = this.parts;
    const now = Date.now();
    return (
      now - basis.now < PLAN_LASTS &&
      this.isCurrent(judged) &&
      state.get(judged.id) === judged.remembered &&
      state.stops.current === basis.stops &&
      state.stops.roomFor(judged.id, judged.inputs.config.breaker, now) === basis.unlistedRoom
    );
  }

  private judge(id: string, entry: CacheEntry): Judged {
    const { state } = this.parts;
    const { subject } = entry;
    const inputs = this.parts.inputs.current;
    const { config, applications } = inputs;
    const exempt = inputs.exempt.get(id);
    const remembered = this.parts.history.rememberPreserved(id, subject);
    const { overwritten, preserved } = remembered;
    const loss = lossSince(preserved, subject, { policy: config, exempt });
    const known = {
      config,
      applications,
      exempt,
      overwritten: overwritten?.uid === subject.uid ? overwritten.keys : undefined,
      tags: state.tags,
      loss,
      now: Date.now(),
    };
    const judgements = judgeStored(subject, known);
    const overruled = overruledByTeam(subject, judgements, known);
    return {
      id,
      entry,
      inputs,
      judgements,
      overruled,
      loss,
      remembered,
      resumed: inputs.control?.resumed ?? '',
    };
  }

  private plan(judged: Judged, tags: typeof NO_TAGS): Planned {
    const { id, entry, inputs, judgements, overruled, loss } = judged;
    const { state } = this.parts;
    const { config, control } = inputs;
    const now = Date.now();
    const unlistedRoom = state.stops.roomFor(id, config.breaker, now);
    const stops = state.stops.current;
    const basis = { now, stops, unlistedRoom };
    const planned = plan(
      entry.subject,
      { config, control, stops, judgements, overruled, loss, tags, unlistedRoom },
      state.get(id),
      now,
    );
    return Object.assign(planned, { intent: intentOf(entry.subject, planned.patch, now), judged, basis });
  }

  /** The journal's write runs beside the reads that precede a patch, and serves the objects that wait too. */
  private journalEarly(id: string, { intent }: Planned, upcoming: Iterable<string>): void {
    const { intents } = this.parts;
    if (intents.has(id)) intents.keepAhead(this.foreseeEach(upcoming));
    else if (intent) intents.announce(intent, this.foreseeEach(upcoming));
  }

  /** What their patches will remove, unless the reads or a tag change the plan. */
  private *foreseeEach(ids: Iterable<string>): Generator<JournalEntry> {
    const { cache, expectations, inputs, intents, state, takeSlot } = this.parts;
    const tookLong = takeSlot && startStep();
    let looked = 0;
    for (const id of ids) {
      if (intents.has(id)) continue;
      if (++looked > LOOK_AHEAD || tookLong?.()) return;
      const entry = cache.get(id);
      if (!entry || entry.error || expectations.awaitsWatch(id) || this.backoff.isFailing(id)) continue;
      if (entry.leftAlone || isHeavy(entry.subject, inputs.current.config)) continue;
      const planned = this.plan(this.judge(id, entry), NO_TAGS);
      if (!planned.intent) continue;
      // A tag can change a verdict meanwhile, and nothing would show that.
      if (state.tags.size === 0) this.foreseen.set(entry, planned);
      yield planned.intent;
    }
  }

  /** Removals wait while their values cannot be stored. The rest of the patch takes no value away, and goes on. */
  private async journalAndApply(
    { judged, patch, intent }: Planned,
    client: ResourceClient,
    emit: Emit,
  ): Promise<Requeue> {
    const { id, entry, resumed } = judged;
    const { state, intents } = this.parts;
    if (!intent) intents.withdraw(id);
    // In the same turn as the plan, which found the place free.
    const unlisted = patch.remove.some(({ decision }) => isUnlistedRemoval(decision));
    if (unlisted) state.stops.reserve(id);
    let touched = false;
    try {
      const stored = intent !== undefined && (await intents.store(intent));
      const allowed = stored ? patch : { ...patch, remove: [] };
      const mayWrite = async (): Promise<boolean> =>
        (await this.mayWrite(judged, unlisted && stored)) && (!stored || intents.holds(intent));
      touched = stored;
      const answer = isEmpty(allowed)
        ? undefined
        : await this.parts.applier.apply({ id, entry, patch: allowed, resumed, client, mayWrite, emit });
      touched &&= mayHaveLanded(answer);
      const retry = answer ? this.afterAnswer(judged, allowed, answer) : void this.backoff.clear(id);
      return intent && !stored ? sooner(retry, AWAIT_JOURNAL) : retry;
    } finally {
      if (unlisted) state.stops.release(id, touched ? Date.now() : undefined);
    }
  }

  private afterAnswer({ id, entry }: Judged, patch: Patch, answer: PatchResult): Requeue {
    const { inputs } = this.parts;
    // Keys come in bursts. Reading ahead, after the patch, spares the next one the wait.
    void inputs.confirm({ all: performance.now() - FRESH_FOR / 2 });

    if (answer.result === 'failed') {
      this.parts.intents.patchFailed(id, answer.mayHaveLanded);
      return this.backoff.fail(
        id,
        patchFailed(entry.subject, annotationsOf(patch), answer.error),
        answer.error,
      );
    }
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
      stops: this.parts.state.knownStops,
      standby: !this.parts.isLeading(),
    };
    return writeGate({ via: 'patch', terminating: entry.subject.deleting, unlisted }, gateInputs, Date.now());
  }

  private isCurrent({ id, entry, inputs }: Judged): boolean {
    return (
      this.parts.isLeading() && this.parts.inputs.current === inputs && this.parts.cache.get(id) === entry
    );
  }

  private confirmInputs({ entry, judgements, loss }: Judged): boolean | Promise<boolean> {
    if (!this.parts.isCovered()) return false;
    // What protects a key is stored before the key is written, so a read after that write must show it.
    const mayBeExempt = loss !== undefined || judgements.some(mayComeFromUndo);
    return this.parts.inputs.confirm({
      all: performance.now() - FRESH_FOR,
      allowlist: entry.seenAt,
      control: mayBeExempt ? entry.seenAt : undefined,
      applications: judgements.some(({ decision }) => restsOnApplications(decision))
        ? entry.seenAt
        : undefined,
    });
  }
}

function mayHaveLanded(answer: PatchResult | undefined): boolean {
  return answer?.result === 'applied' || (answer?.result === 'failed' && answer.mayHaveLanded);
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
