/** The top of the page: the headline, the worst causes, what is unknown, and what could not be read. */
import { uniq } from 'es-toolkit';
import { EFFECTS, type Assessment } from '../../diagnosis/assessment.ts';
import { printable } from '../../text/escape.ts';
import { shortList } from '../../text/phrases.ts';
import {
  bestOf,
  EFFECT_WORDS,
  groups,
  HOW_TO_FIND_OUT,
  needsAttention,
  STATUS_WORDS,
  unknownByOperator,
  unknownTitle,
  worstKeyFirst,
  type Group,
  type Words,
} from '../model.ts';
import { amount, badge, markup, objectLink, type Content, type Markup, type Section } from './markup.ts';
import { countOf, filterAddress, writerOf, type Filter, type ObjectRow, type Report } from './rows.ts';

const MOST_CAUSES = 4;
const NAMED_OBJECTS = 3;
const POLLUTED: Words = { label: 'Polluted', meaning: 'A rule of the guard matches a key.' };

/** One writer's keys, with one effect or verdict, on all the objects where that is so. */
type Cause = Group<{ readonly object: ObjectRow; readonly key: Assessment }>;

export function headline({ objects }: Report): string {
  const status = objects[0]?.status;
  if (!status) return 'No objects were found';
  const figure = countOf(objects, { status });
  const some = `${amount(figure)} of ${amount(objects.length, 'object')}`;
  return {
    risk: `${some} ${figure === 1 ? 'is' : 'are'} at risk`,
    unknown: `The risk to ${some} is unknown`,
    mild: `Only mild drift was found, on ${some}`,
    look: `No known risk, but ${some} ${figure === 1 ? 'needs' : 'need'} a look`,
    fine: `No known risk in ${amount(objects.length, 'object')}`,
  }[status];
}

export function summarySection(report: Report): Section | undefined {
  const causes = causesOf(report.objects);
  if (causes.length === 0) return undefined;
  const worst = causes.slice(0, MOST_CAUSES).map((same) => cause(same, report));
  return {
    id: 'summary',
    title: 'Start here',
    aside:
      causes.length > MOST_CAUSES &&
      `The ${MOST_CAUSES} worst of ${amount(causes.length)} causes. The list of objects has them all.`,
    body: [tiles(report), markup`<ol class="card causes">${worst}</ol>`],
  };
}

/** The worst comes first. */
function causesOf(objects: readonly ObjectRow[]): Cause[] {
  // A busy cluster has many foreign keys, which would only distract from a risk.
  const calm = objects[0]?.status !== 'risk';
  const isCause = (key: Assessment): boolean =>
    needsAttention(key) && (calm || key.finding?.verdict !== 'foreign');
  const keys = objects.flatMap((object) =>
    object.keys
      .filter((key) => (object.status === 'risk' ? key.risk : isCause(key)))
      .map((key) => ({ object, key })),
  );
  keys.sort((one, other) => worstKeyFirst(one.key, other.key));
  return groups(keys, (each) => [filterAddress(filterFor(each))]);
}

function filterFor({ object, key }: Cause[0]): Filter {
  const writer = printable(writerOf(key));
  if (key.risk) return { status: key.risk.effect, writer };
  return { status: object.status, writer, ...(key.finding && { verdict: key.finding.verdict }) };
}

function cause(same: Cause, report: Report): Markup {
  const [{ object, key }] = same;
  const objects = uniq(same.map((each) => each.object));
  const keys = uniq(same.filter((each) => each.object === object).map((each) => each.key.key.key));
  const filter = filterFor(same[0]);
  const total = amount(countOf(report.objects, filter), 'object');
  const all =
    objects.length > NAMED_OBJECTS &&
    markup`<li><a class="scripted" href="${filterAddress(filter)}">All ${total}</a><noscript>${total} in all</noscript></li>`;
  return markup`<li class="cause ${key.risk?.effect}">
    <div>
      <p>${badge(key)}</p>
      <ul>${objects.slice(0, NAMED_OBJECTS).map((each) => markup`<li>${objectLink(each)}</li>`)}${all}</ul>
    </div>
    <div>
      <h3>Written by <b>${writerOf(key)}</b></h3>
      <p><code>${shortList(keys, 1)}</code></p>
      <p class="muted">${key.risk?.reason ?? key.finding?.reason}</p>
    </div>
    <div>
      <h3>First step${objects.length > 1 && ` for ${object.subject.name}`}</h3>
      <p>${bestOf(key.fixes())?.text ?? 'Find out whether anything needs the key.'}</p>
      <p><a href="#${object.id}">See the whole fix</a></p>
    </div>
  </li>`;
}

/** Each figure is the number of rows that its link shows. Each object is in one tile. */
function tiles({ objects }: Report): Markup {
  const link = (filter: Filter, { label, meaning }: Words, style = ''): Content => {
    const figure = countOf(objects, filter);
    return (
      figure > 0 &&
      markup`<li><a class="${style}" href="${filterAddress(filter)}" title="${meaning}"><b>${amount(figure)}</b> ${label}</a></li>`
    );
  };
  const statuses = Object.entries(STATUS_WORDS).map(([status, words]) =>
    link({ status }, words, `card tile ${status}`),
  );
  const effects = EFFECTS.map((status) => link({ status }, EFFECT_WORDS[status]));
  const among = [...effects, link({ verdict: 'polluted' }, POLLUTED)].filter(Boolean);
  return markup`<ul class="tiles" aria-label="Numbers of objects">${statuses}</ul>
    ${among.length > 0 && markup`<ul class="among muted"><li>Among them, where an object can count twice:</li>${among}</ul>`}`;
}

export function unknownSection({ objects }: Report): Section | undefined {
  const operators = unknownByOperator(objects.flatMap(({ keys }) => keys));
  if (operators.length === 0) return undefined;
  return {
    id: 'unknown',
    title: 'Unknown',
    aside: `Nothing says what these operators do about a third party's key. ${HOW_TO_FIND_OUT}`,
    body: [notices(operators.map(unknownTitle))],
  };
}

export function notesSection({ errors, notes }: Report): Section | undefined {
  if (errors.length + notes.length === 0) return undefined;
  return {
    id: 'notes',
    title: 'Notes',
    aside: 'What this report could not read, and what stops the guard from acting.',
    body: [notices([...errors.map((error) => markup`<b>Not read:</b> ${error}`), ...notes])],
  };
}

function notices(items: readonly Content[]): Markup {
  return markup`<ul class="notice">${items.map((item) => markup`<li>${item}</li>`)}</ul>`;
}
