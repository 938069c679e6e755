import { lowerFirst } from 'es-toolkit';
import { MARKER_KEY } from '../objects/objects.ts';
import type { Annotation, Subject } from '../objects/subject.ts';
import { printable, printableLines } from '../text/escape.ts';
import { writerOfKey } from './writers.ts';
import { removeCommand } from './commands.ts';
import { isTolerant } from './reactions.ts';
import type { Case, Remedy } from './fixes.ts';
import { ownerOf } from './owners.ts';

const UNKNOWN_OWNER = `If nothing needs the key, stop the write at admission with the guard's webhook. An in-house operator can also skip the keys in ${MARKER_KEY}.`;

/** How to make the owner live with a key that another tool wrote. */
export function remedyFor(of: Case): Remedy {
  const { subject, annotation } = of;
  const remedy = ownerOf(subject)?.remedy(of) ?? withoutOwner(of);
  return { ...remedy, text: remedy.text + howToStop(subject, [annotation]) };
}

/** A sentence to append, if nothing needs one of these keys and its writer can be told to stop. */
export function howToStop(subject: Subject, annotations: readonly Annotation[]): string {
  const optOut = annotations
    .map(({ key, known }) => known?.class === 'informational' && writerOfKey(subject, key)?.optOut)
    .find(Boolean);
  return optOut ? ` To stop the writer, ${lowerFirst(optOut)}` : '';
}

function withoutOwner({ subject, annotation }: Case): Remedy {
  const { known, location } = annotation;
  if (known && known.class !== 'informational')
    return { text: `Declare the key where the object is defined. Without it, ${known.removal}.` };
  if (location === 'metadata') return { text: UNKNOWN_OWNER };
  return {
    text: `${UNKNOWN_OWNER} Removing the stored key rolls the pods.`,
    // An unknown key may hold an identity or an address.
    commands: known && removeCommand(subject, annotation),
  };
}

/** The lasting fix for a key that must stay, and that something wipes. */
export function remedyForLoss(of: Case): Remedy {
  const unknown = {
    text: "Make the tool that rewrites this object keep foreign keys. The guard's webhook can block the deletion, and reports who tries to delete it.",
  };
  const owner = ownerOf(of.subject);
  const reaction = owner?.reaction(of.subject, of.annotation, of.resources) ?? 'unknown';
  return owner && reaction !== 'unknown' && !isTolerant(reaction) ? owner.remedy(of) : unknown;
}

/** A remedy as one text that can be pasted into a shell: all but its commands is a comment. */
export function pasteable({ text, snippet, commands }: Remedy): string {
  const comments = [text, ...(snippet?.split('\n') ?? [])].map((line) => `# ${printable(line)}`);
  return [...comments, ...(commands ? [printableLines(commands)] : [])].join('\n');
}
