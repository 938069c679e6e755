/** Traces a key from the owner's resource to the objects that the operator makes from it. */
import { mapPath } from '../objects/keys.ts';
import { areKnownToDiffer } from '../objects/masks.ts';
import { textAt, type KubeObject } from '../objects/objects.ts';
import { perSubject } from '../objects/per-subject.ts';
import { heldByMainOwner, mainManagers, type Key, type Subject } from '../objects/subject.ts';
import { mainOwnerOf } from '../tools/owners.ts';
import { toolsOf } from '../tools/tools.ts';
import { writerOfKey } from '../tools/writers.ts';
import type { Advice } from './assessment.ts';
import { customOwner } from './fixes/places.ts';
import { DIGEST_NAME, isInOwnGroup, isKubernetesKey, isStamp } from './foreign.ts';

const sourceOf = perSubject(customOwner);

/** Whether an operator wrote the key, and nothing in its name says that it is the operator's own. */
export function mayBeCopy(subject: Subject, key: Key): boolean {
  return (
    sourceOf(subject) !== undefined &&
    (heldByMainOwner(subject, key) || !subject.hasManagedFields) &&
    !isInOwnGroup(subject, key) &&
    !isKubernetesKey(key)
  );
}

/** Whether a new value is meant to roll the pods. */
export function isRolloutTrigger(subject: Subject, key: Key): boolean {
  return isStamp(subject, key) || DIGEST_NAME.test(key.key);
}

/** A deployer puts its keys on what it applies, which is the resource and not the operator's objects. */
export function isDeployersKey(subject: Subject, key: string): boolean {
  const known = subject.tools.catalogueEntry(key);
  return known !== undefined && toolsOf(subject).deployerNames.has(known.tool) && !DIGEST_NAME.test(key);
}

/** Whether the resource's own metadata has the key, with the same value. */
function isOnResource({ key, label, value, mask }: Key, resource: KubeObject | undefined): boolean {
  const theirs = textAt(resource, [...mapPath('', { location: 'metadata', label }), key]);
  return theirs !== undefined && !areKnownToDiffer(theirs, value ?? mask);
}

/** Without the resource, only the key's name can tell. */
export function isCopy(subject: Subject, key: Key, resource?: KubeObject): boolean {
  return mayBeCopy(subject, key) && (isOnResource(key, resource) || isDeployersKey(subject, key.key));
}

/** A subject leaves out the labels that are its owner's alone. */
export function ownersLabel(subject: Subject, key: string, location: Key['location']): Key {
  const value = location === 'metadata' ? subject.labels[key] : undefined;
  const known = subject.tools.catalogueEntry(key);
  return { key, location, label: true, value, writers: mainManagers(subject), declared: false, known };
}

export function sourceName(subject: Subject): string {
  const source = sourceOf(subject);
  return source ? `${source.kind}/${source.name}` : "the owner's resource";
}

export function copiedFrom(subject: Subject, key: Key, resource?: KubeObject): string | undefined {
  return isOnResource(key, resource) && mayBeCopy(subject, key) ? sourceName(subject) : undefined;
}

/** A rule of the guard's cannot help, since the operator would write the copy again. */
export function copyAdvice(subject: Subject, key: Key): Advice[] {
  const owner = mainOwnerOf(subject);
  const { optOut, needed } = writerOfKey(subject, key.key) ?? {};
  const filter = `Configure ${owner?.name ?? 'the operator'} not to copy this key, if it has such a filter.`;
  const atSource = subject.tools.isManifestCopy(key.key)
    ? `Deploy ${sourceName(subject)} with server-side apply, and take this annotation off it.`
    : `If nothing needs the key on ${sourceName(subject)}, keep it off that resource, or give it a value that does not change.${optOut && !needed ? ` ${optOut}` : ''}`;
  const once = key.location === 'template' ? ' The pods roll once more when the copy goes.' : '';
  return [
    { side: 'owner', text: (owner?.says('copyFilter') ?? filter) + once },
    { side: 'writer', text: atSource },
  ];
}
