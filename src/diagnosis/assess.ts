import { mainOwnerOf } from '../tools/owners.ts';
import { fieldOf } from '../objects/keys.ts';
import type { Key, Subject } from '../objects/subject.ts';
import { isForeign, isMadeByKubernetes } from './foreign.ts';
import type { Evidence, Hazard, Inputs } from './hazard.ts';
import { fightHazards, rolloutHazards } from './observed.ts';
import { pruneLabelHazard } from './prune-labels.ts';
import { reactionHazard } from './reactions.ts';
import { worstFirst, type Risk } from './risk.ts';
import { overwrittenHazard, sharedKeyHazard, sharedRecordHazard } from './shared-keys.ts';
import { writingTool } from './wording.ts';

export function keysOf({ annotations, detail }: Subject): readonly Key[] {
  return detail?.labels.length ? [...annotations, ...detail.labels] : annotations;
}

/**
 * What will happen to an object because of its keys, the worst first, with one risk for a key at most.
 * It does not ask the configuration: an allowed or protected key can still make an owner recreate.
 */
export function risksOf(subject: Subject, evidence: Evidence): Risk[] {
  return risksOfKeys(subject, keysOf(subject), evidence);
}

/** The same for some keys. They need not be on the object, and the subject need not have `detail`. */
export function risksOfKeys(subject: Subject, keys: readonly Key[], evidence: Evidence): Risk[] {
  const { rollouts = [], fights = [] } = evidence;
  if (keys.length + rollouts.length + fights.length === 0) return [];
  const inputs = { subject, owner: mainOwnerOf(subject), ...evidence };
  const hazards = [...fightHazards(inputs), ...(isMadeByKubernetes(subject) ? [] : hazardsOf(inputs, keys))];

  const worst = new Map<string, Hazard>();
  for (const hazard of hazards.sort(worstFirst)) {
    const id = `${fieldOf(hazard.key)} ${hazard.key.key}`;
    if (!worst.has(id)) worst.set(id, hazard);
  }
  return [...worst.values()].map((hazard) => toRisk(subject, hazard));
}

function hazardsOf(inputs: Inputs, keys: readonly Key[]): Hazard[] {
  const { subject } = inputs;
  return [
    ...rolloutHazards(inputs),
    ...(subject.detail?.overwritten ?? []).map((key) => overwrittenHazard(inputs, key)),
    ...keys.map(
      (key) =>
        pruneLabelHazard(inputs, key) ??
        sharedRecordHazard(inputs, key) ??
        (isForeign(subject, key) ? reactionHazard(inputs, key) : undefined) ??
        sharedKeyHazard(inputs, key),
    ),
  ].filter((hazard) => hazard !== undefined);
}

function toRisk(subject: Subject, { key, effect, basis, owner, reason, remedy }: Hazard): Risk {
  return {
    kind: subject.type.kind,
    namespace: subject.namespace,
    name: subject.name,
    key: key.key,
    field: fieldOf(key),
    effect,
    basis,
    writers: key.writers.length > 0 ? key.writers : undefined,
    tool: writingTool(subject, key),
    owner,
    reason,
    // A view of many objects prints one remedy for each group of them.
    get remedy() {
      return remedy();
    },
  };
}
