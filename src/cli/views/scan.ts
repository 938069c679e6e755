import type { Examined, Finding } from '../../inspect/findings.ts';
import { foldCommands } from '../../inspect/folding.ts';
import { isDiagnosis, pressingFirst, tally } from '../../inspect/verdicts.ts';
import { findBuiltIn } from '../../policy/kinds.ts';
import { objectId, objectLabel, type Subject } from '../../policy/subject.ts';
import { printable, shellCommand } from '../../text/escape.ts';
import { count, unique } from '../../text/phrases.ts';
import type { SourceOptions } from '../source.ts';
import { columnsOf, hanging, padded, type Terminal } from '../terminal.ts';
import { remedyLines, styleOf } from './remedy.ts';

interface Layout {
  readonly verdict: number;
  readonly key: number;
}

const GAP = '  ';
const ACTION_COLUMNS = 'remove'.length;
const LEAST_WRITER_COLUMNS = 14;

export function scanView(
  objects: readonly Examined[],
  origin: string,
  options: SourceOptions & { readonly all?: boolean },
  terminal: Terminal,
): string[] {
  const listed = objects.filter(({ findings }) => findings.length > 0);
  const findings = listed.flatMap((object) => object.findings);
  const scanned = `Scanned ${count(objects.length, 'object')} in ${origin}`;
  if (findings.length === 0) {
    const hint = objects.length > 0 && !options.all ? ' --all lists the keys that are kept.' : '';
    return hanging('', `${scanned}: nothing is polluted.${hint}`, terminal);
  }

  const layout = layoutOf(findings, terminal.width);
  const header = ['', padded('VERDICT', layout.verdict), 'ACTION', padded('KEY', layout.key), 'WRITER'];
  const withNamespace = unique(objects.flatMap(({ subject }) => subject.namespace || [])).length > 1;
  const totals = tally(findings).map(([verdict, amount]) => `${amount} ${verdict}`);
  return [
    terminal.paint('dim', header.join(GAP)),
    ...listed.flatMap((object) => [
      ...heading(object, withNamespace, terminal),
      ...object.findings.toSorted(pressingFirst).flatMap((finding) => row(finding, layout, terminal)),
      '',
    ]),
    ...hanging('', `${scanned}. Keys: ${totals.join(', ')}. Nothing was changed.`, terminal),
    ...nextStep(listed, options, terminal),
  ];
}

function keyOf({ key, location, label }: Finding): string {
  if (label) return printable(`${key} (label)`);
  return printable(location === 'template' ? `${key} (pod template)` : key);
}

function writersOf({ writers }: Finding): string {
  return printable(writers.join(', ') || 'unknown');
}

function layoutOf(findings: readonly Finding[], width: number): Layout {
  const widest = (heading: string, cell: (finding: Finding) => string): number =>
    findings.reduce((most, finding) => Math.max(most, columnsOf(cell(finding))), heading.length);
  const verdict = widest('VERDICT', (finding) => finding.verdict);
  const room = width - verdict - ACTION_COLUMNS - 4 * GAP.length;
  const writer = Math.min(widest('WRITER', writersOf), Math.max(LEAST_WRITER_COLUMNS, room / 2.5), room / 2);
  return { verdict, key: Math.min(widest('KEY', keyOf), room - Math.floor(writer)) };
}

function heading({ subject, owner }: Examined, withNamespace: boolean, terminal: Terminal): string[] {
  const label = objectLabel(subject) + (withNamespace && subject.namespace ? ` in ${subject.namespace}` : '');
  const ownedBy = owner ? `${GAP}owner: ${owner}` : '';
  if (columnsOf(printable(label + ownedBy)) > terminal.width)
    return hanging('', label + ownedBy, terminal, 'bold');
  return [terminal.paint('bold', label) + terminal.paint(owner ? 'dim' : undefined, ownedBy)];
}

function row(finding: Finding, layout: Layout, terminal: Terminal): string[] {
  const verdict = terminal.paint(styleOf(finding), padded(finding.verdict, layout.verdict));
  const start = ['', verdict, padded(finding.action, ACTION_COLUMNS), ''].join(GAP);
  const underKey = ' '.repeat(layout.verdict + ACTION_COLUMNS + 3 * GAP.length);
  const [key, writers] = [keyOf(finding), writersOf(finding)];
  const oneLine = padded(key, layout.key) + GAP + writers;
  // A key is never cut, since people copy it into the configuration.
  const [first, ...rest] =
    columnsOf(underKey + oneLine) <= terminal.width
      ? [underKey + oneLine]
      : [...hanging(underKey, key, terminal), ...hanging(`${underKey}  by `, writers, terminal)];
  return [
    start + first?.slice(underKey.length),
    ...rest,
    ...(isDiagnosis(finding) && finding.remedy
      ? [
          ...hanging('    why  ', finding.reason, terminal),
          ...remedyLines('    fix  ', finding.remedy, terminal),
        ]
      : []),
  ];
}

function nextStep(listed: readonly Examined[], options: SourceOptions, terminal: Terminal): string[] {
  const having = (wanted: (finding: Finding) => boolean): Examined | undefined =>
    listed.find(({ findings }) => findings.some(wanted));
  const example =
    having(({ verdict }) => verdict === 'polluted') ??
    having((finding) => finding.action !== 'none' && !isDiagnosis(finding));
  if (!example) return [];
  const command = foldCommands(explainCommand(example.subject, options), terminal.width - GAP.length);
  return [
    'For the reasons and the lasting fix:',
    ...command.split('\n').map((line) => GAP + terminal.paint('cyan', line)),
  ];
}

function explainCommand(
  subject: Subject,
  { filename = [], config, kubeconfig, context }: SourceOptions,
): string {
  const flag = (name: string, value?: string): string[] => (value ? [name, value] : []);
  const isBuiltIn = findBuiltIn(subject.type.kind)?.group === subject.type.group;
  return shellCommand(
    'annotation-guard',
    'explain',
    isBuiltIn ? objectLabel(subject) : objectId(subject),
    ...flag('-n', subject.namespace),
    ...filename.flatMap((path) => flag('-f', path)),
    ...flag('-c', config),
    ...flag('--kubeconfig', kubeconfig),
    ...flag('--context', context),
  );
}
