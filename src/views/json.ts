/** The lists in the JSON of `scan`, `explain` and `watch`. Their fields are public: docs/reference/commands.md describes them. */
import {
  withFindings,
  withRisks,
  type Assessment,
  type Fix,
  type WithFinding,
  type WithRisk,
} from '../diagnosis/assessment.ts';
import { costOf, usersOf } from '../diagnosis/conflict/risk.ts';
import { mapOf } from '../objects/diff.ts';
import { printable } from '../text/escape.ts';
import { snippetText } from '../tools/fixes.ts';
import { ownerOf } from '../tools/owners.ts';
import { fixText } from './model.ts';

export function assessmentsAsJson(assessments: readonly Assessment[], values: boolean): object {
  // Each entry is built as it is printed, so that they are never all in memory.
  const lazily = <Entry>(entries: Entry[], toJson: (entry: Entry) => object): object[] =>
    entries.map((entry) => ({ toJSON: () => toJson(entry) }));
  const unknown = assessments.filter((each) => each.unknown);
  return {
    risks: lazily(withRisks(assessments), riskAsJson),
    unknown: lazily(unknown, unknownAsJson),
    findings: lazily(withFindings(assessments), (each) => findingAsJson(each, values)),
  };
}

function about({ subject: { type, namespace, name }, key }: Assessment, fields: object): object {
  // V8 is many times slower where a literal starts with a spread.
  return { kind: type.kind, namespace, name, key: key.key, ...fields };
}

export function riskAsJson(assessment: WithRisk): object {
  const { key, tool, risk, fixes } = assessment;
  const { effect, basis, owner, reason, conflict } = risk;
  // A conflict has a writer on each side.
  const { writers } = conflict?.history.field ?? key;
  const users = conflict ? usersOf(conflict) : [];
  return about(assessment, {
    field: mapOf(key),
    effect,
    basis,
    writers: writers.length > 0 ? writers : undefined,
    users: users.length > 0 ? users : undefined,
    tool,
    owner,
    reason,
    ...(conflict && costOf(conflict)),
    remedy: pasteable(fixes()),
  });
}

function unknownAsJson(assessment: Assessment): object {
  return about(assessment, { field: mapOf(assessment.key), owner: assessment.unknown?.owner });
}

export function findingAsJson(assessment: WithFinding, values: boolean): object {
  const { subject, key, tool, finding, fixes } = assessment;
  return about(assessment, {
    location: key.location,
    label: key.label,
    writers: key.writers,
    tool,
    time: key.time,
    owner: ownerOf(subject)?.id ?? subject.owners[0],
    ...finding,
    remedy: pasteable(fixes()) || undefined,
    value: values ? key.value : undefined,
  });
}

/** One text that can be pasted into a shell: all but the commands is a comment. */
export function pasteable(fixes: readonly Fix[]): string {
  const lines = fixes.flatMap((fix) => [
    ...[fixText(fix), ...(fix.snippet ? snippetText(fix.snippet).split('\n') : [])].map(
      (line) => `# ${printable(line)}`,
    ),
    ...(fix.command ? [printable(fix.command)] : []),
  ]);
  return lines.join('\n');
}
