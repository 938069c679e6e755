/** What people tell the guard: the ConfigMap that commands write and the guard only reads. */
import { setTimeout as sleep } from 'node:timers/promises';
import { groupBy, partition, sumBy } from 'es-toolkit';
import * as z from 'zod';
import { MEBIBYTE } from '../files.ts';
import type { Connection } from '../kube/client.ts';
import { Forbidden, hasStatus } from '../kube/errors.ts';
import type { KubeObject } from '../objects/objects.ts';
import { configMapsOf, createConfigMap, writeData } from './configmaps.ts';
import {
  CONTROL_NAME,
  decodeSections,
  encodeSections,
  fitting,
  sizeOf,
  storedKey,
  storedObject,
  storedTime,
} from './format.ts';

// Written out, each exemption of a group takes memory in a guard that other teams may share. About 65,000 fit.
const MOST_GROUPED_BYTES = 9 * MEBIBYTE;
const EXEMPTION_BYTES = 90;

function weightOf({ objects, keys }: { objects: readonly string[]; keys: readonly string[] }): number {
  const [objectBytes, keyBytes] = [objects.join('').length, keys.join('').length];
  return objects.length * (keys.length * EXEMPTION_BYTES + keyBytes) + keys.length * objectBytes;
}

export const REMARK_LENGTH = 300;
// A remark that is wrong must not make the pause unreadable.
const remark = z.string().max(REMARK_LENGTH).optional().catch(undefined);

const controlSchema = z.object({
  pause: z
    .object({ since: z.iso.datetime(), until: z.iso.datetime().optional(), by: remark, reason: remark })
    .nullable()
    .default(null),
  /** Changes with each `resume`. The guard compares it, so no two clocks have to agree. */
  resumed: z.string().default(''),
  exemptions: z.array(z.object({ object: z.string(), key: z.string(), since: storedTime })).default([]),
  /** Each exempts all of its keys on all of its objects. They are for an undo too large for `exemptions`. */
  exemptionGroups: z
    .array(z.object({ objects: z.array(storedObject), keys: z.array(storedKey), since: storedTime }))
    .refine((groups) => sumBy(groups, weightOf) <= MOST_GROUPED_BYTES)
    .default([]),
});

type StoredControl = z.output<typeof controlSchema>;
export type Exemption = StoredControl['exemptions'][number] & { readonly grouped?: true };
export type Control = Pick<StoredControl, 'pause' | 'resumed'> & { exemptions: Exemption[] };

export function decodeControl(configMap: KubeObject | undefined): Control {
  const { exemptionGroups, exemptions, ...rest } = decodeSections(configMap, controlSchema);
  const grouped = exemptionGroups.flatMap(({ objects, keys, since }) =>
    objects.flatMap((object) => keys.map((key) => ({ object, key, since, grouped: true as const }))),
  );
  return { ...rest, exemptions: [...exemptions, ...grouped] };
}

export function encodeControl({ exemptions: all, ...rest }: Control): Record<string, string> {
  const [grouped, exemptions] = partition(all, (each) => each.grouped === true);
  const byObject = Object.values(groupBy(grouped, ({ since, object }) => `${since} ${object}`));
  const alike = groupBy(byObject, (own) => JSON.stringify([own[0]?.since, own.map(({ key }) => key)]));
  const exemptionGroups = Object.values(alike).map((objects) => ({
    objects: objects.map(([first]) => first?.object),
    keys: objects[0]?.map(({ key }) => key),
    since: objects[0]?.[0]?.since,
  }));
  return encodeSections({ ...rest, exemptions, exemptionGroups });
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
  const room =
    BULK_EXEMPTION_BYTES - sumBy(Object.values(encodeControl(control)), (text) => Buffer.byteLength(text));
  const kept = fitting(additions, room).complete ? additions : groupsThatFit(control, additions, room);
  return {
    control: { ...control, exemptions: [...control.exemptions, ...kept.flat()] },
    left: new Set(additions.slice(kept.length).flatMap((added) => added.map(({ object }) => object))),
  };
}

function groupsThatFit(control: Control, additions: readonly Exemption[][], room: number): Exemption[][] {
  const groups = new Set<string>();
  const size = (own: Exemption[]): number => {
    const group = JSON.stringify({ objects: [], keys: own.map(({ key }) => key), since: own[0]?.since });
    const first = !groups.has(group);
    groups.add(group);
    return sizeOf(own[0]?.object) + (first ? Buffer.byteLength(group) + 1 : 0);
  };
  const weight = ({ object, key }: Exemption): number => weightOf({ objects: [object], keys: [key] });
  const most =
    MOST_GROUPED_BYTES -
    sumBy(
      control.exemptions.filter(({ grouped }) => grouped),
      weight,
    );
  const { kept } = fitting(fitting(additions, room, size).kept, most, (own) => sumBy(own, weight));
  return kept.map((own) => own.map((each) => ({ ...each, grouped: true })));
}

export async function readControl(connection: Connection): Promise<Control> {
  return decodeControl(await configMapsOf(connection).get(CONTROL_NAME));
}

const ATTEMPTS = 30;
const OWN_RIGHTS = `This needs your own right to get, create and patch the ConfigMap ${CONTROL_NAME}. The guard's account lacks it on purpose, so run this outside its pod.`;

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
      await writeData(configMaps, stored.metadata, { data: encodeControl(changed) });
      return changed;
    } catch (error) {
      if (error instanceof Forbidden && error.message !== error.problem)
        throw new Forbidden(error.what, error.problem, OWN_RIGHTS);
      if (!hasStatus(error, 409) || attempt === ATTEMPTS) throw error;
      await sleep(Math.random() * 20 * attempt);
    }
  }
}
