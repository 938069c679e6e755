import { groupBy, uniq } from 'es-toolkit';
import { isNewRemoval, type ActionChange } from '../../sources/comparison.ts';
import type { Input } from '../../sources/input.ts';
import { keyLabel, objectInNamespace } from '../model.ts';
import { count } from '../../text/phrases.ts';
import { hanging, type Terminal } from './output.ts';

/** One block for each key and change of action, with every object that has it. */
export function changesView(changes: readonly ActionChange[], input: Input, terminal: Terminal): string[] {
  const compared = `Compared two configurations on ${count(input.subjects.length, 'object')} in ${input.origin}`;
  if (changes.length === 0) return hanging('', `${compared}: no action differs.`, terminal);
  const groups = groupBy(
    changes,
    (change) => `${change.was} -> ${change.finding.action}: ${keyLabel(change.key)}`,
  );
  const removals = changes.filter(isNewRemoval).length;
  return [
    ...Object.entries(groups).flatMap(([title, group]) => [
      ...hanging('', title, terminal, group.some(isNewRemoval) ? 'red' : 'bold'),
      ...uniq(group.map(({ finding }) => finding.reason)).flatMap((reason) =>
        hanging('  ', reason, terminal, 'dim'),
      ),
      ...uniq(group.flatMap(({ finding }) => finding.warning ?? [])).flatMap((warning) =>
        hanging('  warning: ', warning, terminal, 'red'),
      ),
      ...group.flatMap(({ subject }) => hanging('    ', objectInNamespace(subject), terminal)),
      '',
    ]),
    ...hanging('', `${compared}: the action differs for ${count(changes.length, 'key')}.`, terminal),
    ...hanging(
      '',
      `The new one removes ${removals > 0 ? count(removals, 'key') : 'no key'} that the old one kept.`,
      terminal,
      'bold',
    ),
  ];
}
