import { countBy, groupBy, uniq } from 'es-toolkit';
import { count, shortList, truncate } from '../../text/phrases.ts';
import type { Step } from './plan.ts';

function label({ namespace, object }: Step): string {
  return `${namespace}/${object}`;
}

function missingKeys({ fates }: Step): string[] {
  return [...fates].flatMap(([key, fate]) => (fate === 'restored' ? key : []));
}

/** Every value that will be written, so that a person can check it first. */
export function planLines(steps: readonly Step[]): string[] {
  const changing = steps.filter((step) => missingKeys(step).length > 0);
  const warnings = uniq(changing.flatMap(({ warning }) => warning ?? []));
  return [
    ...changing.flatMap((step) => [
      `${step.namespace}  ${step.object}${step.recreated ? '  (recreated since the removal)' : ''}`,
      ...missingKeys(step).map((key) => `  ${key} = ${truncate(JSON.stringify(step.values.get(key)), 200)}`),
    ]),
    ...(changing.length > 0 ? [''] : []),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

/** `verb` leads the sentence: "Put back", "Would put back". */
export function tallyLines(steps: readonly Step[], verb: string): string[] {
  const {
    restored = 0,
    present = 0,
    newer = 0,
  } = countBy(
    steps.flatMap(({ fates }) => [...fates.values()]),
    (fate) => fate,
  );
  const objects = steps.filter((step) => missingKeys(step).length > 0).length;
  const deleted = steps.filter((step) => step.deleted).map(label);
  return [
    `${verb} ${count(restored, 'key')} on ${count(objects, 'object')}.`,
    ...(present > 0 ? [`Already back: ${count(present, 'key')}.`] : []),
    ...(newer > 0 ? [`With a newer value, which stays: ${count(newer, 'key')}.`] : []),
    ...(deleted.length > 0 ? [`Deleted since: ${shortList(deleted)}.`] : []),
  ];
}

/** One line for each cause, however many objects share it. */
export function failureLines(steps: readonly Step[]): string[] {
  const failures = steps.flatMap((step) => step.failures.map((cause) => ({ step, cause })));
  return Object.entries(groupBy(failures, ({ cause }) => cause)).map(
    ([cause, group]) => `not put back on ${shortList(group.map(({ step }) => label(step)))}: ${cause}`,
  );
}
