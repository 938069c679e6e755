/** Who owns an object, and what that owner does about a third party's key. */
import { isEqual, uniqWith } from 'es-toolkit';
import { fieldOf } from '../objects/keys.ts';
import type { Kind } from '../objects/kinds.ts';
import { groupOf, MANAGED_BY, type KeyField, type KubeObject } from '../objects/objects.ts';
import { isBuiltInGroup } from '../objects/own-controllers.ts';
import { compilePatterns } from '../objects/patterns.ts';
import { perSubject } from '../objects/per-subject.ts';
import { mainManagers, type Key, type Subject } from '../objects/subject.ts';
import type { ResourceQuery } from './change.ts';
import {
  declaring,
  isDeclaredAt,
  listAt,
  owningReference,
  owningResource,
  type Case,
  type Remedy,
  type TagTargets,
} from './fixes.ts';
import { hasLabel, isAt, isKind, nameIn, type Fix, type Tool } from './format.ts';
import type { Hook } from './hook.ts';
import { inferReaction, isDestructive, type Reaction } from './reactions.ts';
import type { Listed } from './recognition.ts';
import { toolsOf } from './tools.ts';

const WORKLOADS = new Set(['StatefulSet', 'Deployment', 'DaemonSet']);

/** An operator or a deployer, as the user's entry and the built-in one describe it together. */
export class Owner {
  readonly role: 'operator' | 'deployer';
  readonly onFight: Tool['onFight'];
  readonly hook: Hook;

  constructor(
    readonly id: string,
    readonly name: string,
    private readonly own?: Listed,
    private readonly builtIn?: Listed,
  ) {
    this.role = this.says('role') ?? 'operator';
    this.onFight = this.says('onFight');
    this.hook = builtIn?.hook ?? {};
  }

  says<Field extends keyof Tool>(field: Field): Tool[Field] | undefined {
    return this.own?.tool[field] ?? this.builtIn?.tool[field];
  }

  get fixes(): Fix[] {
    return [...(this.own?.tool.fixes ?? []), ...(this.builtIn?.tool.fixes ?? [])];
  }

  /** The resources that hold its version or its settings. */
  reads(subject: Subject, targets: TagTargets): ResourceQuery[] {
    const changed = this.fixes
      .filter(({ kinds }) => kinds?.some((kind) => isKind(kind, subject.type)) ?? true)
      .flatMap((fix) => resourceOf(fix, subject) ?? []);
    return uniqWith([...(this.hook.reads?.(subject, targets) ?? []), ...changed], isEqual);
  }

  /** Undefined where nobody has read or seen what this owner does. */
  knownReaction(subject: Subject, key: Key, resources: readonly KubeObject[] = []): Reaction | undefined {
    const { own, builtIn } = this;
    const hooked = this.hook.exception?.(subject, key, resources);
    const isTold = (fix: Fix): boolean => fits(fix, subject, key) && isInPlace(fix, subject, key, resources);
    if (hooked === 'ignores' || (resources.length > 0 && this.fixes.some(isTold))) return 'ignores';
    // A built-in entry leaves out a label that fares like an annotation. A user's leaves out what nobody has seen.
    const [field, likeField] = [fieldOf(key), fieldOf({ location: key.location })];
    return (
      exceptionIn(own, subject, key) ??
      reactionIn(own, subject.type, [field]) ??
      hooked ??
      exceptionIn(builtIn, subject, key) ??
      reactionIn(builtIn, subject.type, [field, likeField])
    );
  }

  reaction(subject: Subject, key: Key, resources?: readonly KubeObject[]): Reaction {
    return this.knownReaction(subject, key, resources) ?? inferReaction(subject, key).reaction;
  }

  /** How to make this owner live with the key, if its entry says. */
  remedy(of: Case): Remedy | undefined {
    const { subject, annotation, resources } = of;
    const fix = this.fixes.find((each) => fits(each, subject, annotation));
    return fix ? remedyFrom(fix, of, this.reaction(subject, annotation, resources)) : this.hook.remedy?.(of);
  }
}

function exceptionIn(entry: Listed | undefined, subject: Subject, key: Key): Reaction | undefined {
  return entry?.exceptions.find(
    (each) =>
      isAt(each, subject.type, key) &&
      (each.patterns?.matches(key.key) ?? true) &&
      (each.labels?.some((mark) => hasLabel(subject.labels, mark)) ?? true),
  )?.reaction;
}

function reactionIn(
  entry: Listed | undefined,
  type: Kind,
  fields: readonly KeyField[],
): Reaction | undefined {
  const reactions = entry?.tool.reactions;
  if (!reactions) return undefined;
  const rows = [
    Object.entries(reactions).find(([kind]) => isKind(kind, type))?.[1],
    WORKLOADS.has(type.kind) ? reactions.workloads : undefined,
    reactions.default,
  ];
  return rows.flatMap((row) => fields.flatMap((field) => row?.[field] ?? []))[0];
}

function fits(fix: Fix, { type, name }: Subject, key: Key): boolean {
  return isAt(fix, type, key) && (!fix.names || compilePatterns(fix.names).matches(name));
}

/** The resource that a fix changes, if it has one and the object says which. */
function resourceOf({ path, target }: Fix, subject: Subject): ResourceQuery | undefined {
  if (path === undefined) return undefined;
  return target ? { namespace: subject.namespace, ...target } : owningResource(subject)[0];
}

function isInPlace(fix: Fix, subject: Subject, key: Key, resources: readonly KubeObject[]): boolean {
  const wanted = resourceOf(fix, subject);
  if (!wanted) return false;
  const resource = resources.find(
    ({ kind, metadata }) =>
      metadata.name === wanted.name && kind?.toLowerCase() === wanted.kind.toLowerCase(),
  );
  const path = fix.path?.split('.') ?? [];
  if (fix.operation === 'declare') return isDeclaredAt(resource, path, key);
  return listAt(resource, path).some((entry) =>
    fix.substrings ? key.key.includes(entry) : key.key === entry,
  );
}

const WITHOUT_PATH = { declare: 'declares', none: 'nothing', impossible: 'declines' } as const;

function remedyFrom(fix: Fix, { subject, annotation: key }: Case, reaction: Reaction): Remedy {
  const { operation, path, text } = fix;
  if (!path || !operation || operation === 'none' || operation === 'impossible')
    return { text: text ?? '', does: WITHOUT_PATH[operation as keyof typeof WITHOUT_PATH] };
  const target = resourceOf(fix, subject);
  const where = `${path} of ${fix.target ? `the ${fix.target.kind} ${fix.target.name}` : 'the owning resource'}`;
  const more = text ? ` ${text}` : '';
  if (operation !== 'declare') {
    const edits = [{ path: path.split('.'), operation, entry: key.key }];
    const reach = fix.target ? 'every object for which the owner reads that list' : undefined;
    return { text: `Add the key to ${where}.${more}`, change: target && { target, edits, reach } };
  }
  const restarts = key.location === 'template' || isDestructive(reaction);
  return {
    text: `If its value is fixed, declare the key under ${where}.${restarts ? ' That may roll the pods once.' : ''}${more}`,
    does: 'declares',
    change: target && { ...declaring(target, path.split('.'), key), restarts },
  };
}

export function isOperator({ tool }: Listed): boolean {
  return tool.role !== 'deployer';
}

/** Of the entries that recognise an object, those that describe its owner. */
function owning(subject: Subject, found: readonly Listed[]): readonly Listed[] {
  if (found.some(isOperator)) return found.filter(isOperator);
  // An object that another resource owns has only inherited a deployer's marks.
  return owningReference(subject) ? [] : found;
}

/** The operator or deployer of this object, if an entry covers it. */
export const ownerOf = perSubject((subject): Owner | undefined => {
  const found = owning(subject, toolsOf(subject).recognise(subject));
  const [first] = found;
  if (!first) return undefined;
  const { id, name } = first.tool;
  return first.isOwn
    ? new Owner(id, name, first, first.namesake ?? found.find(({ isOwn }) => !isOwn))
    : new Owner(id, name, first.namesake, first);
});

/** The owner as the built-in entries alone know it. Only they say where the guard may write. */
export function builtInOwnerOf(subject: Subject): Listed | undefined {
  return owning(subject, toolsOf(subject).builtIn.recognise(subject))[0];
}

export function operatorOf(subject: Subject): Owner | undefined {
  const owner = ownerOf(subject);
  return owner?.role === 'operator' ? owner : undefined;
}

/** Who reacts to a change of this object: a listed owner, or an operator that the object itself names. */
export const mainOwnerOf = perSubject((subject): Owner | undefined => {
  const listed = ownerOf(subject);
  const name = listed ? undefined : unlistedOperator(subject);
  return name === undefined ? listed : new Owner('unlisted', name);
});

/** The owner's name for people, or else the manager that made the object. */
export function ownerName(subject: Subject): string | undefined {
  return mainOwnerOf(subject)?.name ?? subject.owners[0];
}

const OPERATOR_LIKE = /operator|controller|^manager$/i;
// A Go client's manager is the name of its binary, which scaffolding tools choose.
const SCAFFOLDED = /^(manager|controller|controller-manager|operator)$/;
const NOT_OPERATORS =
  /^(helm|tiller|kustomize|kubectl|terraform|pulumi|skaffold|spinnaker|tilt|argo-?cd|flux)/i;

/** The name of an operator that no entry covers, if the object shows one. */
function unlistedOperator(subject: Subject): string | undefined {
  const { isInteractive, isDeployer } = subject.tools;
  const reference = owningReference(subject);
  const label = nameIn(subject.labels, MANAGED_BY);
  const labelled = label && !NOT_OPERATORS.test(label) ? label : undefined;
  const managers = mainManagers(subject);
  const programs = managers.filter((manager) => !isInteractive(manager) && !isDeployer(manager));
  const manager = programs.find((each) => OPERATOR_LIKE.test(each));

  if (reference) {
    if (isBuiltInGroup(groupOf(reference.apiVersion))) return undefined;
    return labelled ?? (manager && !SCAFFOLDED.test(manager) ? manager : `the ${reference.kind} operator`);
  }
  if (managers.length > 0 && programs.length === 0) return undefined;
  // People also use the label for a team or a pipeline.
  const isProgram = labelled && (manager || OPERATOR_LIKE.test(labelled) || programs.includes(labelled));
  return isProgram ? labelled : manager;
}
