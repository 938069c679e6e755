import type { Removal } from './removals.ts';

export interface Narrowing {
  readonly earliest: number;
  readonly keys?: readonly string[];
  readonly rules?: readonly string[];
}

/** What one object has lost. */
export interface Loss {
  readonly object: string;
  /** Of the object that lost them, which may since have been recreated. */
  readonly uid: string;
  /** Undefined for a value that was too large for the journal. */
  readonly values: ReadonlyMap<string, string | undefined>;
}

/** A key's latest removal decides: an older value is out of date, even if the older removal fits. Takes the oldest first. */
export function lossesIn(removals: readonly Removal[], { earliest, keys, rules }: Narrowing): Loss[] {
  const objects = new Map<string, Loss & { values: Map<string, string | undefined> }>();
  for (const { time, object, uid, keys: removed } of removals) {
    if (Date.parse(time) < earliest) continue;
    const values = objects.get(object)?.values ?? new Map<string, string | undefined>();
    for (const { key, value, rule = '' } of removed) {
      if ((keys?.includes(key) ?? true) && (rules?.includes(rule) ?? true)) values.set(key, value);
      else values.delete(key);
    }
    objects.set(object, { object, uid, values });
  }
  return [...objects.values()].filter(({ values }) => values.size > 0);
}
