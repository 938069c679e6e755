import { groupBy, uniq } from 'es-toolkit';
import { fieldOf } from '../../objects/keys.ts';
import { isStatefulSet, objectId } from '../../objects/subject.ts';
import { EFFECTS, worstFirst, type Risk } from '../../diagnosis/risk.ts';
import type { Journal } from '../../state/journal-pages.ts';
import type { Examined, Finding } from '../../sources/findings.ts';
import { toneOf, VERDICTS } from '../../sources/verdicts.ts';
import type { Observation } from '../../sources/watch/session.ts';
import { objectAddress } from './addresses.ts';

export interface ReportInput {
  readonly objects: readonly Examined[];
  readonly observations: readonly Observation[];
  readonly journals: ReadonlyMap<string, Journal>;
  /** The namespaces in which a guard is known to enforce this configuration. Saved objects cannot show that. */
  readonly enforced: ReadonlySet<string>;
  readonly notes: readonly string[];
  /** What is wrong with each saved file that could not be read. */
  readonly errors: readonly string[];
  readonly origin: string;
  readonly configuration: string;
  readonly values: boolean;
  readonly version: string;
  readonly time: string;
}

/** One key of an object, with what its owner will do (a risk), what the guard does (a finding), or both. */
export interface KeyRow {
  readonly subject: Examined['subject'];
  readonly key: string;
  readonly field: Risk['field'];
  readonly writers: readonly string[];
  /** The tool that wrote it, or else its field managers. */
  readonly writer: string;
  readonly risk?: Risk;
  readonly finding?: Finding;
}

/** Each object has one of these. */
export const STATUSES = { risk: 'At risk', look: 'Needs a look', fine: 'Nothing to do' } as const;
export type Status = keyof typeof STATUSES;

export interface ObjectRow extends Pick<Examined, 'subject' | 'owner'> {
  /** Its address in the page. */
  readonly id: string;
  readonly status: Status;
  /** The worst comes first. */
  readonly keys: readonly KeyRow[];
}

export interface Report extends Omit<ReportInput, 'objects'> {
  /** The worst comes first. */
  readonly objects: readonly ObjectRow[];
}

const UNKNOWN_WRITER = 'an unknown writer';

export function needsAttention({ risk, finding }: KeyRow): boolean {
  return risk !== undefined || (finding !== undefined && (finding.undecided ?? toneOf(finding) !== 'kept'));
}

export function toReport(input: ReportInput): Report {
  const copies = new Map<string, number>();
  const objects = input.objects.map((object): ObjectRow => {
    const { subject, owner, risks } = object;
    const keys = keyRows(object).sort(worstKeyFirst);
    const status = risks.length > 0 ? 'risk' : keys.some(needsAttention) ? 'look' : 'fine';
    // Saved objects can hold both an object and the one that replaced it.
    const address = objectAddress(subject.namespace, objectId(subject));
    const copy = (copies.get(address) ?? 0) + 1;
    copies.set(address, copy);
    return { subject, owner, keys, status, id: copy > 1 ? `${address}~${copy}` : address };
  });
  return { ...input, objects: objects.sort(worstObjectFirst) };
}

function keyRows({ subject, findings, risks }: Examined): KeyRow[] {
  const parts = [
    ...risks.map((risk) => ({ key: risk.key, field: risk.field, risk, finding: undefined })),
    ...findings.map((finding) => ({ key: finding.key, field: fieldOf(finding), risk: undefined, finding })),
  ];
  return Object.values(groupBy(parts, ({ field, key }) => `${field} ${key}`)).flatMap((same) => {
    const finding = same.find((part) => part.finding)?.finding;
    const withRisk = same.filter(({ risk }) => risk);
    return (withRisk.length > 0 ? withRisk : same).map(({ key, field, risk }) => {
      const writers = risk?.writers ?? finding?.writers ?? [];
      const writer = risk?.tool ?? finding?.tool ?? (uniq(writers).join(', ') || UNKNOWN_WRITER);
      return { subject, key, field, writers, writer, risk, finding };
    });
  });
}

function rankOf(row: KeyRow | undefined): number {
  if (row?.risk) return EFFECTS.indexOf(row.risk.effect);
  const pressing =
    row?.finding && needsAttention(row) ? VERDICTS.indexOf(row.finding.verdict) : VERDICTS.length;
  return EFFECTS.length + pressing + (row ? 0 : 1);
}

function worstKeyFirst(one: KeyRow | undefined, other: KeyRow | undefined): number {
  return one?.risk && other?.risk ? worstFirst(one.risk, other.risk) : rankOf(one) - rankOf(other);
}

const byName = new Intl.Collator('en', { numeric: true }).compare;

/** Among equals, a StatefulSet comes first, since it holds data. */
function worstObjectFirst(one: ObjectRow, other: ObjectRow): number {
  return (
    worstKeyFirst(one.keys[0], other.keys[0]) ||
    Number(isStatefulSet(other.subject)) - Number(isStatefulSet(one.subject)) ||
    byName(one.id, other.id)
  );
}
