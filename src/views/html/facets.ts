import { uniq } from 'es-toolkit';
import { EFFECTS, type Effect } from '../../diagnosis/risk.ts';
import { printable } from '../../text/escape.ts';
import { VERDICTS } from '../../sources/verdicts.ts';
import type { Filter } from './addresses.ts';
import { STATUSES, type KeyRow, type ObjectRow } from './model.ts';

export const EFFECT_LABELS: Record<Effect, string> = {
  recreate: 'Recreation',
  restart: 'Pod restarts',
  lost: 'Lost key',
  fight: 'Fight',
  conflict: 'Failed apply',
  drift: 'Drift',
};

const NO_NAMESPACE = '(no namespace)';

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
      ...Object.fromEntries(EFFECTS.map((effect) => [effect, `– ${EFFECT_LABELS[effect]}`])),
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

export function namespaceOf({ namespace }: { readonly namespace: string }): string {
  return printable(namespace) || NO_NAMESPACE;
}

function traitsOf({ subject, status, keys }: ObjectRow): Traits[] {
  const traits = (row?: KeyRow): Traits => ({
    status: row?.risk ? [status, row.risk.effect] : [status],
    namespace: [namespaceOf(subject)],
    writer: row ? [printable(row.writer)] : [],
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
