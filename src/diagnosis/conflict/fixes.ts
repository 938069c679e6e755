/** The fixes of a stored key, and those that only a conflict in motion calls for. */
import { mapOf, type Field, type Segment } from '../../objects/diff.ts';
import { isKubernetes } from '../../objects/managers.ts';
import { objectId, type Subject } from '../../objects/subject.ts';
import { shellCommand } from '../../text/escape.ts';
import { mainOwnerOf } from '../../tools/owners.ts';
import { writerOfPath } from '../../tools/writers.ts';
import type { Effect, Fix } from '../assessment.ts';
import { fixesFor, type FixContext } from '../fixes.ts';
import { managerNames } from '../wording.ts';
import { isAutoscaling, isOwners, knownReaction } from './parties.ts';
import type { Pattern } from './signs.ts';

interface Case {
  readonly key: Field;
  readonly pattern: Pattern;
  readonly effect: Effect;
  /** Whether something other than the owner removes the field. */
  readonly outsider: boolean;
}

export function conflictFixes(context: FixContext, of: Case): Fix[] {
  const { subject } = context;
  const { key: field, pattern, effect, outsider } = of;
  if (pattern === 'loop') {
    const text =
      'Find the two sources that give this field different values, such as two applications that deploy one object, and keep one.';
    return [{ side: 'owner', text }];
  }
  const ownersField = isOwners(subject, field);
  if (pattern === 'restoration' || (outsider && ownersField)) return [stopRemover(subject, field)];
  if (field.path) return pathFixes(subject, field, field.path);

  const fixes = fixesFor(context, field, effect);
  const notTheGuard = fixes.filter(({ side }) => side !== 'guard');
  if (pattern === 'flip') {
    const text = 'Declare the key in one place only, or give both sides the same value.';
    return [...notTheGuard, { side: 'owner', text }];
  }
  // The owner does not mind the key, so one more remover would not help.
  if (outsider && knownReaction(subject, field) !== 'recreates')
    return [stopRemover(subject, field), ...fixes.filter(({ side }) => side === 'writer')];
  return pattern === 'churn' ? fixes.filter(({ side }) => side !== 'owner' || fixes.length === 1) : fixes;
}

function stopRemover(subject: Subject, field: Field): Fix {
  const text = "Make the remover leave it alone. The API server's audit log names it.";
  if (mapOf(field) !== 'annotations') return { side: 'writer', text };
  return {
    side: 'guard',
    text: `${text} If the guard's history lists the key, the guard's rule is too wide: narrow it, or allow the key.`,
    snippet: `allow:\n  - keys: [${JSON.stringify(field.key)}]`,
    commands: shellCommand('annotation-guard', 'history', '-n', subject.namespace, objectId(subject)),
  };
}

function pathFixes(subject: Subject, field: Field, path: readonly Segment[]): Fix[] {
  const owner = mainOwnerOf(subject);
  const told = owner?.pathRemedy(subject, jqPath(path));
  const tellOwner: Fix[] = told ? [{ side: 'owner', ...told }] : [];
  if (field.key === 'spec.replicas' && isAutoscaling(field)) {
    const text =
      owner?.role === 'operator'
        ? `Point the autoscaler at the resource from which ${owner.name} makes this workload, or turn it off.`
        : 'Take spec.replicas out of the manifest, so that only the autoscaler sets it. The next apply may scale to 1 once.';
    return [{ side: 'owner', text }, ...tellOwner];
  }
  const others = field.writers.filter((writer) => !isKubernetes(writer));
  const writer = others.length > 0 ? managerNames(others) : 'its writer';
  const stop =
    writerOfPath(subject, field.key, others)?.optOut ?? `Configure ${writer} to leave this object alone.`;
  const text = `Set the field through ${owner?.name ?? "the object's owner"}, or leave it out there, so that it has one writer.`;
  return [{ side: 'writer', text: stop }, { side: 'owner', text }, ...tellOwner];
}

/** Unlike a JSON pointer, it still finds an item after its list has been reordered. */
function jqPath(path: readonly Segment[]): string {
  const steps = path.map((step, index) => {
    const piped = typeof path[index - 1] === 'object' ? ' | ' : '';
    if (typeof step === 'object') return `[]? | select(.${step.field} == ${JSON.stringify(step.value)})`;
    return `${piped}.${/^[a-z_]\w*$/i.test(step) ? step : JSON.stringify(step)}`;
  });
  return steps.join('');
}
