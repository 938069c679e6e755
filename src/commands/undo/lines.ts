import { countBy, groupBy, uniq } from 'es-toolkit';
import { qualifiedKind } from '../../objects/kinds.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { shellCommand } from '../../text/commands.ts';
import { count, shortList, truncate } from '../../text/phrases.ts';
import { isoSeconds } from '../../time.ts';
import type { Restoration } from './plan.ts';
import type { Removal } from './selection.ts';

function label({ namespace, object }: Restoration): string {
  return `${namespace}/${object}`;
}

function missingKeys({ results }: Restoration): string[] {
  return [...results].flatMap(([key, result]) => (result === 'restored' ? key : []));
}

/** Every value that will be written, so that a person can check it first. */
export function planLines(steps: readonly Restoration[]): string[] {
  const changing = steps.filter((step) => missingKeys(step).length > 0);
  const warnings = uniq(changing.flatMap(({ warning }) => warning ?? []));
  return [
    ...changing.flatMap((step) => [
      `${step.namespace}  ${step.object}${step.recreated ? '  (recreated since the removal)' : ''}${step.inferred ? '  (the key is gone, but no removal in this period is confirmed)' : ''}`,
      ...missingKeys(step).map((key) => `  ${key} = ${truncate(JSON.stringify(step.values.get(key)), 200)}`),
    ]),
    ...(changing.length > 0 ? [''] : []),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

/** `verb` leads the sentence: "Put back", "Would put back". */
export function tallyLines(steps: readonly Restoration[], verb: string): string[] {
  const {
    restored = 0,
    present = 0,
    newer = 0,
  } = countBy(
    steps.flatMap(({ results }) => [...results.values()]),
    (result) => result,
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
export function failureLines(steps: readonly Restoration[]): string[] {
  const failures = steps.flatMap((step) => step.failures.map((cause) => ({ step, cause })));
  return Object.entries(groupBy(failures, ({ cause }) => cause)).map(
    ([cause, group]) => `not put back on ${shortList(group.map(({ step }) => label(step)))}: ${cause}`,
  );
}

/** Names what the period does hold, since a misspelled rule would otherwise look like good news. */
export function nothingFound(removals: readonly Removal[], earliest: number): string[] {
  const keys = removals.filter(({ unconfirmed }) => !unconfirmed).flatMap((removal) => removal.keys);
  if (keys.length === 0) return [`No removal since ${isoSeconds(earliest)} was found.`];
  return [
    `No removal since ${isoSeconds(earliest)} fits --key and --rule. That period has:`,
    `  rules: ${shortList(uniq(keys.flatMap(({ rule }) => rule ?? [])), 10)}`,
    `  keys:  ${shortList(uniq(keys.map(({ key }) => key)), 10)}`,
  ];
}

export function liftAdvice(namespaces: readonly string[] | 'all', earliest: number): string[] {
  const where =
    namespaces === 'all' ? ['-A'] : [namespaces.length > 1 ? '--namespaces' : '-n', namespaces.join(',')];
  return [
    '',
    'These keys are now exempt, but the rule still applies to other objects. Fix the configuration.',
    `Then list the exemptions, and add --lift to end them: ${shellCommand(GUARD_NAME, 'exempt', ...where, '--since', isoSeconds(earliest))}`,
  ];
}

/** For one object. */
export function keyLines({ results, warning }: Restoration, dryRun: boolean): string[] {
  const words = {
    restored: dryRun ? 'would be put back' : 'put back',
    present: 'already has that value',
    newer: 'has a newer value, which stays',
  };
  return [
    ...[...results].map(([key, result]) => `${key}: ${words[result]}`),
    ...(warning ? ['', `Warning: ${warning}`] : []),
  ];
}

export function allowAdvice(
  { namespace, object, name, collection, values }: Restoration,
  dryRun: boolean,
): string[] {
  const objects = {
    kinds: collection && qualifiedKind(collection.resource),
    namespaces: namespace,
    names: name,
  };
  const filter = Object.entries(objects).map(([field, value]) => `${field}: ${JSON.stringify([value])}`);
  return [
    '',
    `The guard ${dryRun ? 'would leave' : 'leaves'} them alone until you run:`,
    `  ${shellCommand(GUARD_NAME, 'exempt', '-n', namespace, object, '--lift')}`,
    '',
    'To make that permanent, add this to its configuration:',
    '',
    'allow:',
    `  - keys: ${JSON.stringify([...values.keys()])}`,
    `    objects: { ${filter.join(', ')} }`,
  ];
}
