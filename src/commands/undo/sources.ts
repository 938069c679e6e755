/** Where removed values are read from, and what each source may lack. */
import { UserError } from '../../errors.ts';
import type { Installation } from '../../sources/installation/installation.ts';
import { inOrder, JOURNAL_AGE, timeOf } from '../../state/journal.ts';
import { count, shortList } from '../../text/phrases.ts';
import { isoSeconds, SECOND } from '../../time.ts';
import { LOG_CURE, type Log } from './log.ts';
import { lossesIn, type Loss, type Removal, type Selection } from './selection.ts';

/** What one namespace has lost. */
export interface Found {
  readonly losses: readonly Loss[];
  /** All the removals of the period, whether they are selected or not. */
  readonly removals: readonly Removal[];
  /** Why some may be missing. */
  readonly gaps: readonly string[];
}

export interface Request extends Selection {
  readonly object?: string;
  /** Since when the source must be whole. For one object, that is since its creation. */
  readonly wholeSince: number;
}

export async function fromJournal(installation: Installation, request: Request): Promise<Found> {
  const { removals, problems, wholeSince } = await journalRemovals(installation, request);
  const gaps = problems.map((problem) => `a part of the journal cannot be read: ${problem}`);
  // A named key needs the journal to be whole only since the value that it has.
  const named = request.object === undefined ? [] : (request.keys ?? []);
  const last = lastOfEachKey(named.length > 0 ? removals : []);
  const found = named.flatMap((key) => last.get(`${request.object} ${key}`) ?? []);
  if (Math.min(request.wholeSince, ...found.map((removal) => timeOf(removal) + 1)) < wholeSince)
    gaps.push(`the journal has dropped entries from before ${isoSeconds(wholeSince + SECOND)}.`);
  return {
    losses: lossesIn(removals, request),
    removals: removals.filter((removal) => timeOf(removal) >= request.earliest),
    gaps: gaps.map(
      (gap) =>
        `${gap} So removals in "${installation.namespace}" may be missing. The guard's log has them: --from-log FILE.`,
    ),
  };
}

/** A kubelet rotates a log without a word. So the journal, where there is one, says what the log lacks. */
export async function fromLog(installation: Installation, request: Request, log: Log): Promise<Found> {
  const { namespace } = installation;
  const removals = log.removals.filter(
    (each) =>
      each.namespace === namespace &&
      each.object === (request.object ?? each.object) &&
      timeOf(each) >= request.earliest,
  );
  const journal = await journalRemovals(installation, request).catch((error: unknown) => {
    if (error instanceof UserError) return undefined;
    throw error;
  });
  const lacking = lackingIn(removals, journal?.removals ?? [], request, log);
  const journalIsWhole =
    journal?.exists && journal.problems.length === 0 && journal.wholeSince <= request.wholeSince;
  const mayBeCut = log.isCut || (journal !== undefined && journal.wholeSince > request.wholeSince);

  const gaps: string[] = [];
  if (lacking.size > 0)
    gaps.push(
      `${log.label} lacks the last removal from ${count(lacking.size, 'object')} in "${namespace}": ${shortList([...lacking.keys()])}. The journal has it, so run this again without --from-log.`,
    );
  if (!journalIsWhole && mayBeCut && log.begins > request.wholeSince)
    gaps.push(
      `${log.label} begins at ${isoSeconds(log.begins)}, so earlier removals in "${namespace}" may be missing. They are in a rotated file, or in the log of an earlier pod.`,
    );
  // An older value must not take the place of the one that the journal has.
  const current = removals.map((removal) => ({
    ...removal,
    keys: removal.keys.filter(({ key }) => !lacking.get(removal.object)?.has(key)),
  }));
  return { losses: lossesIn(current, request, 0), removals, gaps };
}

export function unreadableLines({ label, unreadable }: Log): string[] {
  return unreadable.length === 0
    ? []
    : [
        `${label} has removals that cannot be read, on line ${shortList(unreadable.map(String))}. ${LOG_CURE}`,
      ];
}

async function journalRemovals(
  installation: Installation,
  { object }: Request,
): Promise<{ removals: Removal[]; problems: readonly string[]; wholeSince: number; exists: boolean }> {
  const journal = await installation.journal(object);
  const expired = journal.dropped > 0 && object === undefined ? Date.now() - JOURNAL_AGE : 0;
  return {
    removals: inOrder([
      ...journal.entries.filter(({ action }) => action === 'removed'),
      ...journal.unconfirmed,
    ]),
    problems: journal.problems,
    wholeSince: Math.max(journal.completeSince, expired),
    exists: journal.exists,
  };
}

/** By object, the keys whose last removal is in the journal and not in the log. */
function lackingIn(
  logged: readonly Removal[],
  journaled: readonly Removal[],
  selection: Selection,
  { begins, ends }: Log,
): Map<string, Set<string>> {
  const [inLog, inJournal] = [lastOfEachKey(logged), lastOfEachKey(journaled)];
  const lacking = lossesIn(journaled, selection, 0).map(({ object, values }) => {
    const keys = [...values].filter(([key, { value, certain }]) => {
      const [line, entry] = [inLog.get(`${object} ${key}`), inJournal.get(`${object} ${key}`)];
      if (!entry) return false;
      // A patch is logged before it is sent, so the log settles an unconfirmed removal of its own time.
      const isSettled = timeOf(entry) >= begins && timeOf(entry) <= ends;
      if (!line) return certain || (timeOf(entry) >= selection.earliest && !isSettled);
      return (
        line.value !== (value ?? line.value) &&
        !(entry.unconfirmed && isSettled) &&
        timeOf(entry) > timeOf(line)
      );
    });
    return [object, new Set(keys.map(([key]) => key))] as const;
  });
  return new Map(lacking.filter(([, keys]) => keys.size > 0));
}

function lastOfEachKey(removals: readonly Removal[]): Map<string, Removal & { value?: string }> {
  return new Map(
    removals.flatMap((removal) =>
      removal.keys.map(({ key, value }) => [`${removal.object} ${key}`, { ...removal, value }] as const),
    ),
  );
}
