/** Puts a conflict that was seen into the words of a risk. */
import { difference, uniq, upperFirst } from 'es-toolkit';
import { mapOf, type Field } from '../../objects/diff.ts';
import { isKubernetes } from '../../objects/managers.ts';
import type { Subject } from '../../objects/subject.ts';
import { count } from '../../text/phrases.ts';
import { SECOND, spellDuration } from '../../time.ts';
import { ownerName } from '../../tools/owners.ts';
import { isTolerant } from '../../tools/reactions.ts';
import { toolOf } from '../../tools/writers.ts';
import type { Effect, Risk } from '../assessment.ts';
import { isNeeded } from '../foreign.ts';
import { leading, managerNames } from '../wording.ts';
import type { History, Move, SeenConflict } from './history.ts';
import { isOwners, isRestartStamp, knownReaction } from './parties.ts';

export function conflictRisk(conflict: SeenConflict): Risk {
  const { subject, history, pattern } = conflict;
  const { rounds, rollouts, recreations } = costOf(conflict);
  const costs = [
    rollouts > 0 && count(rollouts, 'rollout'),
    recreations > 0 && count(recreations, 'recreation'),
  ].filter(Boolean);
  const cost = costs.length > 0 ? costs.join(' and ') : count(rounds, pattern === 'echo' ? 'write' : 'round');
  const [story, aside] = storyOf(conflict);
  const harmless =
    costs.length === 0 && subject.type.group === 'apps' && history.field.location === 'metadata';
  const within = durationOf(history) >= SECOND ? ` in ${spellDuration(durationOf(history))}` : '';
  const reason = `${leading(story)}: ${cost}${within}${harmless ? ', and no rollout' : ''}.${aside ? ` ${aside}` : ''}`;
  return { effect: effectOf(conflict), basis: 'observed', owner: ownerName(subject), reason, conflict };
}

/** As JSON, its fields are public. */
export function costOf({
  history,
  pattern,
}: SeenConflict): Record<'rounds' | 'rollouts' | 'recreations' | 'seconds', number> {
  const { rollouts = 0, recreations = 0, [pattern]: rounds = 0 } = history.counts;
  return { rounds, rollouts, recreations, seconds: Math.round(durationOf(history) / SECOND) };
}

function durationOf({ last, since }: History): number {
  return (last?.at ?? since) - since;
}

export function effectOf({ subject, history: { field, counts }, pattern }: SeenConflict): Effect {
  if (pattern === 'recreation' || pattern === 'restoration') return 'recreate';
  if (counts.rollouts) return 'restart';
  return pattern === 'strip' && !field.path && isNeeded(subject, field) ? 'lost' : 'fight';
}

/** The field as the side that is not the owner holds it. */
export function thirdPartyOf({ subject, history: { field } }: SeenConflict): Field {
  const writers = field.writers.filter((writer) => !isOwners(subject, { ...field, writers: [writer] }));
  return writers.length > 0 ? { ...field, writers } : field;
}

/** `Reloader`, `kAppNav ("controller")` or `"scanner"`. */
export function sideName(subject: Subject, field: Field, writers: readonly string[]): string {
  const held = { ...field, writers };
  const isScaler = field.key === 'spec.replicas' && writers.length > 0 && writers.every(isKubernetes);
  const tool = toolOf(subject, held);
  const name = isOwners(subject, held)
    ? ownerName(subject)
    : isScaler
      ? 'an autoscaler'
      : tool?.wrote
        ? tool.name
        : undefined;
  if (writers.length === 0)
    return subject.fullyTracked
      ? `${name ? `${name}'s` : 'an'} admission webhook`
      : (name ?? 'an unknown writer');
  if (name === undefined) return managerNames(writers);
  const saysTheSame = writers.every((each) => each.toLowerCase() === name.toLowerCase());
  return saysTheSame ? name : `${name} (${managerNames(writers)})`;
}

/** What happened, to be followed by its cost, and a sentence on what the evidence does not settle. */
function storyOf(seen: SeenConflict): [story: string, aside?: string] {
  const { subject, history, pattern } = seen;
  const { field } = history;
  const writer = sideName(subject, field, thirdPartyOf(seen).writers);
  const owner = ownerName(subject) ?? 'its owner';
  const what = `this ${field.path ? 'field' : field.label ? 'label' : 'annotation'}`;
  const once = history.counts[pattern] === 1;
  // The new object names its creator. Nothing names who deleted the old one.
  const recreates = `the ${subject.type.kind} ${once ? 'was' : 'is'} deleted, and ${owner} ${once ? 'created' : 'creates'} it again`;
  const wrote = once ? `after ${writer} wrote ${what}` : `each time ${writer} writes ${what}`;
  switch (pattern) {
    case 'recreation':
      return [`${upperFirst(wrote)}, ${recreates}`, lostRestart(seen)];
    case 'restoration':
      return [
        `After something removed ${what}, which is the owner's own, ${recreates} with the key`,
        `A removal leaves no name in managedFields, so the remover is unknown.${guardHint(seen)}`,
      ];
    case 'flip':
      return [
        `${field.writers.map((each) => sideName(subject, field, [each])).join(' and ') || 'two writers'} keep overwriting each other's value of ${what}`,
      ];
    case 'strip':
      return stripStory(seen, upperFirst(wrote), once);
    case 'loop':
      return [
        `${writer} keeps switching ${what} back to an earlier value`,
        'Two sources may disagree, or two programs may share that manager name.',
      ];
    case 'churn':
      return [`${writer} keeps changing ${what} in the pod template`, `${leading(owner)} does not undo it.`];
    case 'echo':
      return [
        `${writer} gives ${what} a new value on writes that change nothing else`,
        `Each write makes ${owner} reconcile, which most likely causes the next write.`,
      ];
  }
}

function lostRestart({ subject, history: { field, counts } }: SeenConflict): string | undefined {
  const lost = isRestartStamp(subject, field) && subject.detail?.onDelete && !counts.rollouts;
  return lost ? 'The restart that it asks for never happens.' : undefined;
}

function stripStory(seen: SeenConflict, wrote: string, once: boolean): [string, string] {
  const { subject, history } = seen;
  const [removes, owner] = [once ? 'removed it' : 'removes it', ownerName(subject)];
  const removers = removersOf(history);
  if (removers.length > 0)
    return [
      `${wrote}, ${sideName(subject, history.field, removers)} ${removes}`,
      "The remover's entry in managedFields changed in the same write.",
    ];
  const unnamed = 'A removal leaves no name in managedFields';
  if (owner && !isOutsider(seen))
    return [
      `${wrote}, something ${removes}`,
      `${unnamed}; the likely remover is the object's owner, ${owner}.`,
    ];
  return [
    `${wrote}, something ${removes}`,
    `${unnamed}.${owner ? whyNotTheOwner(seen, owner) : ''}${guardHint(seen)}`,
  ];
}

function whyNotTheOwner({ subject, history: { field } }: SeenConflict, owner: string): string {
  if (isOwners(subject, field)) return ' The owner wants it there, so the remover is probably another tool.';
  return knownReaction(subject, field) === 'recreates'
    ? ` ${leading(owner)} would recreate the object instead, so the remover is probably another tool, which prevents that.`
    : ` ${leading(owner)} usually keeps such a key, so the remover is probably another tool.`;
}

function removersOf({ moves, field }: History): string[] {
  const named = moves.flatMap(({ type, by }: Move) => (type === 'removed' ? by : []));
  return difference(uniq(named), field.writers);
}

/** Whether the owner is not the likely remover. Only an object's own annotations are what a guard removes. */
export function isOutsider({ subject, history }: SeenConflict): boolean {
  const { field } = history;
  if (isOwners(subject, field)) return true;
  if (removersOf(history).length > 0 || mapOf(field) !== 'annotations') return false;
  const reaction = knownReaction(subject, field);
  return reaction !== undefined && reaction !== 'drops' && (reaction === 'recreates' || isTolerant(reaction));
}

function guardHint({ guarded, history }: SeenConflict): string {
  if (mapOf(history.field) !== 'annotations') return '';
  return guarded
    ? ' It may be annotation-guard, which has state in this namespace.'
    : ' If annotation-guard runs here, it may be the one.';
}
