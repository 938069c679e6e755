/** Finds the entries whose marks are on an object. It runs for every version, so it asks only a few of them. */
import { sortBy, uniq } from 'es-toolkit';
import { groupOf } from '../objects/objects.ts';
import { compilePatterns, wildcardsOf, type Patterns } from '../objects/patterns.ts';
import { findAnnotation, mainManagers, type Subject } from '../objects/subject.ts';
import { hasLabel, type Exception, type Tool } from './format.ts';
import type { Hook } from './hook.ts';
import { HOOKS } from './hooks/index.ts';

/** An entry that describes an operator or a deployer, ready to match. */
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

export function recogniser(own: readonly Tool[], builtIn: readonly Tool[]): (subject: Subject) => Listed[] {
  const all = [
    ...own.map((tool) => listed(tool, true)),
    ...builtIn.filter(({ owns, hook }) => owns ?? hook).map((tool) => listed(tool, false)),
  ];
  const builtInById = new Map(all.slice(own.length).map((each) => [each.tool.id, each]));
  for (const each of all.slice(0, own.length)) {
    each.namesake = builtInById.get(each.tool.id);
    if (each.namesake) each.namesake.namesake = each;
  }

  const byName = new Map<string, Set<Listed>>();
  for (const each of all) {
    const { references = [], labels = [], annotations = [] } = each.tool.owns ?? {};
    for (const mark of [...references, ...labels, ...annotations, ...each.owningManagers.literals]) {
      const [name = ''] = mark.split('=');
      byName.set(name, (byName.get(name) ?? new Set<Listed>()).add(each));
    }
  }
  const identifying = all.filter(({ hook }) => hook.identifies !== undefined);
  const byPattern = all.filter(({ owningManagers }) => wildcardsOf(owningManagers).length > 0);

  return (subject) => {
    const likely = identifying.filter(({ hook }) => hook.identifies?.(subject));
    for (const name of namesOn(subject)) byName.get(name)?.forEach((each) => likely.push(each));
    for (const each of byPattern) if (hasManager(each, subject.owners)) likely.push(each);
    if (likely.length === 0) return likely;
    const found = uniq(likely).filter((each) => recognises(each, subject));
    if (found.length <= 1) return found;
    // Labels and annotations are often inherited from a parent, and an ownerReference seldom is.
    return sortBy(found, [
      ({ isOwn }) => !isOwn,
      ({ tool }) => -(tool.priority ?? 0),
      (each) => !hasReference(each, subject),
      (each) => all.indexOf(each),
    ]);
  };
}

function listed(tool: Tool, isOwn: boolean): Listed {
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

function recognises(entry: Listed, subject: Subject): boolean {
  const { owns: { labels = [], annotations = [] } = {}, role } = entry.tool;
  return (
    entry.hook.identifies?.(subject) ??
    (hasReference(entry, subject) ||
      labels.some((mark) => hasLabel(subject.labels, mark)) ||
      annotations.some((key) => findAnnotation(subject, key) !== undefined) ||
      // A deployer that set one field of someone else's object does not own it.
      hasManager(entry, role === 'deployer' ? mainManagers(subject) : subject.owners))
  );
}

function hasManager({ owningManagers }: Listed, managers: readonly string[]): boolean {
  return managers.some((manager) => owningManagers.matches(manager));
}

function hasReference({ tool }: Listed, subject: Subject): boolean {
  return referencesOn(subject).some((reference) => tool.owns?.references?.includes(reference));
}

function referencesOn({ ownerReferences }: Subject): string[] {
  return ownerReferences.flatMap(({ apiVersion, kind }) => [
    groupOf(apiVersion),
    `${kind}.${groupOf(apiVersion)}`,
  ]);
}

function namesOn(subject: Subject): string[] {
  return Object.keys(subject.labels).concat(
    subject.owners,
    subject.annotations.map(({ key }) => key),
    referencesOn(subject),
  );
}
