import { uniq } from 'es-toolkit';
import type { Examined, Finding } from '../../sources/findings.ts';
import { foldCommands } from '../folding.ts';
import { isDiagnosis, tally } from '../../sources/verdicts.ts';
import { findBuiltIn, qualifiedKind } from '../../objects/kinds.ts';
import { objectId, objectLabel, type Subject } from '../../objects/subject.ts';
import { worstFirst, type Risk } from '../../diagnosis/risk.ts';
import { shellCommand } from '../../text/escape.ts';
import { count } from '../../text/phrases.ts';
import { hanging, type Terminal } from './output.ts';
import { findingsTable } from './findings.ts';
import { groupRisks, riskBlock } from './risks.ts';

const INDENT = '  ';
// More would push the worst ones off the screen.
const MOST_GROUPS = 20;

/** The risks, then what the configuration would do, then the totals. */
interface ScanView {
  readonly all?: boolean;
  /** The arguments that make another command look at the same objects. */
  readonly argumentsFor: (namespace: string) => string[];
}

export function scanView(
  objects: readonly Examined[],
  origin: string,
  options: ScanView,
  terminal: Terminal,
): string[] {
  const findings = objects.flatMap((object) => object.findings);
  const risks = objects.flatMap((object) => object.risks).sort(worstFirst);
  const say = (text: string): string[] => hanging('', text, terminal);
  const scanned = `Scanned ${count(objects.length, 'object')} in ${origin}`;
  if (findings.length + risks.length === 0) {
    const more = options.all ? '' : ' --all lists the keys that are kept.';
    const hint = objects.length > 0 ? ` No risk was found.${more}` : '';
    return say(`${scanned}: nothing is polluted.${hint}`);
  }

  const withNamespace = uniq(objects.flatMap(({ subject }) => subject.namespace || [])).length > 1;
  const groups = groupRisks(risks);
  const shown = options.all ? groups : groups.slice(0, MOST_GROUPS);
  const atRisk = objects.filter((object) => object.risks.length > 0).length;
  const headline = `${count(risks.length, 'risk')} on ${count(atRisk, 'object')}, the worst first`;
  const totals = tally(findings).map(([verdict, amount]) => `${amount} ${verdict}`);
  return [
    ...hanging('', risks.length > 0 ? headline : 'No risk was found.', terminal, 'bold'),
    '',
    ...shown.flatMap((group) => [
      ...riskBlock(group, { objects: withNamespace ? 'with-namespace' : 'named' }, terminal),
      '',
    ]),
    ...(shown.length < groups.length
      ? [...say(`--all shows ${groups.length - shown.length} more.`), '']
      : []),
    ...hanging('', removalsIn(findings), terminal, 'bold'),
    ...uniq(findings.flatMap(({ warning }) => warning ?? [])).flatMap((warning) =>
      hanging('warning: ', warning, terminal, 'red'),
    ),
    '',
    ...findingsTable(objects, { withNamespace, grouped: withNamespace && !options.all }, terminal),
    ...say(`${scanned}, and changed nothing.`),
    ...(totals.length > 0 ? say(`Keys: ${totals.join(', ')}.`) : []),
    ...nextStep(exampleAmong(objects, risks[0]), options, terminal),
  ];
}

function removalsIn(findings: readonly Finding[]): string {
  const removals = findings.filter(({ action }) => action === 'remove');
  const unlisted = removals.filter(({ verdict }) => verdict === 'foreign').length;
  const undecided = findings.filter((finding) => finding.undecided && !finding.doubt).length;
  const removed =
    removals.length === 0
      ? 'no key'
      : `${count(removals.length, 'key')}: ${removals.length - unlisted} by its rules, and ${unlisted} under "unlisted"`;
  const open =
    undecided > 0 ? ` It cannot decide on ${count(undecided, 'key')} without the Applications.` : '';
  return `The configuration would remove ${removed}.${open}`;
}

function exampleAmong(objects: readonly Examined[], worst: Risk | undefined): Examined | undefined {
  const having = (wanted: (finding: Finding) => boolean): Examined | undefined =>
    objects.find(({ findings }) => findings.some(wanted));
  if (worst) return objects.find(({ risks }) => risks.includes(worst));
  return (
    having(({ verdict }) => verdict === 'polluted') ??
    having((finding) => finding.action !== 'none' && !isDiagnosis(finding))
  );
}

function nextStep(example: Examined | undefined, options: ScanView, terminal: Terminal): string[] {
  if (!example) return [];
  const command = foldCommands(explainCommand(example.subject, options), terminal.width - INDENT.length);
  return [
    'For the reasons, and commands that fix it:',
    ...command.split('\n').map((line) => INDENT + terminal.paint('cyan', line)),
  ];
}

function explainCommand(subject: Subject, options: ScanView): string {
  const object = findBuiltIn(qualifiedKind(subject.type)) ? objectLabel(subject) : objectId(subject);
  const place = options.argumentsFor(subject.namespace);
  return shellCommand('annotation-guard', 'explain', object, ...place);
}
