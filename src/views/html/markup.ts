/** HTML that escapes what is put into it, and the small parts that every section uses. */
import type { Assessment, Finding } from '../../diagnosis/assessment.ts';
import type { Subject } from '../../objects/subject.ts';
import { printable, printableLines } from '../../text/escape.ts';
import { truncate } from '../../text/phrases.ts';
import { EFFECT_WORDS, STATUS_WORDS, VERDICT_MEANINGS } from '../model.ts';

/** Text that is HTML already. Anything else that is put into a template is escaped. */
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

export function markup(strings: TemplateStringsArray, ...contents: readonly Content[]): Markup {
  const parts = strings.map((part, index) => part.replace(/\n\s+/g, '\n') + render(contents[index]));
  return new Markup(parts.join(''));
}

function render(content: Content): string {
  if (content === undefined || content === false) return '';
  if (content instanceof Markup) return content.source;
  if (typeof content === 'object') return content.map(render).join('');
  return printableLines(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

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

export function verdictBadge(verdict: Finding['verdict']): Markup {
  return markup`<span class="badge ${verdict}" title="${VERDICT_MEANINGS[verdict]}">${verdict}</span>`;
}

/** The worst that is known of a key. */
export function badge({ risk, unknown, finding }: Assessment): Content {
  if (unknown) return markup`<span class="badge unknown">${STATUS_WORDS.unknown.label}</span>`;
  if (!risk) return finding && verdictBadge(finding.verdict);
  const { label, meaning } = EFFECT_WORDS[risk.effect];
  return markup`<span class="badge effect ${risk.effect}" title="${meaning}">${label}</span>`;
}

/** The namespace is always there: the same name often stands for a test and for production. */
export function objectName(subject: Subject): Markup {
  const place = subject.namespace ? `${namespaceOf(subject)}/` : `${namespaceOf(subject)} `;
  return markup`${place}<b>${subject.name}</b> <span class="muted">${subject.type.kind}</span>`;
}

export function objectLink({ id, subject }: { id: string; subject: Subject }): Markup {
  return markup`<a href="#${id}">${objectName(subject)}</a>`;
}

export function valueOf(value: string | undefined): Content {
  return value !== undefined && markup`<code class="value">${truncate(value, VALUE_LENGTH)}</code>`;
}

export function namespaceOf({ namespace }: { readonly namespace: string }): string {
  return printable(namespace) || '(no namespace)';
}
