import { printableLines } from '../../text/escape.ts';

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
