import { uniq } from 'es-toolkit';
import stringWidth from 'string-width';
import type { Examined, Finding } from '../../sources/findings.ts';
import { isDiagnosis, pressingFirst } from '../../sources/verdicts.ts';
import { keyLabel, WITHHELD, writersOf } from '../wording.ts';
import { objectLabel } from '../../objects/subject.ts';
import { padded } from '../../text/columns.ts';
import { printable } from '../../text/escape.ts';
import { count, shortList } from '../../text/phrases.ts';
import { hanging, type Terminal } from './output.ts';
import { remedyLines, styleOf } from './remedy.ts';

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
  readonly findings: readonly Finding[];
}

export interface Listing {
  readonly withNamespace: boolean;
  /** Lists a finding once for all the objects that have it. */
  readonly grouped: boolean;
}

export function findingsTable(objects: readonly Examined[], listing: Listing, terminal: Terminal): string[] {
  const listed = objects.filter(({ findings }) => findings.length > 0);
  if (listed.length === 0) return [];
  const labelOf = ({ subject }: Examined): string =>
    objectLabel(subject) + (listing.withNamespace && subject.namespace ? ` in ${subject.namespace}` : '');
  const sections = listing.grouped
    ? grouped(listed, labelOf)
    : listed.map((object) => ({ ...object, title: labelOf(object) }));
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
function grouped(objects: readonly Examined[], labelOf: (object: Examined) => string): Section[] {
  const rows = new Map<string, { finding: Finding; on: Examined[] }>();
  for (const object of objects) {
    for (const finding of object.findings) {
      const { key, location, writers, verdict, action, withheld, undecided } = finding;
      // A diagnosis prints a command for its own object.
      const own = isDiagnosis(finding) && labelOf(object);
      const id = JSON.stringify([
        object.owner,
        key,
        location,
        writers,
        verdict,
        action,
        withheld,
        undecided,
        own,
      ]);
      const entry = rows.get(id) ?? { finding, on: [] };
      entry.on.push(object);
      rows.set(id, entry);
    }
  }
  const sections = new Map<string, Section & { findings: Finding[] }>();
  for (const { finding, on } of [...rows.values()].sort((one, other) =>
    pressingFirst(one.finding, other.finding),
  )) {
    const labels = on.map(labelOf);
    const id = labels.join('\n');
    const namespaces = count(uniq(on.map(({ subject }) => subject.namespace)).length, 'namespace');
    const total = on.length > MOST_EXAMPLES ? `${on.length} objects in ${namespaces}: ` : '';
    const section = sections.get(id) ?? {
      title: total + shortList(labels, MOST_EXAMPLES),
      owner: on[0]?.owner,
      findings: [],
    };
    section.findings.push(finding);
    sections.set(id, section);
  }
  return [...sections.values()];
}

function layoutOf(findings: readonly Finding[], width: number): Layout {
  const widest = (heading: string, cell: (finding: Finding) => string): number =>
    findings.reduce((most, finding) => Math.max(most, stringWidth(printable(cell(finding)))), heading.length);
  const verdict = widest('VERDICT', (finding) => finding.verdict);
  const room = width - verdict - ACTION_COLUMNS - 4 * GAP.length;
  const writer = Math.min(widest('WRITER', writersOf), room * WRITER_SHARE);
  return { verdict, key: Math.min(widest('KEY', keyLabel), room - Math.floor(writer)) };
}

function heading({ title: label, owner }: Section, terminal: Terminal): string[] {
  const ownedBy = owner ? `${GAP}owner: ${owner}` : '';
  if (stringWidth(printable(label + ownedBy)) > terminal.width)
    return hanging('', label + ownedBy, terminal, 'bold');
  return [terminal.paint('bold', label) + terminal.paint(owner ? 'dim' : undefined, ownedBy)];
}

function row(finding: Finding, layout: Layout, terminal: Terminal): string[] {
  const verdict = terminal.paint(styleOf(finding), padded(finding.verdict, layout.verdict));
  const start = ['', verdict, padded(finding.action, ACTION_COLUMNS), ''].join(GAP);
  const underKey = ' '.repeat(layout.verdict + ACTION_COLUMNS + 3 * GAP.length);
  const [first, ...rest] = keyAndWriter(finding, underKey, layout, terminal);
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
    ...(isDiagnosis(finding) && finding.remedy
      ? [
          ...hanging('    why  ', finding.reason, terminal),
          ...remedyLines('    fix  ', finding.remedy, terminal),
        ]
      : []),
  ];
}

/** Neither is ever cut short, since people copy them into the configuration. */
function keyAndWriter(finding: Finding, indent: string, layout: Layout, terminal: Terminal): string[] {
  const [key, writers] = [printable(keyLabel(finding)), printable(writersOf(finding))];
  const fits = (line: string): boolean => stringWidth(line) <= terminal.width;
  const beside = [padded(key, layout.key), key].map((cell) => indent + cell + GAP + writers).find(fits);
  if (beside) return [beside];
  return [...hanging(indent, key, terminal), ...hanging(indent + GAP, `by ${writers}`, terminal)];
}
