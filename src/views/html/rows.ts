/** The page's rows, with the addresses and the filters that find them. The page's script reads those. */
import { uniq } from 'es-toolkit';
import { EFFECTS, type Assessment } from '../../diagnosis/assessment.ts';
import { isStatefulSet, objectId } from '../../objects/subject.ts';
import type { Examined } from '../../sources/examine.ts';
import type { Journal } from '../../state/journal-pages.ts';
import { printable } from '../../text/escape.ts';
import { EFFECT_WORDS, needsAttention, VERDICTS, worstKeyFirst } from '../model.ts';
import { namespaceOf } from './markup.ts';

export interface ReportInput {
  readonly objects: readonly Examined[];
  readonly journals: ReadonlyMap<string, Journal>;
  /** The namespaces in which a guard is known to enforce this configuration. Saved objects cannot show that. */
  readonly enforced: ReadonlySet<string>;
  readonly notes: readonly string[];
  /** What is wrong with each saved file that could not be read. */
  readonly errors: readonly string[];
  readonly origin: string;
  /** Those that were read from a cluster. */
  readonly kinds?: readonly string[];
  readonly configuration: string;
  readonly values: boolean;
  readonly version: string;
  readonly time: string;
}

/** Each object has one of these. */
export const STATUSES = {
  risk: 'At risk',
  unknown: 'Risk unknown',
  look: 'Needs a look',
  fine: 'Nothing to do',
} as const;
export type Status = keyof typeof STATUSES;

export interface ObjectRow extends Pick<Examined, 'subject' | 'owner'> {
  /** Its address in the page. */
  readonly id: string;
  readonly status: Status;
  /** The worst comes first. */
  readonly keys: readonly Assessment[];
}

export interface Report extends Omit<ReportInput, 'objects'> {
  /** The worst comes first. */
  readonly objects: readonly ObjectRow[];
}

/** The key's tool, or else its field managers. */
export function writerOf({ tool, key }: Assessment): string {
  return tool ?? (key.writers.join(', ') || 'an unknown writer');
}

function statusOf(worst: Assessment | undefined): Status {
  if (!worst || !needsAttention(worst)) return 'fine';
  return worst.risk ? 'risk' : worst.unknown ? 'unknown' : 'look';
}

export function toReport(input: ReportInput): Report {
  const copies = new Map<string, number>();
  const objects = input.objects.map(({ subject, owner, assessments }): ObjectRow => {
    const keys = assessments.toSorted(worstKeyFirst);
    // Saved objects can hold both an object and the one that replaced it.
    const address = objectAddress(subject.namespace, objectId(subject));
    const copy = (copies.get(address) ?? 0) + 1;
    copies.set(address, copy);
    return { subject, owner, keys, status: statusOf(keys[0]), id: copy > 1 ? `${address}~${copy}` : address };
  });
  return { ...input, objects: objects.sort(worstObjectFirst) };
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

/** The names of the page's filters, and the value that each must have. */
export interface Filter {
  readonly status?: string;
  readonly namespace?: string;
  readonly writer?: string;
  readonly verdict?: string;
}

/** `shop/StatefulSet.apps/db`. It is the row's id too, so the link also works where scripts are blocked. */
export function objectAddress(namespace: string, object: string): string {
  // Unlike encodeURIComponent, this takes any string that a file can hold.
  const encoded = new URLSearchParams({ '': `${namespace}/${object}` }).toString().slice(1);
  return encoded.replaceAll('%2F', '/');
}

export function filterAddress(filter: Filter): string {
  return `#objects?${new URLSearchParams({ ...filter }).toString()}`;
}

export type Facet = keyof Filter;

/** The values by which each filter finds one key. An object is shown if one of its keys passes all filters. */
type Traits = Record<Facet, string[]>;

interface Choices {
  readonly label: string;
  readonly all: string;
  /** Values with their labels, in their order. Without it, the values are listed by name. */
  readonly named?: Readonly<Record<string, string>>;
}

export const FACETS: Record<Facet, Choices> = {
  status: {
    label: 'Risk',
    all: 'All objects',
    named: {
      risk: STATUSES.risk,
      ...Object.fromEntries(EFFECTS.map((effect) => [effect, `– ${EFFECT_WORDS[effect].label}`])),
      unknown: STATUSES.unknown,
      look: STATUSES.look,
      fine: STATUSES.fine,
    },
  },
  namespace: { label: 'Namespace', all: 'All namespaces' },
  writer: { label: 'Writer', all: 'All writers' },
  verdict: {
    label: 'Verdict',
    all: 'All verdicts',
    named: Object.fromEntries(VERDICTS.map((verdict) => [verdict, verdict])),
  },
};

function traitsOf({ subject, status, keys }: ObjectRow): Traits[] {
  const traits = (row?: Assessment): Traits => ({
    status: row?.risk ? [status, row.risk.effect] : [status],
    namespace: [namespaceOf(subject)],
    writer: row ? [printable(writerOf(row))] : [],
    verdict: row?.finding ? [row.finding.verdict] : [],
  });
  return keys.length > 0 ? keys.map(traits) : [traits()];
}

/** How many objects each value of a filter finds. */
export function countsOf(objects: readonly ObjectRow[], facet: Facet): Map<string, number> {
  const counts = new Map<string, number>();
  for (const object of objects) {
    for (const value of uniq(traitsOf(object).flatMap((traits) => traits[facet])))
      counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return counts;
}

/** For the page's script: a line for each value, and an empty line between keys. No value holds a line break. */
export function traitsAttribute(object: ObjectRow): string {
  const lines = (traits: Traits): string =>
    Object.entries(traits)
      .flatMap(([facet, values]) => values.map((value) => `${facet}=${value}`))
      .join('\n');
  return uniq(traitsOf(object).map(lines)).join('\n\n');
}
