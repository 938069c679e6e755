/** Risks, keys whose risk is unknown, and fixes, as `scan`, `explain`, `watch` and `fix` print them. */
import { uniq } from 'es-toolkit';
import type { Assessment, Finding, Fix, WithRisk } from '../../diagnosis/assessment.ts';
import type { Subject } from '../../objects/subject.ts';
import { count, shortList } from '../../text/phrases.ts';
import { snippetText } from '../../tools/fixes.ts';
import {
  BASIS_WORDS,
  bestOf,
  fixText,
  HOW_TO_FIND_OUT,
  keyLabel,
  keyList,
  sharedFixes,
  subjectsOf,
  unknownByOperator,
  unknownTitle,
  type Group,
} from '../model.ts';
import { BLANK, code, commands, hanging, LABEL_WIDTH, labelled, type Style, type Text } from './output.ts';

const MOST_KEYS = 10;
const MOST_FIXED = 100;
const MOST_OBJECTS = 3;

export interface Listing {
  /** Present in a list of several objects, which names them and leaves out their commands. */
  readonly nameOf?: (subject: Subject) => string;
  /** Of each sort of entry. */
  readonly most?: number;
  /** A fix that keys share is printed in full only once. */
  readonly printed?: Set<Fix>;
}

export function riskText(group: Group<WithRisk>, { nameOf, printed }: Listing): Text {
  const [{ key, risk, fixes }] = group;
  const keys = keyLabel(key, shortList(uniq(group.map((each) => each.key.key)), MOST_KEYS));
  const shown = nameOf
    ? fixes().map((fix) => ({ ...fix, command: undefined, snippet: undefined }))
    : sharedFixes(group.slice(0, MOST_FIXED));
  return [
    title(risk.effect, ['recreate', 'restart', 'lost'].includes(risk.effect) ? 'red' : 'yellow', keys),
    nameOf && labelled('on', objectList(group, nameOf)),
    labelled('why', risk.reason),
    labelled('basis', BASIS_WORDS[risk.basis]),
    fixesText(shown, printed),
    BLANK,
  ];
}

/** One block for each operator, then what to do about all of them. */
export function unknownText(assessments: readonly Assessment[], { nameOf, most }: Listing): Text {
  const operators = unknownByOperator(assessments);
  if (operators.length === 0) return undefined;
  const block = (keys: Group<Assessment>): Text => [
    title('unknown', 'yellow', unknownTitle(keys)),
    labelled('keys', keyList(keys.map(({ key }) => key))),
    nameOf && labelled('on', objectList(keys, nameOf)),
    BLANK,
  ];
  const why = 'Nothing on these objects says what their operator does about such a key.';
  return [firstOf(operators, block, most), `${why} ${HOW_TO_FIND_OUT}`, BLANK];
}

export function firstOf<Item>(items: readonly Item[], toText: (item: Item) => Text, most = Infinity): Text {
  return [
    items.slice(0, most).map(toText),
    items.length > most && [`--all shows ${items.length - most} more.`, BLANK],
  ];
}

function title(word: string, style: Style, text: string): Text {
  return (terminal) => {
    const [top = '', ...rest] = hanging(' '.repeat(LABEL_WIDTH), text, terminal, 'bold');
    return [terminal.paint(style, word.padEnd(LABEL_WIDTH)) + top.slice(LABEL_WIDTH), ...rest];
  };
}

export function objectList(keys: readonly Assessment[], nameOf: (subject: Subject) => string): string {
  const names = uniq(subjectsOf(keys).map(nameOf));
  const namespaces = uniq(keys.map(({ subject }) => subject.namespace)).length;
  const isWide = names.length > MOST_OBJECTS && namespaces > 1;
  const total = isWide ? `${count(names.length, 'object')} in ${namespaces} namespaces: ` : '';
  return total + shortList(names, MOST_OBJECTS);
}

/** Each piece of advice, and under it what there is to paste. */
export function fixesText(fixes: readonly Fix[], printed = new Set<Fix>()): Text {
  if (fixes.length > 0 && fixes.every((fix) => printed.has(fix))) return labelled('fix', 'As above.');
  return fixes.map((fix) => {
    const { snippet, command } = printed.has(fix) ? ({} as Partial<Fix>) : fix;
    printed.add(fix);
    return [
      labelled(fix.does === 'declines' ? 'note' : fix === bestOf(fixes) ? 'fix' : 'or', fixText(fix)),
      snippet && [BLANK, code(snippetText(snippet)), BLANK],
      command && [BLANK, commands(command), BLANK],
    ];
  });
}

export function styleOf({ verdict, action }: Finding): Style {
  if (verdict === 'polluted') return 'red';
  return action === 'none' ? 'green' : 'yellow';
}
