import type { Finding } from '../findings.ts';
import { markup, type Content, type Markup } from './markup.ts';

export function amount(value: number, noun?: string): string {
  const digits = value.toLocaleString('en-US');
  return noun === undefined ? digits : `${digits} ${noun}${value === 1 ? '' : 's'}`;
}

export function section(id: string, title: string, aside: Content, body: Content): Markup {
  return markup`<section id="${id}" aria-labelledby="${id}-title">
    <div class="section-head"><h2 id="${id}-title">${title}</h2><p>${aside}</p></div>
    ${body}
  </section>`;
}

export function badge(verdict: Finding['verdict']): Markup {
  return markup`<span class="badge ${verdict}">${verdict}</span>`;
}

/** Whether a tool's name says more than its manager's. */
export function addsTo(writer: string, tool: string): boolean {
  return !writer.toLowerCase().includes(tool.toLowerCase());
}

export function empty(text: string): Markup {
  return markup`<p class="card empty">${text}</p>`;
}

/** Says so where a list was cut to keep the page small enough to attach. */
export function leftOut(total: number, most: number, noun: string, cure: string): Content {
  return (
    total > most && markup`<p class="left-out">Left out: ${amount(total - most, `more ${noun}`)}. ${cure}</p>`
  );
}
