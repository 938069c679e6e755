/** One tool, as a built-in file or the configuration describes it. config/tool-schema.ts checks and explains each field. */
import { memoize } from 'es-toolkit';
import type { CatalogueEntry } from '../objects/knowledge.ts';
import { parseSpelling, spells, type Kind } from '../objects/kinds.ts';
import { fieldOf } from '../objects/keys.ts';
import { isMasked } from '../objects/masks.ts';
import { valueAt, type KeyField, type StringMap } from '../objects/objects.ts';
import type { Key } from '../objects/subject.ts';
import type { Reaction } from './reactions.ts';

type Texts = readonly string[];

/** Any one of these on an object names its owner. */
export interface Marks {
  readonly references?: Texts;
  readonly labels?: Texts;
  readonly annotations?: Texts;
  readonly managers?: Texts;
}

export type Reactions = Readonly<Partial<Record<KeyField, Reaction>>>;

/** Limits an exception or a fix to some of an owner's keys. */
export interface Place {
  readonly kinds?: Texts;
  readonly fields?: readonly KeyField[];
}

export interface Exception extends Place {
  readonly keys?: Texts;
  readonly labels?: Texts;
  readonly reaction: Reaction;
}

export interface Fix extends Place {
  readonly operation?: 'declare' | 'list' | 'comma-list' | 'none' | 'impossible';
  readonly names?: Texts;
  readonly target?: Kind & { readonly namespace?: string; readonly name: string };
  readonly path?: string;
  readonly substrings?: boolean;
  readonly text?: string;
}

export interface Write {
  readonly keys?: Texts;
  readonly companions?: Texts;
  readonly injects?: Texts;
  readonly paths?: Texts;
  readonly managers?: Texts;
  readonly needed?: boolean;
  readonly stamp?: boolean;
  readonly returns?: string;
  readonly persistent?: boolean;
  readonly atOnce?: boolean;
  readonly changes?: boolean;
  readonly restores?: boolean;
  readonly onRequest?: boolean;
  readonly refusesLoss?: boolean;
  readonly optOut?: string;
}

export interface Tool {
  /** The name of a built-in entry's file. A user's entry has its own name, or the id of the entry that it extends. */
  readonly id: string;
  readonly name: string;
  readonly role?: 'operator' | 'deployer';
  readonly owns?: Marks;
  readonly managers?: Texts;
  /** By kind, `workloads` or `default`. */
  readonly reactions?: Readonly<Record<string, Reactions>>;
  readonly exceptions?: readonly Exception[];
  readonly restartsPods?: boolean;
  readonly readsAtStart?: boolean;
  readonly fixes?: readonly Fix[];
  readonly copyFilter?: string;
  readonly writes?: readonly Write[];
  readonly optOut?: string;
  readonly catalogue?: readonly Omit<CatalogueEntry, 'tool'>[];

  // Only built-in entries have the rest.
  readonly hook?: string;
  readonly priority?: number;
  readonly onFight?: 'persist';
  readonly interactive?: Texts;
  readonly manifestCopies?: Texts;
  readonly bareKeys?: { readonly kinds: Texts; readonly labels: Texts; readonly managers: Texts };
  readonly runWith?: string;
}

// The entries name few kinds, and each key of each object asks.
const parsed = memoize(parseSpelling);

export function isKind(spelling: string, kind: Kind): boolean {
  return spells(parsed(spelling), kind);
}

export function isAt({ kinds, fields }: Place, kind: Kind, key: Key): boolean {
  return (kinds?.some((each) => isKind(each, kind)) ?? true) && (fields?.includes(fieldOf(key)) ?? true);
}

/** `mark` is `KEY`, or `KEY=TEXT`. */
export function hasLabel(labels: StringMap, mark: string): boolean {
  const [key = '', wanted] = mark.split('=');
  const found = valueAt(labels, [key]);
  return found !== undefined && (wanted === undefined || found === wanted);
}

/** The value of a label that names something. A saved object may have a mask in its place. */
export function nameIn(labels: StringMap, key: string): string | undefined {
  return isMasked(labels[key]) ? undefined : labels[key];
}
