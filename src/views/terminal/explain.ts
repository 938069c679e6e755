import { uniq } from 'es-toolkit';
import { allowlistLabel } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import { withFindings, withRisks, type Fix, type WithFinding } from '../../diagnosis/assessment.ts';
import { isUnknown } from '../../diagnosis/conflict/history.ts';
import type { Rollout, TemplateChange } from '../../diagnosis/rollouts.ts';
import type { Subject } from '../../objects/subject.ts';
import { isApplicationReference } from '../../objects/attribution.ts';
import type { Activity, OpenFight } from '../../sources/activity.ts';
import type { Examined } from '../../sources/examine.ts';
import { count, shortList, truncate } from '../../text/phrases.ts';
import { writerOfPath } from '../../tools/writers.ts';
import {
  groupRisks,
  keyLabel,
  objectInNamespace,
  outcomeOf,
  PLACES,
  pressingFirst,
  shortTime,
  writersOf,
} from '../model.ts';
import { styleOf } from './findings.ts';
import { hanging, type Style, type Terminal } from './output.ts';
import { fixLines, riskBlock, unknownBlocks } from './risks.ts';

export interface Setting {
  readonly mode: Config['mode'];
  /** Absent for the built-in configuration. */
  readonly file?: string;
  readonly values: boolean;
}

const VALUE_LENGTH = 130;

function lead(label: string): string {
  return `  ${label.padEnd(9)}`;
}

function field(label: string, text: string | undefined, terminal: Terminal, style?: Style): string[] {
  return text === undefined ? [] : hanging(lead(label), text, terminal, style);
}

export function explainView(
  object: Examined,
  activity: Activity,
  setting: Setting,
  terminal: Terminal,
): string[] {
  const { subject, assessments, rollouts = [] } = object;
  const findings = withFindings(assessments).sort(pressingFirst);
  const printed = new Set<Fix>();
  const risks = groupRisks(withRisks(assessments)).map((group) =>
    riskBlock(group, undefined, terminal, printed),
  );
  const keys = findings.map((each) => [
    ...describe(each, setting, terminal),
    // The fix of a risk is printed with the risk.
    ...(each.risk ? [] : fixLines(each.fixes(), lead, terminal, printed)),
  ]);
  const isUnseen = assessments.some(({ key }) => isUnknown(key));
  const blocks = [
    heading(object, setting, terminal),
    ...risks,
    ...unknownBlocks(assessments, undefined, Infinity, terminal),
    ...rolloutBlocks(subject, rollouts, terminal),
    ...(keys.length > 0
      ? keys
      : [[isUnseen ? 'The audit log does not show its annotations.' : 'It has no annotations.']]),
    ...activityBlocks(activity, terminal),
  ];
  return blocks.flatMap((block, index) => (index === 0 ? block : ['', ...block]));
}

function heading(
  { subject, owner, assessments }: Examined,
  { mode, file }: Setting,
  terminal: Terminal,
): string[] {
  const references = subject.ownerReferences.filter((reference) => !isApplicationReference(reference));
  const through = references.map(({ kind, name }) => `${kind}/${name}`).join(', ');
  const ownedBy = owner && through ? `${owner}, for ${through}` : owner || through || 'unknown';
  const risks = assessments.filter(({ risk }) => risk).length;
  const unknown = assessments.filter((each) => each.unknown).length;
  const counts = [risks, unknown && `unknown for ${count(unknown, 'key')}`].filter(Boolean);
  return [
    ...hanging('', objectInNamespace(subject), terminal, 'bold'),
    ...field('owner', ownedBy, terminal),
    ...field('config', `${file ?? 'the built-in one'}, in ${mode} mode`, terminal),
    ...field('risks', counts.length > 0 ? `${counts.join(', and ')}, below` : 'none found', terminal),
  ];
}

function describe(
  { subject, key, tool, finding }: WithFinding,
  { mode, file, values }: Setting,
  terminal: Terminal,
): string[] {
  const [value, time] = [values ? key.value : undefined, key.time];
  const { verdict, reason, line, reaction, warning, tag } = finding;
  const place = finding.team ? allowlistLabel(subject.namespace) : file;
  const when = time ? `, ${shortTime(time)} or earlier` : '';
  const style = styleOf(finding) === 'green' ? undefined : styleOf(finding);
  return [
    ...hanging('', keyLabel(key), terminal, 'bold'),
    ...field('value', value === undefined ? undefined : truncate(value, VALUE_LENGTH) || '(empty)', terminal),
    ...field('writer', writersOf(key) + when, terminal),
    ...field('tool', tool, terminal),
    ...field('source', finding.copiedFrom && `copied from ${finding.copiedFrom}`, terminal),
    ...field('verdict', `${verdict}: ${outcomeOf(finding, mode)}`, terminal, style),
    ...field('why', reason, terminal),
    ...field('config', place && line ? `${place}, line ${line}` : undefined, terminal),
    ...field('effect', reaction, terminal),
    ...field('warning', warning, terminal, 'red'),
    ...field('tag', tag && `${tag.status}: ${tag.reason}`, terminal),
  ];
}

const LATEST = 5;

const STANCES: Record<OpenFight['stance'], string> = {
  hold: 'The guard leaves the key alone',
  probe: 'The guard is trying once more',
  persist: 'The guard keeps removing it',
  tag: "The guard now uses the owner's setting",
};

function section(title: string, lines: readonly string[], terminal: Terminal): string[][] {
  return lines.length > 0 ? [[terminal.paint('bold', title), ...lines]] : [];
}

function rolloutBlocks(subject: Subject, rollouts: readonly Rollout[], terminal: Terminal): string[][] {
  const lines = rollouts
    .slice(-LATEST)
    .reverse()
    .flatMap(({ revision, time, changes }) => {
      const what = shortList(changes.map((change) => describeChange(subject, change))) || 'the same template';
      return hanging(`  revision ${revision}  `, time ? `${what}, at ${shortTime(time)}` : what, terminal);
    });
  return section('What the latest rollouts changed', lines, terminal);
}

function describeChange(subject: Subject, change: TemplateChange): string {
  // A variable's name can give its tool away. Without a manager, no other path does.
  const tool = change.key.includes('.env[') ? writerOfPath(subject, change.key)?.tool : undefined;
  const remark = PLACES[change.field] ?? tool;
  return `${change.type} ${change.key.replace('spec.template.spec.', '')}${remark ? ` (${remark})` : ''}`;
}

function activityBlocks({ fights, prevented, history }: Activity, terminal: Terminal): string[][] {
  const fighting = fights.flatMap(({ key, writers, stance, until }) =>
    hanging(
      '  ',
      `${key}, against ${writers.join(', ') || 'an unknown writer'}. ${STANCES[stance]}${until ? ` until ${shortTime(until)}` : ''}.`,
      terminal,
    ),
  );
  const stopped = prevented
    .slice(0, LATEST)
    .flatMap((write) =>
      hanging(`  ${shortTime(write.time)}  `, `${count(write.count, 'time')}: ${write.message}`, terminal),
    );
  const changed = history
    .slice(-LATEST)
    .reverse()
    .flatMap(({ time, action, keys }) =>
      hanging(`  ${shortTime(time)}  `, `${action} ${uniq(keys.map(({ key }) => key)).join(', ')}`, terminal),
    );
  const older = history.length - LATEST;
  const more = older > 0 ? hanging('  ', `"annotation-guard history" has ${older} more.`, terminal) : [];
  return [
    ...section('Keys in a fight with the guard', fighting, terminal),
    ...section("What the guard's webhook has prevented", stopped, terminal),
    ...section('What the guard has changed', [...changed, ...more], terminal),
  ];
}
