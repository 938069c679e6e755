/** The guard's JSON log, as a source of removed values. */
import * as z from 'zod';
import { UserError } from '../../errors.ts';
import { fileLabel, MEBIBYTE, readText } from '../../files.ts';
import { isNamespaceName } from '../../kube/kubeconfig.ts';
import { inOrder, journalKeySchema, type JournalEntry } from '../../state/journal.ts';
import { shortList } from '../../text/phrases.ts';
import { SECOND } from '../../time.ts';

// A log store may have spelled the time its own way.
const record = z.object({ event: z.string(), time: z.union([z.string(), z.number()]).pipe(z.coerce.date()) });

const change = record.extend({
  namespace: z.string().refine(isNamespaceName),
  object: z.string(),
  uid: z.string().default(''),
  annotations: z.array(journalKeySchema),
});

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
  let [begins, ends, started, filtered] = [Infinity, 0, Infinity, true];
  lines.forEach((line, index) => {
    const json = jsonIn(line);
    const { data: read } = record.safeParse(json);
    const list = read && Object.hasOwn(changes, read.event) ? changes[read.event] : undefined;
    const { data } = list ? change.safeParse(json) : {};
    if (data) {
      const { time, namespace, object, uid, annotations: keys } = data;
      list?.push({ time: time.toISOString(), action: 'removed', namespace, object, uid, keys });
    } else if (read ? read.event === 'removing' : /removing/i.test(line)) unreadable.push(index + 1);
    if (!read) return;
    begins = Math.min(begins, read.time.getTime());
    ends = Math.max(ends, read.time.getTime());
    if (read.event === 'started') started = Math.min(started, read.time.getTime());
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
    begins,
    ends,
    isCut: !filtered && started - begins > STARTS_WITHIN,
    gap: unreadable.length > 0 ? gap : undefined,
    endsInHalfALine,
  };
}

function jsonIn(line: string): unknown {
  try {
    return JSON.parse(line.slice(line.indexOf('{')));
  } catch {
    return undefined;
  }
}
