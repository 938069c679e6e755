import { allowlistLabel } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import type { Activity } from '../../sources/activity.ts';
import type { Examined, Finding } from '../../sources/findings.ts';
import { isDiagnosis, pressingFirst, toneOf } from '../../sources/verdicts.ts';
import { keyLabel, outcomeOf, shortTime, writersOf } from '../wording.ts';
import { isApplicationReference } from '../../objects/attribution.ts';
import { fieldOf } from '../../objects/keys.ts';
import { objectLabel } from '../../objects/subject.ts';
import { truncate } from '../../text/phrases.ts';
import { hanging, type Style, type Terminal } from './output.ts';
import { activityBlocks, rolloutBlocks } from './activity.ts';
import { remedyLines, styleOf } from './remedy.ts';
import { groupRisks, riskBlock } from './risks.ts';

export interface Setting {
  readonly mode: Config['mode'];
  /** Absent for the built-in configuration. */
  readonly file?: string;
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
  const atRisk = new Set(object.risks.map(({ field, key }) => `${field} ${key}`));
  // The fix of a risk is printed with the risk.
  const findings = object.findings
    .toSorted(pressingFirst)
    .map((finding) =>
      atRisk.has(`${fieldOf(finding)} ${finding.key}`) && !isDiagnosis(finding)
        ? { ...finding, remedy: undefined }
        : finding,
    );
  const keys = withoutRepeatedAdvice(findings).map((finding) => describe(finding, setting, terminal));
  const blocks = [
    heading(object, setting, terminal),
    ...groupRisks(object.risks).map((group) => riskBlock(group, {}, terminal)),
    ...rolloutBlocks(object.subject, object.rollouts ?? [], terminal),
    ...(keys.length > 0 ? keys : [['It has no annotations.']]),
    ...activityBlocks(activity, terminal),
  ];
  return blocks.flatMap((block, index) =>
    index === 0 || blocks[index - 1]?.at(-1) === '' ? block : ['', ...block],
  );
}

function withoutRepeatedAdvice(findings: readonly Finding[]): Finding[] {
  return findings.map((finding, index) => {
    const { remedy } = finding;
    const repeats = remedy && remedy.text === findings[index - 1]?.remedy?.text;
    return repeats ? { ...finding, remedy: { ...remedy, text: 'As for the key above.' } } : finding;
  });
}

function heading({ subject, owner, risks }: Examined, { mode, file }: Setting, terminal: Terminal): string[] {
  const references = subject.ownerReferences.filter((reference) => !isApplicationReference(reference));
  const through = references.map(({ kind, name }) => `${kind}/${name}`).join(', ');
  const ownedBy = owner && through ? `${owner}, for ${through}` : owner || through || 'unknown';
  return [
    ...hanging(
      '',
      objectLabel(subject) + (subject.namespace && ` in ${subject.namespace}`),
      terminal,
      'bold',
    ),
    ...field('owner', ownedBy, terminal),
    ...field('config', `${file ?? 'the built-in one'}, in ${mode} mode`, terminal),
    ...field('risks', risks.length > 0 ? `${risks.length}, below` : 'none found', terminal),
  ];
}

function describe(finding: Finding, { mode, file }: Setting, terminal: Terminal): string[] {
  const { value, time, tool, verdict, reason, line, reaction, warning, tag, remedy } = finding;
  const place = finding.team ? allowlistLabel(finding.namespace) : file;
  const when = time ? `, ${shortTime(time)} or earlier` : '';
  const style = toneOf(finding) === 'kept' ? undefined : styleOf(finding);
  return [
    ...hanging('', keyLabel(finding), terminal, 'bold'),
    ...field('value', value === undefined ? undefined : truncate(value, VALUE_LENGTH) || '(empty)', terminal),
    ...field('writer', writersOf(finding) + when, terminal),
    ...field('tool', tool, terminal),
    ...field('verdict', `${verdict}: ${outcomeOf(finding, mode)}`, terminal, style),
    ...field('why', reason, terminal),
    ...field('config', place && line ? `${place}, line ${line}` : undefined, terminal),
    ...field('effect', reaction, terminal),
    ...field('warning', warning, terminal, 'red'),
    ...field('tag', tag && `${tag.status}: ${tag.reason}`, terminal),
    ...(remedy ? remedyLines(lead('fix'), remedy, terminal) : []),
  ];
}
