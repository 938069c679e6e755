/** How assessments are ranked, grouped and worded. The terminal and the page both draw from this. */
import { uniq } from 'es-toolkit';
import type { Config } from '../config/schema.ts';
import {
  worstFirst,
  type Assessment,
  type Basis,
  type Effect,
  type Finding,
  type Fix,
  type WithRisk,
} from '../diagnosis/assessment.ts';
import { isNeeded } from '../diagnosis/foreign.ts';
import { leading } from '../diagnosis/wording.ts';
import { mapOf, type Field } from '../objects/diff.ts';
import { objectLabel, type Key, type Subject } from '../objects/subject.ts';
import type { Examined } from '../sources/examine.ts';
import { count, shortList } from '../text/phrases.ts';

export interface Words {
  readonly label: string;
  readonly meaning: string;
}

/** Each key has one of these, and an object has that of its worst key. The worst comes first. */
export const STATUS_WORDS = {
  risk: { label: 'At risk', meaning: 'A key or a field does harm.' },
  unknown: {
    label: 'Risk unknown',
    meaning: 'Nothing says who wrote a key, or what the operator does about it.',
  },
  mild: { label: 'Mild drift', meaning: 'A manifest sets a field that the API server does not store.' },
  look: { label: 'Needs a look', meaning: 'A key is reported, with no known risk.' },
  fine: { label: 'Nothing to do', meaning: 'No known risk, and no key is reported.' },
} satisfies Record<string, Words>;

export type Status = keyof typeof STATUS_WORDS;
const STATUSES = Object.keys(STATUS_WORDS) as Status[];

/** The most pressing comes first. */
export const VERDICT_MEANINGS: Record<Finding['verdict'], string> = {
  polluted: 'A rule matches it.',
  stale: 'The owning resource no longer declares it.',
  mistracked: "It ties the object to a deployer's application by mistake.",
  foreign: 'No owner wrote it, and no rule or allow entry matches.',
  unattributed: 'No writer is known.',
  member: 'A rule matches it, but the rule excludes this object.',
  allowed: 'The configuration or an exemption allows it.',
  'load-bearing': 'A known tool needs it.',
  declared: "It is in the object's manifest.",
  owner: "The object's owner wrote it.",
  protected: 'No rule removes it.',
};

export const VERDICTS = Object.keys(VERDICT_MEANINGS) as Finding['verdict'][];

export const EFFECT_WORDS: Record<Effect, Words> = {
  recreate: { label: 'Recreation', meaning: 'The object is deleted and recreated.' },
  restart: { label: 'Pod restarts', meaning: 'Pods restart.' },
  lost: { label: 'Loss', meaning: 'A key that something needs, or a volume, is deleted.' },
  fight: { label: 'Fight', meaning: 'Two writers undo each other.' },
  conflict: { label: 'Failed write', meaning: 'A server-side apply fails, or an update is refused.' },
  stale: { label: 'Stale key', meaning: 'A copied key stays after its source is gone.' },
  drift: { label: 'Drift', meaning: 'A deployer shows a difference, or reverts it.' },
};

export const BASIS_WORDS: Record<Basis, string> = {
  observed: 'it has happened',
  known: 'known behaviour',
  inferred: 'inferred from general signs',
};

export const WITHHELD: Record<NonNullable<Finding['withheld']>, string> = {
  audit: 'it is in audit mode',
  blind: 'it cannot read its own ConfigMaps',
  paused: 'it is paused',
  suspended: 'it is suspended',
  terminating: 'the object is being deleted',
  'unlisted-stopped': '"unlisted" removals have stopped',
  standby: 'another replica is the leader',
  hold: 'it is waiting after a fight',
};

export const PLACES: Record<ReturnType<typeof mapOf>, string | undefined> = {
  annotations: undefined,
  labels: 'label',
  'template.annotations': 'pod template',
  'template.labels': 'pod template label',
  other: undefined,
};

export const HOW_TO_FIND_OUT =
  'To find out, run "annotation-guard probe" on a test instance, which prints an entry for "tools" in the configuration. Or run "annotation-guard watch" while the operator syncs, scales or upgrades.';

/** `text` stands for the key's name, such as a list of keys in the same place. */
export function keyLabel(key: Field, text = key.key): string {
  const place = PLACES[mapOf(key)];
  return place ? `${text} (${place})` : text;
}

export function keyList(keys: readonly Field[], most = 10): string {
  return shortList(uniq(keys.map((key) => keyLabel(key))), most);
}

export function subjectsOf(assessments: readonly Assessment[]): Subject[] {
  return uniq(assessments.map(({ subject }) => subject));
}

/** "3 keys on 2 objects". */
export function countOnObjects(assessments: readonly Assessment[], noun: string): string {
  return `${count(assessments.length, noun)} on ${count(subjectsOf(assessments).length, 'object')}`;
}

export function objectInNamespace(subject: Subject): string {
  return objectLabel(subject) + (subject.namespace && ` in ${subject.namespace}`);
}

export function writersOf({ writers }: Pick<Field, 'writers'>): string {
  return writers.join(', ') || 'unknown';
}

/** Whether the guard's controller knows nothing of this verdict. */
export function isLeftToUser({ verdict }: Finding): boolean {
  return verdict === 'stale' || verdict === 'mistracked';
}

export function outcomeOf(finding: Finding, mode: Config['mode']): string {
  const { action, withheld } = finding;
  if (action === 'none') return 'the guard leaves it';
  if (isLeftToUser(finding)) return 'the fix is left to you';
  if (action === 'report') return 'the guard reports it, and leaves it';
  if (withheld) return `the guard would ${action} it, but ${WITHHELD[withheld]}`;
  return mode === 'audit' ? `the guard would ${action} it` : `the guard ${action}s it`;
}

/** "2027-01-31 18:00 UTC". What a file holds in place of a time is shown as it is. */
export function shortTime(time: string): string {
  const moment = /^\d{4}-\d\d-\d\d.*(Z|[+-]\d\d:?\d\d)$/i.test(time) ? Date.parse(time) : NaN;
  return Number.isNaN(moment) ? time : `${new Date(moment).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

export function needsAttention({ checks, finding }: Assessment): boolean {
  if (checks.length > 0) return true;
  return (
    finding !== undefined &&
    (finding.undecided ?? (finding.verdict === 'polluted' || finding.action !== 'none'))
  );
}

/** Without managedFields, a third party's key looks like one of the owner's. */
export function hidesRisks({ subject, owner }: Pick<Examined, 'subject' | 'owner'>): boolean {
  const isOpen = ({ known, declared }: Key): boolean => !declared && known?.class !== 'protected';
  return owner !== undefined && !subject.hasManagedFields && subject.annotations.some(isOpen);
}

export function statusOf(assessment: Assessment): Status {
  if (assessment.risk) return assessment.risk.isMild ? 'mild' : 'risk';
  if (assessment.unknown) return 'unknown';
  return needsAttention(assessment) ? 'look' : 'fine';
}

export function pressingFirst(one: Assessment, other: Assessment): number {
  const rank = ({ finding }: Assessment): number =>
    finding ? VERDICTS.indexOf(finding.verdict) : VERDICTS.length;
  return rank(one) - rank(other);
}

export function worstKeyFirst(one: Assessment, other: Assessment): number {
  const order = STATUSES.indexOf(statusOf(one)) - STATUSES.indexOf(statusOf(other));
  if (order !== 0) return order;
  if (one.risk && other.risk) return worstFirst({ risk: one.risk }, { risk: other.risk });
  return statusOf(one) === 'look' ? pressingFirst(one, other) : 0;
}

/** Risks that read the same: one writer, one owner and one consequence, on any number of keys and objects. */
export function groupRisks(risks: readonly WithRisk[]): Group<WithRisk>[] {
  // A group shows one key's fixes, and those of a harmless key would lose a needed one.
  return groups(risks, ({ subject, key, risk }) => [
    risk.effect,
    risk.basis,
    mapOf(key),
    risk.owner,
    risk.reason,
    String(isNeeded(subject, key)),
  ]);
}

/** The keys whose risk is unknown, by operator. The one with the most comes first. */
export function unknownByOperator(assessments: readonly Assessment[]): Group<Assessment>[] {
  const keys = assessments.filter(({ unknown }) => unknown);
  return groups(keys, ({ unknown }) => [unknown?.owner]).sort((one, other) => other.length - one.length);
}

export function unknownTitle(keys: Group<Assessment>): string {
  return `${leading(keys[0].unknown?.owner ?? '')}: ${countOnObjects(keys, 'key')}`;
}

export type Group<Item> = [Item, ...Item[]];

/** In the order of their first items. */
export function groups<Item>(items: readonly Item[], traitsOf: (item: Item) => unknown[]): Group<Item>[] {
  const found = new Map<string, Group<Item>>();
  for (const item of items) {
    const id = traitsOf(item).join('\0');
    const group = found.get(id);
    if (group) group.push(item);
    else found.set(id, [item]);
  }
  return [...found.values()];
}

/** The fixes for several keys of one object, each once. */
export function sharedFixes(assessments: readonly Pick<Assessment, 'fixes'>[]): Fix[] {
  const ranks = new Map<Fix, number>();
  for (const { fixes } of assessments)
    // A fix that is one key's only choice can be another key's last.
    fixes().forEach((fix, rank) => ranks.set(fix, Math.max(rank, ranks.get(fix) ?? 0)));
  return [...ranks].sort(([, one], [, other]) => one - other).map(([fix]) => fix);
}

/** Advice that only says what cannot be done is never the best. */
export function bestOf(fixes: readonly Fix[]): Fix | undefined {
  return fixes.find(({ does }) => does !== 'declines');
}

export function fixText({ text, needs, unproven }: Fix): string {
  const unread = [needs, unproven].filter(Boolean).join(' and ');
  return unread ? `${text} Not checked yet: that needs ${unread}.` : text;
}
