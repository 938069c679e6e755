/** The top of the page: the headline, the worst causes, what is unknown, and what could not be read. */
import { groupBy, uniq, uniqBy } from 'es-toolkit';
import { EFFECTS, type Assessment } from '../../diagnosis/assessment.ts';
import { printable } from '../../text/escape.ts';
import { shortList } from '../../text/phrases.ts';
import { EFFECT_WORDS, HOW_TO_FIND_OUT, needsAttention, unknownByOperator } from '../model.ts';
import {
  amount,
  badge,
  effectBadge,
  markup,
  objectName,
  UNKNOWN_BADGE,
  type Content,
  type Markup,
  type Section,
} from './markup.ts';
import {
  countsOf,
  filterAddress,
  STATUSES,
  writerOf,
  type Filter,
  type ObjectRow,
  type Report,
  type Status,
} from './rows.ts';

const MOST_CAUSES = 4;
const NAMED_OBJECTS = 3;

/** One writer's keys, with one effect or verdict, on all the objects where that is so. */
interface Cause {
  readonly filter: Filter;
  readonly object: ObjectRow;
  readonly key: Assessment;
  readonly objects: readonly ObjectRow[];
}

export function headline({ objects }: Report): string {
  if (objects.length === 0) return 'No objects were found';
  const counts = countsOf(objects, 'status');
  const [atRisk, unknown, toLook] = [counts.get('risk'), counts.get('unknown'), counts.get('look')];
  const all = amount(objects.length, 'object');
  if (atRisk) return `${amount(atRisk)} of ${all} ${atRisk === 1 ? 'is' : 'are'} at risk`;
  if (unknown) return `The risk to ${amount(unknown)} of ${all} is unknown`;
  if (toLook)
    return `No known risk, but ${amount(toLook)} of ${all} ${toLook === 1 ? 'needs' : 'need'} a look`;
  return `No known risk in ${all}`;
}

export function summarySection(report: Report): Section | undefined {
  const causes = causesOf(report.objects);
  if (causes.length === 0) return undefined;
  const hidden = causes.length - MOST_CAUSES;
  const list = markup`<ol class="card causes">${causes.slice(0, MOST_CAUSES).map(cause)}</ol>`;
  return {
    id: 'summary',
    title: 'Start here',
    aside:
      hidden > 0 &&
      `The ${MOST_CAUSES} worst of ${amount(causes.length)} causes. The list of objects has them all.`,
    body: [tiles(report), list],
  };
}

/** In the order of their worst objects. */
function causesOf(objects: readonly ObjectRow[]): Cause[] {
  // A busy cluster has many foreign keys, which would only distract from a risk.
  const calm = objects[0]?.status !== 'risk';
  const isCause = (key: Assessment): boolean =>
    needsAttention(key) && (calm || key.finding?.verdict !== 'foreign');
  const keys = objects.flatMap((object) =>
    object.keys
      .filter((key) => (object.status === 'risk' ? key.risk : isCause(key)))
      .map((key) => ({ object, key, filter: filterFor(object, key) })),
  );
  return Object.values(groupBy(keys, ({ filter }) => filterAddress(filter)))
    .flatMap((same) => (same[0] ? { ...same[0], objects: uniq(same.map(({ object }) => object)) } : []))
    .sort((one, other) => severity(one.key) - severity(other.key));
}

function severity({ risk }: Assessment): number {
  return risk ? EFFECTS.indexOf(risk.effect) : EFFECTS.length;
}

function filterFor({ status }: ObjectRow, key: Assessment): Filter {
  const { risk, finding } = key;
  const writer = printable(writerOf(key));
  return risk ? { status: risk.effect, writer } : { status, writer, verdict: finding?.verdict };
}

function cause({ filter, object, key, objects }: Cause): Markup {
  const { risk, unknown, finding } = key;
  const writer = writerOf(key);
  const link = (each: ObjectRow): Markup =>
    markup`<li><a href="#${each.id}">${objectName(each.subject)}</a></li>`;
  const keys = uniqBy(
    object.keys.filter(
      (each) => writerOf(each) === writer && each.risk?.effect === risk?.effect && needsAttention(each),
    ),
    (each) => each.key.key,
  );
  const all =
    objects.length > NAMED_OBJECTS &&
    markup`<li><a class="scripted" href="${filterAddress(filter)}">All ${amount(objects.length, 'object')}</a><noscript>${amount(objects.length, 'object')} in all</noscript></li>`;
  return markup`<li class="cause ${risk?.effect}">
    <div>
      <p>${risk ? effectBadge(risk.effect) : unknown ? UNKNOWN_BADGE : finding && badge(finding.verdict)}</p>
      <ul>${objects.slice(0, NAMED_OBJECTS).map(link)}${all}</ul>
    </div>
    <div>
      <h3>Written by <b>${writer}</b></h3>
      <p><code>${shortList(
        keys.map((each) => each.key.key),
        1,
      )}</code></p>
      <p class="muted">${risk?.reason ?? finding?.reason}</p>
    </div>
    <div>
      <h3>First step${objects.length > 1 && ` for ${object.subject.name}`}</h3>
      <p>${key.fixes().find(({ does }) => does !== 'declines')?.text ?? 'Find out whether anything needs the key.'}</p>
      <p><a href="#${object.id}">See the whole fix</a></p>
    </div>
  </li>`;
}

const TILE_HINTS: Record<Status, string> = {
  risk: 'A key or a conflict does harm.',
  unknown: 'Nothing says what the operator does about a key.',
  look: 'A key is reported, with no known risk.',
  fine: 'No known risk, and no key is reported.',
};

/** Each figure is the number of rows that its link shows. Each object is in one tile. */
function tiles({ objects }: Report): Markup {
  const [statuses, verdicts] = [countsOf(objects, 'status'), countsOf(objects, 'verdict')];
  const link = (
    style: string,
    filter: Filter,
    figure: number | undefined,
    label: string,
    hint: string,
  ): Content =>
    figure &&
    markup`<li><a class="${style}" href="${filterAddress(filter)}" title="${hint}"><b>${amount(figure)}</b> ${label}</a></li>`;
  const among = [
    ...EFFECTS.map((status) =>
      link('', { status }, statuses.get(status), EFFECT_WORDS[status].label, EFFECT_WORDS[status].meaning),
    ),
    link(
      '',
      { verdict: 'polluted' },
      verdicts.get('polluted'),
      'Polluted',
      'A rule of the guard matches a key.',
    ),
  ].filter(Boolean);
  return markup`<ul class="tiles" aria-label="Numbers of objects">
    ${(Object.keys(STATUSES) as Status[]).map((status) => link(`card tile ${status}`, { status }, statuses.get(status), STATUSES[status], TILE_HINTS[status]))}
  </ul>
  ${among.length > 0 && markup`<ul class="among muted"><li>Among them, where an object can count twice:</li>${among}</ul>`}`;
}

export function unknownSection({ objects }: Report): Section | undefined {
  const operators = unknownByOperator(objects.flatMap(({ keys }) => keys));
  if (operators.length === 0) return undefined;
  return {
    id: 'unknown',
    title: 'Unknown',
    aside: `Nothing says what these operators do about a third party's key. ${HOW_TO_FIND_OUT}`,
    body: [markup`<ul class="notice">${operators.map(({ text }) => markup`<li>${text}</li>`)}</ul>`],
  };
}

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
