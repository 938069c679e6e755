import { MARKER_KEY } from '../policy/objects.ts';
import { printable, printableLines } from '../text/escape.ts';
import { removeCommand } from './kubectl.ts';
import { isTolerant, type Case, type Remedy } from './owner.ts';
import { ownerOf } from './registry.ts';

const UNKNOWN_OWNER: Remedy = {
  text: `Stop the write at admission with the guard's webhook. An in-house operator can also skip the keys in ${MARKER_KEY}.`,
};

/** The lasting fix for a key that a stranger wrote. */
export function remedyFor(of: Case): Remedy {
  const { subject, annotation } = of;
  const owner = ownerOf(subject);
  const remedy = owner?.remedy(of) ?? UNKNOWN_OWNER;
  const stop = annotation.known?.stop;
  const text = stop ? `${remedy.text} To stop the writer, ${stop}.` : remedy.text;
  if (owner || annotation.location === 'metadata') return { ...remedy, text };
  return {
    text: `${text} Removing the stored key rolls the pods.`,
    commands: removeCommand(subject, annotation),
  };
}

/** The lasting fix for a key that must stay, and that something wipes. */
export function remedyForLoss(of: Case): Remedy {
  const unknown = {
    text: "Make the tool that rewrites this object keep foreign keys. The guard's webhook can hold the key, and names who tries to delete it.",
  };
  const owner = ownerOf(of.subject);
  return owner && !isTolerant(owner.reaction(of.subject, of.annotation)) ? owner.remedy(of) : unknown;
}

/** A remedy as one text that can be pasted into a shell: all but its commands is a comment. */
export function pasteable({ text, snippet, commands }: Remedy): string {
  const comments = [text, ...(snippet?.split('\n') ?? [])].map((line) => `# ${printable(line)}`);
  return [...comments, ...(commands ? [printableLines(commands)] : [])].join('\n');
}
