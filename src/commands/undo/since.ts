/** `undo --since`: read the removals, check them, list them, ask, exempt, put back. Each step is safe to repeat. */
import { setTimeout as sleep } from 'node:timers/promises';
import { uniq } from 'es-toolkit';
import { JOURNAL_DELAY } from '../../guard/controller/state-store.ts';
import { UserError } from '../../errors.ts';
import { fileLabel } from '../../files.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { printable, shellCommand } from '../../text/escape.ts';
import { shortList } from '../../text/phrases.ts';
import { isoSeconds, parseSince } from '../../time.ts';
import {
  inEach,
  reportFailures,
  requireAllFound,
  targetsOf,
  type AcrossOptions,
  type Targets,
} from '../common/across.ts';
import { withProgress } from '../common/progress.ts';
import { confirmed } from '../common/question.ts';
import { printNotes, writeLines } from '../../views/terminal/output.ts';
import { failureLines, planLines, tallyLines } from './lines.ts';
import { checkStillThere, eachObject, exempt, putAllBack } from './carry-out.ts';
import { planner, type Step } from './plan.ts';
import { journalRemovals, LOG_CURE, readLog, type Removal } from './removals.ts';
import { lossesIn } from './selection.ts';

export interface SinceOptions extends AcrossOptions {
  readonly since: string;
  readonly key?: string[];
  readonly rule?: string[];
  readonly dryRun?: boolean;
  readonly fromLog?: string;
  readonly exempt: boolean;
  readonly yes?: boolean;
}

interface Source {
  /** By namespace, oldest first. */
  readonly removals: ReadonlyMap<string, readonly Removal[]>;
  /** The namespaces whose journal may have dropped removals of the period. */
  readonly incomplete: readonly string[];
}

export async function undoSince(options: SinceOptions): Promise<void> {
  const { fromLog, key: keys, rule: rules, allNamespaces } = options;
  const earliest = parseSince(options.since, Date.now());
  // A log names its namespaces, so there is no need to look for guards.
  const targets = await targetsOf({ ...options, allNamespaces: allNamespaces && fromLog === undefined });
  const { removals, incomplete } = await (fromLog === undefined
    ? fromJournals(targets, earliest)
    : fromLogFile(fromLog, earliest, allNamespaces ? undefined : targets.namespaces));

  const losses = [...removals].flatMap(([namespace, own]) =>
    lossesIn(own, { earliest, keys, rules }).map((loss) => ({ namespace, loss })),
  );
  if (losses.length === 0) say(nothingFound([...removals.values()].flat(), earliest));
  else {
    say([`Removals since ${isoSeconds(earliest)}:`, '']);
    const plan = planner(targets.connection.client);
    const steps = await eachObject('Checking', losses, ({ namespace, loss }) => plan(namespace, loss));
    await carryOut(steps, targets, options, earliest);
  }

  if (incomplete.length > 0) {
    fail([
      `the journal of ${shortList(incomplete)} has dropped entries that may be of this period, so removals may be missing. Run this again with the guard's log: --from-log FILE.`,
    ]);
  }
  requireAllFound(targets);
}

async function carryOut(
  planned: Step[],
  { connection: { client } }: Targets,
  options: SinceOptions,
  earliest: number,
): Promise<void> {
  let steps = options.exempt ? await exempt(client, planned, { dryRun: true }) : planned;
  say([...planLines(steps), ...tallyLines(steps, options.dryRun ? 'Would put back' : 'To put back:')]);
  // Before the question, so that the answer can take them into account.
  fail(failureLines(steps));
  if (options.dryRun || !steps.some(({ collection }) => collection)) return;
  const question = options.exempt ? 'Put them back, and exempt them?' : 'Put them back?';
  if (!options.yes && !(await confirmed(question, options.fromLog === '-')))
    throw new UserError('cancelled. Nothing was changed.');

  steps = steps.map((step) => ({ ...step, failures: [] }));
  if (options.exempt) steps = await putAllBack(await exempt(client, steps, { dryRun: false }));
  else steps = await checkStillThere(await putAllBack(steps));
  say(tallyLines(steps, 'Put back').slice(0, 1));
  fail(failureLines(steps));

  const namespaces = uniq(steps.flatMap(({ namespace, collection }) => (collection ? namespace : [])));
  if (!options.exempt || namespaces.length === 0) return;
  const where = options.allNamespaces
    ? ['-A']
    : [namespaces.length > 1 ? '--namespaces' : '-n', namespaces.join(',')];
  say([
    '',
    'These keys are now exempt, but the rule still applies to other objects. Fix the configuration.',
    `Then list the exemptions, and add --lift to end them: ${shellCommand(GUARD_NAME, 'exempt', ...where, '--since', isoSeconds(earliest))}`,
  ]);
}

async function fromJournals(targets: Targets, earliest: number): Promise<Source> {
  // The journal is written in batches, and the last one may be on its way.
  await withProgress((status) => {
    status('Waiting for the journal');
    return sleep(1.25 * JOURNAL_DELAY);
  });
  const results = await inEach(targets, (connection) => journalRemovals(connection, earliest));
  reportFailures(results, 'read the journal');
  return {
    removals: new Map(results.map(({ namespace, value }) => [namespace, value?.removals ?? []])),
    incomplete: results.flatMap(({ namespace, value }) => (value?.complete === false ? namespace : [])),
  };
}

async function fromLogFile(
  path: string,
  earliest: number,
  namespaces: readonly string[] | undefined,
): Promise<Source> {
  const log = await readLog(path);
  if (log.begins === Infinity)
    throw new UserError(`${fileLabel(path)} has no log record from the guard. ${LOG_CURE}`);
  if (log.begins > earliest) {
    printNotes([
      `The log begins at ${isoSeconds(log.begins)}. Earlier removals are in the log of an earlier pod, or in a rotated file.`,
    ]);
  }
  const wanted = namespaces ?? uniq(log.removals.map(({ namespace }) => namespace));
  const removals = new Map<string, Removal[]>(wanted.map((namespace) => [namespace, []]));
  for (const removal of log.removals) removals.get(removal.namespace)?.push(removal);
  const others = uniq(log.removals.map(({ namespace }) => namespace)).filter((each) => !removals.has(each));
  if (others.length > 0)
    printNotes([`The log also has removals in ${shortList(others)}. To include them, use -A.`]);
  return { removals, incomplete: [] };
}

/** Names what the period does hold, since a misspelled rule would otherwise look like good news. */
function nothingFound(removals: readonly Removal[], earliest: number): string[] {
  const keys = removals.filter(({ time }) => Date.parse(time) >= earliest).flatMap((removal) => removal.keys);
  if (keys.length === 0) return [`No removal since ${isoSeconds(earliest)} was found.`];
  return [
    `No removal since ${isoSeconds(earliest)} fits --key and --rule. That period has:`,
    `  rules: ${shortList(uniq(keys.flatMap(({ rule }) => rule ?? [])), 10)}`,
    `  keys:  ${shortList(uniq(keys.map(({ key }) => key)), 10)}`,
  ];
}

function say(lines: readonly string[]): void {
  writeLines(process.stdout, lines.map(printable));
}

function fail(messages: readonly string[]): void {
  writeLines(
    process.stderr,
    messages.map((message) => `error: ${printable(message)}`),
  );
  if (messages.length > 0) process.exitCode = 2;
}
