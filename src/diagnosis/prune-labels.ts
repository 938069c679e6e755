/** A deployer deletes an object that has its label and is not in its source. Controllers copy labels to children. */
import {
  COMPARE_OPTIONS,
  INSTANCE_LABEL,
  SYNC_OPTIONS,
  TRACKING_LABEL,
  trackingOf,
} from '../tools/hooks/argocd.ts';
import { mergeCommand } from '../tools/commands.ts';
import type { Remedy } from '../tools/fixes.ts';
import { operatorOf } from '../tools/owners.ts';
import { strimziTemplate } from '../tools/hooks/strimzi-templates.ts';
import { findAnnotation, type Key, type Subject } from '../objects/subject.ts';
import type { Hazard, Inputs } from './hazard.ts';
import type { Step } from './risk.ts';
import { leading, managerNames } from './wording.ts';

export const TANKA_LABEL = 'tanka.dev/environment';
const EXTRANEOUS = { [COMPARE_OPTIONS]: 'IgnoreExtraneous', [SYNC_OPTIONS]: 'Prune=false' };

/** By the id of the owner that copies. */
const COPY_FILTERS = new Map([
  [
    'keda',
    'List the label in the annotation scaledobject.keda.sh/hpa-excluded-labels of the ScaledObject (KEDA 2.18 and later).',
  ],
  [
    'actions-runner-controller',
    "Add the label's prefix to flags.excludeLabelPropagationPrefixes in the controller's chart.",
  ],
]);

export const ANNOTATION_TRACKING =
  'Switch Argo CD to annotation tracking: application.resourceTrackingMethod in argocd-cm, the default from 3.0.';

export function mayBeCopiedPruneLabel(subject: Subject, { key, location, writers }: Key): boolean {
  if (location !== 'metadata' || ![TANKA_LABEL, INSTANCE_LABEL, TRACKING_LABEL].includes(key)) return false;
  if (writers.some((writer) => subject.tools.isDeployer(writer) || subject.tools.isInteractive(writer)))
    return false;
  if (writers.length === 0 && !operatorOf(subject)) return false;
  // Argo CD spares an object that has an ownerReference. Tanka does not.
  return (
    key === TANKA_LABEL || (subject.ownerReferences.length === 0 && !trackingOf(subject)?.namesThisObject)
  );
}

export function pruneLabelHazard(inputs: Inputs, key: Key): Hazard | undefined {
  const { subject, owner } = inputs;
  if (!key.label || !mayBeCopiedPruneLabel(subject, key) || subject.owners.some(subject.tools.isDeployer))
    return undefined;
  const copier = owner?.role === 'operator' ? owner.name : `the field manager ${managerNames(key.writers)}`;
  const filter = COPY_FILTERS.get(owner?.id ?? '');
  const stop: Step = {
    changes: 'writer',
    text: filter ?? `Configure ${copier} not to copy this label to the objects that it makes.`,
  };
  if (key.key === TANKA_LABEL) {
    const reason = `${leading(copier)} copied Tanka's label to an object that is not in Tanka's source. Tanka deletes the object when it prunes, and it is made again.`;
    return { key, effect: 'recreate', basis: 'known', owner: 'Tanka', reason, remedy: () => [stop] };
  }
  return argoHazard(inputs, key, copier, key.key === INSTANCE_LABEL || filter ? [stop] : []);
}

function argoHazard(
  { subject, argoApplications }: Inputs,
  key: Key,
  copier: string,
  first: Step[],
): Hazard | undefined {
  const application = argoApplications?.get(key.value ?? '');
  // Charts and operators set the general label for reasons of their own.
  if (key.key === TRACKING_LABEL && !application) return undefined;
  if (application?.tracking === 'annotation' || hasOption(subject, COMPARE_OPTIONS)) return undefined;
  const prunes = application?.prunes && !hasOption(subject, SYNC_OPTIONS);
  const fate = prunes
    ? 'prunes it, and it is made again'
    : 'shows it OutOfSync, and deletes it in a sync that prunes';
  return {
    key,
    effect: prunes ? 'recreate' : 'drift',
    basis: 'inferred',
    owner: 'Argo CD',
    reason: `${leading(copier)} put Argo CD's tracking label on an object that has no manifest and no ownerReference. With label tracking, Argo CD ${fate}.`,
    remedy: () => [...first, { changes: 'owner', ...ignoreExtraneous(subject, ANNOTATION_TRACKING) }],
  };
}

function hasOption(subject: Subject, key: keyof typeof EXTRANEOUS): boolean {
  return findAnnotation(subject, key)?.value?.includes(EXTRANEOUS[key]) ?? false;
}

export function ignoreExtraneous(subject: Subject, firstChoice: string): Remedy {
  const text = `${firstChoice} Or set IgnoreExtraneous and Prune=false through the owner's template; on the object itself, the owner would undo them.`;
  const template =
    operatorOf(subject)?.id === 'strimzi' ? strimziTemplate(subject, { location: 'metadata' }) : undefined;
  if (template) return { text, commands: mergeCommand(template.target, template.path, EXTRANEOUS) };
  return {
    text,
    snippet: Object.entries(EXTRANEOUS)
      .map(([key, value]) => `${key}: ${value}`)
      .join('\n'),
  };
}
