import { isHash } from '../../objects/masks.ts';
import type { News, WatchSession } from '../../sources/watch/session.ts';
import { isUnknown, type Move } from '../../diagnosis/conflict/history.ts';
import { userName } from '../../diagnosis/conflict/story.ts';
import type { Write } from '../../diagnosis/conflict/write.ts';
import { fieldId, type Field } from '../../objects/diff.ts';
import type { CountedRound } from '../../diagnosis/conflict/detector.ts';
import { managerNames } from '../../diagnosis/wording.ts';
import { count, truncate } from '../../text/phrases.ts';
import { isoTime, SECOND, spellDuration } from '../../time.ts';
import { BLANK, layOut, led, styled, verbatim, type Terminal, type Text } from './output.ts';
import { riskText } from './risks.ts';
import { groupRisks, groups, keyList, objectInNamespace, type Group } from '../model.ts';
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
const MOST_KEYS = 3;
// Beyond this, conflicts that read the same are listed together.
const MOST_BLOCKS = 10;

export function newsLines(news: News, display: Display): string[] {
  const style = news.type === 'conflict' ? 'red' : undefined;
  const text = sentencesOf(news, display.values).map((sentence) => {
    const time = isoTime(news.time).replace('T', ' ');
    const lead = `${time.slice(display.dates ? 5 : 11, 19)}  `;
    return display.wraps ? led(lead, sentence, style) : verbatim(sentence, style, lead);
  });
  return layOut(text, display);
}

function sentencesOf(news: News, values: boolean): string[] {
  switch (news.type) {
    case 'note':
      return [];
    case 'conflict':
      return groups(news.risks, ({ risk }) => [risk.reason]).map(conflictText);
    case 'recreated': {
      const { subject, total, lastWrite } = news;
      if (!isShown(total)) return [];
      const cause = lastWrite
        ? `The last write, ${spellDuration(news.time - lastWrite.time)} before, changed ${lastWrite.key}${byline(lastWrite.by)}.`
        : 'No write was seen before it.';
      return [`${objectInNamespace(subject)}: deleted and recreated${repeats(total)}. ${cause}`];
    }
    case 'rounds': {
      const shown = news.rounds.filter((round) => isShown(totalOf(round)));
      const alike = groups(shown, ({ pattern, history, previous }) => [
        pattern,
        history.last?.type,
        previous?.by,
      ]);
      return alike.map((group) => roundText(news.write, group, values));
    }
  }
}

export function statusText(session: WatchSession): string {
  const { objects, changes, conflictCount } = session;
  return `${count(objects, 'object')}, ${count(changes, 'change')}, ${count(conflictCount, 'field')} at risk`;
}

export function summaryLines(risks: readonly WithRisk[], headline: string, terminal: Terminal): string[] {
  const hint =
    risks.length === 0
      ? ' Tools that undo each other show only while they do; "scan" reads what is stored.'
      : '';
  const byObject = groups(risks, ({ subject }) => [objectInNamespace(subject)]).flatMap(groupRisks);
  const blocks = byObject.length > MOST_BLOCKS ? inBrief(risks) : inFull(byObject);
  return layOut([headline + hint, BLANK, blocks], terminal);
}

function inFull(byObject: readonly Group<WithRisk>[]): Text {
  const printed = new Set<Fix>();
  return byObject.map((group) => [
    styled('bold', objectInNamespace(group[0].subject)),
    riskText(group, { printed }),
  ]);
}

function inBrief(risks: readonly WithRisk[]): Text {
  const alike = groups(risks, ({ key, risk }) => [risk.effect, fieldId(key), risk.owner, key.writers]);
  return [
    alike.map((group) => riskText(group, { nameOf: objectInNamespace })),
    'Each "why" describes the first object. "-o json" has every one, with its commands.',
  ];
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

function conflictText(risks: Group<WithRisk>): string {
  const [{ subject, risk }] = risks;
  const keys = risks.map(({ key }) => key);
  return `RISK on ${objectInNamespace(subject)}, over ${keyList(keys, MOST_KEYS)}. ${risk.reason}`;
}

function roundText({ before, changes }: Write, group: Group<CountedRound>, values: boolean): string {
  const [first] = group;
  const { last, field } = first.history;
  if (!last) return '';
  const fields = group.map(({ history }) => history.field);
  const keys = isUnknown(field) ? 'an unknown key' : keyList(fields, MOST_KEYS);
  const what = moveText(first, last, keys, group.length > 1);
  const isThis = (side?: Field): boolean => side !== undefined && fieldId(side) === fieldId(field);
  const { was, is } = changes.find((each) => isThis(each.was) || isThis(each.is)) ?? {};
  const show = (value?: string): string => {
    if (value === undefined) return 'absent';
    return isHash(value) ? '(hashed)' : JSON.stringify(truncate(value, VALUE_LENGTH));
  };
  return `${objectInNamespace(before)}: ${what}${last.rollout ? '; pods roll' : ''}${repeats(totalOf(first))}${values && (was ?? is) ? `: ${show(was?.value)} -> ${show(is?.value)}` : ''}`;
}
