import { CANARY_KEY } from '../objects/objects.ts';
import { uniq } from 'es-toolkit';
import { MERGED_MANAGERS } from '../objects/attribution.ts';
import { spells, type Spelling } from '../objects/kinds.ts';
import type { Scope } from './membership.ts';
import type { Patterns } from '../objects/patterns.ts';
import { selects, type Selector } from '../objects/selector.ts';
import type { Annotation, Subject } from '../objects/subject.ts';
import type { Tools } from '../tools/tools.ts';
import { HIDING_MANAGERS } from '../tools/writers.ts';

export type Action = 'remove' | 'tag' | 'report' | 'none';
export type OnFight = 'hold' | 'persist' | 'tag';

export interface ObjectFilter {
  readonly kinds?: readonly Spelling[];
  readonly namespaces?: Patterns;
  readonly names?: Patterns;
  readonly selector?: Selector;
}

interface Entry {
  /** Where the entry starts in the configuration file. A default has no line. */
  readonly line?: number;
  readonly keys?: Patterns;
  readonly managers?: Patterns;
  readonly users?: Patterns;
  readonly objects?: ObjectFilter;
}

export interface AllowEntry extends Entry {
  readonly until?: number;
  /** From a team's allowlist, and `line` is then a line of that file. */
  readonly team?: true;
}

export interface Rule extends Entry {
  readonly name: string;
  readonly keys: Patterns;
  readonly outside?: Scope;
  readonly action: Exclude<Action, 'none'>;
  readonly onFight?: OnFight;
}

/** A list that the entry leaves out matches nothing. `users` are those against whom a finalizer is kept. */
export interface PreserveEntry extends Pick<Entry, 'line' | 'objects' | 'users'> {
  readonly keys: Patterns;
  readonly labels: Patterns;
  readonly finalizers: Patterns;
  readonly action: 'restore' | 'report';
}

export interface Unlisted extends Pick<Entry, 'line' | 'managers'> {
  readonly action: Action;
  readonly outside?: Scope;
}

export interface Policy {
  readonly allow: readonly AllowEntry[];
  readonly preserve: readonly PreserveEntry[];
  readonly rules: readonly Rule[];
  readonly unlisted: Unlisted;
  /** Objects are read with these. A verdict asks its subject for them. */
  readonly tools: Tools;
  /** Other namespaces whose Applications may select objects here. */
  readonly applicationNamespaces: readonly string[];
}

export function needsApplications({ rules, unlisted }: Policy): boolean {
  return [...rules, unlisted].some(({ outside }) => outside === 'applications');
}

/** The namespaces whose Applications decide verdicts in `namespace`. */
export function applicationSources(policy: Policy, namespace: string): string[] {
  return needsApplications(policy) ? uniq([namespace, ...policy.applicationNamespaces]) : [];
}

export function coversObject(filter: ObjectFilter | undefined, subject: Subject): boolean {
  if (!filter) return true;
  return (
    (filter.kinds?.some((spelling) => spells(spelling, subject.type)) ?? true) &&
    (filter.namespaces?.matches(subject.namespace) ?? true) &&
    (filter.names?.matches(subject.name) ?? true) &&
    (filter.selector === undefined || selects(filter.selector, subject.labels))
  );
}

function covers(entry: Entry, subject: Subject, key: string): boolean {
  return (entry.keys?.matches(key) ?? true) && coversObject(entry.objects, subject);
}

/** Errs towards keeping the key: an unknown writer or user satisfies the entry, and one writer of several is enough. */
export function allowsKey(entry: AllowEntry, { key, writers }: Annotation, user?: string): boolean {
  const { keys, managers, users } = entry;
  return (
    (keys?.matches(key) ?? true) &&
    (!managers ||
      writers.length === 0 ||
      writers.some((writer) => HIDING_MANAGERS.includes(writer) || managers.matches(writer))) &&
    (!users || user === undefined || users.matches(user))
  );
}

/** Errs towards keeping the key: every writer must be known and listed. */
export function allWritersMatch(managers: Patterns | undefined, writers: readonly string[]): boolean {
  return (
    !managers ||
    (writers.length > 0 && writers.every((writer) => writer !== MERGED_MANAGERS && managers.matches(writer)))
  );
}

export function ruleMatches(
  rule: Rule,
  subject: Subject,
  { key, writers }: Annotation,
  user?: string,
): boolean {
  return (
    covers(rule, subject, key) &&
    allWritersMatch(rule.managers, writers) &&
    (!rule.users || (user !== undefined && rule.users.matches(user)))
  );
}

export function preserveEntry(
  policy: Policy,
  subject: Subject,
  key: string,
  list: 'keys' | 'labels' | 'finalizers' = 'keys',
): PreserveEntry | undefined {
  // A canary that is put back would never leave the object.
  if (key === CANARY_KEY) return undefined;
  return policy.preserve.find((entry) => entry[list].matches(key) && coversObject(entry.objects, subject));
}
