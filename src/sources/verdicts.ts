import type { Finding } from './findings.ts';

/** Every verdict and diagnosis, the most pressing first. */
export const MEANINGS: Record<Finding['verdict'], string> = {
  polluted: 'A rule matches it.',
  stale: 'The owning resource no longer declares it.',
  mistracked: 'It ties the object to an Argo CD Application by mistake.',
  foreign: 'No owner wrote it, and no rule or allow entry matches.',
  unattributed: 'No writer is known.',
  member: 'A rule matches it, but the rule excludes this object.',
  allowed: 'The configuration or an exemption allows it.',
  'load-bearing': 'A known tool needs it.',
  declared: "It is in the object's manifest.",
  owner: "The object's owner wrote it.",
  protected: 'No setting removes it.',
};

export const VERDICTS = Object.keys(MEANINGS) as Finding['verdict'][];

export type Tone = 'polluted' | 'notable' | 'kept';

export function toneOf({ verdict, action }: Pick<Finding, 'verdict' | 'action'>): Tone {
  if (verdict === 'polluted') return 'polluted';
  return action === 'none' ? 'kept' : 'notable';
}

export function pressingFirst(one: Finding, other: Finding): number {
  return VERDICTS.indexOf(one.verdict) - VERDICTS.indexOf(other.verdict);
}

export function isDiagnosis({ verdict }: Finding): boolean {
  return verdict === 'stale' || verdict === 'mistracked';
}

/** How many findings have each verdict that occurs, the most pressing first. */
export function tally(findings: readonly Finding[]): [Finding['verdict'], number][] {
  const counts = new Map(VERDICTS.map((verdict) => [verdict, 0]));
  for (const { verdict } of findings) counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
  return [...counts].filter(([, amount]) => amount > 0);
}
