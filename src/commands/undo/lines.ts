import { countBy, groupBy, uniq } from 'es-toolkit';
import { qualifiedKind } from '../../objects/kinds.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import type { JournalEntry } from '../../state/journal.ts';
import { shellCommand } from '../../text/commands.ts';
import { count, shortList, truncate } from '../../text/phrases.ts';
import { isoSeconds } from '../../time.ts';
import type { Plan, Restoration, Target } from './put-back.ts';

const UNCONFIRMED = '  (the key is gone, but no removal in this period is confirmed)';

function label({ namespace, object }: Target): string {
  return `${namespace}/${object}`;
}

function missingKeys({ results }: Restoration): string[] {
  return [...results].flatMap(([key, result]) => (result === 'restored' ? key : []));
}

/** Every value that will be written, so that a person can check it first. */
export function planLines({ restorations }: Plan): string[] {
  const changing = restorations.filter((each) => missingKeys(each).length > 0);
  const warnings = uniq(changing.flatMap(({ warning }) => warning ?? []));
  return [
    ...changing.flatMap((each) => [
      `${each.namespace}  ${each.object}${each.recreated ? '  (recreated since the removal)' : ''}`,
      ...missingKeys(each).map(
        (key) =>
          `  ${key} = ${truncate(JSON.stringify(each.values.get(key)), 200)}${each.inferred.includes(key) ? UNCONFIRMED : ''}`,
      ),
    ]),
    ...(changing.length > 0 ? [''] : []),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

/** `verb` leads the sentence: "Put back", "Would put back". */
export function tallyLines({ restorations, deleted }: Plan, verb: string): string[] {
  const results = restorations.flatMap((each) => [...each.results.values()]);
  const { restored = 0, present = 0, newer = 0 } = countBy(results, (result) => result);
  const objects = restorations.filter((each) => missingKeys(each).length > 0).length;
  return [
    `${verb} ${count(restored, 'key')} on ${count(objects, 'object')}.`,
    ...(present > 0 ? [`Already back: ${count(present, 'key')}.`] : []),
    ...(newer > 0 ? [`With a newer value, which stays: ${count(newer, 'key')}.`] : []),
    ...(deleted.length > 0 ? [`Deleted since: ${shortList(deleted.map(label))}.`] : []),
  ];
}

/** One line for each cause, however many objects share it. */
export function failureLines({ failures }: Plan): string[] {
  return Object.entries(groupBy(failures, ([, cause]) => cause)).map(
    ([cause, group]) => `not put back on ${shortList(group.map(([target]) => label(target)))}: ${cause}`,
  );
}

/** Names what the period does hold, since a misspelled rule would otherwise look like good news. */
export function nothingFound(
  removals: readonly JournalEntry[],
  earliest: number,
  isWhole: boolean,
): string[] {
  const keys = removals.filter(({ unconfirmed }) => !unconfirmed).flatMap((removal) => removal.keys);
  if (keys.length === 0) return isWhole ? [`No removal since ${isoSeconds(earliest)} was found.`] : [];
  return [
    `No removal since ${isoSeconds(earliest)} fits --key and --rule, and is the last of its key. That period has:`,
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

/** For one object: the result for each key, and how to keep them. */
export function objectLines(
  restoration: Restoration,
  { dryRun, exempts }: { dryRun: boolean; exempts: boolean },
): string[] {
  const { namespace, object, name, collection, values, results, warning } = restoration;
  const words = {
    restored: dryRun ? 'would be put back' : 'put back',
    present: 'already has that value',
    newer: 'has a newer value, which stays',
  };
  const objects = { kinds: qualifiedKind(collection.resource), namespaces: namespace, names: name };
  const filter = Object.entries(objects).map(([field, value]) => `${field}: ${JSON.stringify([value])}`);
  const outcome = [
    ...[...results].map(([key, result]) => `${key}: ${words[result]}`),
    ...(warning ? ['', `Warning: ${warning}`] : []),
  ];
  if (!exempts) return outcome;
  // Without them, the command would also end the object's other exemptions.
  const keys = [...values.keys()].flatMap((key) => ['--key', key]);
  return [
    ...outcome,
    '',
    `The guard ${dryRun ? 'would leave' : 'leaves'} them alone until you run:`,
    `  ${shellCommand(GUARD_NAME, 'exempt', '-n', namespace, object, ...keys, '--lift')}`,
    '',
    'To make that permanent, add this to its configuration:',
    '',
    'allow:',
    `  - keys: ${JSON.stringify([...values.keys()])}`,
    `    objects: { ${filter.join(', ')} }`,
  ];
}
