/** Commands for a person to paste. */
import { shellWord } from './escape.ts';

/** The flags with which this process was started, for the commands that it prints. */
export interface Invocation {
  /** Those that choose the cluster and the user. kubectl takes the same. */
  readonly cluster: readonly string[];
  /** Those that choose the configuration. */
  readonly config: readonly string[];
}

// A printed command that lacks them acts on another cluster. Any error can hold one, so they are set once for
// the process, and not passed to each place that might forget them.
let invocation: Invocation = { cluster: [], config: [] };

export function setInvocation(flags: Partial<Invocation>): void {
  invocation = { ...invocation, ...flags };
}

export function configFlags(): readonly string[] {
  return invocation.config;
}

/** A command of kubectl or of the guard, for the cluster that this process works on. */
export function shellCommand(...words: string[]): string {
  const end = words.includes('--') ? words.indexOf('--') : words.length;
  return words
    .toSpliced(end, 0, ...invocation.cluster)
    .map(shellWord)
    .join(' ');
}
