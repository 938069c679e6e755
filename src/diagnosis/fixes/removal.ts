/** Takes keys off the object itself. */
import { mapPath } from '../../objects/keys.ts';
import { nest } from '../../objects/objects.ts';
import { objectId, type Key, type Subject } from '../../objects/subject.ts';
import { shellCommand } from '../../text/commands.ts';
import { queryFor, type Change } from '../../tools/change.ts';

export function removalOf(subject: Subject, key: Key): Change {
  return {
    target: queryFor(subject),
    edits: [{ path: [...mapPath(subject.type.kind, key), key.key], operation: 'remove' }],
    restarts: key.location === 'template',
  };
}

/** The keys must be in one map. */
export function removalCommand(subject: Subject, keys: readonly Key[]): string {
  const [place] = keys as [Key];
  const object = [...(subject.namespace ? ['-n', subject.namespace] : []), objectId(subject)];
  if (place.location === 'metadata')
    return shellCommand(
      'kubectl',
      place.label ? 'label' : 'annotate',
      ...object,
      ...keys.map(({ key }) => `${key}-`),
    );
  const patch = nest(
    mapPath(subject.type.kind, place),
    Object.fromEntries(keys.map(({ key }) => [key, null])),
  );
  return shellCommand('kubectl', 'patch', ...object, '--type=merge', '-p', JSON.stringify(patch));
}
