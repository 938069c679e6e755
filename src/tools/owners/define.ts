import { fieldOf } from '../../objects/keys.ts';
import { groupOf, valueAt } from '../../objects/objects.ts';
import { findAnnotation, mainManagers, type Key, type Subject } from '../../objects/subject.ts';
import {
  isDestructive,
  owningReference,
  type Case,
  type Marks,
  type Owner,
  type Profile,
  type Reaction,
  type Reactions,
  type Remedy,
} from './owner.ts';
import { inferReaction } from './signs.ts';

const WORKLOADS = new Set(['StatefulSet', 'Deployment', 'DaemonSet']);

export function defineOwner(role: Owner['role'], profile: Profile): Owner {
  const isMarked = matcherOf(role, profile.marks);
  const owner: Owner = {
    ...profile,
    role,
    recognises: (subject) => profile.identifies?.(subject) ?? isMarked(subject),
    knownReaction(subject, key, resources = []) {
      const { kind } = subject.type;
      // A deployer treats every kind alike.
      const usual = role === 'deployer' || WORKLOADS.has(kind) ? profile.workloads : profile.kinds?.['*'];
      return (
        profile.exception?.(subject, key, resources) ??
        reactionIn(profile.kinds?.[kind], key) ??
        reactionIn(usual, key)
      );
    },
    reaction: (subject, key, resources) =>
      owner.knownReaction(subject, key, resources) ?? inferReaction(subject, key).reaction,
    remedy: (of) =>
      profile.remedy?.(of) ?? generalRemedy(of, owner.reaction(of.subject, of.annotation, of.resources)),
  };
  return owner;
}

function reactionIn(reactions: Reactions | undefined, key: Key): Reaction | undefined {
  return reactions?.[fieldOf(key)] ?? reactions?.[fieldOf({ location: key.location })];
}

function matcherOf(role: Owner['role'], marks: Marks): (subject: Subject) => boolean {
  const { references = [], annotations = [], managers = [] } = marks;
  const labels = (marks.labels ?? []).map((label) => label.split('='));
  const isItsManager = (manager: string): boolean =>
    managers.some((name) => (name.endsWith('*') ? manager.startsWith(name.slice(0, -1)) : manager === name));
  return (subject) =>
    subject.ownerReferences.some(({ apiVersion, kind }) => {
      const group = groupOf(apiVersion);
      return references.includes(group) || references.includes(`${kind}.${group}`);
    }) ||
    labels.some(([key = '', wanted]) => {
      const found = valueAt(subject.labels, [key]);
      return found !== undefined && (wanted === undefined || found === wanted);
    }) ||
    annotations.some((key) => findAnnotation(subject, key) !== undefined) ||
    // A deployer that set one field of someone else's object does not own it.
    (role === 'deployer' ? mainManagers(subject) : subject.owners).some(isItsManager);
}

/** Where a person says what the owner should write on this object. */
export function declaringPlace(subject: Subject): string {
  const reference = owningReference(subject);
  if (!reference) return "the owner's own resource or configuration";
  return `the ${reference.kind} resource (${groupOf(reference.apiVersion) || 'core'})`;
}

function generalRemedy({ subject, annotation }: Case, reaction: Reaction): Remedy {
  if (reaction === 'keeps' || reaction === 'ignores')
    return { text: 'The owner does not react to an added key.', does: 'nothing' };
  const rolls =
    annotation.location === 'template' || isDestructive(reaction) ? ' That may roll the pods once.' : '';
  return {
    text: `If the key should stay and its value is fixed, declare it in ${declaringPlace(subject)}, so that the owner writes it itself.${rolls}`,
    does: 'declares',
  };
}
