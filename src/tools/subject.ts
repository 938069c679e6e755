/** Adds what the entries know to what managedFields say about an object's owner. */
import { uniq } from 'es-toolkit';
import type { Kind } from '../objects/kinds.ts';
import { groupOf, MANAGED_BY, type KubeObject, type OwnerReference } from '../objects/objects.ts';
import { isBuiltInGroup } from '../objects/own-controllers.ts';
import { mainManagers, toSubject, type Subject } from '../objects/subject.ts';
import { owningReference } from './fixes.ts';
import { isOperator } from './owners.ts';
import type { Listed } from './recognition.ts';
import { isGeneric, type Tools } from './tools.ts';

/** These send a whole manifest, and keep no copy of it. */
export const MANIFEST_MANAGERS = ['kubectl', 'kubectl-create', 'kubectl-replace'];

/** An object as every verdict sees it. An owner may hold no field of a claim or an account but its own keys. */
export function readSubject(type: Kind, object: KubeObject, tools: Tools): Subject {
  const subject = toSubject(type, object, tools);
  const present = object.metadata.managedFields?.flatMap(({ manager }) => manager ?? []) ?? [];
  // Every operator whose marks are there, so that a new entry never takes a shield away.
  const operators = tools.recognise(subject).filter(isOperator);
  const seenOf = ({ managers }: Listed): string[] => present.filter((manager) => managers.matches(manager));
  const operating = operators
    .flatMap((each) => [each, each.namesake ?? []].flat())
    .flatMap((each) => [...each.managers.literals, ...seenOf(each)]);
  const strangers = present.filter((manager) => !subject.owners.includes(manager));
  // A Go client names its manager after the binary, which is often what this label says.
  const label = subject.labels[MANAGED_BY];
  const labelled = label && (operators.length > 0 || strangers.includes(label)) ? [label] : [];
  const deploying = operators.length > 0 ? [] : manifestWriters(strangers, subject, tools);
  const managers = [...operating, ...deploying, ...labelled];
  // Until a listed manager shows up, the operator may be running under another name.
  const isSeen = operators.some((each) => !each.isOwn && seenOf(each).length > 0);
  const operatorHidden = !isSeen && (subject.operatorHidden || isRestored(subject, tools));
  if (managers.length === 0 && operatorHidden === subject.operatorHidden) return subject;
  return { ...subject, operatorManagers: uniq(subject.operatorManagers.concat(managers)), operatorHidden };
}

/** Those that wrote the manifest of an object which no other resource owns. */
function manifestWriters(managers: readonly string[], subject: Subject, tools: Tools): string[] {
  const candidates = managers.filter((each) => tools.isDeployer(each) || MANIFEST_MANAGERS.includes(each));
  if (candidates.length === 0 || owningReference(subject)) return [];
  // By its labels and annotations alone, which the exported policy can test cheaply too.
  const marked = tools.recognise({ ...subject, owners: [] });
  return candidates.filter((manager) =>
    tools.isInteractive(manager)
      ? MANIFEST_MANAGERS.includes(manager) && mainManagers(subject).every(tools.isInteractive)
      : marked.some((each) => each.managers.matches(manager) || each.owningManagers.matches(manager)),
  );
}

/** A person or a backup tool made an operator's object again, and now holds the fields that were the operator's. */
function isRestored(subject: Subject, tools: Tools): boolean {
  const isOperators = customOwner(subject) !== undefined;
  const restores = (manager: string): boolean =>
    tools.toolOfManager(manager)?.writes?.some((write) => write.restores) ?? false;
  return mainManagers(subject).some(
    (manager) => restores(manager) || (isOperators && tools.isInteractive(manager)),
  );
}

/** An operator names itself in an apply and not in a patch, or has been renamed. Either gives it a second manager. */
export function isNamedLikeOperator(subject: Subject, manager: string): boolean {
  const reference = customOwner(subject);
  return (
    reference !== undefined &&
    (isGeneric(manager) || manager.toLowerCase().includes(reference.kind.toLowerCase()))
  );
}

function customOwner(subject: Subject): OwnerReference | undefined {
  const reference = owningReference(subject);
  return reference && isBuiltInGroup(groupOf(reference.apiVersion)) ? undefined : reference;
}
