import { createHash } from 'node:crypto';
import { shortTime } from '../model.ts';
import { journalSection } from './journal.ts';
import { amount, Markup, markup, type Section } from './markup.ts';
import { toReport, type Report, type ReportInput } from './rows.ts';
import { objectsSection } from './objects.ts';
import { STYLES } from './styles.ts';
import { headline, notesSection, summarySection, unknownSection } from './summary.ts';
import { timelinesSection } from './timelines.ts';

/** In the page's order. One that has nothing to show is left out. */
const SECTIONS = [
  summarySection,
  unknownSection,
  notesSection,
  timelinesSection,
  objectsSection,
  journalSection,
];

const SHIELD = 'M12 1 3 4.5V11c0 5.5 3.7 10.2 9 12 5.3-1.8 9-6.5 9-12V4.5Zm-4 7.5h8v2H8Zm0 4h5v2H8Z';

/** One HTML file that loads nothing, in pieces. Its policy lets only its own style and script run. */
export function* reportPage(input: ReportInput, script: string): Generator<string> {
  const report = toReport(input);
  const sections = SECTIONS.flatMap((section) => section(report) ?? []);
  const policy = `default-src 'none'; style-src ${hashOf(STYLES)}; script-src ${hashOf(script)}; base-uri 'none'; form-action 'none'`;
  yield markup`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Annotations in ${report.origin}</title>
      <style>${new Markup(STYLES)}</style>
      <script>${new Markup(script)}</script>
    </head>
    <body>
      ${masthead(report, sections)}
      <main class="wide">`.source;
  for (const { id, title, aside, body } of sections) {
    yield markup`<section id="${id}" aria-labelledby="${id}-title" tabindex="-1">
      <div class="section-head"><h2 id="${id}-title">${title}</h2><p class="muted">${aside}</p></div>`.source;
    for (const piece of body) yield piece.source;
    yield '</section>\n';
  }
  yield markup`</main>
      <footer class="wide muted">
        Made by annotation-guard ${report.version}, which only read the objects, and runs none of these commands.
        A risk is harm that a key or a field does. A verdict is what the policy decides about a key.
        Writers are the field managers in managedFields. Each chooses its own name.
        A key's time is its writer's last change to the object, so the key may be older.
      </footer>
    </body>
    </html>
  `.source;
}

function hashOf(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}

function masthead(report: Report, sections: readonly Section[]): Markup {
  const { origin, kinds, configuration, values, time, errors } = report;
  const facts = {
    Source: origin,
    ...(kinds && { Kinds: kinds.join(', ') }),
    Made: shortTime(time),
    Configuration: configuration,
    'Annotation values': values ? 'included' : 'left out',
  };
  return markup`<header class="masthead"><div class="wide">
    <div class="brand">
      <svg viewBox="0 0 24 24" aria-hidden="true"><path fill-rule="evenodd" d="${SHIELD}"/></svg>
      annotation-guard
      <nav>${sections.slice(1).map(({ id, title }) => markup`<a href="#${id}">${title}</a>`)}</nav>
    </div>
    <h1>${headline(report)}</h1>
    <dl class="facts">${Object.entries(facts).map(([name, fact]) => markup`<div><dt>${name}</dt> <dd>${fact}</dd></div>`)}</dl>
    ${errors.length > 0 && markup`<p class="notice"><b>This report is incomplete.</b> <a href="#notes">${amount(errors.length, 'file')} could not be read.</a></p>`}
  </div></header>`;
}
