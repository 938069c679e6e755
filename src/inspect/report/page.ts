import { createHash } from 'node:crypto';
import { shortTime } from '../wording.ts';
import { Markup, markup } from './markup.ts';
import { toReport, type Report, type ReportInput } from './model.ts';
import { objectsSection } from './objects.ts';
import { remediesSection } from './remedies.ts';
import { SCRIPT } from './script.ts';
import { STYLES } from './styles.ts';
import { headline, summary } from './summary.ts';
import { timelineSection } from './timeline.ts';

const SHIELD = 'M12 1 3 4.5V11c0 5.5 3.7 10.2 9 12 5.3-1.8 9-6.5 9-12V4.5Zm-4 7.5h8v2H8Zm0 4h5v2H8Z';

/** One HTML file that loads nothing. Its policy lets only its own style and script run. */
export function reportPage(input: ReportInput): string {
  const report = toReport(input);
  const policy = `default-src 'none'; style-src ${hashOf(STYLES)}; script-src ${hashOf(SCRIPT)}; base-uri 'none'; form-action 'none'`;
  return markup`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Annotations in ${report.origin}</title>
      <style>${new Markup(STYLES)}</style>
    </head>
    <body>
      ${masthead(report)}
      <main class="wide">
        ${summary(report)}
        ${objectsSection(report)}
        ${remediesSection(report)}
        ${timelineSection(report)}
      </main>
      <footer class="wide muted">
        Made by annotation-guard ${report.version}, which changed nothing to make it.
        Writers are the field managers in managedFields, and name themselves.
        A key's time is its writer's last change to the object, so the key may be older.
      </footer>
      <script>${new Markup(SCRIPT)}</script>
    </body>
    </html>
  `.source;
}

function hashOf(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}

function masthead(report: Report): Markup {
  const facts = {
    Source: report.origin,
    Configuration: report.configuration,
    Mode: report.mode,
    'Annotation values': report.values ? 'included' : 'left out',
    Made: shortTime(report.time),
  };
  return markup`<header class="masthead"><div class="wide">
    <div class="brand">
      <svg viewBox="0 0 24 24" aria-hidden="true"><path fill-rule="evenodd" d="${SHIELD}"/></svg>
      annotation-guard
      <nav><a href="#objects">Objects</a><a href="#remedies">Remedies</a><a href="#timeline">Timeline</a></nav>
    </div>
    <h1>${headline(report)}</h1>
    <dl class="facts">${Object.entries(facts).map(([name, fact]) => markup`<div><dt>${name}</dt><dd>${fact}</dd></div>`)}</dl>
  </div></header>`;
}
