import { groupBy, uniq } from 'es-toolkit';
import { format } from 'prettier';
import { DEFENCES } from './defences.ts';

const FIELDS = ['annotations', 'labels', 'template.annotations', 'template.labels'];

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
  const held = `${fates.filter((each) => each.held).length} of ${fates.length}`;
  return [
    name,
    uniq(fates.map(({ kind }) => kind)).length,
    held,
    ownKeys ? `${ownKeys.taken} of ${ownKeys.keys}` : '',
  ];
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
      ['Owner', 'Kinds', 'Predictions that held', 'Own keys taken'],
      results.filter(({ fates, ownKeys }) => fates || ownKeys).map(checkRow),
    ),
  ];
  return format(sections.join('\n\n'), { parser: 'markdown' });
}
