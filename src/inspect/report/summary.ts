import { shortList } from '../../text/phrases.ts';
import { MEANINGS, tally, toneOf, type Tone } from '../verdicts.ts';
import { markup, type Markup } from './markup.ts';
import { needsAttention, type Report, type Writer } from './model.ts';
import { addsTo, amount, badge, leftOut } from './parts.ts';

const MOST_WRITERS = 200;

export function headline({ objects, findings }: Report): string {
  if (objects.length === 0) return 'No objects were found';
  const having = (tone: Tone): number =>
    objects.filter((object) => object.findings.some((finding) => toneOf(finding) === tone)).length;
  const polluted = having('polluted');
  const of = `of ${amount(objects.length, 'object')}`;
  if (polluted > 0) return `${amount(polluted)} ${of} ${polluted === 1 ? 'is' : 'are'} polluted`;
  if (!findings.some(needsAttention)) return 'Nothing is polluted';
  const notable = having('notable');
  return `Nothing is polluted; ${amount(notable)} ${of} ${notable === 1 ? 'needs' : 'need'} a look`;
}

export function summary(report: Report): Markup {
  const { findings, changes, journals, notes } = report;
  const keys = (tone: Tone): string => amount(findings.filter((finding) => toneOf(finding) === tone).length);
  return markup`<section id="summary" aria-label="Summary">
    <dl class="tiles">
      ${tile('polluted', 'Polluted keys', keys('polluted'), 'A rule matches them')}
      ${tile('foreign', 'Keys to look at', keys('notable'), 'Foreign, stale or mistracked')}
      ${tile('allowed', 'Kept keys', keys('kept'), 'The guard leaves them alone')}
      ${tile('member', "Guard's changes", journals.size > 0 ? amount(changes.length) : '–', journals.size > 0 ? 'In its journal' : 'No journal was read')}
    </dl>
    ${notes.length > 0 && markup`<aside class="notes"><h2>What this report could not see</h2><ul>${notes.map((note) => markup`<li>${note}</li>`)}</ul></aside>`}
    ${findings.length > 0 && markup`<div class="pair">${byVerdict(report)}${byWriter(report)}</div>`}
  </section>`;
}

function tile(colour: string, label: string, figure: string, hint: string): Markup {
  return markup`<div class="card tile ${colour}"><dt>${label}</dt><dd class="figure">${figure}</dd><dd>${hint}</dd></div>`;
}

function byVerdict({ findings }: Report): Markup {
  const counts = tally(findings);
  let start = 0;
  const segments = counts.map(([verdict, keys]) => {
    const [x, width] = [start, (100 * keys) / findings.length];
    start += width;
    return markup`<rect class="${verdict}" x="${x.toFixed(2)}%" width="${width.toFixed(2)}%" height="100%"/>`;
  });
  const rows = counts.map(
    ([verdict, keys]) =>
      markup`<tr><th scope="row">${badge(verdict)}</th><td class="muted">${MEANINGS[verdict]}</td><td class="number">${amount(keys)}</td></tr>`,
  );
  return markup`<div class="card panel" id="verdicts">
    <h2>Keys by verdict</h2>
    <svg class="share" aria-hidden="true">${segments}</svg>
    <table>${rows}</table>
  </div>`;
}

function byWriter({ writers }: Report): Markup {
  return markup`<div class="card panel" id="writers">
    <h2>Objects by writer and verdict</h2>
    <div class="scroll" tabindex="0"><table>${writers.slice(0, MOST_WRITERS).map(writerRow)}</table></div>
    ${leftOut(writers.length, MOST_WRITERS, 'writer', 'The filter below offers them all.')}
  </div>`;
}

function writerRow({ name, tools, objects }: Writer, index: number): Markup {
  const buttons = [...objects].map(
    ([verdict, { size }]) =>
      markup`<button class="badge ${verdict}" data-show="${verdict}" data-by="${index}">${verdict} <b>${amount(size)}</b></button>`,
  );
  return markup`<tr>
    <th scope="row"><code>${name}</code> <span class="muted">${shortList(
      [...tools].filter((tool) => addsTo(name, tool)),
      2,
    )}</span></th>
    <td><div class="badges">${buttons}</div></td>
  </tr>`;
}
