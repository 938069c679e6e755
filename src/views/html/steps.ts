import { groupBy, uniq } from 'es-toolkit';
import { isStamp } from '../../diagnosis/foreign.ts';
import type { Step } from '../../diagnosis/risk.ts';
import { joinLists } from '../../diagnosis/snippets.ts';
import { isDiagnosis } from '../../sources/verdicts.ts';
import { riskKeyLabel } from '../wording.ts';
import type { KeyRow } from './model.ts';

/** One piece of advice for an object, with all the keys that it answers. */
export interface SharedStep {
  /** Absent for a finding's remedy, which may change either side. */
  readonly changes?: Step['changes'];
  readonly text: string;
  readonly keys: readonly string[];
  readonly commands: readonly string[];
  readonly snippets: readonly string[];
}

type KeyStep = Omit<Step, 'changes'> & Partial<Pick<Step, 'changes'>>;

export function stepsOf({ subject, risk, finding }: KeyRow): readonly KeyStep[] {
  const steps = risk?.remedy ?? [];
  if (!finding?.remedy) return steps;
  const { text, commands, does } = finding.remedy;
  // A risk's steps replace the finding's remedy, unless a command would get lost. Declaring a stamp fixes nothing.
  const helps = commands !== undefined && !(does === 'declares' && isStamp(subject, finding));
  const adds = !risk || isDiagnosis(finding) || (helps && !steps.some((step) => step.commands));
  return adds && !steps.some((step) => step.text === text) ? [...steps, finding.remedy] : steps;
}

const ORDER = ['writer', 'owner', undefined, 'guard'];

/** The steps for all keys of one object. Nothing is shared between objects, whose commands differ. */
export function sharedSteps(rows: readonly KeyRow[]): SharedStep[] {
  const all = rows.flatMap((row) => stepsOf(row).map((step) => ({ step, key: riskKeyLabel(row) })));
  return Object.values(groupBy(all, ({ step }) => `text ${step.text}`))
    .map((same) => ({
      changes: same[0]?.step.changes,
      text: same[0]?.step.text ?? '',
      keys: uniq(same.map(({ key }) => key)),
      commands: uniq(same.flatMap(({ step }) => step.commands ?? [])),
      snippets: joinLists(uniq(same.flatMap(({ step }) => step.snippet ?? []))),
    }))
    .sort((one, other) => ORDER.indexOf(one.changes) - ORDER.indexOf(other.changes));
}
