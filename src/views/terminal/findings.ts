/** The table of verdicts in `scan`. */
import { uniq } from 'es-toolkit';
import stringWidth from 'string-width';
import { withFindings, type Finding, type WithFinding } from '../../diagnosis/assessment.ts';
import { fieldId } from '../../objects/diff.ts';
import { objectLabel } from '../../objects/subject.ts';
import type { Examined } from '../../sources/examine.ts';
import { padded } from '../../text/columns.ts';
import { printable } from '../../text/escape.ts';
import { count, shortList } from '../../text/phrases.ts';
import {
  groups,
  isLeftToUser,
  keyLabel,
  objectInNamespace,
  pressingFirst,
  WITHHELD,
  writersOf,
} from '../model.ts';
import { hanging, type Style, type Terminal } from './output.ts';
import { fixLines } from './risks.ts';

interface Layout {
  readonly verdict: number;
  readonly key: number;
}

const GAP = '  ';
const ACTION_COLUMNS = 'remove'.length;
const WRITER_SHARE = 0.3;

const MOST_EXAMPLES = 3;

/** Findings under a heading: those of one object, or those that several objects have in common. */
interface Section {
  readonly title: string;
  readonly owner?: string;
  readonly findings: readonly WithFinding[];
}

export interface Listing {
  readonly withNamespace: boolean;
  /** Lists a finding once for all the objects that have it. */
  readonly grouped: boolean;
}

export function findingsTable(objects: readonly Examined[], listing: Listing, terminal: Terminal): string[] {
  const listed = objects
    .map(({ subject, owner, assessments }) => ({
      title: (listing.withNamespace ? objectInNamespace : objectLabel)(subject),
      owner,
      findings: withFindings(assessments),
    }))
    .filter(({ findings }) => findings.length > 0);
  if (listed.length === 0) return [];
  const sections = listing.grouped ? grouped(listed) : listed;
  const layout = layoutOf(
    sections.flatMap(({ findings }) => findings),
    terminal.width,
  );
  const header = ['', padded('VERDICT', layout.verdict), 'ACTION', padded('KEY', layout.key), 'WRITER'];
  return [
    terminal.paint('dim', header.join(GAP)),
    ...sections.flatMap((section) => [
      ...heading(section, terminal),
      ...section.findings.toSorted(pressingFirst).flatMap((finding) => row(finding, layout, terminal)),
      '',
    ]),
  ];
}

/** Rows that are the same for one owner become one, and rows that then cover the same objects share a heading. */
function grouped(objects: readonly Section[]): Section[] {
  const rows = groups(
    objects.flatMap((object) => object.findings.map((row) => ({ object, row }))),
    ({ object, row: { key, finding } }) => {
      const { verdict, action, withheld, undecided } = finding;
      // Such a row prints a command for its own object.
      const own = isLeftToUser(finding) && object.title;
      return [object.owner, fieldId(key), key.writers, verdict, action, withheld, undecided, own];
    },
  ).sort(([one], [other]) => pressingFirst(one.row, other.row));

  return groups(rows, (same) => same.map(({ object }) => object.title)).map((section) => {
    const [on] = section;
    const namespaces = count(uniq(on.map(({ row }) => row.subject.namespace)).length, 'namespace');
    const total = on.length > MOST_EXAMPLES ? `${on.length} objects in ${namespaces}: ` : '';
    const titles = on.map(({ object }) => object.title);
    const findings = section.map(([{ row }]) => row);
    return { title: total + shortList(titles, MOST_EXAMPLES), owner: on[0].object.owner, findings };
  });
}

function layoutOf(rows: readonly WithFinding[], width: number): Layout {
  const widest = (heading: string, cell: (row: WithFinding) => string): number =>
    rows.reduce((most, each) => Math.max(most, stringWidth(printable(cell(each)))), heading.length);
  const verdict = widest('VERDICT', ({ finding }) => finding.verdict);
  const room = width - verdict - ACTION_COLUMNS - 4 * GAP.length;
  const writer = Math.min(
    widest('WRITER', ({ key }) => writersOf(key)),
    room * WRITER_SHARE,
  );
  return {
    verdict,
    key: Math.min(
      widest('KEY', ({ key }) => keyLabel(key)),
      room - Math.floor(writer),
    ),
  };
}

export function styleOf({ verdict, action }: Finding): Style {
  if (verdict === 'polluted') return 'red';
  return action === 'none' ? 'green' : 'yellow';
}

function heading({ title: label, owner }: Section, terminal: Terminal): string[] {
  const ownedBy = owner ? `${GAP}owner: ${owner}` : '';
  if (stringWidth(printable(label + ownedBy)) > terminal.width)
    return hanging('', label + ownedBy, terminal, 'bold');
  return [terminal.paint('bold', label) + terminal.paint(owner ? 'dim' : undefined, ownedBy)];
}

function row(assessment: WithFinding, layout: Layout, terminal: Terminal): string[] {
  const { finding } = assessment;
  const verdict = terminal.paint(styleOf(finding), padded(finding.verdict, layout.verdict));
  const start = ['', verdict, padded(finding.action, ACTION_COLUMNS), ''].join(GAP);
  const underKey = ' '.repeat(layout.verdict + ACTION_COLUMNS + 3 * GAP.length);
  const [first, ...rest] = keyAndWriter(assessment, underKey, layout, terminal);
  return [
    start + first?.slice(underKey.length),
    ...rest,
    ...(finding.withheld
      ? hanging(underKey, `not now: ${WITHHELD[finding.withheld]}`, terminal, 'yellow')
      : []),
    ...(finding.undecided
      ? hanging(
          underKey,
          `undecided: ${finding.doubt ?? 'the Applications cannot be read'}`,
          terminal,
          'yellow',
        )
      : []),
    ...(isLeftToUser(finding)
      ? [
          ...hanging('    why  ', finding.reason, terminal),
          ...fixLines(assessment.fixes(), (word) => `    ${word.padEnd(5)}`, terminal),
        ]
      : []),
  ];
}

/** Neither is ever cut short, since people copy them into the configuration. */
function keyAndWriter(
  { key: field }: WithFinding,
  indent: string,
  layout: Layout,
  terminal: Terminal,
): string[] {
  const [key, writers] = [printable(keyLabel(field)), printable(writersOf(field))];
  const fits = (line: string): boolean => stringWidth(line) <= terminal.width;
  const beside = [padded(key, layout.key), key].map((cell) => indent + cell + GAP + writers).find(fits);
  if (beside) return [beside];
  return [...hanging(indent, key, terminal), ...hanging(indent + GAP, `by ${writers}`, terminal)];
}
