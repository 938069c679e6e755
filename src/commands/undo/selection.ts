import { REPEAT_MARGIN, timeOf, type JournalEntry } from '../../state/journal.ts';

export type Removal = Omit<JournalEntry, 'action'>;

export interface Selection {
  readonly earliest: number;
  readonly keys?: readonly string[];
  readonly rules?: readonly string[];
}

export interface LostValue {
  /** Absent for one that was too large for release 0.1.0. */
  readonly value?: string;
  /** Whether a removal in the period is known to have landed. If not, only the key's absence can show one. */
  readonly certain: boolean;
  /** For a removal just before the period: the version that it left. If that is still the object, nothing followed. */
  readonly leftAt?: string;
}

/** What one object has lost. */
export interface Loss {
  readonly object: string;
  /** Of the object that lost them, which may since have been recreated. */
  readonly uid: string;
  readonly values: ReadonlyMap<string, LostValue>;
}

/**
 * A key's latest removal decides: an older value is out of date, even if the older removal fits. Takes the oldest first.
 * `margin` reaches back for removals that the guard may have repeated in the period, and been killed before it said so.
 */
export function lossesIn(
  removals: readonly Removal[],
  { earliest, keys, rules }: Selection,
  margin = REPEAT_MARGIN,
): Loss[] {
  const objects = new Map<string, Loss & { values: Map<string, LostValue> }>();
  for (const removal of removals.filter((each) => timeOf(each) >= earliest - margin)) {
    const { object, uid, resourceVersion } = removal;
    const unconfirmed = removal.unconfirmed ?? removal.inferred;
    const inPeriod = timeOf(removal) >= earliest;
    const values = objects.get(object)?.values ?? new Map<string, LostValue>();
    for (const { key, value, rule = '' } of removal.keys) {
      const certain = (inPeriod && !unconfirmed) || values.get(key)?.certain === true;
      if ((keys?.includes(key) ?? true) && (rules?.includes(rule) ?? true))
        values.set(key, { value, certain, leftAt: inPeriod ? undefined : resourceVersion });
      else values.delete(key);
    }
    objects.set(object, { object, uid, values });
  }
  return [...objects.values()].filter(({ values }) => values.size > 0);
}
