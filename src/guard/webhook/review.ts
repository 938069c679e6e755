import { setTimeout as sleep } from 'node:timers/promises';
import { groupBy } from 'es-toolkit';
import { timer } from 'rxjs';
import * as z from 'zod';
import { allowlistExcess, isHeavy, objectExcess } from '../controller/limits.ts';
import { FRESH_FOR } from '../controller/inputs.ts';
import { CHECK } from '../controller/webhook-check.ts';
import type { NamespaceScope } from '../controller/scope.ts';
import { readSubject } from '../../tools/subject.ts';
import { writeGate, type Refusal, type Stops } from '../../policy/gate.ts';
import { isUnlistedRemoval, restsOnApplications } from '../../policy/judge.ts';
import type { MetadataKey } from '../../policy/preserve.ts';
import { mapPath } from '../../objects/keys.ts';
import { asBuiltIn } from '../../objects/kinds.ts';
import {
  ANNOTATION_BYTES,
  annotationsPath,
  GUARD_NAME,
  jsonPointer,
  textAt,
  valueAt,
  type KubeObject,
} from '../../objects/objects.ts';
import { objectId, type Subject } from '../../objects/subject.ts';
import { isOwnConfigMap } from '../../state/configmaps.ts';
import { StopState } from '../../state/stops.ts';
import { SECOND } from '../../time.ts';
import { Notices, warningsFor } from './notices.ts';
import { repair, type Operation } from './repair.ts';
import { judgeWrite, type ReviewedWrite, type WriteVerdicts } from './verdicts.ts';

// Checked in place: a parsed copy could differ from what the API server applies the patch to.
const kubeObject = z.custom<KubeObject>((value) => valueAt(value, ['metadata']) instanceof Object).nullish();

export const reviewSchema = z.object({
  apiVersion: z.literal('admission.k8s.io/v1'),
  request: z.object({
    uid: z.string(),
    operation: z.string(),
    kind: z.object({ group: z.string().default(''), kind: z.string() }),
    namespace: z.string().optional(),
    subResource: z.string().default(''),
    userInfo: z.object({ username: z.string().default('unknown') }).prefault({}),
    dryRun: z.boolean().nullish(),
    options: z.unknown().optional(),
    object: kubeObject,
    oldObject: kubeObject,
  }),
});

export type ReviewRequest = z.output<typeof reviewSchema>['request'];

/** The review of a write to an object that exists. */
type Update = ReviewRequest & Record<'object' | 'oldObject', KubeObject>;

export interface Answer {
  readonly result: 'passed' | 'changed' | 'dry-run' | 'audited' | 'invalid' | 'error';
  readonly patch?: Operation[];
  readonly warnings?: string[];
}

export const PASS: Answer = { result: 'passed' };

const CHECK_PATH = ['metadata', 'annotations', CHECK.key];
const ANSWERED: Answer = {
  result: 'dry-run',
  patch: [{ op: 'add', path: jsonPointer(...CHECK_PATH), value: CHECK.answered }],
};

// A reader of the log takes far less. The writer waits for this only until the log is known to be stalled.
const LOG_WITHIN = 250;
/** A heavy review that has waited this long passes unchanged, and the controller sees to the object. */
const TURN_WITHIN = SECOND;

/** Decides what to take out of a write. There is no answer that denies it. */
export class Reviewer {
  /** This replica's own count, in memory only, since a review must change no stored state. */
  private readonly ownStops = new StopState();

  constructor(
    private readonly scope: Pick<NamespaceScope, 'cache' | 'inputs' | 'state' | 'shared' | 'takeTurn'>,
    private readonly notices: Notices,
  ) {}

  async review(request: ReviewRequest): Promise<Answer> {
    const { object, oldObject, userInfo, subResource } = request;
    const type = this.scope.cache.resourceOf(request.kind);
    if (!type || !object || !oldObject) return PASS;
    if (request.dryRun && textAt(object, CHECK_PATH) === CHECK.sent) return ANSWERED;
    if (!this.concerns(request)) return PASS;
    const templatePath = annotationsPath(type.kind, 'template');
    if (objectExcess(object, templatePath) ?? objectExcess(oldObject, templatePath)) return PASS;
    const { tools } = this.scope.inputs.current.config;
    const [stored, written] = [readSubject(type, oldObject, tools), readSubject(type, object, tools)];
    if (isOwnConfigMap(stored) || isOutdated(written, stored)) return PASS;

    // The API server discards the labels in a write of a Deployment's status, after admission.
    const { labels } = subResource === 'status' && type.kind === 'Deployment' ? stored : written;
    const write = { stored, written: { ...written, labels }, subResource, user: userInfo.username };
    const { takeTurn, inputs } = this.scope;
    const askedAt = performance.now();
    const endTurn = takeTurn && isHeavy(written, inputs.current.config) ? await takeTurn() : undefined;
    try {
      const isLate = performance.now() - askedAt > TURN_WITHIN;
      if (isLate || allowlistExcess(written, inputs.current.config)) return PASS;
      return await this.judge({ ...request, object, oldObject }, write);
    } finally {
      endTurn?.();
    }
  }

  private async judge(request: Update, write: ReviewedWrite): Promise<Answer> {
    let verdicts = judgeWrite(write, this.scope.inputs.current, Date.now());
    if (verdicts.stopped.length + verdicts.held.length > 0) {
      if (!(await this.confirmInputs(request, verdicts))) return PASS;
      verdicts = judgeWrite(write, this.scope.inputs.current, Date.now());
    }
    if (verdicts.stopped.length === 0 && !verdicts.loss) return PASS;
    return this.answer(request, write, verdicts);
  }

  /** What protects a key may have been stored a moment before this write, and the watch may not have brought it. */
  private confirmInputs({ options }: ReviewRequest, { stopped, held }: WriteVerdicts): Promise<boolean> {
    const now = performance.now();
    const mayBeExempt = held.length > 0 || textAt(options, ['fieldManager']) === GUARD_NAME;
    const confirmed = this.scope.inputs.confirm({
      all: now - FRESH_FOR,
      allowlist: now,
      control: mayBeExempt ? now : undefined,
      applications: stopped.some(({ decision }) => restsOnApplications(decision)) ? now : undefined,
    });
    return Promise.race([confirmed, sleep(SECOND, false, { ref: false })]);
  }

  private concerns({ operation, namespace, kind, subResource, userInfo }: ReviewRequest): boolean {
    // The status subresource of a custom resource discards metadata. Those of the built-in kinds store it.
    const storesMetadata = subResource === '' || (subResource === 'status' && asBuiltIn(kind) !== undefined);
    return (
      operation === 'UPDATE' &&
      storesMetadata &&
      userInfo.username !== `system:serviceaccount:${this.scope.shared?.home ?? namespace}:${GUARD_NAME}`
    );
  }

  private async answer(request: Update, write: ReviewedWrite, judged: WriteVerdicts): Promise<Answer> {
    const refusal = this.refusal(write, false, this.scope.state.knownStops);
    if (refusal === 'terminating') return PASS;
    const verdicts = refusal ? judged : this.withinLimit(write, judged, request.dryRun ?? false);
    const audited = refusal === 'audit' && verdicts.stopped.length + verdicts.held.length > 0;
    let patch = refusal ? undefined : patchFor(request, verdicts);

    if (!request.dryRun) {
      if (patch && !(await this.recordPrevention(write, verdicts))) patch = undefined;
      if (audited) this.notices.wouldPrevent(write, verdicts.stopped);
      this.notices.deletion(write, verdicts, patch !== undefined);
    }
    if (audited) return { result: 'audited', warnings: warningsFor(verdicts, true) };
    if (!patch) return PASS;
    return { result: request.dryRun ? 'dry-run' : 'changed', patch, warnings: warningsFor(verdicts, false) };
  }

  private refusal(
    { stored }: ReviewedWrite,
    unlisted: boolean,
    stops: Stops | undefined,
  ): Refusal | undefined {
    const { config, control } = this.scope.inputs.current;
    return writeGate(
      { via: 'admission', terminating: stored.deleting, unlisted },
      { config, control, stops },
      Date.now(),
    );
  }

  /** The controller never sees a key that was prevented, so its count of `unlisted` objects cannot protect that key. */
  private withinLimit(write: ReviewedWrite, verdicts: WriteVerdicts, dryRun: boolean): WriteVerdicts {
    const listed = verdicts.stopped.filter(({ decision }) => !isUnlistedRemoval(decision));
    if (listed.length === verdicts.stopped.length) return verdicts;
    const { ownStops } = this;
    const { config, control: { resumed } = { resumed: '' } } = this.scope.inputs.current;
    ownStops.lift(resumed, config);
    const stopped = [this.scope.state.knownStops, ownStops.current].some((stops) =>
      this.refusal(write, true, stops),
    );
    const room = stopped ? undefined : ownStops.roomFor(objectId(write.stored), config.breaker, Date.now());
    if (room === 'full' && !dryRun) {
      ownStops.add({ unlisted: { limit: config.breaker.unlistedObjects, resumed } });
      this.notices.unlistedStopped(config.breaker.unlistedObjects);
    }
    return room === 'free' ? verdicts : { ...verdicts, stopped: listed };
  }

  /** A prevented value is never stored, so a write whose line cannot be logged passes unchanged. */
  private async recordPrevention(write: ReviewedWrite, { stopped }: WriteVerdicts): Promise<boolean> {
    if (stopped.length === 0) return true;
    const id = objectId(write.stored);
    const unlisted = stopped.some(({ decision }) => isUnlistedRemoval(decision));
    if (unlisted) this.ownStops.reserve(id);
    const logged = await this.notices.prevention(write, stopped, timer(LOG_WITHIN));
    if (unlisted) this.ownStops.release(id, logged ? Date.now() : undefined);
    return logged;
  }
}

/** The API server refuses such a write after admission. What it lacks, its sender has not seen, and did not delete. */
function isOutdated(written: Subject, stored: Subject): boolean {
  return written.resourceVersion !== '' && written.resourceVersion !== stored.resourceVersion;
}

function patchFor(
  { kind, subResource, object, oldObject }: Update,
  { stopped, held }: WriteVerdicts,
): Operation[] | undefined {
  const rewound: MetadataKey[] = [...stopped.map(({ annotation }) => annotation), ...held];
  if (rewound.length === 0) return undefined;
  const byPath = groupBy(rewound, (each) =>
    each.finalizer ? 'metadata.finalizers' : mapPath(kind.kind, each).join('.'),
  );
  const rewinds = Object.entries(byPath).map(([path, keys]) => ({
    path: path.split('.'),
    keys: keys.map(({ key }) => key),
  }));
  const patch = repair(object, oldObject, rewinds, subResource);
  // Putting a value back where it no longer fits would deny the write.
  const fits = rewinds.every(({ path }) => {
    const texts = Object.entries(valueAt(object, path) ?? {}).flat();
    return path.at(-1) !== 'annotations' || Buffer.byteLength(texts.join('')) <= ANNOTATION_BYTES;
  });
  return fits ? patch : undefined;
}
