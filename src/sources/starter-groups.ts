import { BUILT_IN_TOOLS } from '../config/tools.ts';
import { judge } from '../policy/judge.ts';
import { fieldOf } from '../objects/keys.ts';
import type { Policy } from '../policy/policy.ts';
import type { Annotation, Subject } from '../objects/subject.ts';
import type { Risk } from '../diagnosis/risk.ts';
import type { Examined } from './findings.ts';

export type Assessed = Pick<Examined, 'subject' | 'risks'>;

/** With no rules, every third-party key shows as foreign, unattributed or load-bearing. */
export const BLANK_POLICY: Policy = {
  allow: [],
  preserve: [],
  rules: [],
  unlisted: { action: 'report' },
  applicationNamespaces: [],
  tools: BUILT_IN_TOOLS,
};

export interface Sighting {
  readonly subject: Subject;
  readonly annotation: Annotation;
  readonly risk?: Risk;
}

/** The strongest reason to keep a key comes first. */
const SORTS = ['needed', 'by-hand', 'pollution', 'suspect', 'unknown'] as const;
export type Sort = (typeof SORTS)[number];

/** Keys of one tool that call for the same entry. */
export interface Group {
  readonly sort: Sort;
  readonly by: string;
  readonly sightings: Sighting[];
}

// The API server refuses other keys, and in a configuration they could be patterns.
const LEGAL_KEY = /^([A-Za-z0-9][A-Za-z0-9.-]{0,252}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const THIRD_PARTY_VERDICTS = new Set(['foreign', 'unattributed', 'load-bearing']);

function sortOf({ annotation, risk }: Sighting): Sort {
  if (annotation.known) return annotation.known.class === 'load-bearing' ? 'needed' : 'pollution';
  if (annotation.writers.some((writer) => writer.startsWith('kubectl'))) return 'by-hand';
  return risk && annotation.writers.length > 0 ? 'suspect' : 'unknown';
}

function sightingsByKey(objects: readonly Assessed[]): Map<string, Sighting[]> {
  const byKey = new Map<string, Sighting[]>();
  for (const { subject, risks } of objects) {
    const riskOf = new Map(risks.map((risk) => [`${risk.field} ${risk.key}`, risk]));
    for (const { annotation, decision } of judge(subject, {
      policy: BLANK_POLICY,
      applications: [],
      now: 0,
    })) {
      const { key } = annotation;
      if (!THIRD_PARTY_VERDICTS.has(decision.verdict) || !LEGAL_KEY.test(key)) continue;
      const sightings = byKey.get(key) ?? [];
      sightings.push({ subject, annotation, risk: riskOf.get(`${fieldOf(annotation)} ${key}`) });
      byKey.set(key, sightings);
    }
  }
  return byKey;
}

/** Each key is in one group, so that no rule names a key that an `allow` entry keeps. */
export function groupThirdPartyKeys(objects: readonly Assessed[]): Group[] {
  const groups = new Map<string, Group>();
  for (const sightings of sightingsByKey(objects).values()) {
    const sorts = sightings.map(sortOf);
    const sort = SORTS.find((each) => sorts.includes(each)) ?? 'unknown';
    const telling = sightings[sorts.indexOf(sort)]?.annotation;
    const by = telling?.known?.tool ?? telling?.writers[0] ?? 'an unknown writer';
    const group = groups.get(`${sort} ${by}`) ?? { sort, by, sightings: [] };
    for (const sighting of sightings) group.sightings.push(sighting);
    groups.set(`${sort} ${by}`, group);
  }
  return [...groups.values()].sort((one, other) => SORTS.indexOf(one.sort) - SORTS.indexOf(other.sort));
}
