import { format } from 'prettier';
import { OWNERS, WRITERS } from './cast.ts';

const HEADINGS = [
  'Writer',
  'Defence',
  'Recreations',
  'New revisions',
  'Writes (writer, owner, guard)',
  'Watch events',
  'Key present',
];

const row = (fields) => `| ${fields.join(' | ')} |`;

function percent(share) {
  if (share > 0 && share < 0.0005) return '<0.1%';
  return `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
}

function cellRow({ writer, defence, recreations, revisions, writes, events, present }) {
  return row([
    writer.name,
    defence.name,
    recreations,
    revisions,
    `${writes.writer}, ${writes.owner}, ${writes.guard}`,
    events,
    percent(present),
  ]);
}

/** One table for each owner. */
export function tables(cells) {
  const sections = OWNERS.map((owner) => {
    const own = WRITERS.flatMap((writer) =>
      cells.filter((cell) => cell.owner === owner && cell.writer === writer),
    );
    const rule = row(HEADINGS.map((_, column) => (column < 2 ? '---' : '--:')));
    return [`### ${owner.name}\n`, row(HEADINGS), rule, ...own.map(cellRow)].join('\n');
  });
  return format(sections.join('\n\n'), { parser: 'markdown' });
}
