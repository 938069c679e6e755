/** Finds the entries whose marks are on an object. It runs for every version, so it looks the marks up. */
import { sortBy } from 'es-toolkit';
import { groupOf } from '../objects/objects.ts';
import { compilePatterns, type Patterns } from '../objects/patterns.ts';
import type { Subject } from '../objects/subject.ts';
import type { Exception, Marks, Tool } from './format.ts';
import type { Hook } from './hook.ts';
import { HOOKS } from './hooks/index.ts';

/** An entry, ready to match. */
export interface Listed {
  readonly tool: Tool;
  readonly isOwn: boolean;
  readonly hook: Hook;
  readonly managers: Patterns;
  readonly owningManagers: Patterns;
  readonly exceptions: readonly (Exception & { readonly patterns?: Patterns })[];
  /** The entry with the same id on the other side: the built-in one for a user's, and the user's for a built-in one. */
  namesake?: Listed;
}

export function recogniser(all: readonly Listed[]): (subject: Subject) => Listed[] {
  for (const each of all)
    each.namesake = all.find(({ isOwn, tool }) => isOwn !== each.isOwn && tool.id === each.tool.id);

  const byReference = indexOf(all, 'references');
  const byLabel = indexOf(all, 'labels');
  const byAnnotation = indexOf(all, 'annotations');
  const byManager = remembering((name) => all.filter(({ owningManagers }) => owningManagers.matches(name)));
  const identifying = all.filter(({ hook }) => hook.identifies);

  return (subject) => {
    const { ownerReferences, labels, annotations, owners, editors } = subject;
    const found = new Set<Listed>();
    const add = (marks: readonly Mark[] | undefined, actual?: string): void =>
      marks?.forEach(({ entry, value = actual }) => value === actual && found.add(entry));

    for (const { apiVersion, kind } of ownerReferences) {
      add(byReference.get(groupOf(apiVersion)));
      add(byReference.get(`${kind}.${groupOf(apiVersion)}`));
    }
    const referenced = [...found];
    for (const key of Object.keys(labels)) add(byLabel.get(key), labels[key]);
    for (const { key, location } of annotations) if (location === 'metadata') add(byAnnotation.get(key));
    for (const manager of owners)
      for (const entry of byManager(manager))
        // A deployer that set one field of someone else's object does not own it.
        if (entry.tool.role !== 'deployer' || !editors.includes(manager)) found.add(entry);
    for (const entry of identifying) {
      const isOwner = entry.hook.identifies?.(subject);
      if (isOwner) found.add(entry);
      if (isOwner === false) found.delete(entry);
    }

    if (found.size <= 1) return [...found];
    // Labels and annotations are often inherited from a parent, and an ownerReference seldom is.
    return sortBy(
      [...found],
      [
        ({ isOwn }) => !isOwn,
        ({ tool }) => -(tool.priority ?? 0),
        (each) => !referenced.includes(each),
        (each) => all.indexOf(each),
      ],
    );
  };
}

/** Without a `value`, any counts. */
interface Mark {
  readonly entry: Listed;
  readonly value?: string;
}

function indexOf(entries: readonly Listed[], sort: keyof Marks): Map<string, Mark[]> {
  const index = new Map<string, Mark[]>();
  for (const entry of entries)
    for (const mark of entry.tool.owns?.[sort] ?? []) {
      const [name = '', value] = mark.split('=');
      index.set(name, [...(index.get(name) ?? []), { entry, value }]);
    }
  return index;
}

export function listed(tool: Tool, isOwn: boolean): Listed {
  return {
    tool,
    isOwn,
    hook: HOOKS[tool.hook ?? ''] ?? {},
    managers: compilePatterns(tool.managers ?? []),
    owningManagers: compilePatterns(tool.owns?.managers ?? []),
    exceptions: (tool.exceptions ?? []).map((each) => ({
      ...each,
      patterns: each.keys && compilePatterns(each.keys),
    })),
  };
}

const MOST_RECENT = 500;
// A review or a file can hold a longer key than the API server would store.
const LONGEST_KEY = 317;

/** A namespace repeats a few keys and managers on all of its objects. */
export function remembering<Answer>(lookUp: (text: string) => Answer): (text: string) => Answer {
  const recent = new Map<string, { answer: Answer }>();
  return (text) => {
    const known = recent.get(text);
    if (known) return known.answer;
    const answer = lookUp(text);
    if (recent.size >= MOST_RECENT) recent.clear();
    if (text.length <= LONGEST_KEY) recent.set(text, { answer });
    return answer;
  };
}
