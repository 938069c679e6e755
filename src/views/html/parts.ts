import type { Subject } from '../../objects/subject.ts';
import { EFFECT_MEANINGS, type Effect } from '../../diagnosis/risk.ts';
import { truncate } from '../../text/phrases.ts';
import type { Finding } from '../../sources/findings.ts';
import { MEANINGS } from '../../sources/verdicts.ts';
import { EFFECT_LABELS, namespaceOf } from './facets.ts';
import { markup, type Content, type Markup } from './markup.ts';

export const VALUE_LENGTH = 500;

/** A part of the page, with its own address and a link in the page's head. */
export interface Section {
  readonly id: string;
  readonly title: string;
  readonly aside?: Content;
  /** In pieces, since a large page does not fit in one string. */
  readonly body: Iterable<Markup>;
}

export function amount(value: number, noun?: string): string {
  const digits = value.toLocaleString('en-US');
  return noun === undefined ? digits : `${digits} ${noun}${value === 1 ? '' : 's'}`;
}

export function badge(verdict: Finding['verdict']): Markup {
  return markup`<span class="badge ${verdict}" title="${MEANINGS[verdict]}">${verdict}</span>`;
}

export function effectBadge(effect: Effect): Markup {
  return markup`<span class="badge effect ${effect}" title="${EFFECT_MEANINGS[effect]}">${EFFECT_LABELS[effect]}</span>`;
}

/** The namespace is always there: the same name often stands for a test and for production. */
export function objectName(subject: Subject): Markup {
  const place = subject.namespace ? `${namespaceOf(subject)}/` : `${namespaceOf(subject)} `;
  return markup`${place}<b>${subject.name}</b> <span class="muted">${subject.type.kind}</span>`;
}

export function valueOf(value: string | undefined): Content {
  return value !== undefined && markup`<code class="value">${truncate(value, VALUE_LENGTH)}</code>`;
}
