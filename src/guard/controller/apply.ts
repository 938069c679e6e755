import type { Observable } from 'rxjs';
import type { Config } from '../../config/schema.ts';
import { messageOf } from '../../errors.ts';
import { ApiError, hasStatus } from '../../kube/errors.ts';
import type { ResourceClient } from '../../kube/resource-client.ts';
import { journalKeys } from '../outcomes/changes.ts';
import type { Emit, ValueLog } from '../outcomes/outcome.ts';
import type { Stops } from '../../policy/gate.ts';
import { MARKER_KEY, textAt, type KubeObject } from '../../objects/objects.ts';
import { findAnnotation, objectId, objectLabel, type Subject } from '../../objects/subject.ts';
import { count } from '../../text/phrases.ts';
import type { NamespaceState } from '../../state/namespace-state.ts';
import type { Expectations, SentPatch } from './expectations.ts';
import type { InputCache } from './inputs.ts';
import { afterPatch, changedSpec, metadataOf, type Landed, type Patch } from './patch.ts';

export interface PatchJob extends SentPatch {
  readonly id: string;
  readonly client: ResourceClient;
  /** Asked last thing before each request. */
  readonly mayWrite: () => Promise<boolean>;
  readonly emit: Emit;
}

export type PatchResult =
  | { readonly result: 'applied'; readonly stored: KubeObject }
  /** The object, or what the plan rested on, has changed. */
  | { readonly result: 'outdated' }
  | { readonly result: 'failed'; readonly error: unknown; readonly mayHaveLanded: boolean };

export interface ApplierParts {
  readonly inputs: Pick<InputCache, 'current'>;
  readonly state: NamespaceState;
  readonly expectations: Expectations;
  readonly log: ValueLog;
  readonly termEnd$: Observable<unknown>;
}

const OUTDATED: PatchResult = { result: 'outdated' };

/** Sends the patches of one term as leader: conditional, logged first, and after one dry run for each kind. */
export class Applier {
  private dryRuns = new WeakMap<ResourceClient, { config: Config; result: Promise<PatchResult> }>();

  constructor(private readonly parts: ApplierParts) {}

  async apply(job: PatchJob): Promise<PatchResult> {
    const { expectations } = this.parts;
    const { id, entry, patch, mayWrite } = job;
    const obstacle = await this.dryRunOnce(job);
    if (obstacle) return obstacle;
    // The line may wait long for a reader, so the gate is asked on both sides of it.
    if (!((await mayWrite()) && (await this.logValues(entry.subject, patch)) && (await mayWrite())))
      return OUTDATED;

    expectations.expect(id, job);
    const answer = await this.send(job, false);
    if (answer.result !== 'applied') {
      expectations.answered(id, answer.result === 'failed' && answer.mayHaveLanded ? 'lost' : 'refused');
      return answer;
    }
    const { resourceVersion, generation, annotations, labels } = answer.stored.metadata;
    expectations.answered(id, resourceVersion === entry.subject.resourceVersion ? 'unchanged' : 'landed');
    this.record(
      id,
      job,
      {
        resourceVersion,
        generation,
        valueOf: ({ key, label }) => textAt(label ? labels : annotations, [key]),
      },
      job.emit,
    );
    return answer;
  }

  /** Records an earlier patch whose answer was lost, if the watch has since shown that it landed. */
  recordLate(id: string, emit: Emit): void {
    const sent = this.parts.expectations.takeLanded(id);
    if (sent) this.record(id, sent, sent.landed, emit);
  }

  private record(id: string, { entry, patch, resumed }: SentPatch, landed: Landed, emit: Emit): void {
    const { state, inputs } = this.parts;
    if (changedSpec(entry.subject, landed)) this.suspend({ object: id, dryRun: false, resumed });
    const clock = { now: Date.now(), settings: inputs.current.config.breaker };
    const latency = performance.now() - entry.seenAt;
    const after = afterPatch(entry.subject, patch, { ...landed, latency }, state.get(id), clock);
    state.set(id, after.state);
    after.notices.forEach(emit);
  }

  /** Waits until one dry run has passed. If this object's own fails, that is its result, and the next one tries. */
  private async dryRunOnce(job: PatchJob): Promise<PatchResult | undefined> {
    const { client, id, entry, resumed } = job;
    const { config } = this.parts.inputs.current;
    for (let other; (other = this.dryRuns.get(client))?.config === config;) {
      if ((await other?.result)?.result === 'applied') return undefined;
    }
    const result = job.mayWrite().then(async (allowed) => {
      const answer = allowed ? await this.send(job, true) : OUTDATED;
      const unsafe = answer.result === 'applied' && changedSpec(entry.subject, answer.stored.metadata);
      if (unsafe) this.suspend({ object: id, dryRun: true, resumed });
      if (answer.result !== 'applied') this.dryRuns.delete(client);
      return unsafe ? OUTDATED : answer;
    });
    this.dryRuns.set(client, { config, result });
    return (await result).result === 'applied' ? undefined : result;
  }

  private suspend(suspension: Stops['suspension']): void {
    this.parts.state.stops.add({ suspension });
    // The first patch after `resume` is a dry run again.
    this.dryRuns = new WeakMap();
  }

  private async send({ id, client, entry, patch, emit }: PatchJob, dryRun: boolean): Promise<PatchResult> {
    const { name, resourceVersion } = entry.subject;
    try {
      const body = { metadata: metadataOf(patch) };
      const stored = await client.patchAt(name, resourceVersion, body, { dryRun, metadataOnly: true });
      emit({ event: 'patch', result: dryRun ? 'dry-run' : 'applied' });
      return { result: 'applied', stored };
    } catch (error) {
      const outdated = hasStatus(error, 404, 409);
      emit({ event: 'patch', result: outdated ? 'conflict' : 'failed' });
      if (outdated) return OUTDATED;
      emit({ event: 'warning', name: 'patch-refused', fields: { object: id }, message: messageOf(error) });
      const refused = error instanceof ApiError && error.status < 500;
      return { result: 'failed', error, mayHaveLanded: !dryRun && !refused };
    }
  }

  /** Whether the values that the patch destroys are out of the process. */
  private async logValues(subject: Subject, { remove, marker }: Patch): Promise<boolean> {
    const { namespace, uid, resourceVersion } = subject;
    const [object, label] = [objectId(subject), objectLabel(subject)];
    const record = (fields: object, message: string): Promise<boolean> =>
      this.parts.log.record(fields, message, this.parts.termEnd$);

    const value = marker === undefined ? undefined : findAnnotation(subject, MARKER_KEY)?.value;
    if (
      value !== undefined &&
      !(await record({ event: 'replacing-marker', object, value }, `Changing the marker of ${label}.`))
    )
      return false;
    const fields = {
      event: 'removing',
      namespace,
      object,
      uid,
      resourceVersion,
      annotations: journalKeys(remove),
    };
    return remove.length === 0 || record(fields, `Removing ${count(remove.length, 'key')} from ${label}.`);
  }
}
