/** Writes one step of a fix, on condition that its fields are still as they were shown. */
import { isEqual } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { hasStatus } from '../../kube/errors.ts';
import { valueAt, type KubeObject } from '../../objects/objects.ts';
import { differs, patchOf } from '../../tools/change.ts';
import type { PlannedStep } from './plan.ts';

// An operator updates its resource's status all the time, which changes nothing that was shown.
const ATTEMPTS = 5;

/** An `optional` dry run is skipped by someone who may not write, and only wants the manifest. */
export async function write(
  step: PlannedStep,
  { dryRun, optional }: { dryRun: boolean; optional?: boolean },
): Promise<void> {
  const { collection, label, fixes } = step;
  if (!collection) return;
  const fields = step.fields.filter(differs);
  const holds = (object: KubeObject, state: 'before' | 'after'): boolean =>
    fields.every((field) => isEqual(valueAt(object, field.path) ?? undefined, field[state]));
  const writing = { dryRun, strict: true, fieldManager: fixes[0]?.change?.manager };

  let { metadata } = step.resource;
  for (let attempt = 1; ; attempt++) {
    try {
      const stored = await collection.patchAt(
        metadata.name,
        metadata.resourceVersion ?? '',
        patchOf(fields),
        writing,
      );
      if (holds(stored, 'after')) return;
      throw new UserError(
        `the API server ${dryRun ? 'would not store' : 'did not store'} the change of ${label}: its CRD lacks the field, or an admission webhook alters it.`,
      );
    } catch (error) {
      if (optional && hasStatus(error, 403)) return;
      if (!hasStatus(error, 409)) throw error;
    }
    const now = await collection.get(metadata.name);
    if (!now || now.metadata.uid !== metadata.uid || !holds(now, 'before') || attempt === ATTEMPTS)
      throw new UserError(
        `someone else has changed ${label} meanwhile, so it was not written. Run this again.`,
      );
    metadata = now.metadata;
  }
}
