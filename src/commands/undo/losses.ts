/** What objects have lost, by the journal or by the log, and what each of those may lack. */
import { uniq } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import type { Installation } from '../../sources/installation/installation.ts';
import { STATE_NAME } from '../../state/format.ts';
import type { Journal } from '../../state/journal-pages.ts';
import { inOrder, JOURNAL_AGE, REPEAT_MARGIN, timeOf, type JournalEntry } from '../../state/journal.ts';
import { count, shortList } from '../../text/phrases.ts';
import { isoSeconds, SECOND } from '../../time.ts';
import { printNotes } from '../../views/terminal/output.ts';
import { inEach, reportFailures, type Targets } from '../common/across.ts';
import type { Log } from './log.ts';

interface Selection {
  readonly earliest: number;
  readonly keys?: readonly string[];
  readonly rules?: readonly string[];
}

interface Request extends Selection {
  readonly object?: string;
  /** Since when the source must be whole. For one object, that is since its creation. */
  readonly wholeSince: number;
}

interface LostValue {
  /** Absent for one that was too large for release 0.1.0. */
  readonly value?: string;
  /** Whether a removal in the period is known to have landed. If not, only the key's absence can show one. */
  readonly certain: boolean;
  /** For a removal just before the period: the version that it left. If that is still the object, nothing followed. */
  readonly leftAt?: string;
  /** The key's latest removal. */
  readonly last: JournalEntry;
}

/** What one object has lost. */
export interface Loss {
  readonly object: string;
  /** Of the object that lost them, which may since have been recreated. */
  readonly uid: string;
  readonly values: Map<string, LostValue>;
}

interface Found<Each = Loss> {
  readonly losses: readonly Each[];
  /** All the removals of the period, whether they are selected or not. */
  readonly removals: readonly JournalEntry[];
  /** Why some may be missing. */
  readonly gaps: readonly string[];
}

/** It reports the namespaces that it cannot read. */
export async function findLosses(
  targets: Targets,
  request: Request,
  log?: Log,
): Promise<Found<Loss & { namespace: string }>> {
  const results = await inEach(targets, (_, installation) =>
    log ? fromLog(installation, request, log) : fromJournal(installation, request, targets),
  );
  reportFailures(results, 'read the journal');
  const found = [...results.done];
  return {
    losses: found.flatMap(([namespace, { losses }]) => losses.map((loss) => ({ ...loss, namespace }))),
    removals: found.flatMap(([, { removals }]) => removals),
    gaps: [...(log?.gap ? [log.gap] : []), ...found.flatMap(([, { gaps }]) => gaps)],
  };
}

/**
 * A key's latest removal decides: an older value is out of date, even if the older removal fits. Takes the oldest first.
 * `margin` reaches back for removals that the guard may have repeated in the period, and been killed before it said so.
 */
export function lossesIn(
  removals: readonly JournalEntry[],
  { earliest, keys, rules }: Selection,
  margin = REPEAT_MARGIN,
): Loss[] {
  const objects = new Map<string, Loss>();
  for (const last of removals.filter((each) => timeOf(each) >= earliest - margin)) {
    const { object, uid, resourceVersion, unconfirmed, inferred } = last;
    const inPeriod = timeOf(last) >= earliest;
    const values = objects.get(object)?.values ?? new Map<string, LostValue>();
    for (const { key, value, rule = '' } of last.keys) {
      const certain = (inPeriod && !unconfirmed && !inferred) || values.get(key)?.certain === true;
      if ((keys?.includes(key) ?? true) && (rules?.includes(rule) ?? true))
        values.set(key, { value, certain, leftAt: inPeriod ? undefined : resourceVersion, last });
      else values.delete(key);
    }
    objects.set(object, { object, uid, values });
  }
  return [...objects.values()].filter(({ values }) => values.size > 0);
}

async function fromJournal(
  installation: Installation,
  request: Request,
  { several }: Targets,
): Promise<Found> {
  const journal = await installation.journal(request.object);
  const removals = removalsIn(journal);
  const losses = lossesIn(removals, request);
  const gaps = journal.problems.map((problem) => `a part of the journal cannot be read: ${problem}`);
  if (!journal.exists && gaps.length === 0 && !request.object && (await isGuarded(installation))) {
    const cause = `has stored no journal, or the ConfigMap ${STATE_NAME} was deleted.`;
    // Among many namespaces, one whose guard has never run is no reason to fail.
    if (several) printNotes([`The guard of "${installation.namespace}" ${cause}`]);
    else gaps.push(`the guard ${cause}`);
  }
  // A named key needs the journal to be whole only since the value that it has.
  const named = request.object && request.keys ? losses.flatMap(({ values }) => [...values.values()]) : [];
  const whole = wholeSince(journal, request);
  if (request.wholeSince < whole || named.some(({ last }) => timeOf(last) + 1 < whole))
    gaps.push(`the journal has dropped entries from before ${isoSeconds(whole + SECOND)}.`);
  return {
    losses,
    removals: removals.filter((removal) => timeOf(removal) >= request.earliest),
    gaps: gaps.map(
      (gap) =>
        `${gap} So removals in "${installation.namespace}" may be missing. The guard's log has them: --from-log FILE.`,
    ),
  };
}

async function isGuarded(installation: Installation): Promise<boolean> {
  return ['own', 'shared'].includes((await installation.coverage()).by);
}

/** A kubelet rotates a log without a word. So the journal, where there is one, says what the log lacks. */
async function fromLog(installation: Installation, request: Request, log: Log): Promise<Found> {
  const { namespace } = installation;
  const removals = log.removals.filter(
    (each) =>
      each.namespace === namespace &&
      each.object === (request.object ?? each.object) &&
      timeOf(each) >= request.earliest,
  );
  const journal = await installation.journal(request.object).catch((error: unknown) => {
    if (error instanceof UserError) return undefined;
    throw error;
  });
  const lackingFor = (selection: Selection): Map<string, Set<string>> =>
    lackingIn(removals, journal ? lossesIn(removalsIn(journal), selection, 0) : [], log);
  const lacking = lackingFor(request);
  const outdated = request.rules ? lackingFor({ ...request, rules: undefined }) : lacking;
  const hasDropped = journal !== undefined && wholeSince(journal, request) > request.wholeSince;
  const journalIsWhole = journal?.exists && journal.problems.length === 0 && !hasDropped;

  const gaps: string[] = [];
  if (lacking.size > 0)
    gaps.push(
      `${log.label} lacks the last removal from ${count(lacking.size, 'object')} in "${namespace}": ${shortList([...lacking.keys()])}. The journal has it, so run this again without --from-log.`,
    );
  if (!journalIsWhole && (log.isCut || hasDropped) && log.begins > request.wholeSince)
    gaps.push(
      `${log.label} begins at ${isoSeconds(log.begins)}, so earlier removals in "${namespace}" may be missing. They are in a rotated file, or in the log of an earlier pod.`,
    );
  const valueless = journalIsWhole ? [] : withoutValues(log, namespace, request);
  if (valueless.length > 0)
    gaps.push(
      `${log.label} shows a removal from ${shortList(valueless)}, but lacks the "removing" line with its values.`,
    );
  // An older value must not take the place of the one that the journal has, under whichever rule.
  const current = removals.map((removal) => ({
    ...removal,
    keys: removal.keys.filter(({ key }) => !outdated.get(removal.object)?.has(key)),
  }));
  return { losses: lossesIn(current, request, 0), removals, gaps };
}

/** The objects whose removal the log calls done, although it has lost the line before. A log store may drop lines. */
function withoutValues({ removals, done }: Log, namespace: string, { earliest, object }: Request): string[] {
  const logged = new Set(removals.map((each) => each.object));
  // A guard of one namespace names it only in its "removing" lines.
  const isOwn = removals.some((each) => each.namespace === namespace);
  const asked = done.filter(
    (each) =>
      (each.namespace ? each.namespace === namespace : isOwn) &&
      each.time >= earliest &&
      each.object === (object ?? each.object),
  );
  return uniq(asked.map((each) => each.object)).filter((each) => !logged.has(each));
}

function removalsIn({ entries, unconfirmed }: Journal): JournalEntry[] {
  return inOrder([...entries.filter(({ action }) => action === 'removed'), ...unconfirmed]);
}

function wholeSince({ completeSince, dropped }: Journal, { object }: Request): number {
  const expired = dropped > 0 && object === undefined ? Date.now() - JOURNAL_AGE : 0;
  return Math.max(completeSince, expired);
}

/** By object, the keys whose last removal is in the journal and not in the log. */
function lackingIn(
  logged: readonly JournalEntry[],
  journaled: readonly Loss[],
  { begins, ends }: Log,
): Map<string, Set<string>> {
  const inLog = new Map(lossesIn(logged, { earliest: 0 }).map(({ object, values }) => [object, values]));
  const lacking = new Map<string, Set<string>>();
  for (const { object, values } of journaled)
    for (const [key, { value, certain, last }] of values) {
      const line = inLog.get(object)?.get(key);
      // A patch is logged before it is sent, so the log settles an unconfirmed removal of its own time.
      const isSettled = timeOf(last) >= begins && timeOf(last) <= ends;
      const isNewer = line && line.value !== (value ?? line.value) && timeOf(last) > timeOf(line.last);
      if (line ? isNewer && !(last.unconfirmed && isSettled) : certain || !isSettled)
        lacking.set(object, (lacking.get(object) ?? new Set<string>()).add(key));
    }
  return lacking;
}
