import { difference, groupBy, lowerFirst } from 'es-toolkit';
import type { Logger } from 'pino';
import type { Observable } from 'rxjs';
import { messageOf } from '../../errors.ts';
import { journalKeys } from '../outcomes/changes.ts';
import type { Outcome, Report, ValueLog } from '../outcomes/outcome.ts';
import { guardCommand } from '../../diagnosis/fixes/sharing.ts';
import { describeKeys, describeWiped, lossFix, reportOn } from '../outcomes/reports.ts';
import { isTolerant } from '../../tools/reactions.ts';
import type { TagTargets } from '../../tools/fixes.ts';
import { ownerOf } from '../../tools/owners.ts';
import { writerOfKey } from '../../tools/writers.ts';
import type { Judgement } from '../../policy/judge.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { reasonFor } from '../../policy/reasons.ts';
import { objectId, objectLabel, type Annotation, type Subject } from '../../objects/subject.ts';
import { printable } from '../../text/escape.ts';
import { truncate } from '../../text/phrases.ts';
import type { ReviewedWrite, WriteVerdicts } from './verdicts.ts';

const PRESERVED = `A "preserve" entry matches. To delete a key, first run "${GUARD_NAME} exempt".`;

/** Tells the guard's operator what the webhook did to a write. */
export class Notices {
  constructor(
    private readonly log: ValueLog & { readonly logger: Logger },
    private readonly targets: () => TagTargets,
    private readonly emit: (notice: Outcome) => void,
  ) {}

  /** Whether the values are in the log, which is their only record. Only then is the prevention announced. */
  async prevention(
    write: ReviewedWrite,
    stopped: readonly Judgement[],
    giveUp$: Observable<unknown>,
  ): Promise<boolean> {
    if (this.log.stalled) return false;
    const { written, user } = write;
    const { fields, what } = describePrevention(write, stopped);
    if (!(await this.log.record({ event: 'preventing', ...fields }, `Taking ${what}.`, giveUp$))) {
      const message = `Did not take ${what}, because standard output is blocked and the values could not be logged.`;
      this.log.logger.warn({ event: 'not-prevented', object: fields.object }, message);
      return false;
    }
    this.announce(() => {
      const annotations = stopped.map(({ annotation }) => annotation);
      const next = `If a key belongs there, add it to "allow".${howToStop(written, annotations)}`;
      return reportOn('prevented', written, annotations, {
        user,
        summary: `Took ${what}.`,
        next,
        see: 'explain',
      });
    });
    return true;
  }

  wouldPrevent(write: ReviewedWrite, stopped: readonly Judgement[]): void {
    if (stopped.length === 0) return;
    const { fields, what } = describePrevention(write, stopped);
    this.log.logger.info({ event: 'would-prevent', ...fields }, `Would take ${what}.`);
  }

  unlistedStopped(limit: number): void {
    this.log.logger.warn(
      { event: 'admission-unlisted-stopped' },
      `The webhook took "unlisted" keys out of ${limit} objects in one window. It leaves such keys to the controller until "${GUARD_NAME} resume".`,
    );
  }

  deletion({ stored, user }: ReviewedWrite, { loss, held }: WriteVerdicts, patched: boolean): void {
    if (!loss) return;
    const kept = patched ? held : [];
    const released = difference(
      loss.keys.map(({ annotation }) => annotation),
      kept,
    );
    for (const [deleted, outcome] of [
      [kept, 'The webhook kept the key.'],
      [released, 'The webhook allowed the deletion.'],
    ] as const) {
      const [annotation] = deleted;
      if (!annotation) continue;
      this.announce(() => {
        const owner = ownerOf(stored);
        const fix =
          owner && !annotation.finalizer && !isTolerant(owner.reaction(stored, annotation))
            ? lossFix(stored, annotation, this.targets())
            : `Unless ${user} wrote it, make it keep what others write.`;
        const summary = `${user} sent a write that deletes ${describeKeys(deleted)} from ${objectLabel(stored)}. ${outcome}${describeWiped(loss)}`;
        const next = `${fix} To delete a key on purpose, first run: ${guardCommand(stored, 'exempt', '--key', annotation.key)}`;
        return reportOn('deletion-attempted', stored, deleted, { user, summary, next });
      });
    }
  }

  /** Composes and sends a report after the answer, since the writer is waiting for that. */
  private announce(compose: () => Report<'prevented' | 'deletion-attempted'>): void {
    setImmediate(() => {
      try {
        this.emit({ event: 'notice', report: compose() });
      } catch (error) {
        this.log.logger.error(
          { event: 'report-failed' },
          `An admission review could not be reported: ${messageOf(error)}`,
        );
      }
    });
  }
}

/** A sentence to append, if nothing needs one of these keys and its writer can be told to stop. */
function howToStop(subject: Subject, annotations: readonly Annotation[]): string {
  const optOut = annotations
    .map(({ key, known }) => known?.class === 'informational' && writerOfKey(subject, key)?.optOut)
    .find(Boolean);
  return optOut ? ` To stop the writer, ${lowerFirst(optOut)}` : '';
}

function describePrevention(
  { written, user }: ReviewedWrite,
  stopped: readonly Judgement[],
): { fields: { object: string }; what: string } {
  const fields = {
    namespace: written.namespace,
    object: objectId(written),
    user,
    annotations: journalKeys(stopped),
  };
  const keys = describeKeys(stopped.map(({ annotation }) => annotation));
  return { fields, what: `${keys} out of a write to ${objectLabel(written)} by ${user}` };
}

/** What the writer is told: one warning for each reason. */
export function warningsFor({ stopped, held }: WriteVerdicts, audit: boolean): string[] {
  const taken = Object.entries(groupBy(stopped, reasonFor)).map(([reason, judgements]) =>
    warning(
      audit ? 'would take out' : 'took out',
      judgements.map(({ annotation }) => annotation),
      reason,
    ),
  );
  if (held.length === 0) return taken;
  return [...taken, warning(audit ? 'would keep' : 'kept', held, PRESERVED)];
}

/** The API server may cut a warning after 256 characters, and drops one that has control characters. */
function warning(verb: string, annotations: readonly Annotation[], reason: string): string {
  const keys = truncate(describeKeys(annotations), 140);
  return truncate(printable(`${GUARD_NAME} ${verb} ${keys}. ${reason}`), 256);
}
