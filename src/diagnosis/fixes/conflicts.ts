/** The advice for a stored key, and what only a conflict in motion calls for. */
import { mapOf, type Field, type Segment } from '../../objects/diff.ts';
import { isKubernetes } from '../../objects/managers.ts';
import type { Subject } from '../../objects/subject.ts';
import { mainOwnerOf } from '../../tools/owners.ts';
import { writerOfPath } from '../../tools/writers.ts';
import type { Advice, Effect } from '../assessment.ts';
import type { FixContext } from '../check.ts';
import { isAutoscaling, isOwners, knownReaction } from '../conflict/parties.ts';
import type { Pattern } from '../conflict/signs.ts';
import { managerNames } from '../wording.ts';
import { adviceFor } from './advice.ts';
import { entryFor, LITERAL_KEY, LITERAL_NAME } from './defence.ts';
import { guardCommand } from './sharing.ts';

interface Case {
  readonly key: Field;
  readonly pattern: Pattern;
  readonly effect: Effect;
  /** Whether something other than the owner removes the field. */
  readonly outsider: boolean;
}

export function conflictAdvice(context: FixContext, of: Case): Advice[] {
  const { subject } = context;
  const { key: field, pattern, effect, outsider } = of;
  if (pattern === 'loop') {
    const text =
      'Find the two sources that give this field different values, such as two applications that deploy one object, and keep one.';
    return [{ side: 'owner', text }];
  }
  const ownersField = isOwners(subject, field);
  if (pattern === 'restoration' || (outsider && ownersField)) return [stopRemover(subject, field)];
  if (field.path) return pathAdvice(context, field, field.path);

  const fixes = adviceFor(context, field, effect);
  const notTheGuard = fixes.filter(({ side }) => side !== 'guard');
  if (pattern === 'flip') {
    const text = 'Declare the key in one place only, or give both sides the same value.';
    return [...notTheGuard.filter(({ does }) => does !== 'declares'), { side: 'owner', text }];
  }
  // The owner does not mind the key, so one more remover would not help.
  if (outsider && knownReaction(subject, field) !== 'recreates')
    return [stopRemover(subject, field), ...fixes.filter(({ side }) => side === 'writer')];
  return pattern === 'churn' ? fixes.filter(({ side }) => side !== 'owner' || fixes.length === 1) : fixes;
}

function stopRemover(subject: Subject, field: Field): Advice {
  const text = "Make the remover leave it alone. The API server's audit log names it.";
  if (mapOf(field) !== 'annotations') return { side: 'writer', text };
  const isLiteral =
    LITERAL_KEY.test(field.key) && LITERAL_NAME.test(subject.name) && subject.namespace !== '';
  return {
    side: 'guard',
    text: `${text} If the guard's history lists the key, the guard's rule is too wide: narrow it, or allow the key.`,
    snippet: isLiteral ? entryFor('allow', subject, field) : undefined,
    command: guardCommand(subject, 'history'),
  };
}

/** For a field that is not a key. Whoever changes one does its job by that, so it is the owner that gives way. */
export function pathAdvice(context: FixContext, field: Field, path: readonly Segment[]): Advice[] {
  const { subject } = context;
  const owner = mainOwnerOf(subject);
  const told = owner?.pathRemedy?.(subject, path, context.surroundings?.()?.settings);
  const tellOwner: Advice[] = told ? [{ side: 'owner', ...told }] : [];
  if (field.key === 'spec.replicas' && isAutoscaling(field)) {
    const text =
      owner?.role === 'operator'
        ? `Point the autoscaler at the resource from which ${owner.name} makes this workload, or turn it off.`
        : 'Take spec.replicas out of the manifest, so that only the autoscaler sets it. The next apply may scale to 1 once.';
    return [{ side: 'owner', text }, ...tellOwner];
  }
  const others = field.writers.filter((writer) => !isKubernetes(writer));
  const { optOut, needed } = writerOfPath(subject, field.key, others) ?? {};
  const stop: Advice[] = optOut && !needed ? [{ side: 'writer', text: optOut }] : [];
  const writer = others.length > 0 ? managerNames(others) : 'its other writer';
  const text = `Give the field one writer: leave it out of what ${owner?.name ?? "the object's owner"} sets, or set it there to what ${writer} wants.`;
  return [...stop, ...tellOwner, { side: 'owner', text }];
}
