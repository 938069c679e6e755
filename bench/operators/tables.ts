import { countBy, groupBy, uniq } from 'es-toolkit';
import { format } from 'prettier';
import { DEFENCES } from './defences.ts';

const FIELDS = ['annotations', 'labels', 'template.annotations', 'template.labels'];
const OUTCOME_HEADINGS = ['Owner', 'Outcome', 'Keys', 'Where'];

function table(title, headings, rows) {
  const lines = [headings, headings.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`);
  return rows.length > 0 ? `### ${title}\n\n${lines.join('\n')}` : '';
}

function defenceRows({ name, cells = [] }) {
  return Object.entries(groupBy(cells, ({ writer }) => writer)).map(([writer, own]) => [
    name,
    writer,
    ...Object.keys(DEFENCES)
      .map((defence) => own.find((cell) => cell.defence === defence))
      .map(({ recreations, revisions, pods }) => `${recreations}/${revisions}/${pods}`),
  ]);
}

function fateRows({ name, fates = [] }) {
  return Object.values(groupBy(fates, ({ kind, manager }) => kind + manager)).map((own) => [
    name,
    own[0].kind,
    own[0].manager,
    ...FIELDS.map((field) =>
      uniq(own.filter((each) => each.field === field).map(({ fate }) => fate)).join(', '),
    ),
  ]);
}

function checkRow({ name, fates = [], ownKeys }) {
  const counts = countBy(fates, ({ outcome }) => outcome);
  return [
    name,
    uniq(fates.map(({ kind }) => kind)).length,
    ...['held', 'unknown', 'wrong'].map((outcome) => counts[outcome] ?? 0),
    ownKeys ? `${ownKeys.taken} of ${ownKeys.keys}` : '',
  ];
}

/** One row for each owner and outcome. */
function outcomeRows(name, trials = []) {
  return Object.entries(groupBy(trials, ({ outcome }) => outcome)).map(([outcome, own]) => [
    name,
    outcome,
    own.length,
    outcome === 'nothing to find' ? '' : own.map(({ place }) => place).join('; '),
  ]);
}

export function tables(results) {
  const sections = [
    table(
      'Recreations / new revisions / deleted pods',
      ['Owner', 'Writer', ...Object.keys(DEFENCES)],
      results.flatMap(defenceRows),
    ),
    table('What becomes of a foreign key', ['Owner', 'Kind', 'Writer', ...FIELDS], results.flatMap(fateRows)),
    table(
      'Checks',
      ['Owner', 'Kinds', 'Predictions that held', 'Unknown', 'Wrong', 'Own keys taken'],
      results.filter(({ fates, ownKeys }) => fates || ownKeys).map(checkRow),
    ),
    table(
      'fix',
      OUTCOME_HEADINGS,
      results.flatMap(({ name, fixes }) => outcomeRows(name, fixes)),
    ),
    table(
      'probe',
      OUTCOME_HEADINGS,
      results.flatMap(({ name, probes }) => outcomeRows(name, probes)),
    ),
  ];
  return format(sections.join('\n\n'), { parser: 'markdown' });
}
