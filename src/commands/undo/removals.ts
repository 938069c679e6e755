/** Where removed values are read from: the journal, or the guard's log. */
import { setTimeout as sleep } from 'node:timers/promises';
import { difference, intersection, uniq } from 'es-toolkit';
import * as z from 'zod';
import { JOURNAL_DELAY } from '../../guard/controller/state-store.ts';
import { UserError } from '../../errors.ts';
import { fileLabel, MEBIBYTE, readText } from '../../files.ts';
import type { Connection } from '../../kube/client.ts';
import { isNamespaceName } from '../../kube/kubeconfig.ts';
import { guardCommand } from '../../guard/outcomes/reports.ts';
import { objectId, type Subject } from '../../objects/subject.ts';
import { configMapsOf } from '../../state/configmaps.ts';
import { STATE_NAME } from '../../state/format.ts';
import { journalKeySchema, reachesBack, type JournalEntry } from '../../state/journal.ts';
import { decodeState, readState } from '../../state/stored.ts';
import { shortList } from '../../text/phrases.ts';

export type Removal = Pick<JournalEntry, 'time' | 'object' | 'uid' | 'keys'>;

/** The latest removed value of each key, from the journal. */
export async function removedInJournal(
  connection: Connection,
  subject: Subject,
  keys?: readonly string[],
): Promise<Map<string, string>> {
  // The journal is written in batches. Unless its last entry made this version of the object, one may be on its way.
  const deadline = performance.now() + 2 * JOURNAL_DELAY;
  for (;;) {
    const { journal } = await readState(connection);
    const removals = journal.entries.filter(
      ({ object, action }) => object === objectId(subject) && action === 'removed',
    );
    if (removals.at(-1)?.resourceVersion === subject.resourceVersion || performance.now() > deadline) {
      return latestValues(removals, subject, keys, 'the journal', "Try the guard's log: --from-log FILE.");
    }
    await sleep(JOURNAL_DELAY / 10);
  }
}

/** The removals of a namespace's journal. `complete` is false if it may have dropped some since `earliest`. */
export async function journalRemovals(
  connection: Connection,
  earliest: number,
): Promise<{ removals: Removal[]; complete: boolean }> {
  const configMap = await configMapsOf(connection).get(STATE_NAME);
  const { journal } = decodeState(configMap);
  const created = Date.parse(configMap?.metadata.creationTimestamp ?? '');
  return {
    removals: journal.entries.filter(({ action }) => action === 'removed'),
    complete: reachesBack(journal, earliest, created, Date.now()),
  };
}

// What the webhook took out of a write is logged as "preventing". It was never stored, so it has nothing to undo.
const logLine = z.object({
  event: z.literal('removing'),
  // A log store may have spelled it its own way.
  time: z.coerce.date(),
  namespace: z.string().refine(isNamespaceName),
  object: z.string(),
  uid: z.string().default(''),
  annotations: z.array(journalKeySchema),
});

const preventionLine = logLine.extend({ event: z.literal('preventing') });

export const LOG_CURE =
  'Pass the JSON log of the replica that was the leader at that time, with one record on each line.';

export interface Log {
  /** Oldest first. */
  readonly removals: (Removal & { readonly namespace: string })[];
  /** The keys that the webhook took out of writes. */
  readonly prevented: { namespace: string; object: string; key: string }[];
  /** The time of its earliest record. Infinity if it has none. */
  readonly begins: number;
}

/** Only the lines that hold `text` are read. They may carry the prefixes of "kubectl logs" and come in any order. */
export async function readLog(path: string, text = ''): Promise<Log> {
  const cure = `Keep only the lines that hold ${text || '"removing"'}, with grep.`;
  const lines = (await readText(path, 256 * MEBIBYTE, cure))
    .split(/[\r\n]/)
    .filter((line) => line.includes(text));
  const timeOf = (line: string): number => Date.parse(/"time": ?"([^"]*)"/.exec(line)?.[1] ?? '') || Infinity;
  return {
    removals: lines
      .filter((line) => line.includes('"removing"'))
      .flatMap((line) => logLine.safeParse(jsonIn(line)).data ?? [])
      .sort((one, other) => one.time.getTime() - other.time.getTime())
      .map(({ time, namespace, object, uid, annotations }) => ({
        time: time.toISOString(),
        namespace,
        object,
        uid,
        keys: annotations,
      })),
    prevented: lines
      .filter((line) => line.includes('"preventing"'))
      .flatMap((line) => preventionLine.safeParse(jsonIn(line)).data ?? [])
      .flatMap(({ namespace, object, annotations }) =>
        annotations.map(({ key }) => ({ namespace, object, key })),
      ),
    begins: lines.reduce((earliest, line) => Math.min(earliest, timeOf(line)), Infinity),
  };
}

/** The latest removed value of each key, from a log. */
export async function removedInLog(
  path: string,
  subject: Subject,
  keys?: readonly string[],
): Promise<Map<string, string>> {
  const id = objectId(subject);
  const log = await readLog(path, id);
  const isOurs = (record: { namespace: string; object: string }): boolean =>
    record.namespace === subject.namespace && record.object === id;
  const removals = log.removals.filter(isOurs);
  const removed = removals.flatMap((removal) => removal.keys.map(({ key }) => key));
  const prevented = uniq(log.prevented.filter(isOurs).map(({ key }) => key));
  const neverStored = keys ? difference(intersection(keys, prevented), removed) : prevented;
  if (neverStored.length > 0 && (keys ?? removed.length === 0)) throw onlyPrevented(subject, neverStored);
  return latestValues(removals, subject, keys, fileLabel(path), LOG_CURE);
}

function onlyPrevented(subject: Subject, keys: readonly string[]): UserError {
  const exempt = guardCommand(subject, 'exempt', ...keys.flatMap((key) => ['--key', key]));
  return new UserError(
    `the webhook prevented a write of ${shortList(keys)} to ${objectId(subject)}. The value was never stored, so there is nothing to undo. To let the next write through: ${exempt}`,
  );
}

function jsonIn(line: string): unknown {
  try {
    return JSON.parse(line.slice(line.indexOf('{')));
  } catch {
    // A log that was cut off ends in half a line.
    return undefined;
  }
}

function latestValues(
  removals: readonly Removal[],
  subject: Subject,
  wanted: readonly string[] | undefined,
  source: string,
  cure: string,
): Map<string, string> {
  const latest = new Map(removals.flatMap(({ keys }) => keys.map(({ key, value }) => [key, value] as const)));
  const keys = wanted ?? [...latest.keys()];
  const missing = keys.filter((key) => latest.get(key) === undefined);
  if (keys.length === 0) throw new UserError(`${source} has no removal from ${objectId(subject)}. ${cure}`);
  if (missing.length > 0)
    throw new UserError(`${source} has no value of ${shortList(missing)} for ${objectId(subject)}. ${cure}`);
  return new Map(keys.map((key) => [key, latest.get(key) ?? '']));
}
