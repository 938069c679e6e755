/** What an owner does about a key that it did not write. */
import { perSubject } from '../objects/per-subject.ts';
import { mainManagers, type Key, type Subject } from '../objects/subject.ts';

export const REACTIONS = {
  recreates: 'deletes and recreates the object at its next sync',
  restarts: 'restarts the pods',
  strips: 'takes the key out again',
  drifts: 'shows the key as a difference in each plan',
  drops: 'keeps the key until its next update',
  keeps: 'keeps the key',
  ignores: 'has been told to accept the key',
  unknown: 'may or may not take the key out',
};

export type Reaction = keyof typeof REACTIONS;

export function isDestructive(reaction: Reaction): boolean {
  return reaction === 'recreates' || reaction === 'restarts';
}

export function isTolerant(reaction: Reaction): boolean {
  return reaction === 'keeps' || reaction === 'drops' || reaction === 'ignores';
}

export interface Inference {
  readonly reaction: Reaction;
  /** Present if that is inferred: the sign, to follow the operator's name. */
  readonly sign?: string;
}

type Style = 'applies' | 'diffs' | 'hashes' | 'overwrites';

export const SIGNS: Record<Style, { sign: string; metadata: Reaction; template: Reaction }> = {
  applies: { sign: 'uses server-side apply', metadata: 'keeps', template: 'keeps' },
  diffs: { sign: 'keeps a copy of its last write on the object', metadata: 'drops', template: 'drops' },
  hashes: { sign: 'keeps a hash of its desired state on the object', metadata: 'keeps', template: 'drops' },
  // Three real operators of this style took out 8 of 12 keys in an object's own metadata.
  overwrites: { sign: 'writes the object with plain updates', metadata: 'unknown', template: 'restarts' },
};

const HASH = /(hash|checksum|object-version)$/i;
const LAST_WRITE = /^(?!kubectl\.kubernetes\.io\/).*last-applied/;

/** For an operator that no entry covers, judged by how it writes its own keys. */
export function inferReaction(subject: Subject, { location }: Key): Inference {
  const signs = SIGNS[styleOf(subject)];
  return { reaction: signs[location], sign: signs.sign };
}

const styleOf = perSubject((subject): Style => {
  const managers = mainManagers(subject);
  if (managers.some((manager) => subject.appliers.includes(manager))) return 'applies';
  // A hash in the pod template only restarts pods when their configuration changes.
  const own = subject.annotations
    .filter(({ location }) => location === 'metadata')
    .filter(({ writers }) => !subject.hasManagedFields || writers.some((writer) => managers.includes(writer)))
    .map(({ key }) => key);
  if (own.some((key) => LAST_WRITE.test(key))) return 'diffs';
  return [...own, ...Object.keys(subject.labels)].some((key) => HASH.test(key)) ? 'hashes' : 'overwrites';
});
