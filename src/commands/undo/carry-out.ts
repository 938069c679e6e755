import { setTimeout as sleep } from 'node:timers/promises';
import { flatMapAsync, mapAsync } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import type { ResourceClient } from '../../kube/resource-client.ts';
import { readControl, updateControl, withExemptionsThatFit } from '../../state/control.ts';
import { CONTROL_NAME } from '../../state/format.ts';
import { isoTime } from '../../time.ts';
import { withProgress } from '../common/progress.ts';
import { failedStep, type Restoration } from './plan.ts';
import { resultsOn, putBack, SETTLING_TIME } from './put-back.ts';

// As many as the guard itself works on.
const AT_ONCE = { concurrency: 16 };

const NO_ROOM = `${CONTROL_NAME} has no room for its exemptions. Fix the rule, then run this again with --no-exempt.`;

/** Runs `work` on each item, with a progress line. */
export function eachObject<Item>(
  doing: string,
  items: readonly Item[],
  work: (item: Item) => Promise<Restoration>,
): Promise<Restoration[]> {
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
  steps: readonly Restoration[],
  { dryRun }: { dryRun: boolean },
): Promise<Restoration[]> {
  const since = isoTime(Date.now());
  const inNamespace = async ([namespace, own]: [string, Restoration[]]): Promise<Restoration[]> => {
    const connection = { client, namespace };
    const wanted = new Map(own.map(({ object, values }) => [object, [...values.keys()]]));
    if (!own.some(({ collection }) => collection)) return own;
    try {
      const control = dryRun
        ? await readControl(connection)
        : await updateControl(connection, (stored) => withExemptionsThatFit(stored, wanted, since).control);
      const { left } = withExemptionsThatFit(control, wanted, since);
      const grouped = control.exemptions.some((each) => each.grouped);
      return own.map((step) => (left.has(step.object) ? failedStep(step, NO_ROOM) : { ...step, grouped }));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return own.map((step) => (step.collection ? failedStep(step, error.message) : step));
    }
  };
  const byNamespace = new Map<string, Restoration[]>(steps.map(({ namespace }) => [namespace, []]));
  for (const step of steps) byNamespace.get(step.namespace)?.push(step);
  return flatMapAsync([...byNamespace], inNamespace, AT_ONCE);
}

export async function carryOut(
  client: Client,
  steps: readonly Restoration[],
  exempts: boolean,
): Promise<Restoration[]> {
  const done = await putAllBack(exempts ? await exempt(client, steps, { dryRun: false }) : steps);
  return exempts && !done.some(({ grouped }) => grouped) ? done : checkStillThere(done);
}

function putAllBack(steps: readonly Restoration[]): Promise<Restoration[]> {
  const exemptAt = performance.now();
  return eachStep('Putting back', steps, async (step, collection) => ({
    ...step,
    results: await putBack(collection, step.name ?? '', step.values, exemptAt),
  }));
}

/** A guard that still has the rule undoes the undo, if there are no exemptions or it is too old to read them. */
async function checkStillThere(steps: readonly Restoration[]): Promise<Restoration[]> {
  await sleep(SETTLING_TIME);
  return eachStep('Checking again', steps, async (step, collection) => {
    const object = await collection.get(step.name ?? '', { metadataOnly: true });
    if (!object || ![...resultsOn(object, step.values).values()].includes('restored')) return step;
    throw new UserError('the keys were removed again. Fix the rule or pause the guard, then run this again.');
  });
}

function eachStep(
  doing: string,
  steps: readonly Restoration[],
  work: (step: Restoration, collection: ResourceClient) => Promise<Restoration>,
): Promise<Restoration[]> {
  return eachObject(doing, steps, async (step) => {
    try {
      return step.collection ? await work(step, step.collection) : step;
    } catch (error) {
      if (error instanceof UserError) return failedStep(step, error.message);
      throw error;
    }
  });
}
