import { partition, uniq, uniqBy } from 'es-toolkit';
import {
  withFindings,
  withRisks,
  type Assessment,
  type WithFinding,
  type WithRisk,
} from '../../diagnosis/assessment.ts';
import { ruleInOwnerDomain } from '../../diagnosis/checks/rule-in-owner-domain.ts';
import { spell } from '../../diagnosis/unstored.ts';
import { findBuiltIn, qualifiedKind } from '../../objects/kinds.ts';
import { objectId, objectLabel, type Subject } from '../../objects/subject.ts';
import { assessmentsOf, type Examined } from '../../sources/examine.ts';
import { kindsRead, type Selected } from '../../sources/input.ts';
import { shellCommand } from '../../text/commands.ts';
import { count, shortList } from '../../text/phrases.ts';
import { foldCommands } from '../folding.ts';
import { groupRisks, groups, isLeftToUser, tally } from '../model.ts';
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
  input: Selected,
  options: ScanView,
  terminal: Terminal,
): string[] {
  const assessments = assessmentsOf(objects);
  const findings = withFindings(assessments);
  const [mild, risks] = partition(withRisks(assessments), ({ risk }) => risk.isMild === true);
  const say = (text: string): string[] => hanging('', text, terminal);
  const scanned = `Scanned ${count(objects.length, 'object')} in ${input.origin}`;
  const kinds = kindLines(input).flatMap(say);
  if (assessments.length === 0) {
    const more = options.all ? '' : ' --all lists the keys that are kept.';
    const hint = objects.length > 0 ? ` No risk was found.${more}` : '';
    return [...say(`${scanned}: nothing is polluted.${hint}`), ...kinds];
  }

  const withNamespace = uniq(objects.flatMap(({ subject }) => subject.namespace || [])).length > 1;
  const naming = withNamespace ? 'with-namespace' : 'named';
  const most = options.all ? Infinity : MOST_GROUPS;
  const alike = groupRisks(risks);
  const blocks = [
    hanging('', headline(assessments), terminal, 'bold'),
    ...alike.slice(0, most).map((group) => riskBlock(group, naming, terminal)),
    ...(alike.length > most ? [say(`--all shows ${alike.length - most} more.`)] : []),
    ...unknownBlocks(assessments, naming, most, terminal),
    ...(mild.length > 0 ? [unstoredBlock(mild, most, terminal)] : []),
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
    ...kinds,
    ...(totals.length > 0 ? say(`Keys: ${totals.join(', ')}.`) : []),
    ...nextStep(risks[0] ?? exampleAmong(findings) ?? mild[0], options, terminal),
  ];
}

function kindLines(input: Selected): string[] {
  const [read, judged = []] = [kindsRead(input), input.resources];
  if (!read) return [];
  const names = judged.map(({ kind }) => kind).join(', ') || 'none of these';
  const verdicts = judged.length < read.length ? ` Verdicts are only for the configuration's: ${names}.` : '';
  return [`Kinds: ${read.join(', ')}.${verdicts}`];
}

/** One line for each kind and field, since most charts have some. */
function unstoredBlock(risks: readonly WithRisk[], most: number, terminal: Terminal): string[] {
  const fieldOf = ({ subject, key }: WithRisk): string =>
    `${subject.type.kind} ${spell(key.path ?? [], false)}`;
  const fields = groups(risks, (each) => [fieldOf(each)]);
  const line = (same: [WithRisk, ...WithRisk[]]): string[] => {
    const names = uniq(same.map(({ subject }) => subject)).map(({ name }) => name);
    return hanging('drift     ', `${fieldOf(same[0])}, on ${shortList(names, 1)}`, terminal);
  };
  const advice =
    'A manifest sets these fields, and the API server does not store them, so it is never in sync. Take them out of the manifest, or correct them.';
  return [
    ...hanging('', advice, terminal),
    ...fields.slice(0, most).flatMap(line),
    ...(fields.length > most ? [`--all shows ${fields.length - most} more.`] : []),
  ];
}

function headline(assessments: readonly Assessment[]): string {
  const risks = assessments.filter(({ risk }) => risk && !risk.isMild);
  const mild = assessments.filter(({ risk }) => risk?.isMild);
  const unknown = assessments.filter((each) => each.unknown);
  const on = (keys: readonly Assessment[]): string =>
    count(uniq(keys.map(({ subject }) => subject)).length, 'object');
  if (risks.length > 0) return `${count(risks.length, 'risk')} on ${on(risks)}, the worst first`;
  if (unknown.length === 0)
    return mild.length > 0 ? `Only mild drift was found, on ${on(mild)}` : 'No risk was found.';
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
