import { uniq, uniqBy } from 'es-toolkit';
import { withFindings, withRisks, type Assessment, type WithFinding } from '../../diagnosis/assessment.ts';
import { ruleInOwnerDomain } from '../../diagnosis/checks/rule-in-owner-domain.ts';
import { findBuiltIn, qualifiedKind } from '../../objects/kinds.ts';
import { objectId, objectLabel, type Subject } from '../../objects/subject.ts';
import { assessmentsOf, type Examined } from '../../sources/examine.ts';
import { shellCommand } from '../../text/commands.ts';
import { count } from '../../text/phrases.ts';
import { foldCommands } from '../folding.ts';
import { groupRisks, isLeftToUser, tally } from '../model.ts';
import { findingsTable } from './findings.ts';
import { hanging, type Terminal } from './output.ts';
import { fixLines, riskBlock, unknownBlocks } from './risks.ts';

const INDENT = '  ';
// More would push the worst ones off the screen.
const MOST_GROUPS = 20;

interface ScanView {
  readonly all?: boolean;
  /** The arguments that make another command look at the same objects. */
  readonly argumentsFor: (namespace: string) => string[];
}

/** The risks, what is unknown, what the configuration would do, then the totals. */
export function scanView(
  objects: readonly Examined[],
  origin: string,
  options: ScanView,
  terminal: Terminal,
): string[] {
  const assessments = assessmentsOf(objects);
  const [findings, risks] = [withFindings(assessments), withRisks(assessments)];
  const say = (text: string): string[] => hanging('', text, terminal);
  const scanned = `Scanned ${count(objects.length, 'object')} in ${origin}`;
  if (assessments.length === 0) {
    const more = options.all ? '' : ' --all lists the keys that are kept.';
    const hint = objects.length > 0 ? ` No risk was found.${more}` : '';
    return say(`${scanned}: nothing is polluted.${hint}`);
  }

  const withNamespace = uniq(objects.flatMap(({ subject }) => subject.namespace || [])).length > 1;
  const naming = withNamespace ? 'with-namespace' : 'named';
  const most = options.all ? Infinity : MOST_GROUPS;
  const groups = groupRisks(risks);
  const blocks = [
    hanging('', headline(assessments), terminal, 'bold'),
    ...groups.slice(0, most).map((group) => riskBlock(group, naming, terminal)),
    ...(groups.length > most ? [say(`--all shows ${groups.length - most} more.`)] : []),
    ...unknownBlocks(assessments, naming, most, terminal),
  ];
  const totals = tally(findings);
  return [
    ...blocks.flatMap((block) => [...block, '']),
    ...hanging('', removalsIn(findings), terminal, 'bold'),
    ...uniq(findings.flatMap(({ finding }) => finding.warning ?? [])).flatMap((warning) =>
      hanging('warning: ', warning, terminal, 'red'),
    ),
    '',
    ...idleRules(findings, terminal),
    ...findingsTable(objects, { withNamespace, grouped: withNamespace && !options.all }, terminal),
    ...say(`${scanned}, and changed nothing.`),
    ...(totals.length > 0 ? say(`Keys: ${totals.join(', ')}.`) : []),
    ...nextStep(risks[0] ?? exampleAmong(findings), options, terminal),
  ];
}

function headline(assessments: readonly Assessment[]): string {
  const risks = assessments.filter(({ risk }) => risk);
  const unknown = assessments.filter((each) => each.unknown);
  const on = (keys: readonly Assessment[]): string =>
    count(uniq(keys.map(({ subject }) => subject)).length, 'object');
  if (risks.length > 0) return `${count(risks.length, 'risk')} on ${on(risks)}, the worst first`;
  if (unknown.length === 0) return 'No risk was found.';
  return `The risk of ${count(unknown.length, 'key')} on ${on(unknown)} is unknown`;
}

function removalsIn(assessments: readonly WithFinding[]): string {
  const findings = assessments.map(({ finding }) => finding);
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

/** A rule that can do nothing looks valid, so this is said once for each entry that would let it act. */
function idleRules(findings: readonly WithFinding[], terminal: Terminal): string[] {
  const idle = findings.filter(({ checks }) => checks.includes(ruleInOwnerDomain.code));
  return uniqBy(idle, ({ key }) => [key.key, ...key.writers].join(' '))
    .slice(0, MOST_GROUPS)
    .flatMap(({ key, finding, fixes }) => {
      return [
        ...hanging('', `${key.key}: ${finding.reason}`, terminal, 'yellow'),
        ...fixLines(fixes().slice(-1), () => '  fix  ', terminal),
        '',
      ];
    });
}

function exampleAmong(findings: readonly WithFinding[]): Assessment | undefined {
  return (
    findings.find(({ finding }) => finding.verdict === 'polluted') ??
    findings.find(({ finding }) => finding.action !== 'none' && !isLeftToUser(finding))
  );
}

function nextStep(example: Assessment | undefined, options: ScanView, terminal: Terminal): string[] {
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
