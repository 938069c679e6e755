/** The remedies of `scan`, and the steps that only a conflict in motion calls for. */
import { mainOwnerOf } from '../../tools/owners.ts';
import { isKubernetes } from '../../objects/managers.ts';
import { objectId, type Subject } from '../../objects/subject.ts';
import { shellCommand } from '../../text/escape.ts';
import { remedyForKey, remedyForPath } from '../remedy.ts';
import type { Effect, Step } from '../risk.ts';
import type { Pattern } from './signs.ts';
import { isAutoscaling, isOwners, knownReaction } from './parties.ts';
import { mapOf, type Field, type Segment } from '../../objects/diff.ts';

interface Case {
  readonly subject: Subject;
  readonly field: Field;
  readonly pattern: Pattern;
  readonly effect: Effect;
  /** Whether something other than the owner removes the field. */
  readonly outsider: boolean;
}

export function conflictRemedy(of: Case): Step[] {
  const { subject, field, pattern, effect, outsider } = of;
  if (pattern === 'loop') {
    const text =
      'Find the two sources that give this field different values, such as two applications that deploy one object, and keep one.';
    return [{ changes: 'owner', text }];
  }
  const ownersField = isOwners(subject, field);
  if (pattern === 'restoration' || (outsider && ownersField)) return [stopRemover(of)];
  if (field.path) return fieldRemedy(subject, field, field.path);

  const steps = remedyForKey({ subject, targets: {} }, field, effect);
  const notTheGuard = steps.filter(({ changes }) => changes !== 'guard');
  if (pattern === 'flip') {
    const text = 'Declare the key in one place only, or give both sides the same value.';
    return [...notTheGuard, { changes: 'owner', text }];
  }
  // The owner does not mind the key, so one more remover would not help.
  if (outsider && knownReaction(subject, field) !== 'recreates')
    return [stopRemover(of), ...steps.filter(({ changes }) => changes === 'writer')];
  return pattern === 'churn'
    ? steps.filter(({ changes }) => changes !== 'owner' || steps.length === 1)
    : steps;
}

function stopRemover({ subject, field }: Case): Step {
  const text = "Make the remover leave it alone. The API server's audit log names it.";
  if (mapOf(field) !== 'annotations') return { changes: 'writer', text };
  return {
    changes: 'guard',
    text: `${text} If the guard's history lists the key, the guard's rule is too wide: narrow it, or allow the key.`,
    snippet: `allow:\n  - keys: [${JSON.stringify(field.key)}]`,
    commands: shellCommand('annotation-guard', 'history', '-n', subject.namespace, objectId(subject)),
  };
}

function fieldRemedy(subject: Subject, field: Field, path: readonly Segment[]): Step[] {
  const owner = mainOwnerOf(subject);
  const told = owner?.pathRemedy(subject, jqPath(path));
  const tellOwner: Step[] = told ? [{ changes: 'owner', ...told }] : [];
  if (field.key === 'spec.replicas' && isAutoscaling(field)) {
    const text =
      owner?.role === 'operator'
        ? `Point the autoscaler at the resource from which ${owner.name} makes this workload, or turn it off.`
        : 'Take spec.replicas out of the manifest, so that only the autoscaler sets it. The next apply may scale to 1 once.';
    return [{ changes: 'owner', text }, ...tellOwner];
  }
  const others = field.writers.filter((writer) => !isKubernetes(writer));
  return [...remedyForPath(subject, field.key, others), ...tellOwner];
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
