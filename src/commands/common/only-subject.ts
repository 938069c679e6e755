import { uniq } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { objectId, type Subject } from '../../objects/subject.ts';
import type { Input } from '../../sources/input.ts';
import { shortList } from '../../text/phrases.ts';

/** The one object that KIND/NAME names. */
export function onlySubject({ subjects, origin, notes }: Input, argument: string): Subject {
  const subject = subjects.at(-1);
  if (!subject) {
    throw new UserError(`there is no ${argument} in ${origin}. Check the kind, the name and -n.`);
  }
  const namespaces = uniq(subjects.map(({ namespace }) => namespace || '(none)'));
  if (namespaces.length > 1) {
    throw new UserError(
      `${argument} is in several namespaces: ${shortList(namespaces)}. Choose one with -n.`,
    );
  }
  const ids = uniq(subjects.map(objectId));
  if (ids.length > 1) throw new UserError(`${argument} could be ${ids.join(' or ')}. Write one of those.`);
  if (subjects.length > 1)
    notes.add(`The input holds ${argument} ${subjects.length} times. This is the last.`);
  return subject;
}
