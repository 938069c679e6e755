/** How assessments are ranked, grouped and worded. The terminal and the page both draw from this. */
import { countBy, uniq } from 'es-toolkit';
import type { Config } from '../config/schema.ts';
import {
  EFFECTS,
  worstFirst,
  type Assessment,
  type Basis,
  type Effect,
  type Finding,
  type Fix,
  type WithFinding,
  type WithRisk,
} from '../diagnosis/assessment.ts';
import { isNeeded } from '../diagnosis/foreign.ts';
import { leading } from '../diagnosis/wording.ts';
import { mapOf, type Field } from '../objects/diff.ts';
import { objectLabel, type Subject } from '../objects/subject.ts';
import { count } from '../text/phrases.ts';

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
  protected: 'No setting removes it.',
};

export const VERDICTS = Object.keys(VERDICT_MEANINGS) as Finding['verdict'][];

export const EFFECT_WORDS: Record<Effect, { label: string; meaning: string }> = {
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

export function pressingFirst(one: WithFinding, other: WithFinding): number {
  return VERDICTS.indexOf(one.finding.verdict) - VERDICTS.indexOf(other.finding.verdict);
}

/** Risks, then what is unknown, then verdicts. An object with no key comes last. */
export function worstKeyFirst(one: Assessment | undefined, other: Assessment | undefined): number {
  return one?.risk && other?.risk
    ? worstFirst({ risk: one.risk }, { risk: other.risk })
    : rankOf(one) - rankOf(other);
}

function rankOf(assessment: Assessment | undefined): number {
  if (!assessment) return EFFECTS.length + VERDICTS.length + 2;
  const { risk, unknown, finding } = assessment;
  if (risk) return EFFECTS.indexOf(risk.effect);
  if (unknown) return EFFECTS.length;
  const pressing =
    finding && needsAttention(assessment) ? VERDICTS.indexOf(finding.verdict) : VERDICTS.length;
  return EFFECTS.length + 1 + pressing;
}

/** "3 polluted", for each verdict that occurs. */
export function tally(assessments: readonly WithFinding[]): string[] {
  const counts = countBy(assessments, ({ finding }) => finding.verdict);
  return VERDICTS.filter((verdict) => counts[verdict]).map((verdict) => `${counts[verdict]} ${verdict}`);
}

/** Risks that read the same: one writer, one owner and one consequence, on any number of keys and objects. */
export function groupRisks(risks: readonly WithRisk[]): [WithRisk, ...WithRisk[]][] {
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
export function unknownByOperator(
  assessments: readonly Assessment[],
): { text: string; keys: Assessment[] }[] {
  const unknown = assessments.filter((each) => each.unknown);
  return groups(unknown, (each) => [each.unknown?.owner])
    .sort((one, other) => other.length - one.length)
    .map((keys) => {
      const objects = count(uniq(keys.map(({ subject }) => subject)).length, 'object');
      return {
        keys,
        text: `${leading(keys[0].unknown?.owner ?? '')}: ${count(keys.length, 'key')} on ${objects}`,
      };
    });
}

/** In the order of their first items. */
export function groups<Item>(
  items: readonly Item[],
  traitsOf: (item: Item) => unknown[],
): [Item, ...Item[]][] {
  const found = new Map<string, [Item, ...Item[]]>();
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

export function fixText({ text, needs, unproven }: Fix): string {
  const unread = [needs, unproven].filter(Boolean).join(' and ');
  return unread ? `${text} Not checked yet: that needs ${unread}.` : text;
}
