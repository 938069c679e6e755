/** What counts as a conflict. The table in docs/watch.md is made from this one. */

/** If a field shows several, the first one is its diagnosis. */
export const PATTERNS = [
  /** A third party writes the field, and the object is recreated without that write. */
  'recreation',
  /** The owner's key is removed, and the object is recreated with it. */
  'restoration',
  /** Two managers take the field from each other. */
  'flip',
  /** One manager adds the field, and it is removed. */
  'strip',
  /** One manager name keeps going back to an earlier value. */
  'loop',
  /** A third party keeps changing the pod template, and nobody undoes it. */
  'churn',
  /** A webhook changes each write that would have changed nothing. */
  'echo',
] as const;
export type Pattern = (typeof PATTERNS)[number];

interface Threshold {
  /** How many rounds of the pattern make a conflict, if one of them shows this sign. */
  readonly rounds: number;
  readonly seen: string;
  /** The more else could explain a round, the more rounds it takes. */
  readonly reason: string;
}

export const SIGNS = {
  recreated: {
    rounds: 1,
    seen: "Within 35 minutes of a third party's write, the object is recreated without it.",
    reason: 'Nothing else explains the recreation.',
  },
  'recreated-in-doubt': {
    rounds: 2,
    seen: 'The same, but a person or a deployer took part, or the owner is known or was seen to keep the key.',
    reason: 'It may be a coincidence.',
  },
  'recreated-in-upgrade': {
    rounds: 3,
    seen: "The same, but the new object also has a change of the owner's own.",
    reason: 'That change is reason enough for a recreation.',
  },
  'recreated-with-suspect': {
    rounds: 3,
    seen: 'The object is recreated while it has a key that its owner is known to recreate it over.',
    reason: 'No recent write ties the two together.',
  },
  'key-taken-back': {
    rounds: 2,
    seen: 'Two managers take a label or an annotation from each other, and an earlier value returns.',
    reason: 'One round could be a correction.',
  },
  'field-taken-back': {
    rounds: 3,
    seen: 'The same for another field.',
    reason: 'One deploy that resets an autoscaled workload already makes two rounds.',
  },
  'moved-forward': {
    rounds: Infinity,
    seen: 'Two managers take turns, and each sets a new value.',
    reason: 'Neither undoes the other. It counts once an earlier value returns.',
  },
  removed: {
    rounds: 3,
    seen: 'One manager adds a field, and something removes it.',
    reason: 'A tool may set and clear its own key.',
  },
  'removed-by-other': {
    rounds: 2,
    seen: 'The same, and the remover shows, or the owner is known to remove such a field.',
    reason: 'The writer did not clear its own key.',
  },
  'removed-with-rollout': {
    rounds: 2,
    seen: 'The same, and the removal rolls the pods.',
    reason: 'Few tools roll the pods to clear their own key.',
  },
  'removed-by-other-with-harm': {
    rounds: 1,
    seen: 'Another side removes a field that was just added. That rolls the pods, or something needs the key.',
    reason: 'The harm is done.',
  },
  'old-field-removed': {
    rounds: 2,
    seen: 'The same, but the field was there before the watch began.',
    reason: 'The first removal could be a clean-up.',
  },
  'removed-in-upgrade': {
    rounds: 5,
    seen: 'A field is removed in a write in which the owner changes its own spec.',
    reason: 'Many owners rewrite the whole object in an upgrade.',
  },
  'switched-back': {
    rounds: 4,
    seen: 'One manager keeps switching a pod template or a deployed field back.',
    reason: 'A rollback and the next deploy already make two rounds.',
  },
  restarted: {
    rounds: 2,
    seen: 'A third party keeps changing the pod template, and pods restart.',
    reason: 'The first write could be an installation.',
  },
  'restarted-by-known-tool': {
    rounds: 3,
    seen: 'The same, by a known tool.',
    reason: 'Someone probably asked that tool to restart the pods.',
  },
  echoed: {
    rounds: 4,
    seen: 'A webhook changes writes that change nothing else.',
    reason: 'A few such writes are normal while an owner starts.',
  },
} as const satisfies Record<string, Threshold>;
export type Sign = keyof typeof SIGNS;

/** One occurrence of a pattern. */
export interface Round {
  readonly pattern: Pattern;
  readonly sign: Sign;
}
