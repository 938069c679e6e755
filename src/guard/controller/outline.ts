/** What the cache keeps of an object that it has no room or no time for. */
import { union } from 'es-toolkit';
import { claimsByKey } from '../../objects/attribution.ts';
import type { Kind } from '../../objects/kinds.ts';
import type { KubeObject, Metadata } from '../../objects/objects.ts';
import { bareAnnotation, heldByOwner, toSubject, type Subject } from '../../objects/subject.ts';
import { readSubject } from '../../tools/owners.ts';
import type { Tools } from '../../tools/tools.ts';
import { ownershipExcess } from './limits.ts';

/**
 * The keys that an owner held in any version, joined by commas. A key that someone has overwritten meanwhile must
 * stay once the object is judged again. Null stands for every key, where the list is unknown or does not fit.
 */
export type OwnersKeys = string | null;

type Identity = Pick<Metadata, 'name' | 'namespace' | 'uid' | 'resourceVersion'> &
  Pick<Subject, 'type' | 'tools'>;

export function nameOnly({ type, tools, name, namespace, uid, resourceVersion }: Identity): Subject {
  return toSubject(type, { metadata: { name, namespace, uid, resourceVersion } }, tools);
}

export function ownersKeysOf(subject: Subject): OwnersKeys {
  const held = subject.annotations.filter(
    (each) => each.location === 'metadata' && heldByOwner(subject, each),
  );
  return held.map(({ key }) => key).join();
}

/** The same without judging a key, which is what takes the time. */
export function ownersKeysIn(type: Kind, object: KubeObject, tools: Tools): OwnersKeys {
  if (ownershipExcess(object)) return null;
  const { owners, operatorManagers } = readSubject(
    type,
    {
      metadata: { ...object.metadata, annotations: {} },
      spec: {},
    },
    tools,
  );
  const managers = new Set([...owners, ...operatorManagers]);
  const entries = object.metadata.managedFields?.filter(({ manager = 'unknown' }) => managers.has(manager));
  return [...claimsByKey(entries ?? [], ['metadata', 'annotations']).keys()].join();
}

// Twice what the annotations of one version can hold.
const LONGEST_LIST = 512 * 1024;

export function bothKeys(one: OwnersKeys, other: OwnersKeys): OwnersKeys {
  if (one === null || other === null) return null;
  const both = one === '' || one === other ? other : union(one.split(','), other.split(',')).join();
  return both.length <= LONGEST_LIST ? both : null;
}

/** A stand-in for the versions that were left alone, to compare the next one with. */
export function standIn(next: Subject, ownersKeys: OwnersKeys): Subject {
  const owners = ['owner'];
  const known = ownersKeys === null ? undefined : new Set(ownersKeys.split(','));
  const annotations = next.annotations
    .filter(({ key }) => known?.has(key) ?? true)
    .map(({ key }) => bareAnnotation(key, { writers: owners }));
  return { ...next, owners, annotations };
}
