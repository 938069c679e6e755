/** Phrases that the terminal and the report share. */
import type { Config } from '../config/schema.ts';
import { fieldOf } from '../objects/keys.ts';
import type { Risk } from '../diagnosis/risk.ts';
import type { Finding } from '../sources/findings.ts';

export function keyLabel(finding: Finding): string {
  return riskKeyLabel({ key: finding.key, field: fieldOf(finding) });
}

const FIELD_NOTES: Record<Risk['field'], string> = {
  annotations: '',
  labels: ' (label)',
  'template.annotations': ' (pod template)',
  'template.labels': ' (pod template label)',
  other: '',
};

export function riskKeyLabel({ key, field }: Pick<Risk, 'key' | 'field'>): string {
  return key + FIELD_NOTES[field];
}

export function writersOf({ writers }: Pick<Finding, 'writers'>): string {
  return writers.join(', ') || 'unknown';
}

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

export function outcomeOf({ action, verdict, withheld }: Finding, mode: Config['mode']): string {
  if (action === 'none') return 'the guard leaves it';
  if (verdict === 'stale' || verdict === 'mistracked') return 'the fix is left to you';
  if (action === 'report') return 'the guard reports it, and leaves it';
  if (withheld) return `the guard would ${action} it, but ${WITHHELD[withheld]}`;
  return mode === 'audit' ? `the guard would ${action} it` : `the guard ${action}s it`;
}

/** "2027-01-31 18:00 UTC". What a file holds in place of a time is shown as it is. */
export function shortTime(time: string): string {
  const moment = /^\d{4}-\d\d-\d\d.*(Z|[+-]\d\d:?\d\d)$/i.test(time) ? Date.parse(time) : NaN;
  return Number.isNaN(moment) ? time : `${new Date(moment).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}
