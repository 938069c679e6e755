import type { Config } from '../../config/schema.ts';
import type { Remedy } from '../../owners/owner.ts';
import type { Journal, JournalEntry } from '../../state/journal.ts';
import type { Examined, Finding } from '../findings.ts';
import { pressingFirst, toneOf, VERDICTS } from '../verdicts.ts';

export interface ReportInput {
  readonly objects: readonly Examined[];
  readonly journals: ReadonlyMap<string, Journal>;
  readonly notes: readonly string[];
  readonly origin: string;
  readonly configuration: string;
  readonly mode: Config['mode'];
  readonly values: boolean;
  readonly version: string;
  readonly time: string;
}

export interface Writer {
  readonly name: string;
  readonly tools: Set<string>;
  readonly objects: Map<Finding['verdict'], Set<Examined>>;
}

/** One piece of advice, with every finding that it answers. */
export interface Fix {
  readonly number: number;
  readonly owner?: string;
  readonly text: Remedy['text'];
  readonly findings: Finding[];
}

export interface Change extends JournalEntry {
  readonly namespace: string;
}

/** What the page shows, ordered and grouped. The most pressing comes first in every list. */
export interface Report extends ReportInput {
  readonly findings: readonly Finding[];
  readonly writers: readonly Writer[];
  readonly fixes: ReadonlyMap<Finding, Fix>;
  /** Newest first. */
  readonly changes: readonly Change[];
  readonly droppedChanges: number;
  readonly severalNamespaces: boolean;
}

export const UNKNOWN_WRITER = '(unknown)';

export function writerNames({ writers }: Pick<Finding, 'writers'>): readonly string[] {
  return writers.length > 0 ? writers : [UNKNOWN_WRITER];
}

export function needsAttention(finding: Finding): boolean {
  return toneOf(finding) !== 'kept';
}

export function toReport(input: ReportInput): Report {
  const objects = input.objects
    .map((object) => ({ ...object, findings: object.findings.toSorted(pressingFirst) }))
    .sort((one, other) => rankOf(one) - rankOf(other));
  const journals = [...input.journals];
  const changes = journals
    .flatMap(([namespace, { entries }]) => entries.map((entry) => ({ ...entry, namespace })))
    .reverse()
    .sort((one, other) => Date.parse(other.time) - Date.parse(one.time));
  const namespaces = [...objects.map(({ subject }) => subject), ...changes].map(({ namespace }) => namespace);
  return {
    ...input,
    objects,
    findings: objects.flatMap(({ findings }) => findings),
    writers: writersOf(objects),
    fixes: fixesOf(objects),
    changes,
    droppedChanges: journals.reduce((sum, [, { dropped }]) => sum + dropped, 0),
    severalNamespaces: new Set(namespaces.filter(Boolean)).size > 1,
  };
}

function rankOf({ findings }: Examined): number {
  const pressing = findings.find(needsAttention);
  return pressing ? VERDICTS.indexOf(pressing.verdict) : VERDICTS.length;
}

function writersOf(objects: readonly Examined[]): Writer[] {
  const pairs = objects
    .flatMap((object) => object.findings.map((finding) => ({ object, finding })))
    .sort((one, other) => pressingFirst(one.finding, other.finding));
  const writers = new Map<string, Writer>();
  for (const { object, finding } of pairs) {
    for (const name of writerNames(finding)) {
      const writer: Writer = writers.get(name) ?? { name, tools: new Set(), objects: new Map() };
      if (finding.tool) writer.tools.add(finding.tool);
      writer.objects.set(finding.verdict, (writer.objects.get(finding.verdict) ?? new Set()).add(object));
      writers.set(name, writer);
    }
  }
  return [...writers.values()];
}

function fixesOf(objects: readonly Examined[]): Map<Finding, Fix> {
  const byAdvice = new Map<string, Fix>();
  const fixes = new Map<Finding, Fix>();
  for (const { owner, findings } of objects) {
    for (const finding of findings) {
      if (!finding.remedy) continue;
      const { text } = finding.remedy;
      const advice = `${owner} ${text}`;
      const fix = byAdvice.get(advice) ?? { number: byAdvice.size + 1, owner, text, findings: [] };
      fix.findings.push(finding);
      byAdvice.set(advice, fix);
      fixes.set(finding, fix);
    }
  }
  return fixes;
}
