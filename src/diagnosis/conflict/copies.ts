/** Tells the keys that an operator copies from its resource, by how it writes them. The resource itself is not seen. */
import { words } from 'es-toolkit';
import type { Field } from '../../objects/diff.ts';
import { findAnnotation, heldByMainOwner, type Subject } from '../../objects/subject.ts';
import { mainOwnerOf } from '../../tools/owners.ts';
import { toolsOf } from '../../tools/tools.ts';
import { isInOwnGroup } from '../foreign.ts';
import type { Sign } from './signs.ts';
import type { Write } from './write.ts';

/** A key or a variable with such a name is there to roll the pods. */
export const RESTART_NAME = /restart|reload|redeploy|roll(out|ing)/i;
// An operator rolls the pods by such a key when their configuration changes.
const OWN_NAME = /hash|checksum|sha\d|md5|digest|config|secret|cert|generation/i;
export const COMMON_WORDS = new Set([
  'the',
  'operator',
  'controller',
  'com',
  'org',
  'dev',
  'net',
  'app',
  'apps',
]);

/** Defined if the pod template changed only in keys that the operator seems to have copied. */
export function copySign(write: Write): Sign | undefined {
  const { after, changes, detail } = write;
  if (!detail || detail.rolls === 'never') return undefined;
  const inTemplate = changes.filter(({ was, is }) => (is ?? was)?.location === 'template');
  if (inTemplate.length === 0 || mainOwnerOf(after)?.role !== 'operator') return undefined;
  const signs = inTemplate.map(({ is }) => is && signOf(is, write));
  if (signs.includes(undefined)) return undefined;
  return signs.includes('copied') ? 'copied' : 'seems-copied';
}

function signOf(field: Field, { after, changes }: Write): Sign | undefined {
  const { key, known, label, value } = field;
  if (field.path || !heldByMainOwner(after, field) || RESTART_NAME.test(key)) return undefined;
  if (isInOwnGroup(after, field) || namesOwner(after, key)) return undefined;
  // Charts and operators alike write "checksum/config".
  const entry =
    key.split('/')[0]?.includes('.') && toolsOf(after).entries.find(({ name }) => name === known?.tool);
  if (entry && (entry.role === 'deployer' || (entry.writes && !entry.owns))) return 'copied';
  const isOnObjectToo = changes.some(
    ({ is }) => is?.location === 'metadata' && is.key === key && is.label === label && is.value === value,
  );
  return isOnObjectToo && !OWN_NAME.test(key) ? 'seems-copied' : undefined;
}

function namesOwner(subject: Subject, key: string): boolean {
  const names = [mainOwnerOf(subject)?.name ?? '', ...subject.owners].join(' ').toLowerCase();
  const prefix = words(key.split('/')[0]?.toLowerCase() ?? '');
  return words(names).some((word) => word.length > 2 && !COMMON_WORDS.has(word) && prefix.includes(word));
}

/** The object's own annotations that the operator has just taken off the pod template, as their source is gone. */
export function leftBehind({ before, after, changes, detail }: Write): Field[] {
  if (!detail) return [];
  return changes.flatMap(({ was, is }) => {
    if (is || was?.location !== 'template' || was.path || was.label) return [];
    const kept = findAnnotation(after, was.key);
    const isOwners = kept && heldByMainOwner(before, was) && heldByMainOwner(after, kept);
    return isOwners && kept.value === was.value && mainOwnerOf(after)?.role === 'operator' ? kept : [];
  });
}
