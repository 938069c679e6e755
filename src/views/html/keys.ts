import { groupBy } from 'es-toolkit';
import type { Config } from '../../config/schema.ts';
import type { Basis, Risk } from '../../diagnosis/risk.ts';
import type { Finding } from '../../sources/findings.ts';
import { outcomeOf, shortTime } from '../wording.ts';
import { markup, type Content, type Markup } from './markup.ts';
import { needsAttention, type KeyRow } from './model.ts';
import { badge, effectBadge, valueOf } from './parts.ts';

const PLACES: Record<Risk['field'], string | undefined> = {
  annotations: undefined,
  labels: 'label',
  'template.annotations': 'pod template',
  'template.labels': 'pod template label',
  other: 'field',
};

const EVIDENCE: Record<Basis, string> = {
  observed: 'seen to happen',
  known: 'this owner is known to do it',
  inferred: 'likely, from general signs',
};

/** Keys of which there is the same to say share a row. A tool often writes several. */
export function keyTable(rows: readonly KeyRow[], mode: Config['mode']): Content {
  if (rows.length === 0) return undefined;
  const described = rows.map((row) => ({ row, by: writtenBy(row), cells: cellsOf(row, mode) }));
  const groups = Object.values(groupBy(described, ({ by, cells }) => by.source + cells.source));
  return markup`<ul class="keys">${groups.map(
    (same) => markup`<li><div>${same.map(({ row }) => name(row))}${same[0]?.by}</div>${same[0]?.cells}</li>`,
  )}</ul>`;
}

function name({ key, field, finding }: KeyRow): Markup {
  const place = PLACES[field];
  return markup`<p><code class="name">${key}</code>${place && markup` <span class="place">${place}</span>`}${valueOf(finding?.value)}</p>`;
}

function writtenBy({ writer, writers, finding }: KeyRow): Markup {
  const managers = writers.join(', ');
  const adds = managers !== '' && managers.toLowerCase() !== writer.toLowerCase();
  return markup`<p class="muted">by ${writer}${adds && ` (as ${managers})`}${finding?.time && markup` <time>· ${shortTime(finding.time)}</time>`}</p>`;
}

function cellsOf(row: KeyRow, mode: Config['mode']): Markup {
  const { risk, finding } = row;
  if (finding && !needsAttention(row)) {
    return markup`<div class="muted both">${badge(finding.verdict)} ${finding.reason}</div>`;
  }
  const consequence = risk
    ? markup`<p>${effectBadge(risk.effect)} <span class="muted">${EVIDENCE[risk.basis]}</span></p><p>${risk.reason}</p>`
    : markup`<p class="muted">No risk is known. ${finding?.reaction}</p>`;
  return markup`<div>${consequence}</div><div>${guardsPart(finding, mode)}</div>`;
}

function guardsPart(finding: Finding | undefined, mode: Config['mode']): Markup {
  if (!finding) return markup`<p class="muted">The guard has no verdict on it, and leaves it.</p>`;
  const { verdict, reason, line, team, warning } = finding;
  return markup`<p>${badge(verdict)} <span class="outcome">${outcomeOf(finding, mode)}</span></p>
    <p class="muted">${reason}${line && ` See line ${line} of ${team ? "the team's allow.yaml" : 'the configuration'}.`}</p>
    ${warning && markup`<p class="notice"><b>Warning:</b> ${warning}</p>`}`;
}
