/** What people tell the guard: the ConfigMap that commands write and the guard only reads. */
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { Connection } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import type { KubeObject } from '../objects/objects.ts';
import { configMapsOf, createConfigMap, writeData } from './configmaps.ts';
import { CONTROL_NAME, decodeSections, encodeSections, fitting, sizeOf } from './format.ts';

const controlSchema = z.object({
  pause: z.object({ since: z.iso.datetime(), until: z.iso.datetime().optional() }).nullable().default(null),
  /** Changes with each `resume`. The guard compares it, so no two clocks have to agree. */
  resumed: z.string().default(''),
  exemptions: z.array(z.object({ object: z.string(), key: z.string(), since: z.iso.datetime() })).default([]),
});

export type Control = z.output<typeof controlSchema>;
export type Exemption = Control['exemptions'][number];

export function decodeControl(configMap: KubeObject | undefined): Control {
  return decodeSections(configMap, controlSchema);
}

export function exemptKeysByObject({ exemptions }: Control): Map<string, Set<string>> {
  const byObject = new Map<string, Set<string>>();
  for (const { object, key } of exemptions)
    byObject.set(object, (byObject.get(object) ?? new Set<string>()).add(key));
  return byObject;
}

export function withExemptions(
  control: Control,
  object: string,
  keys: readonly string[],
  since: string,
): Control {
  const present = exemptKeysByObject(control).get(object);
  const added = keys.filter((key) => !present?.has(key)).map((key) => ({ object, key, since }));
  return { ...control, exemptions: [...control.exemptions, ...added] };
}

// Of the 1 MiB of a ConfigMap. The rest keeps room for a pause, and for the exemptions of single objects.
export const BULK_EXEMPTION_BYTES = 768 * 1024;

/** Exempts the keys of as many objects as fit, in their order. `left` names the objects that did not. */
export function withExemptionsThatFit(
  control: Control,
  wanted: ReadonlyMap<string, readonly string[]>,
  since: string,
): { control: Control; left: Set<string> } {
  const present = exemptKeysByObject(control);
  const additions = [...wanted]
    .map(([object, keys]) =>
      keys.filter((key) => !present.get(object)?.has(key)).map((key) => ({ object, key, since })),
    )
    .filter((added) => added.length > 0);
  const { kept } = fitting(additions, BULK_EXEMPTION_BYTES - sizeOf(control.exemptions));
  return {
    control: { ...control, exemptions: [...control.exemptions, ...kept.flat()] },
    left: new Set(additions.slice(kept.length).flatMap((added) => added.map(({ object }) => object))),
  };
}

export async function readControl(connection: Connection): Promise<Control> {
  return decodeControl(await configMapsOf(connection).get(CONTROL_NAME));
}

const ATTEMPTS = 30;

export async function updateControl(
  connection: Connection,
  change: (control: Control) => Control,
): Promise<Control> {
  const configMaps = configMapsOf(connection);
  for (let attempt = 1; ; attempt++) {
    try {
      const stored =
        (await configMaps.get(CONTROL_NAME)) ?? (await createConfigMap(configMaps, CONTROL_NAME));
      const changed = change(decodeControl(stored));
      await writeData(configMaps, stored, encodeSections(changed));
      return changed;
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === ATTEMPTS) throw error;
      await sleep(Math.random() * 20 * attempt);
    }
  }
}
