/** The guard's JSON log, as a source of removed values. */
import * as z from 'zod';
import { UserError } from '../../errors.ts';
import { fileLabel, MEBIBYTE, readText } from '../../files.ts';
import { isNamespaceName } from '../../kube/kubeconfig.ts';
import { inOrder, journalKeySchema, type JournalEntry } from '../../state/journal.ts';
import { shortList, truncate } from '../../text/phrases.ts';
import { isoTime, SECOND, zonedTime } from '../../time.ts';

const record = z.object({ event: z.string(), time: z.union([z.string(), z.number()]) });

const change = record.extend({
  namespace: z.string().refine(isNamespaceName),
  object: z.string(),
  uid: z.string().default(''),
  annotations: z.array(journalKeySchema),
});

// Only a guard of several namespaces names the namespace here.
const done = z.object({ namespace: z.string().optional(), object: z.string() });

// A process logs a few lines before "started".
const STARTS_WITHIN = 10 * SECOND;

export const LOG_CURE =
  'Pass the JSON log of the replica that was the leader at that time, as "kubectl logs" prints it.';

type LoggedChange = JournalEntry & { readonly namespace: string };

export interface Log {
  readonly label: string;
  /** Oldest first. */
  readonly removals: readonly LoggedChange[];
  /** What the webhook took out of writes. It was never stored, so there is nothing to undo. */
  readonly prevented: readonly LoggedChange[];
  /** The removals that it calls done. Those lines hold no value. */
  readonly done: readonly { namespace?: string; object: string; time: number }[];
  /** The times of its earliest and its latest record. */
  readonly begins: number;
  readonly ends: number;
  /** Whether it begins in the middle of a process, as a rotated log does. One that was filtered does not show it. */
  readonly isCut: boolean;
  /** Names the lines that speak of a removal and cannot be read. */
  readonly gap?: string;
  /** Whether its last line is such a one. A copy of a log that is being written ends so, which is no gap. */
  readonly endsInHalfALine: boolean;
}

/** The lines may carry the prefixes of "kubectl logs", and come in any order. */
export async function readLog(path: string): Promise<Log> {
  const label = fileLabel(path);
  const text = await readText(path, 256 * MEBIBYTE, 'Keep only the lines that hold "removing", with grep.');
  const lines = text.split(/\r\n?|\n/);
  const changes: Record<string, LoggedChange[]> = { removing: [], preventing: [] };
  const unreadable: number[] = [];
  const landed: Log['done'][number][] = [];
  let [begins, ends, started, filtered] = [Infinity, 0, Infinity, true];
  lines.forEach((line, index) => {
    const json = jsonIn(line);
    const { data: read } = record.safeParse(json);
    const list = read && Object.hasOwn(changes, read.event) ? changes[read.event] : undefined;
    const { data } = list ? change.safeParse(json) : {};
    const time = timeIn(read?.time);
    if (data && !time)
      throw new UserError(
        `${label}, line ${index + 1}: the time "${truncate(String(data.time), 60)}" is ambiguous. Export the log with times like 2027-01-31T18:00:00Z.`,
      );
    if (data) {
      const { namespace, object, uid, annotations: keys } = data;
      list?.push({ time: isoTime(time), action: 'removed', namespace, object, uid, keys });
    } else if (read ? read.event === 'removing' : /removing/i.test(line)) unreadable.push(index + 1);
    if (!read || !time) return;
    begins = Math.min(begins, time);
    ends = Math.max(ends, time);
    const { data: removed } = read.event === 'removed' ? done.safeParse(json) : {};
    if (removed) landed.push({ ...removed, time });
    if (read.event === 'started') started = Math.min(started, time);
    filtered &&= list !== undefined;
  });
  if (begins === Infinity)
    throw new UserError(`${label} has no log record from the guard that can be read. ${LOG_CURE}`);

  const endsInHalfALine = unreadable.at(-1) === lines.length && jsonIn(lines.at(-1) ?? '') === undefined;
  if (endsInHalfALine) unreadable.pop();
  const gap = `${label} has removals that cannot be read, on line ${shortList(unreadable.map(String))}. ${LOG_CURE}`;
  return {
    label,
    removals: inOrder(changes.removing ?? []),
    prevented: changes.preventing ?? [],
    done: landed,
    begins,
    ends,
    isCut: !filtered && started - begins > STARTS_WITHIN,
    gap: unreadable.length > 0 ? gap : undefined,
    endsInHalfALine,
  };
}

/** A log store may have spelled it its own way, or as seconds, milliseconds or less since 1970. */
function timeIn(stamp: string | number = ''): number {
  if (!/^\d{10,19}(\.\d+)?$/.test(String(stamp))) return zonedTime(String(stamp));
  const digits = Math.floor(Math.log10(Number(stamp))) + 1;
  return Math.round(Number(stamp) / 1000 ** Math.round((digits - 13) / 3));
}

function jsonIn(line: string): unknown {
  try {
    return JSON.parse(line.slice(line.indexOf('{')));
  } catch {
    return undefined;
  }
}
