/** Risks, keys whose risk is unknown, and fixes, as `scan`, `explain` and `watch` print them. */
import { uniq } from 'es-toolkit';
import type { Assessment, WithRisk } from '../../diagnosis/assessment.ts';
import { objectLabel, type Subject } from '../../objects/subject.ts';
import { count, shortList } from '../../text/phrases.ts';
import { foldCommands } from '../folding.ts';
import {
  BASIS_WORDS,
  HOW_TO_FIND_OUT,
  keyLabel,
  objectInNamespace,
  sharedFixes,
  unknownByOperator,
  type SharedFix,
} from '../model.ts';
import { hanging, type Style, type Terminal } from './output.ts';

const MOST_KEYS = 10;
const MOST_OBJECTS = 3;
const LEAD = 10;
const INDENT = '    ';

/** Says which objects. Without it there is only one, and the commands are printed too. */
type Naming = 'named' | 'with-namespace' | undefined;

export function riskBlock(group: readonly WithRisk[], naming: Naming, terminal: Terminal): string[] {
  const [first] = group;
  if (!first) return [];
  const { effect, reason, basis } = first.risk;
  const keys = keyLabel(first.key, shortList(uniq(group.map(({ key }) => key.key)), MOST_KEYS));
  const fixes = naming
    ? sharedFixes([first]).map((fix) => ({ ...fix, commands: [], snippets: [] }))
    : sharedFixes(group.slice(0, MOST_KEYS));
  return [
    ...title(effect, ['recreate', 'restart', 'lost'].includes(effect) ? 'red' : 'yellow', keys, terminal),
    ...whereLines(group, naming, terminal),
    ...hanging('  why     ', reason, terminal),
    ...hanging('  basis   ', BASIS_WORDS[basis], terminal),
    ...fixLines(fixes, (word) => `  ${word}`.padEnd(LEAD), terminal),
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

/** Each piece of advice, and under it what there is to paste. */
export function fixLines(
  fixes: readonly SharedFix[],
  lead: (word: string) => string,
  terminal: Terminal,
): string[] {
  return fixes.flatMap(({ text, snippets, commands }, index) => {
    const blocks = [snippets.join('\n'), foldCommands(commands.join('\n'), terminal.width - INDENT.length)]
      .filter(Boolean)
      .flatMap((block) => ['', ...block.split('\n').map((line) => INDENT + terminal.paint('cyan', line))]);
    const gap = blocks.length > 0 && index < fixes.length - 1 ? [''] : [];
    return [...hanging(lead(index === 0 ? 'fix' : 'or'), text, terminal), ...blocks, ...gap];
  });
}
