import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../errors.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { ResourceClient } from '../../kube/resource-client.ts';
import { textAt, type KubeObject } from '../../objects/objects.ts';
import { isStatefulSet } from '../../objects/subject.ts';
import { SECOND } from '../../time.ts';

export type KeyResult = 'restored' | 'present' | 'newer';
type Values = ReadonlyMap<string, string>;

const ATTEMPTS = 20;
// A removal that was decided just before the exemption can still be on its way.
export const SETTLING_TIME = 1.2 * SECOND;

export function resultsOn({ metadata }: KubeObject, values: Values): Map<string, KeyResult> {
  return new Map(
    [...values].map(([key, value]) => {
      const current = textAt(metadata.annotations, [key]);
      return [key, current === undefined ? 'restored' : current === value ? 'present' : 'newer'];
    }),
  );
}

/** One conditional patch of the keys that are absent. Undefined if the object changed first. */
async function attempt(
  client: ResourceClient,
  name: string,
  values: Values,
  dryRun: boolean,
  known?: KubeObject,
): Promise<{ before: KubeObject; after: KubeObject } | undefined> {
  const before = known ?? (await client.get(name, { metadataOnly: true }));
  if (!before) throw new UserError(`${client.resource.kind}/${name} has been deleted.`);
  const absent = [...values].filter(([key]) => textAt(before.metadata.annotations, [key]) === undefined);
  if (absent.length === 0) return { before, after: before };
  try {
    const body = { metadata: { annotations: Object.fromEntries(absent) } };
    return {
      before,
      after: await client.patchAt(name, before.metadata.resourceVersion ?? '', body, {
        dryRun,
        metadataOnly: true,
      }),
    };
  } catch (error) {
    if (hasStatus(error, 409)) return undefined;
    throw error;
  }
}

/** What putting the values back would do. Refuses if the write would also change a StatefulSet's spec. */
export async function dryRunPutBack(
  client: ResourceClient,
  object: KubeObject,
  values: Values,
): Promise<Map<string, KeyResult>> {
  const { name } = object.metadata;
  for (let tries = 0; tries < ATTEMPTS; tries++) {
    const { before, after } =
      (await attempt(client, name, values, true, tries === 0 ? object : undefined)) ?? {};
    if (!before || !after) continue;
    if (
      isStatefulSet({ type: client.resource }) &&
      after.metadata.generation !== before.metadata.generation
    ) {
      throw new UserError(
        'a mutating webhook or policy would change the spec on this write, and could roll the pods. Nothing was changed. Exempt the object from it first.',
      );
    }
    return resultsOn(before, values);
  }
  throw new UserError(`${client.resource.kind}/${name} keeps changing. Try again.`);
}

/** Puts back each value whose key is absent. The keys have been exempt since `exemptAt`, a reading of performance.now(). */
export async function putBack(
  client: ResourceClient,
  name: string,
  values: Values,
  exemptAt: number,
): Promise<Map<string, KeyResult>> {
  const restored = new Set<string>();
  for (let tries = 0; tries < ATTEMPTS; tries++) {
    const settled = performance.now() - exemptAt >= SETTLING_TIME;
    const { before, after } = (await attempt(client, name, values, false)) ?? {};
    if (!before || !after) continue;
    const results = resultsOn(after, values);
    for (const [key, result] of resultsOn(before, values)) if (result === 'restored') restored.add(key);
    const complete = ![...results.values()].includes('restored');
    // A write of ours makes every earlier decision of the guard's conflict. Without one, only time tells.
    if (complete && (before !== after || settled)) {
      return new Map(
        [...results].map(([key, result]) => [
          key,
          result === 'present' && restored.has(key) ? 'restored' : result,
        ]),
      );
    }
    await sleep(complete ? SETTLING_TIME : SETTLING_TIME / 10);
  }
  throw new UserError(
    'something keeps the keys off the object. If they are exempt, look for another admission webhook or policy.',
  );
}
