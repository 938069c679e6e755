import { uniq } from 'es-toolkit';
import { shortList } from '../../text/phrases.ts';
import { WITHHELD } from '../wording.ts';
import type { Filter } from './addresses.ts';
import { countsOf, FACETS, traitsAttribute } from './facets.ts';
import { fix } from './fix.ts';
import { keyTable } from './keys.ts';
import { markup, type Markup } from './markup.ts';
import { needsAttention, type ObjectRow, type Report } from './model.ts';
import { amount, badge, effectBadge, objectName, VALUE_LENGTH, type Section } from './parts.ts';

const OPEN_AT_FIRST = 2;

export function objectsSection(report: Report): Section | undefined {
  if (report.objects.length === 0) return undefined;
  return { id: 'objects', title: 'Objects', aside: 'The worst comes first.', body: body(report) };
}

function* body(report: Report): Generator<Markup> {
  yield markup`${filters(report)}<div id="rows" class="card">`;
  for (const [index, object] of report.objects.entries()) {
    yield row(object, report, index < OPEN_AT_FIRST && object.status !== 'fine');
  }
  yield markup`</div><button id="more" class="scripted" hidden></button>`;
}

function filters({ objects }: Report): Markup {
  const selects = Object.entries(FACETS).map(([facet, { label, all, named }]) => {
    const counts = countsOf(objects, facet as keyof Filter);
    const values = named
      ? Object.keys(named).filter((value) => counts.has(value))
      : [...counts.keys()].sort();
    return markup`<select name="${facet}" aria-label="${label}" autocomplete="off">
      <option value="">${all}</option>
      ${values.map((value) => markup`<option value="${value}">${named?.[value] ?? value}</option>`)}
    </select>`;
  });
  return markup`<div id="filters" class="scripted" role="search">
      <input name="search" type="search" aria-label="Search" placeholder="Search names, keys and tools" autocomplete="off">
      ${selects}
    </div>
    <p id="state" class="scripted">
      <output id="showing">${amount(objects.length, 'object')}</output>
      <a id="beyond" href="#objects" hidden></a>
      <a id="clear" href="#objects?" hidden>Clear filters</a>
    </p>`;
}

function row(object: ObjectRow, { enforced }: Report, open: boolean): Markup {
  const { id, subject, owner, status, keys } = object;
  // Where no guard is known to run, an action is what one would do.
  const wording = enforced.has(subject.namespace) ? 'enforce' : 'audit';
  const kept = keys.filter((key) => !needsAttention(key));
  return markup`<details class="object ${status}" data-traits="${traitsAttribute(object)}" data-words="${wordsOf(object)}"${open && markup` open`}>
    <summary id="${id}"><span class="badges">${badges(object)}</span><span class="title">${objectName(subject)}</span><span class="muted">${gist(object)}</span></summary>
    <div class="body">
      <p class="about muted"><span>Owner: ${owner ?? 'unknown'}</span><a href="#${id}">Link to this object</a></p>
      ${keyTable(keys.filter(needsAttention), wording)}
      ${fix(object)}
      ${kept.length > 0 && markup`<h3 class="kept">Keys that the guard keeps, with no known risk</h3>`}
      ${keyTable(kept, wording)}
    </div>
  </details>`;
}

function badges({ status, keys }: ObjectRow): Markup[] {
  const effects = uniq(keys.flatMap(({ risk }) => risk?.effect ?? []));
  const verdict = keys[0]?.finding?.verdict;
  if (status === 'look' && verdict) return [badge(verdict)];
  return status === 'risk' ? effects.map(effectBadge) : [markup`<span class="muted">No known risk</span>`];
}

function gist({ keys }: ObjectRow): string {
  const pressing = keys.filter(needsAttention);
  if (pressing.length === 0) return keys.length > 0 ? `${amount(keys.length, 'key')} kept` : 'No annotations';
  const withheld = pressing.find(({ finding }) => finding?.withheld)?.finding?.withheld;
  const what = pressing.length === 1 ? pressing[0]?.key : amount(pressing.length, 'key');
  const writers = shortList(uniq(pressing.map(({ writer }) => writer)), 2);
  return [
    `${what} from ${writers}`,
    ...(withheld ? [`The guard does not act: ${WITHHELD[withheld]}`] : []),
    ...(pressing.some(({ finding }) => finding?.warning) ? ['Warning: a removal would do harm'] : []),
  ].join('. ');
}

/** What a search looks at. The sentences stay out, since most rows share their words. */
function wordsOf({ subject: { namespace, type, name }, owner = '', keys }: ObjectRow): string {
  const ofKeys = keys.flatMap(({ key, writer, writers, risk, finding }) => [
    key,
    writer,
    ...writers,
    risk?.effect ?? '',
    finding?.verdict ?? '',
    finding?.value?.slice(0, VALUE_LENGTH) ?? '',
  ]);
  const names = [`${namespace}/${name}`, `${namespace}/${type.kind}/${name}`];
  return uniq([...names, owner, ...ofKeys])
    .join(' ')
    .toLowerCase();
}
