/** Keys that two writers both count as theirs. */
import { mainManagers, LAST_APPLIED, type Key, type Subject } from '../objects/subject.ts';
import { isKubernetes } from '../objects/managers.ts';
import { isKubernetesKey } from './foreign.ts';
import type { Hazard, Inputs } from './hazard.ts';
import type { Step } from './risk.ts';
import { remedyForKey } from './remedy.ts';
import { toolOfManager } from '../tools/writers.ts';
import { leading, managerNames, writerName } from './wording.ts';

// These stop at a conflict unless they are told to force. GitOps controllers and operators take the key.
const STOPS_AT_CONFLICT = /^(kubectl|helm|Terraform|pulumi-kubernetes.*)$/;
// They say what the object is, so no release changes them.
const FIXED_KEYS =
  /^(app|app\.kubernetes\.io\/(name|instance|component|part-of|managed-by)|meta\.helm\.sh\/.*)$/;
const CLIENT_SIDE_APPLY = 'kubectl-client-side-apply';

function named(subject: Subject, manager: string): string {
  const tool = toolOfManager(subject, manager);
  return tool && tool.toLowerCase() !== manager.toLowerCase() ? `${tool} ("${manager}")` : `"${manager}"`;
}

/** Server-side apply lets managers share a key only while they agree on its value. */
export function sharedKeyHazard({ subject, owner }: Inputs, key: Key): Hazard | undefined {
  if (key.writers.length < 2 || FIXED_KEYS.test(key.key) || key.key === LAST_APPLIED || isKubernetesKey(key))
    return undefined;
  const [applier, rival] = key.writers.filter((writer) => subject.appliers.includes(writer));
  if (!applier) return undefined;
  const stops = STOPS_AT_CONFLICT.test(applier);
  // What a person or an earlier deployer left behind does not write again, and kubectl takes over its own past.
  const isActive = (writer: string): boolean =>
    stops
      ? !(applier === 'kubectl' && writer === CLIENT_SIDE_APPLY)
      : !subject.tools.isInteractive(writer) && !subject.tools.isDeployer(writer);
  const other =
    rival ?? key.writers.find((writer) => writer !== applier && !isKubernetes(writer) && isActive(writer));
  if (!other) return undefined;

  const both = `${named(subject, applier)} and ${named(subject, other)}`;
  const conflict = rival !== undefined || stops;
  return {
    key,
    effect: conflict ? 'conflict' : 'fight',
    basis: conflict ? 'known' : 'inferred',
    owner: owner?.name,
    reason: `${both} both hold this key. ${
      conflict
        ? 'A server-side apply that changes its value fails with a conflict, unless it is forced.'
        : 'Once they want different values, each overwrites the other.'
    }`,
    remedy: () => [
      {
        changes: 'writer',
        text: `Declare the key in one place: take it out of what one of ${both} writes. --force-conflicts gets one apply through, but only until the other writes again.`,
      },
    ],
  };
}

/** The manifest declares one value, and another writer has put its own there. */
export function overwrittenHazard(inputs: Inputs, key: Key): Hazard | undefined {
  const { subject, owner, resources } = inputs;
  if (owner?.role === 'operator' || isKubernetesKey(key)) return undefined;
  // Without a deployer, the same person probably applied the manifest and then edited the object.
  if (!owner && key.writers.every(subject.tools.isInteractive)) return undefined;
  if (owner?.knownReaction(subject, key, resources) === 'ignores') return undefined;
  const deployer = owner?.name ?? 'kubectl apply';
  const undeclare: Step = {
    changes: 'owner',
    text: 'Take the key out of the manifest, so that it has one writer.',
  };
  return {
    key,
    effect: 'drift',
    basis: 'known',
    owner: deployer,
    reason: `${leading(writerName(subject, key))} changed the value that the manifest declares. ${deployer} shows that as a difference, and sets it back when it next applies the object.`,
    remedy: () => [
      undeclare,
      ...remedyForKey(inputs, key, 'drift').filter(({ changes }) => changes === 'owner'),
    ],
  };
}

/** Two client-side appliers keep their records in one annotation, so each takes the other's keys for deleted ones. */
export function sharedRecordHazard({ subject, owner }: Inputs, key: Key): Hazard | undefined {
  if (key.key !== LAST_APPLIED || key.location !== 'metadata') return undefined;
  const other = rivalOfKubectl(subject, key);
  if (!other) return undefined;
  return {
    key,
    effect: 'fight',
    basis: 'inferred',
    owner: owner?.name,
    reason: `kubectl apply and ${managerNames([other])} both keep their last manifest in this annotation. Each apply deletes the keys that the other declared.`,
    remedy: () => [
      {
        changes: 'writer',
        text: "Make one of them use server-side apply: kubectl apply --server-side, or --enable-server-side-apply for Crossplane's provider-kubernetes. Leave the annotation in place.",
      },
    ],
  };
}

function rivalOfKubectl(subject: Subject, { writers }: Key): string | undefined {
  if (writers.includes(CLIENT_SIDE_APPLY))
    return mainManagers(subject).find(
      (manager) => manager.includes('crossplane') && !subject.appliers.includes(manager),
    );
  const other = writers.find(
    (writer) => !subject.tools.isInteractive(writer) && !subject.tools.isDeployer(writer),
  );
  const kubectlApplies =
    other !== undefined &&
    (subject.owners.includes(CLIENT_SIDE_APPLY) ||
      [...subject.annotations, ...(subject.detail?.labels ?? [])].some((each) =>
        each.writers.includes(CLIENT_SIDE_APPLY),
      ));
  return kubectlApplies ? other : undefined;
}
