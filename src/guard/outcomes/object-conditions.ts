import { uniq } from 'es-toolkit';
import { messageOf } from '../../errors.ts';
import type { TagTargets } from '../../tools/fixes.ts';
import type { Loss, MetadataKey } from '../../policy/preserve.ts';
import { objectLabel, type Annotation, type Subject } from '../../objects/subject.ts';
import type { Effect } from '../../diagnosis/assessment.ts';
import type { Fight } from '../../state/stored.ts';
import { isoSeconds } from '../../time.ts';
import type { ObjectReference, Report, ReportType, Status } from './outcome.ts';
import { guardCommand } from '../../diagnosis/fixes/sharing.ts';
import {
  assessWorst,
  describeFixes,
  describeKeys,
  describeLoss,
  describeWriters,
  lossFix,
  reportOn,
  withoutQuotes,
} from './reports.ts';

/** A key that stays as it is, although the configuration wants otherwise or wants to hear of it. */
export interface Left {
  readonly type: 'polluted' | 'foreign' | 'tag-failed' | 'lost';
  readonly annotation: MetadataKey;
  readonly why: string;
}

export interface KeyFight {
  readonly annotation: Annotation;
  readonly fight: Fight;
  /** Whether the guard is the side that puts the key back. */
  readonly preserved: boolean;
}

const HARMS: readonly Effect[] = ['recreate', 'restart', 'lost'];

export function objectConditions(
  subject: Subject,
  { left, fights, loss }: { left: readonly Left[]; fights: readonly KeyFight[]; loss?: Loss },
  targets: TagTargets,
): Status['reports'] {
  if (left.length + fights.length === 0) return [];
  const of = (type: Left['type']): Left[] => left.filter((each) => each.type === type);
  return [
    fightReport(subject, fights, targets),
    ...(['polluted', 'foreign', 'tag-failed'] as const).map((type) =>
      leftReport(type, subject, of(type), targets),
    ),
    lossReport(subject, loss, of('lost'), targets),
  ];
}

export function patchFailed(
  subject: Subject,
  annotations: readonly Annotation[],
  error: unknown,
): Report<'patch-failed'> {
  return reportOn('patch-failed', subject, annotations, {
    summary: `The guard could not change ${describeKeys(annotations)} on ${objectLabel(subject)}: ${withoutQuotes(messageOf(error))}`,
    next: 'The guard keeps trying. If a policy denies the patch, exempt the ServiceAccount from it.',
    see: 'log',
  });
}

/** It uses nothing of the object but its name, since the rest may be what failed. */
export function reconcileFailed({ type, name, uid }: ObjectReference): Report<'patch-failed'> {
  return {
    type: 'patch-failed',
    object: { type, name, uid },
    summary: `The guard cannot process ${objectLabel({ type, name })}, and leaves it as it is. Other objects are not affected.`,
    next: `The guard's log has the reason, under "reconcile-failed". Please report it, with the object's managedFields.`,
    see: 'log',
  };
}

const CAUSES: Record<Fight['cause'], string> = {
  returns: 'it keeps coming back',
  present: 'it comes back so fast that it is present most of the time',
  recreated: 'its owner recreated the object with the key on it',
  admission: "an admission webhook or policy adds it back to the guard's own patch",
};

function describeStance({ cause, stance, until = 0 }: Fight): string {
  const unless = cause === 'recreated' ? ', unless that could cost another recreation' : '';
  return {
    hold: `The guard leaves the key alone until ${isoSeconds(until)}, then tries once more${unless}.`,
    probe: 'The guard has waited, and has now tried once more.',
    persist: 'The guard keeps removing it, at most once a second.',
    tag: "The guard now uses the owner's setting to ignore the key.",
  }[stance];
}

function fightReport(
  subject: Subject,
  fights: readonly KeyFight[],
  targets: TagTargets,
): Report<'fight'> | undefined {
  const [first] = fights;
  if (!first) return undefined;
  const annotations = fights.map(({ annotation }) => annotation);
  const about = `Fight over ${describeKeys(annotations)} on ${objectLabel(subject)}`;
  if (first.preserved) {
    return reportOn('fight', subject, annotations, {
      summary: `${about}: something keeps deleting it. ${describeStance(first.fight)}`,
      next: lossFix(subject, first.annotation, targets),
      see: 'explain',
    });
  }
  const worst = assessWorst(subject, annotations, { targets, fights: annotations });
  // The summary already tells of the fight itself.
  const harm = worst?.checks.includes('guard-fight') ? undefined : worst?.risk;
  return reportOn('fight', subject, annotations, {
    summary: `${about}, written by ${describeWriters(subject, annotations)}: ${CAUSES[first.fight.cause]}. ${describeStance(first.fight)}${harm ? ` ${harm.reason}` : ''}`,
    next: describeFixes(subject, worst?.fixes()),
    see: 'explain',
    effect: worst?.risk?.effect,
  });
}

function leftReport<Type extends ReportType>(
  type: Type,
  subject: Subject,
  left: readonly Left[],
  targets: TagTargets,
): Report<Type> | undefined {
  const annotations = left.map(({ annotation }) => annotation);
  if (annotations.length === 0) return undefined;
  const { risk, fixes } = assessWorst(subject, annotations, { targets }) ?? {};
  const fix = describeFixes(subject, fixes?.());
  const reasons = [...uniq(left.map(({ why }) => why)).slice(0, 3), ...(risk ? [risk.reason] : [])];
  return reportOn(type, subject, annotations, {
    summary: `${objectLabel(subject)} has ${describeKeys(annotations)}, written by ${describeWriters(subject, annotations)}. ${reasons.join(' ')}`,
    next:
      type === 'foreign' && !risk
        ? `If the key belongs there, add it to "allow". If not, name it in a rule. ${fix}`
        : fix,
    see: 'explain',
    effect: risk?.effect,
    severity: risk && HARMS.includes(risk.effect) ? 'warning' : undefined,
  });
}

function lossReport(
  subject: Subject,
  loss: Loss | undefined,
  left: readonly Left[],
  targets: TagTargets,
): Report<'lost'> | undefined {
  const [first] = left;
  if (!loss || !first) return undefined;
  const annotations = left.map(({ annotation }) => annotation);
  const fix = lossFix(subject, first.annotation, targets);
  return reportOn('lost', subject, annotations, {
    summary: `${objectLabel(subject)} has lost ${describeKeys(annotations)}. ${describeLoss(subject, loss)} ${uniq(left.map(({ why }) => why)).join(' ')}`,
    next: `${fix} If it was deleted on purpose: ${guardCommand(subject, 'exempt', '--key', first.annotation.key)}`,
  });
}
