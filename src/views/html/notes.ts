import { markup } from './markup.ts';
import type { Report } from './model.ts';
import type { Section } from './parts.ts';

export function notesSection({ errors, notes }: Report): Section | undefined {
  if (errors.length + notes.length === 0) return undefined;
  const items = [
    ...errors.map((error) => markup`<li><b>Not read:</b> ${error}</li>`),
    ...notes.map((note) => markup`<li>${note}</li>`),
  ];
  return {
    id: 'notes',
    title: 'Notes',
    aside: 'What this report could not read, and what stops the guard from acting.',
    body: [markup`<ul class="notice">${items}</ul>`],
  };
}
