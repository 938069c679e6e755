import { truncate } from '../../text/phrases.ts';
import type { Examined, Finding } from '../findings.ts';
import { tally } from '../verdicts.ts';
import { outcomeOf, shortTime, writersOf } from '../wording.ts';
import { markup, type Content, type Markup } from './markup.ts';
import { needsAttention, writerNames, type Report } from './model.ts';
import { addsTo, badge, empty, leftOut, section } from './parts.ts';

const MOST_OBJECTS = 1000;
const MOST_KEYS = 100;
export const VALUE_LENGTH = 500;

/** The filter knows a writer by its place in the list, since a name can hold any separator. */
export type WriterNumbers = (names: readonly string[]) => string;

export function writerNumbers({ writers }: Report): WriterNumbers {
  const numbers = new Map(writers.map(({ name }, index) => [name, index]));
  return (names) => names.flatMap((name) => numbers.get(name) ?? []).join(' ');
}

export function objectsSection(report: Report): Markup {
  const annotated = report.objects.filter(({ findings }) => findings.length > 0);
  if (annotated.length === 0) return section('objects', 'Objects', '', empty('No object has an annotation.'));
  const numbers = writerNumbers(report);
  return section('objects', 'Objects', markup`<output id="showing" aria-live="polite"></output>`, [
    filters(report),
    annotated.slice(0, MOST_OBJECTS).map((object) => card(object, report, numbers)),
    markup`<p class="card empty" id="no-match" hidden>No key matches the filter.</p>`,
    leftOut(
      annotated.length,
      MOST_OBJECTS,
      'object',
      'The summary counts them, and "scan --all" lists them.',
    ),
  ]);
}

/** Hidden until the script runs, since some ticket systems block scripts. */
function filters({ findings, writers }: Report): Markup {
  return markup`<div class="filters" id="filters" role="search" hidden>
    <input id="search" type="search" aria-label="Search" placeholder="Search names, keys and writers" autocomplete="off">
    <select id="verdict" aria-label="Verdict" autocomplete="off">
      ${findings.some(needsAttention) && markup`<option value="attention">Needing attention</option>`}
      <option value="">All verdicts</option>
      ${tally(findings).map(([verdict]) => markup`<option value="${verdict}">${verdict}</option>`)}
    </select>
    <select id="writer" aria-label="Writer" autocomplete="off">
      <option value="">All writers</option>
      ${writers.map(({ name }, index) => markup`<option value="${index}">${name}</option>`)}
    </select>
    <button id="show-all">Show all</button>
  </div>`;
}

function card({ subject, owner, findings }: Examined, report: Report, numbers: WriterNumbers): Markup {
  const namespace = report.severalNamespaces && subject.namespace;
  return markup`<article class="card object">
    <header>
      <h3><span class="muted">${subject.type.kind}/</span>${subject.name}${namespace && markup` <span class="muted">in ${namespace}</span>`}</h3>
      <p class="muted">Owner: ${owner ?? 'unknown'}</p>
    </header>
    <ul>${findings.slice(0, MOST_KEYS).map((finding) => keyRow(finding, report, numbers))}</ul>
    ${leftOut(findings.length, MOST_KEYS, 'key', '"explain" lists them.')}
  </article>`;
}

function keyRow(finding: Finding, { fixes, mode }: Report, numbers: WriterNumbers): Markup {
  const { key, value, verdict, tool, time, reason, line, reaction } = finding;
  const fix = fixes.get(finding)?.number;
  return markup`<li class="key" data-verdict="${verdict}" data-writers="${numbers(writerNames(finding))}"
      data-fix="${fix}" ${needsAttention(finding) && markup`data-attention`}>
    <div>${badge(verdict)}</div>
    <div class="searched">
      <code class="name">${key}</code> ${place(finding)}
      ${value !== undefined && markup`<code class="value">${truncate(value, VALUE_LENGTH)}</code>`}
      <p class="muted">by ${writersOf(finding)}${tool && addsTo(writersOf(finding), tool) && ` (${tool})`}${time && ` · ${shortTime(time)}`}</p>
    </div>
    <div>
      <p><span class="outcome">${outcomeOf(finding, mode)}${line && ` (configuration, line ${line})`}.</span> ${fix && markup`<a href="#remedy-${fix}">Remedy&nbsp;${fix}</a>`}</p>
      <p class="muted">${reason} ${reaction}</p>
    </div>
  </li>`;
}

function place({ label, location }: Finding): Content {
  const name = label ? 'label' : location === 'template' && 'pod template';
  return name && markup`<span class="place">${name}</span>`;
}
