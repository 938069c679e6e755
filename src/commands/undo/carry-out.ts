import { setTimeout as sleep } from 'node:timers/promises';
import { flatMapAsync, mapAsync } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import type { ResourceClient } from '../../kube/resource-client.ts';
import { readControl, updateControl, withExemptionsThatFit } from '../../state/control.ts';
import { CONTROL_NAME } from '../../state/format.ts';
import { isoTime } from '../../time.ts';
import { withProgress } from '../common/progress.ts';
import { failedStep, type Step } from './plan.ts';
import { fatesOn, putBack, SETTLING_TIME } from './put-back.ts';

// As many as the guard itself works on.
const AT_ONCE = { concurrency: 16 };

const NO_ROOM = `${CONTROL_NAME} has no room for its exemptions. Fix the rule, then run this again with --no-exempt.`;

/** Runs `work` on each item, with a progress line. */
export function eachObject<Item>(
  doing: string,
  items: readonly Item[],
  work: (item: Item) => Promise<Step>,
): Promise<Step[]> {
  let done = 0;
  return withProgress((say) =>
    mapAsync(
      items,
      (item) => work(item).finally(() => say(`${doing}: ${++done} of ${items.length} objects`)),
      AT_ONCE,
    ),
  );
}

/**
 * Exempts the keys with one write for each namespace, since the guard judges every object again after each.
 * A step whose keys cannot be exempt fails, or the guard would remove them again at once.
 */
export function exempt(
  client: Client,
  steps: readonly Step[],
  { dryRun }: { dryRun: boolean },
): Promise<Step[]> {
  const since = isoTime(Date.now());
  const inNamespace = async ([namespace, own]: [string, Step[]]): Promise<Step[]> => {
    const connection = { client, namespace };
    const wanted = new Map(own.map(({ object, values }) => [object, [...values.keys()]]));
    if (!own.some(({ collection }) => collection)) return own;
    try {
      const control = dryRun
        ? await readControl(connection)
        : await updateControl(connection, (stored) => withExemptionsThatFit(stored, wanted, since).control);
      const { left } = withExemptionsThatFit(control, wanted, since);
      return own.map((step) => (left.has(step.object) ? failedStep(step, NO_ROOM) : step));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return own.map((step) => (step.collection ? failedStep(step, error.message) : step));
    }
  };
  const byNamespace = new Map<string, Step[]>(steps.map(({ namespace }) => [namespace, []]));
  for (const step of steps) byNamespace.get(step.namespace)?.push(step);
  return flatMapAsync([...byNamespace], inNamespace, AT_ONCE);
}

export function putAllBack(steps: readonly Step[]): Promise<Step[]> {
  const exemptAt = performance.now();
  return eachStep('Putting back', steps, async (step, collection) => ({
    ...step,
    fates: await putBack(collection, step.name ?? '', step.values, exemptAt),
  }));
}

/** Without exemptions, a guard that still has the rule undoes the undo. */
export async function checkStillThere(steps: readonly Step[]): Promise<Step[]> {
  await sleep(SETTLING_TIME);
  return eachStep('Checking again', steps, async (step, collection) => {
    const object = await collection.get(step.name ?? '', { metadataOnly: true });
    if (!object || ![...fatesOn(object, step.values).values()].includes('restored')) return step;
    throw new UserError('the keys were removed again. Fix the rule or pause the guard, then run this again.');
  });
}

function eachStep(
  doing: string,
  steps: readonly Step[],
  work: (step: Step, collection: ResourceClient) => Promise<Step>,
): Promise<Step[]> {
  return eachObject(doing, steps, async (step) => {
    try {
      return step.collection ? await work(step, step.collection) : step;
    } catch (error) {
      if (error instanceof UserError) return failedStep(step, error.message);
      throw error;
    }
  });
}
