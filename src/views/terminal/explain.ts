import { uniq } from 'es-toolkit';
import { allowlistLabel } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import { withFindings, withRisks, type Fix, type WithFinding } from '../../diagnosis/assessment.ts';
import { isUnknown } from '../../diagnosis/conflict/history.ts';
import type { Rollout, TemplateChange } from '../../diagnosis/rollouts.ts';
import { isApplicationReference } from '../../objects/attribution.ts';
import type { Subject } from '../../objects/subject.ts';
import type { Activity, OpenFight } from '../../sources/activity.ts';
import type { Examined } from '../../sources/examine.ts';
import { inOrder } from '../../state/journal.ts';
import { count, shortList, truncate } from '../../text/phrases.ts';
import { writerOfPath } from '../../tools/writers.ts';
import {
  groupRisks,
  hidesRisks,
  keyLabel,
  objectInNamespace,
  outcomeOf,
  PLACES,
  pressingFirst,
  shortTime,
  writersOf,
} from '../model.ts';
import { BLANK, labelled, layOut, led, styled, type Terminal, type Text } from './output.ts';
import { fixesText, riskText, styleOf, unknownText } from './risks.ts';

interface Setting {
  readonly mode: Config['mode'];
  /** Absent for the built-in configuration. */
  readonly file?: string;
  readonly values: boolean;
}

const VALUE_LENGTH = 130;
const LATEST = 5;

const STANCES: Record<OpenFight['stance'], string> = {
  hold: 'The guard leaves the key alone',
  probe: 'The guard is trying once more',
  persist: 'The guard keeps removing it',
  tag: "The guard now uses the owner's setting",
};

export function explainView(
  object: Examined,
  activity: Activity,
  setting: Setting,
  terminal: Terminal,
): string[] {
  const { subject, assessments, rollouts = [] } = object;
  const findings = withFindings(assessments).sort(pressingFirst);
  const isUnseen = assessments.some(({ key }) => isUnknown(key));
  const printed = new Set<Fix>();
  const text = [
    heading(object, setting),
    groupRisks(withRisks(assessments)).map((group) => riskText(group, { printed })),
    unknownText(assessments, {}),
    section(
      'What the latest rollouts changed',
      latest(rollouts).map((each) => rolloutText(subject, each)),
    ),
    findings.map((each) => findingText(each, setting, printed)),
    findings.length === 0 &&
      (isUnseen ? 'The audit log does not show its annotations.' : 'It has no annotations.'),
    activityText(activity),
  ];
  return layOut(text, terminal);
}

function heading({ subject, owner, assessments }: Examined, { mode, file }: Setting): Text {
  const references = subject.ownerReferences.filter((reference) => !isApplicationReference(reference));
  const through = references.map(({ kind, name }) => `${kind}/${name}`).join(', ');
  const risks = assessments.filter(({ risk }) => risk).length;
  const unknown = assessments.filter((each) => each.unknown).length;
  const counts = [risks, unknown && `unknown for ${count(unknown, 'key')}`].filter(Boolean);
  const noRisk = hidesRisks({ subject, owner }) ? 'unknown, since managedFields are missing' : 'none found';
  return section(objectInNamespace(subject), [
    labelled('owner', [owner, through].filter(Boolean).join(', for ') || 'unknown'),
    labelled('config', `${file ?? 'the built-in one'}, in ${mode} mode`),
    labelled('risks', counts.length > 0 ? `${counts.join(', and ')}, below` : noRisk),
  ]);
}

function findingText(assessment: WithFinding, { mode, file, values }: Setting, printed: Set<Fix>): Text {
  const { subject, key, tool, finding, risk, fixes } = assessment;
  const { verdict, reason, line, copiedFrom, reaction, warning, tag } = finding;
  const place = finding.team ? allowlistLabel(subject.namespace) : file;
  const style = styleOf(finding) === 'green' ? undefined : styleOf(finding);
  return section(keyLabel(key), [
    values && key.value !== undefined && labelled('value', truncate(key.value, VALUE_LENGTH) || '(empty)'),
    labelled('writer', writersOf(key) + (key.time ? `, ${shortTime(key.time)} or earlier` : '')),
    labelled('tool', tool),
    labelled('source', copiedFrom && `copied from ${copiedFrom}`),
    labelled('verdict', `${verdict}: ${outcomeOf(finding, mode)}`, style),
    labelled('why', reason),
    labelled('config', place && line ? `${place}, line ${line}` : undefined),
    labelled('effect', reaction),
    labelled('warning', warning, 'red'),
    labelled('tag', tag && `${tag.status}: ${tag.reason}`),
    // The fix of a risk is printed with the risk.
    !risk && fixesText(fixes(), printed),
  ]);
}

function section(title: string, lines: readonly Text[]): Text {
  return lines.length > 0 && [styled('bold', title), lines, BLANK];
}

function latest<Item>(oldestFirst: readonly Item[]): Item[] {
  return oldestFirst.slice(-LATEST).reverse();
}

function rolloutText(subject: Subject, { revision, time, changes }: Rollout): Text {
  const what = shortList(changes.map((change) => describeChange(subject, change))) || 'the same template';
  return led(`  revision ${revision}  `, time ? `${what}, at ${shortTime(time)}` : what);
}

function describeChange(subject: Subject, change: TemplateChange): string {
  // A variable's name can give its tool away. Without a manager, no other path does.
  const tool = change.key.includes('.env[') ? writerOfPath(subject, change.key)?.tool : undefined;
  const remark = PLACES[change.field] ?? tool;
  return `${change.type} ${change.key.replace('spec.template.spec.', '')}${remark ? ` (${remark})` : ''}`;
}

function activityText({ fights, prevented, history: done, unconfirmed = [] }: Activity): Text {
  const history = inOrder([...done, ...unconfirmed]);
  const at = (time: string, text: string): Text => led(`  ${shortTime(time)}  `, text);
  const stopped = prevented
    .slice(0, LATEST)
    .map((write) => at(write.time, `${count(write.count, 'time')}: ${write.message}`));
  const changed = latest(history).map(({ time, action, keys, unconfirmed: isOpen }) =>
    at(time, `${isOpen ? 'may have ' : ''}${action} ${uniq(keys.map(({ key }) => key)).join(', ')}`),
  );
  const older = history.length - LATEST;
  if (older > 0) changed.push(led('  ', `"annotation-guard history" has ${older} more.`));
  return [
    BLANK,
    section('Keys in a fight with the guard', fights.map(fightText)),
    section("What the guard's webhook has prevented", stopped),
    section('What the guard has changed', changed),
  ];
}

function fightText({ key, writers, stance, until }: OpenFight): Text {
  const against = writers.join(', ') || 'an unknown writer';
  return led(
    '  ',
    `${key}, against ${against}. ${STANCES[stance]}${until ? ` until ${shortTime(until)}` : ''}.`,
  );
}
