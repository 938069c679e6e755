/** What counts as a conflict. The table in docs/how-to/watch.md is made from this one. */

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
  /** The owner's writes are refused because of the field. */
  'refusal',
  /** The owner's writes store nothing, since admission puts the field back. */
  'futile',
  /** A field is taken from a tool whose next apply will stop at that. */
  'overwrite',
  /** One manager name keeps going back to an earlier value. */
  'loop',
  /** A third party keeps changing the pod template, and nobody undoes it. */
  'churn',
  /** The owner keeps copying another tool's key to the pod template. */
  'copy',
  /** The owner cannot take off a key that it copied, and keeps trying. */
  'leftover',
  /** A webhook changes each write that would have changed nothing, or only a tool's own note. */
  'echo',
] as const;
export type Pattern = (typeof PATTERNS)[number];

interface Threshold {
  /** How many rounds of the pattern make a conflict, if one of them shows this sign. */
  readonly rounds: number;
  /** Such rounds can be days apart, so they do not lapse. */
  readonly slow?: true;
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
    slow: true,
    seen: 'The object is recreated while it has a key that its owner is known to recreate it over.',
    reason: 'No recent write ties the two together.',
  },
  'recreated-after-unseen': {
    rounds: 1,
    seen: "In an audit log without bodies, the object is recreated within a minute of another user's rare write.",
    reason: 'That is seldom a coincidence.',
  },
  'recreated-after-unseen-in-doubt': {
    rounds: 2,
    slow: true,
    seen: 'The same within 35 minutes, or after a user who writes often.',
    reason: 'It may be a coincidence.',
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
  'needed-in-upgrade': {
    rounds: 1,
    seen: 'The owner scales or upgrades the object, and drops a key or a finalizer that something needs.',
    reason: 'The harm is done.',
  },
  'lost-in-upgrade': {
    rounds: 2,
    slow: true,
    seen: "The same for a third party's key whose use is unknown.",
    reason: 'Its writer put it back, and so wants it there.',
  },
  'removed-in-upgrade': {
    rounds: 5,
    seen: 'The same for any other field.',
    reason: 'Many owners rewrite the whole object in an upgrade.',
  },
  refused: {
    rounds: 3,
    seen: "In an audit log, the owner's write is refused as invalid, or by admission.",
    reason: 'A mistake that someone corrects is refused once or twice.',
  },
  undone: {
    rounds: 4,
    seen: "In an audit log, admission undoes the only change in the owner's write.",
    reason: 'A few such writes are normal while an owner starts.',
  },
  overwritten: {
    rounds: 1,
    seen: 'Another manager changes a field that a deployer applies server-side without forcing conflicts.',
    reason: 'Its next apply fails.',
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
  copied: {
    rounds: 2,
    seen: "An operator rolls the pods only to give a known tool's key a new value.",
    reason: 'The first write could be an installation.',
  },
  'seems-copied': {
    rounds: 3,
    seen: 'The same for an unknown key, which it also sets on the object itself.',
    reason: "It may be the operator's own way to restart the pods.",
  },
  'left-over': {
    rounds: 3,
    seen: 'An operator takes a key off the pod template but not off the object, and then writes without a change.',
    reason: 'One or two such writes can follow any change.',
  },
  echoed: {
    rounds: 4,
    seen: "A webhook changes writes that change nothing else, or only a tool's own timestamp.",
    reason: 'A few such writes are normal while an owner starts.',
  },
  'echoed-with-rollout': {
    rounds: 2,
    seen: 'The same, and pods restart.',
    reason: 'The first write could be an installation.',
  },
} as const satisfies Record<string, Threshold>;
export type Sign = keyof typeof SIGNS;

/** One occurrence of a pattern. */
export interface Round {
  readonly pattern: Pattern;
  readonly sign: Sign;
  /** Who else took part: the managers whose write a webhook changed, or whose write failed. */
  readonly with?: readonly string[];
}

export function isSlow({ sign }: Round): boolean {
  return 'slow' in SIGNS[sign];
}
