/** Reads an owner's reaction from the writes that followed a canary. It claims only what those show. */
import { mapOf, type FieldChange } from '../objects/diff.ts';
import { CANARY_KEY, type KeyField } from '../objects/objects.ts';
import { mainManagers } from '../objects/subject.ts';
import type { Reaction } from '../tools/reactions.ts';
import type { Write } from './conflict/write.ts';

/** A new version of the object. `write` is absent if only its status changed. */
export interface Step {
  /** Milliseconds since the canary was written. */
  readonly after: number;
  readonly write?: Write;
  readonly lostPods: boolean;
}

export interface Observation {
  readonly field: KeyField;
  /** Absent if nothing that was seen settles it. */
  readonly reaction?: Reaction;
  readonly outcome: 'recreated' | 'replaced' | 'removed' | 'survived' | 'stayed' | 'deleted' | 'not-stored';
  /** When, or else how long the canary was watched. */
  readonly after: number;
}

function isCanary({ was, is }: FieldChange, field: KeyField): boolean {
  const key = was ?? is;
  return key?.key === CANARY_KEY && mapOf(key) === field;
}

export function endsCanary({ write }: Step, field: KeyField): boolean {
  if (!write) return false;
  return (
    write.before.uid !== write.after.uid || write.changes.some((each) => !each.is && isCanary(each, field))
  );
}

function pathsOf(write: Write | undefined): string[] {
  return (write?.changes ?? []).flatMap(({ was, is }) => ((was ?? is)?.path ? ((was ?? is)?.key ?? []) : []));
}

export function observationOf(field: KeyField, steps: readonly Step[], watched: number): Observation {
  const index = steps.findIndex((step) => endsCanary(step, field));
  const { write, after = watched } = steps[index] ?? {};
  if (!write) {
    // Many operators scale with a patch, and rewrite the object only for another change.
    const update = steps.find(
      (step) =>
        pathsOf(step.write).some((path) => path !== 'spec.replicas') &&
        step.write?.detail?.by.some(
          (manager) => step.write && mainManagers(step.write.before).includes(manager),
        ),
    );
    return update
      ? { field, reaction: 'keeps', outcome: 'survived', after: update.after }
      : { field, outcome: 'stayed', after };
  }
  if (write.before.uid !== write.after.uid) {
    const isUpdate = pathsOf(write).some((path) =>
      /^spec\.(replicas|template|volumeClaimTemplates)/.test(path),
    );
    return isUpdate
      ? { field, outcome: 'replaced', after }
      : { field, reaction: 'recreates', outcome: 'recreated', after };
  }
  if (pathsOf(write).length > 0) return { field, reaction: 'drops', outcome: 'removed', after };
  return {
    field,
    reaction: steps.slice(index).some(restartsPods) ? 'restarts' : 'strips',
    outcome: 'removed',
    after,
  };
}

function restartsPods({ write, lostPods }: Step): boolean {
  const changesTemplate = write?.changes.some(({ was, is }) => (was ?? is)?.location === 'template');
  // A later update of the spec has a cause of its own.
  return (
    lostPods ||
    (write?.detail?.rolls === 'at once' && changesTemplate === true && pathsOf(write).length === 0)
  );
}
