import { mapPath } from '../../objects/keys.ts';
import type { Key, Subject } from '../../objects/subject.ts';
import { queryFor, type Change } from '../../tools/change.ts';

/** Takes a key off the object itself. */
export function removalOf(subject: Subject, key: Key): Change {
  return {
    target: queryFor(subject),
    edits: [{ path: [...mapPath(subject.type.kind, key), key.key], operation: 'remove' }],
    restarts: key.location === 'template',
  };
}
