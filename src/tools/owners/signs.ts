/** What an operator probably does with a foreign key, judged by how it writes its own. */
import { perSubject } from '../../objects/per-subject.ts';
import { mainManagers, type Key, type Subject } from '../../objects/subject.ts';
import type { Reaction } from './owner.ts';

export interface Inference {
  readonly reaction: Reaction;
  /** The sign, to follow the operator's name. */
  readonly sign: string;
}

type Style = 'applies' | 'diffs' | 'hashes' | 'overwrites';

export const SIGNS: Record<Style, { sign: string; metadata: Reaction; template: Reaction }> = {
  applies: { sign: 'uses server-side apply', metadata: 'keeps', template: 'keeps' },
  diffs: { sign: 'keeps a copy of its last write on the object', metadata: 'drops', template: 'drops' },
  hashes: { sign: 'keeps a hash of its desired state on the object', metadata: 'keeps', template: 'drops' },
  overwrites: { sign: 'writes the object with plain updates', metadata: 'keeps', template: 'restarts' },
};

const HASH = /(hash|checksum|object-version)$/i;
const LAST_WRITE = /^(?!kubectl\.kubernetes\.io\/).*last-applied/;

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
