import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import * as z from 'zod';
import type { Guard } from '../guard/guard.ts';
import type { AdmissionResult, Report } from '../guard/outcomes.ts';
import {
  describeKeys,
  describeWiped,
  guardCommand,
  journalKeys,
  lastingFix,
  reportOn,
} from '../guard/reports.ts';
import { remedyForLoss } from '../owners/remedies.ts';
import { ruleOf } from '../policy/judge.ts';
import { annotationsPath, GUARD_NAME, textAt, type KubeObject } from '../policy/objects.ts';
import { objectId, objectLabel, toSubject, type Annotation, type Subject } from '../policy/subject.ts';
import { isOwnConfigMap } from '../state/configmaps.ts';
import { printable } from '../text/escape.ts';
import { shortList, truncate, unique } from '../text/phrases.ts';
import { SECOND } from '../text/time.ts';
import { repair, type Operation } from './repair.ts';
import { judgeWrite, type WriteVerdicts } from './verdicts.ts';

export const reviewSchema = z.object({
  request: z.object({
    uid: z.string(),
    operation: z.string(),
    kind: z.object({ group: z.string().default(''), kind: z.string() }),
    namespace: z.string().optional(),
    subResource: z.string().default(''),
    userInfo: z.object({ username: z.string().default('unknown') }).prefault({}),
    dryRun: z.boolean().nullish(),
    options: z.unknown().optional(),
    object: z.custom<KubeObject | null>().optional(),
    oldObject: z.custom<KubeObject | null>().optional(),
  }),
});

export type ReviewRequest = z.output<typeof reviewSchema>['request'];

export interface Answer {
  readonly result: AdmissionResult;
  readonly patch?: Operation[];
  readonly warnings?: string[];
}

const PASS: Answer = { result: 'passed' };

/** Decides what to take out of a write. There is no answer that denies it. */
export class Reviewer {
  constructor(
    private readonly guard: Guard,
    private readonly namespace: string,
    private readonly log: Logger,
  ) {}

  async review(request: ReviewRequest): Promise<Answer> {
    const { surroundings, inventory } = this.guard;
    const { object, oldObject, userInfo } = request;
    const type = inventory.guards(request.kind);
    if (!type || !object || !oldObject || !this.concerns(request)) return PASS;
    const [stored, written] = [toSubject(type, oldObject), toSubject(type, object)];
    if (stored.deleting || isOwnConfigMap(stored)) return PASS;

    const decide = (): WriteVerdicts =>
      judgeWrite(stored, written, {
        ...surroundings.circumstances(objectId(stored)),
        admission: { user: userInfo.username },
      });
    let verdicts = decide();
    // `undo` and `exempt` store their exemption a moment before this write, and the watch may not have brought it.
    const byUndo = verdicts.stopped.length > 0 && textAt(request.options, ['fieldManager']) === GUARD_NAME;
    if (byUndo || verdicts.held.length > 0) {
      const current = await Promise.race([
        surroundings.confirmControl(performance.now()),
        sleep(SECOND, false, { ref: false }),
      ]);
      if (!current) return PASS;
      verdicts = decide();
    }
    return this.answer(request, { stored, written, object, oldObject }, verdicts);
  }

  private concerns({ operation, namespace, subResource, userInfo }: ReviewRequest): boolean {
    return (
      operation === 'UPDATE' &&
      namespace === this.namespace &&
      (subResource === '' || subResource === 'status') &&
      userInfo.username !== `system:serviceaccount:${this.namespace}:${GUARD_NAME}`
    );
  }

  private answer(request: ReviewRequest, write: Write, verdicts: WriteVerdicts): Answer {
    const { restraint } = this.guard.surroundings;
    const { stopped, held, released } = verdicts;
    const user = request.userInfo.username;
    if (!request.dryRun)
      this.reportDeletion(write, user, restraint ? [] : held, restraint ? [...held, ...released] : released);

    const rewound = [...stopped.map(({ annotation }) => annotation), ...held];
    if (rewound.length === 0 || restraint === 'paused' || restraint === 'blind') return PASS;
    const warnings = warningsFor(verdicts, restraint === 'audit');
    if (!request.dryRun && stopped.length > 0)
      this.reportPrevention(write.written, user, verdicts, restraint === 'audit');
    if (restraint === 'audit') return { result: 'audited', warnings };

    const rewinds = unique(rewound.map(({ location }) => location)).map((location) => ({
      path: annotationsPath(write.stored.type.kind, location),
      keys: rewound.filter((each) => each.location === location).map(({ key }) => key),
    }));
    const patch = repair(write.object, write.oldObject, rewinds, request.subResource);
    return { result: request.dryRun ? 'dry-run' : 'changed', patch, warnings };
  }

  private reportPrevention(subject: Subject, user: string, { stopped }: WriteVerdicts, audit: boolean): void {
    const annotations = stopped.map(({ annotation }) => annotation);
    const what = `${describeKeys(annotations)} out of a write to ${objectLabel(subject)} by ${user}`;
    // The value is never stored, so this line is the only record of it.
    const fields = {
      namespace: this.namespace,
      object: objectId(subject),
      user,
      annotations: journalKeys(stopped),
    };
    this.log.info(
      { event: audit ? 'would-prevent' : 'preventing', ...fields },
      `${audit ? 'Would take' : 'Taking'} ${what}.`,
    );
    if (audit) return;
    const next = lastingFix(subject, annotations, this.guard.surroundings.config.tag);
    this.announce(reportOn('prevented', subject, annotations, { user, summary: `Took ${what}.`, next }));
  }

  private reportDeletion(
    { stored, written }: Write,
    user: string,
    held: Annotation[],
    released: Annotation[],
  ): void {
    for (const [annotations, outcome] of [
      [held, 'The guard kept it.'],
      [released, 'The guard let it go.'],
    ] as const) {
      const [annotation] = annotations;
      if (!annotation) continue;
      const labels = Object.keys(stored.labels).filter((label) => !Object.hasOwn(written.labels, label));
      const finalizers = stored.finalizers.filter((finalizer) => !written.finalizers.includes(finalizer));
      const fix = remedyForLoss({
        subject: stored,
        annotation,
        targets: this.guard.surroundings.config.tag,
      }).text;
      const summary = `${user} sent a write that deletes ${describeKeys(annotations)} from ${objectLabel(stored)}. ${outcome}${describeWiped(labels, finalizers)}`;
      const next = `${fix} To delete it on purpose, first run: ${guardCommand(stored, 'exempt', '--key', annotation.key)}`;
      this.announce(reportOn('deletion-attempted', stored, annotations, { user, summary, next }));
    }
  }

  /** After the answer, since the writer is waiting for it. */
  private announce(report: Report<'prevented' | 'deletion-attempted'>): void {
    setImmediate(() => this.guard.emit({ event: 'notice', report }));
  }
}

interface Write {
  readonly stored: Subject;
  readonly written: Subject;
  readonly object: KubeObject;
  readonly oldObject: KubeObject;
}

function warningsFor({ stopped, held }: WriteVerdicts, audit: boolean): string[] {
  const rules = unique(
    stopped.map(({ decision }) => (ruleOf(decision) ? `rule "${ruleOf(decision)?.name}"` : '"unlisted"')),
  );
  const keys = describeKeys(stopped.map(({ annotation }) => annotation));
  const warnings = [
    stopped.length > 0 &&
      `${GUARD_NAME} ${audit ? 'would take' : 'took'} out, under ${shortList(rules)}: ${keys}`,
    held.length > 0 &&
      `${GUARD_NAME} ${audit ? 'would keep' : 'kept'}, under "preserve" (see "${GUARD_NAME} exempt"): ${describeKeys(held)}`,
  ];
  // The API server may cut a longer warning, and drops one with control characters.
  return warnings.flatMap((warning) => (warning ? truncate(printable(warning), 256) : []));
}
