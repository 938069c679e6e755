/** What the guard remembers: the ConfigMap that only its leader writes. Times are milliseconds since 1970. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { attempt, difference, groupBy, partition } from 'es-toolkit';
import * as z from 'zod';
import type { KubeObject } from '../objects/objects.ts';
import { SECOND } from '../time.ts';
import { decodeSections, encodeSections, storedKey, storedObject } from './format.ts';
import { journalSchema } from './journal.ts';

// A tenant can store any number, and one that is no date would fail wherever it is printed.
const time = z.number().min(-8.64e15, { abort: true }).max(8.64e15, { abort: true });

const fight = z.object({
  cause: z.enum(['returns', 'present', 'recreated', 'admission']),
  /** `probe` is the one more try after a hold. */
  stance: z.enum(['hold', 'probe', 'persist', 'tag']),
  /** How many holds there have been. Each lasts twice as long as the one before. */
  holds: z.int(),
  until: time.optional(),
  writers: z.array(z.string()),
});

const repeatedKey = z.object({
  object: storedObject,
  key: storedKey,
  label: z.literal(true).optional(),
  removals: z.array(time),
  fight: fight.optional(),
});

/** Keys that one patch removes have the same count. */
const repeatedKeys = repeatedKey
  .pick({ object: true, removals: true })
  .extend({ keys: z.array(repeatedKey.pick({ key: true, label: true })) });

/** Both end when the `resumed` of the control ConfigMap is no longer the one here. */
const stops = z.object({
  suspension: z.object({ object: z.string(), dryRun: z.boolean(), resumed: z.string() }).optional(),
  unlisted: z.object({ limit: z.int(), resumed: z.string() }).optional(),
  /** When each object last lost a key under `unlisted`. */
  unlistedObjects: z.array(z.tuple([z.string(), time])).default([]),
  /** The Applications and ConfigMaps that protect keys. A guard that starts and finds one gone waits for it. */
  protectors: z.array(z.string()).optional(),
});

const overwritten = z.object({ object: z.string(), uid: z.string(), keys: z.array(z.string()) });

const tag = z.object({
  setting: z.string(),
  key: z.string(),
  /** When the setting gained the key, on the API server's clock. */
  changedAt: time,
  /** A digest of the value that the guard wrote. Absent for an entry of the user's. */
  wrote: z.string().optional(),
  inForce: z.boolean(),
  resumed: z.string(),
});

const preserved = z.object({
  object: z.string(),
  uid: z.string(),
  values: z.array(z.tuple([z.string(), z.string()])),
  labels: z.record(z.string(), z.string()),
  finalizers: z.array(z.string()),
  labelKeys: z.array(z.string()).optional(),
});

const conflict = z.object({
  object: storedObject,
  key: storedKey,
  location: z.enum(['metadata', 'template']),
  pattern: z.enum(['recreation', 'flip', 'strip']),
  writers: z.array(z.string()),
  since: time,
  lastSeen: time,
  rounds: z.int(),
});

/** What only the running guard knows, for `status` and `cleanup`. */
const selfReport = z.object({
  loaded: z
    .object({ digest: z.string(), mode: z.enum(['enforce', 'audit']), kinds: z.array(z.string()) })
    .optional(),
  /** Whether the guard that `loaded` speaks of holds a Lease while it runs. */
  elected: z.literal(true).optional(),
  /** The conditions that fire: the first of each type, and how many there are. */
  firing: z.array(z.object({ type: z.string(), summary: z.string(), count: z.int() })).optional(),
  /** How many keys a rule matches, and stay. */
  polluted: z.int().optional(),
});

function unpacked(text: string): unknown {
  const packed = Buffer.from(text, 'base64');
  const read = (): unknown => JSON.parse(gunzipSync(packed, { maxOutputLength: 512 * 1024 }).toString());
  return text === '' ? [] : attempt(read)[1];
}

const stateSchema = z.object({
  breaker: z.array(repeatedKey).default([]),
  /** The keys of `breaker` that are in no fight, when they are many: gzipped JSON, in base64. */
  counts: z.string().transform(unpacked).pipe(z.array(repeatedKeys)).default([]),
  stops: stops.prefault({}),
  overwritten: z.array(overwritten).default([]),
  tags: z.array(tag).default([]),
  preserved: z.array(preserved).default([]),
  journal: journalSchema.prefault({}),
  // No removal depends on these two, so one of the wrong shape stops none.
  conflicts: z.array(conflict).optional().catch(undefined),
  guard: selfReport.optional().catch(undefined),
});

export type State = Omit<z.output<typeof stateSchema>, 'counts'>;
export type Fight = z.output<typeof fight>;
export type RepeatedKey = z.output<typeof repeatedKey>;
export type TagRecord = z.output<typeof tag>;
export type ConflictRecord = z.output<typeof conflict>;
export type SelfReport = z.output<typeof selfReport>;
export type PreservedObject = z.output<typeof preserved>;

/** With the journal's head and the guard's own report, these stay under the 1 MiB of a ConfigMap. */
export const SECTION_BYTES = {
  breaker: 256 * 1024,
  /** Of the room that `breaker` leaves. */
  conflicts: 16 * 1024,
  stops: 32 * 1024,
  protectors: 16 * 1024,
  overwritten: 64 * 1024,
  tags: 64 * 1024,
  preserved: 320 * 1024,
};

/** Among the `protectors`: there were more than fit, so a guard that starts cannot tell whether one is gone. */
export const TOO_MANY_PROTECTORS = '*';

export function decodeState(configMap: KubeObject | undefined): State {
  const { breaker, counts, ...rest } = decodeSections(configMap, stateSchema);
  const counted = counts.flatMap(({ keys, ...shared }) => keys.map((key) => ({ ...shared, ...key })));
  return { ...rest, breaker: [...breaker, ...counted] };
}

// A patch waits for a write of this ConfigMap, and the API server's time for that grows with its size.
const MOST_PLAIN_COUNTS = 20;

export function encodeState({
  breaker,
  conflicts = [],
  guard = {},
  ...sections
}: Omit<State, 'journal'>): Record<string, string> {
  const rest = { ...sections, conflicts, guard };
  const [fights, others] = partition(breaker, ({ fight }) => fight !== undefined);
  if (others.length <= MOST_PLAIN_COUNTS) return encodeSections({ ...rest, breaker, counts: '' });
  // Whole seconds pack to a third of the size. Rounded up, a count ends no sooner.
  const rounded = (removals: number[]): number[] => removals.map((time) => Math.ceil(time / SECOND) * SECOND);
  const alike = groupBy(others, ({ object, removals }) => `${object} ${removals.join()}`);
  const counts = Object.values(alike).map((keys) => ({
    object: keys[0]?.object,
    removals: rounded(keys[0]?.removals ?? []),
    keys: keys.map(({ key, label }) => ({ key, label })),
  }));
  return encodeSections({
    ...rest,
    breaker: fights,
    counts: gzipSync(JSON.stringify(counts)).toString('base64'),
  });
}

/** The sections of a damaged state that hold removals back, if those can still be read. */
export function safeguardsIn(configMap: KubeObject | undefined): State | undefined {
  try {
    const safeguards = decodeSections(configMap, stateSchema.pick({ stops: true, overwritten: true }));
    return { ...decodeState(undefined), ...safeguards };
  } catch {
    return undefined;
  }
}

/**
 * Puts back the stops and protectors of `own` that another guard has overwritten. It keeps those of the other,
 * who then has nothing to put back in turn. Both are encoded sections, and so is the result.
 */
export function repairedStops(
  stored: Record<string, string>,
  own: Record<string, string>,
): { stops: string } | undefined {
  const stopsIn = (sections: typeof own): State['stops'] =>
    JSON.parse(sections.stops ?? '{}') as State['stops'];
  const [theirs, ours] = [stopsIn(stored), stopsIn(own)];
  const lost = difference(ours.protectors ?? [], theirs.protectors ?? []);
  const { suspension = ours.suspension, unlisted = ours.unlisted, protectors = [] } = theirs;
  if (lost.length === 0 && suspension === theirs.suspension && unlisted === theirs.unlisted) return undefined;
  const joined = stops.parse({ ...theirs, suspension, unlisted, protectors: [...protectors, ...lost] });
  return { stops: JSON.stringify(joined) };
}

export function tagId({ setting, key }: Pick<TagRecord, 'setting' | 'key'>): string {
  return `${setting} ${key}`;
}

/** When the breaker's hold on a key ends, or 0 if there is none. */
export function heldUntil(fight: Fight | undefined): number {
  return fight?.stance === 'hold' ? (fight.until ?? 0) : 0;
}
