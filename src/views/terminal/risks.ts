/** Risks, keys whose risk is unknown, and fixes, as `scan`, `explain` and `watch` print them. */
import { uniq } from 'es-toolkit';
import type { Assessment, Fix, WithRisk } from '../../diagnosis/assessment.ts';
import { objectLabel, type Subject } from '../../objects/subject.ts';
import { count, shortList } from '../../text/phrases.ts';
import { snippetText } from '../../tools/fixes.ts';
import { foldCommands } from '../folding.ts';
import {
  BASIS_WORDS,
  fixText,
  HOW_TO_FIND_OUT,
  keyLabel,
  objectInNamespace,
  sharedFixes,
  unknownByOperator,
} from '../model.ts';
import { hanging, type Style, type Terminal } from './output.ts';

const MOST_KEYS = 10;
const MOST_FIXED = 100;
const MOST_OBJECTS = 3;
const LEAD = 10;
const INDENT = '    ';

/** Says which objects. Without it there is only one, and the commands are printed too. */
type Naming = 'named' | 'with-namespace' | undefined;

export function riskBlock(
  group: readonly WithRisk[],
  naming: Naming,
  terminal: Terminal,
  printed?: Set<Fix>,
): string[] {
  const [first] = group;
  if (!first) return [];
  const { effect, reason, basis } = first.risk;
  const keys = keyLabel(first.key, shortList(uniq(group.map(({ key }) => key.key)), MOST_KEYS));
  const fixes = naming
    ? sharedFixes([first]).map((fix) => ({ ...fix, command: undefined, snippet: undefined }))
    : sharedFixes(group.slice(0, MOST_FIXED));
  return [
    ...title(effect, ['recreate', 'restart', 'lost'].includes(effect) ? 'red' : 'yellow', keys, terminal),
    ...whereLines(group, naming, terminal),
    ...hanging('  why     ', reason, terminal),
    ...hanging('  basis   ', BASIS_WORDS[basis], terminal),
    ...fixLines(fixes, (word) => `  ${word}`.padEnd(LEAD), terminal, printed),
  ];
}

/** One block for each operator, then what to do about all of them. */
export function unknownBlocks(
  assessments: readonly Assessment[],
  naming: Naming,
  most: number,
  terminal: Terminal,
): string[][] {
  const operators = unknownByOperator(assessments);
  if (operators.length === 0) return [];
  const blocks = operators
    .slice(0, most)
    .map(({ text, keys }) => [
      ...title('unknown', 'yellow', text, terminal),
      ...hanging('  keys    ', shortList(uniq(keys.map(({ key }) => keyLabel(key))), MOST_KEYS), terminal),
      ...whereLines(keys, naming, terminal),
    ]);
  const more =
    operators.length > most ? `--all shows ${count(operators.length - most, 'more operator')}. ` : '';
  const why = 'Nothing on these objects says what their operator does about such a key.';
  return [...blocks, hanging('', `${more}${why} ${HOW_TO_FIND_OUT}`, terminal)];
}

function title(word: string, style: Style, text: string, terminal: Terminal): string[] {
  const [top = '', ...rest] = hanging(' '.repeat(LEAD), text, terminal, 'bold');
  return [terminal.paint(style, word.padEnd(LEAD)) + top.slice(LEAD), ...rest];
}

function whereLines(group: readonly Assessment[], naming: Naming, terminal: Terminal): string[] {
  if (!naming) return [];
  const subjects: Subject[] = uniq(group.map(({ subject }) => subject));
  const objects = uniq(subjects.map(naming === 'named' ? objectLabel : objectInNamespace));
  const namespaces = uniq(subjects.map(({ namespace }) => namespace)).length;
  const many = objects.length > MOST_OBJECTS && namespaces > 1;
  const total = many ? `${count(objects.length, 'object')} in ${namespaces} namespaces: ` : '';
  return hanging('  on      ', total + shortList(objects, MOST_OBJECTS), terminal);
}

/** Each piece of advice, and under it what there is to paste. A fix that keys share is `printed` in full only once. */
export function fixLines(
  fixes: readonly Fix[],
  lead: (word: string) => string,
  terminal: Terminal,
  printed = new Set<Fix>(),
): string[] {
  if (fixes.length > 0 && fixes.every((fix) => printed.has(fix)))
    return hanging(lead('fix'), 'As above.', terminal);
  const best = fixes.find(({ does }) => does !== 'declines');
  return fixes.flatMap((fix, index) => {
    const { snippet, command } = printed.has(fix) ? ({} as Partial<Fix>) : fix;
    printed.add(fix);
    const blocks = [
      snippet && snippetText(snippet),
      command && foldCommands(command, terminal.width - INDENT.length),
    ].flatMap((block) =>
      block ? ['', ...block.split('\n').map((line) => INDENT + terminal.paint('cyan', line))] : [],
    );
    const gap = blocks.length > 0 && index < fixes.length - 1 ? [''] : [];
    const word = fix.does === 'declines' ? 'note' : fix === best ? 'fix' : 'or';
    return [...hanging(lead(word), fixText(fix), terminal), ...blocks, ...gap];
  });
}
