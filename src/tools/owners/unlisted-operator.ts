import { isDeployer, isInteractive } from '../../objects/managers.ts';
import { groupOf } from '../../objects/objects.ts';
import { isBuiltInGroup } from '../../objects/own-controllers.ts';
import { mainManagers, type Subject } from '../../objects/subject.ts';
import { defineOwner } from './define.ts';
import { MANAGED_BY, owningReference, type Owner } from './owner.ts';

const OPERATOR_LIKE = /operator|controller|^manager$/i;
// A Go client's manager is the name of its binary, which scaffolding tools choose.
const SCAFFOLDED = /^(manager|controller|controller-manager|operator)$/;
const NOT_OPERATORS =
  /^(helm|tiller|kustomize|kubectl|terraform|pulumi|skaffold|spinnaker|tilt|argo-?cd|flux)/i;

const UNLISTED = defineOwner('operator', { id: 'unlisted', name: '', marks: {}, workloads: {} });

/** An operator that no table lists, if the object shows one. Its reactions are all inferred. */
export function unlistedOperator(subject: Subject): Owner | undefined {
  const name = nameOf(subject);
  return name === undefined ? undefined : { ...UNLISTED, name };
}

function nameOf(subject: Subject): string | undefined {
  const reference = owningReference(subject);
  const label = subject.labels[MANAGED_BY];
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
