import { isHash } from '../../objects/masks.ts';
import { groupBy } from 'es-toolkit';
import type { News, WatchSession } from '../../sources/watch/session.ts';
import { isUnknown, type Move } from '../../diagnosis/conflict/history.ts';
import { userName } from '../../diagnosis/conflict/story.ts';
import type { Write } from '../../diagnosis/conflict/write.ts';
import { fieldId } from '../../objects/diff.ts';
import type { CountedRound } from '../../diagnosis/conflict/detector.ts';
import { managerNames } from '../../diagnosis/wording.ts';
import { count, shortList, truncate } from '../../text/phrases.ts';
import { isoTime, SECOND, spellDuration } from '../../time.ts';
import { hanging, type Style, type Terminal } from './output.ts';
import { riskBlock } from './risks.ts';
import { groupRisks, groups, keyLabel, objectInNamespace } from '../model.ts';
import type { Fix, WithRisk } from '../../diagnosis/assessment.ts';

export interface Display extends Terminal {
  /** In a pipe, each change stays on one line, so that it can be searched for. */
  readonly wraps: boolean;
  readonly values: boolean;
  /** An audit log can span days. */
  readonly dates?: boolean;
}

const ROUNDS_IN_FULL = 3;
const VALUE_LENGTH = 80;
// Beyond this, conflicts that read the same are listed together.
const MOST_BLOCKS = 10;

export function newsLines(news: News, display: Display): string[] {
  const line = (text: string, style?: Style): string[] => {
    const lead = `${isoTime(news.time)
      .slice(display.dates ? 5 : 11, 19)
      .replace('T', ' ')}  `;
    return display.wraps ? hanging(lead, text, display, style) : [lead + display.paint(style, text)];
  };
  switch (news.type) {
    case 'note':
      return [];
    case 'conflict':
      return Object.values(groupBy(news.risks, ({ risk }) => risk.reason)).flatMap((risks) =>
        line(conflictText(risks), 'red'),
      );
    case 'recreated': {
      const { subject, total, lastWrite } = news;
      const cause = lastWrite
        ? `The last write, ${spellDuration(news.time - lastWrite.time)} before, changed ${lastWrite.key}${byline(lastWrite.by)}.`
        : 'No write was seen before it.';
      return isShown(total)
        ? line(`${objectInNamespace(subject)}: deleted and recreated${repeats(total)}. ${cause}`)
        : [];
    }
    case 'rounds': {
      const shown = news.rounds.filter((round) => isShown(totalOf(round)));
      const alike = groupBy(shown, ({ pattern, history }) => `${pattern} ${history.last?.type}`);
      return Object.values(alike).flatMap((group) => line(roundText(news.write, group, display.values)));
    }
  }
}

export function statusText(session: WatchSession): string {
  const { objects, changes, conflictCount } = session;
  return `${count(objects, 'object')}, ${count(changes, 'change')}, ${count(conflictCount, 'field')} in conflict`;
}

export function summaryLines(risks: readonly WithRisk[], headline: string, terminal: Terminal): string[] {
  const byObject = groups(risks, ({ subject }) => [objectInNamespace(subject)]).flatMap(groupRisks);
  const printed = new Set<Fix>();
  const blocks =
    byObject.length > MOST_BLOCKS
      ? groups(risks, likeness).map((group) => riskBlock(group, 'with-namespace', terminal))
      : byObject.map((group) => [
          terminal.paint('bold', objectInNamespace(group[0].subject)),
          ...riskBlock(group, undefined, terminal, printed),
        ]);
  const verdict =
    risks.length === 0 ? ' A conflict shows only while it happens; "scan" reads what is stored.' : '';
  const footer =
    byObject.length > MOST_BLOCKS
      ? 'Each "why" describes the first object. "-o json" has every one, with its commands.'
      : '';
  return [
    ...hanging('', headline + verdict, terminal),
    ...blocks.flatMap((block) => ['', ...block]),
    ...(footer ? ['', ...hanging('', footer, terminal)] : []),
  ];
}

function likeness({ key, risk }: WithRisk): unknown[] {
  return [risk.effect, fieldId(key), risk.owner, key.writers];
}

/** Repeats are folded: the first few, then the 10th, the 100th and so on. */
function isShown(total: number): boolean {
  return total <= ROUNDS_IN_FULL || Number.isInteger(Math.log10(total));
}

function totalOf({ history, pattern }: CountedRound): number {
  return history.counts[pattern] ?? 0;
}

function repeats(total: number): string {
  return total > 1 ? ` (${total} times so far)` : '';
}

function byline(managers: readonly string[]): string {
  return managers.length > 0 ? ` by ${managerNames(managers)}` : '';
}

function authorOf(move: Move): string {
  return move.user === undefined ? byline(move.by) : ` by ${userName(move)}`;
}

function moveText({ pattern, previous }: CountedRound, last: Move, keys: string, areMany: boolean): string {
  if (last.type === 'attempted')
    return `a write${authorOf(last)} ${pattern === 'refusal' ? 'was refused' : 'changed nothing'}, over ${keys}`;
  const answered = (what: string): string | undefined => {
    if (!previous || previous.type === 'recreated' || previous.type === 'attempted') return undefined;
    // A removal in kubectl's output has no time of its own, so a delay of 0 says nothing.
    const delay = last.at - previous.at >= SECOND ? `${spellDuration(last.at - previous.at)} ` : '';
    return `, ${delay}after ${what} ${areMany ? 'were' : 'was'} ${previous.type}${authorOf(previous)}`;
  };
  if (last.type === 'recreated')
    return `deleted and recreated${last.user === undefined ? '' : authorOf(last)}${answered(keys) ?? ` while it had ${keys}`}`;
  return `${keys} ${last.type}${authorOf(last)}${(pattern !== 'echo' && answered(areMany ? 'they' : 'it')) || ''}`;
}

function conflictText(risks: readonly WithRisk[]): string {
  const [first] = risks;
  return first
    ? `CONFLICT on ${objectInNamespace(first.subject)}, over ${shortList(
        risks.map(({ key }) => keyLabel(key)),
        3,
      )}. ${first.risk.reason}`
    : '';
}

function roundText({ before, changes }: Write, group: readonly CountedRound[], values: boolean): string {
  const [first] = group;
  const last = first?.history.last;
  if (!first || !last) return '';
  const keys = shortList(
    group.map(({ history: { field } }) => (isUnknown(field) ? 'an unknown key' : keyLabel(field))),
    3,
  );
  const what = moveText(first, last, keys, group.length > 1);
  const { was, is } =
    changes.find((each) =>
      [each.was, each.is].some((field) => field && fieldId(field) === fieldId(first.history.field)),
    ) ?? {};
  const show = (value?: string): string => {
    if (value === undefined) return 'absent';
    return isHash(value) ? '(hashed)' : JSON.stringify(truncate(value, VALUE_LENGTH));
  };
  return `${objectInNamespace(before)}: ${what}${last.rollout ? '; pods roll' : ''}${repeats(totalOf(first))}${values && (was ?? is) ? `: ${show(was?.value)} -> ${show(is?.value)}` : ''}`;
}
