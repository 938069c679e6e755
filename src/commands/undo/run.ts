/** Finds the removals, checks them, lists them, asks, exempts, and puts back. Each step is safe to repeat. */
import { difference, uniq } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { guardCommand } from '../../diagnosis/fixes/sharing.ts';
import { JOURNAL_AGE } from '../../state/journal.ts';
import { printable } from '../../text/escape.ts';
import { shortList } from '../../text/phrases.ts';
import { isoSeconds, parseSince } from '../../time.ts';
import { printNotes, writeLines } from '../../views/terminal/output.ts';
import {
  inEach,
  reportFailures,
  requireAllFound,
  targetsOf,
  type AcrossOptions,
  type Targets,
} from '../common/across.ts';
import { namedObject, type NamedObject } from '../common/named-object.ts';
import { policyNotes } from '../common/reach.ts';
import { confirmed } from '../common/question.ts';
import { carryOut, eachObject, exempt } from './carry-out.ts';
import {
  allowAdvice,
  failureLines,
  keyLines,
  liftAdvice,
  nothingFound,
  planLines,
  tallyLines,
} from './lines.ts';
import { LOG_CURE, readLog, type Log } from './log.ts';
import { planner, type Restoration } from './plan.ts';
import { fromJournal, fromLog, unreadableLines, type Found, type Request } from './sources.ts';

export interface UndoOptions extends AcrossOptions {
  readonly since?: string;
  readonly key?: string[];
  readonly rule?: string[];
  readonly dryRun?: boolean;
  readonly fromLog?: string;
  readonly exempt: boolean;
  readonly yes?: boolean;
}

/** One object is a selection of one. It needs no question, and is listed key by key. */
export async function undo(argument: string | undefined, options: UndoOptions): Promise<void> {
  const earliest = options.since === undefined ? 0 : parseSince(options.since, Date.now());
  const log = options.fromLog === undefined ? undefined : await readLog(options.fromLog);
  const targets = await targetsFor(options, log);
  const named = argument === undefined ? undefined : await namedObject(targets.connection, argument);
  const request: Request = {
    earliest,
    keys: options.key,
    rules: options.rule,
    object: named?.id,
    wholeSince: named ? await wholeSinceFor(named, options) : earliest,
  };

  const results = await inEach(targets, ({ namespace }) => {
    const installation = targets.installations.of(namespace);
    return log ? fromLog(installation, request, log) : fromJournal(installation, request);
  });
  reportFailures(results, 'read the journal');
  const found = results.flatMap(({ namespace, value }) => (value ? { namespace, ...value } : []));
  const gaps = [...(log ? unreadableLines(log) : []), ...found.flatMap(({ gaps }) => gaps)];
  if (named && gaps.length === 0) requireRemovals(named, found[0], options, log);

  const plan = planner(targets.connection.client);
  const losses = found.flatMap(({ namespace, losses }) => losses.map((loss) => ({ namespace, loss })));
  const checked = await eachObject('Checking', losses, ({ namespace, loss }) => plan(namespace, loss));
  const planned = checked.filter(
    ({ values, failures, deleted }) => deleted === true || values.size + failures.length > 0,
  );
  if (planned.length > 0) await restore(planned, targets, options, named ? undefined : earliest);
  else if (named && gaps.length === 0) throw noRemoval(named, options, log);
  else if (!named)
    say(
      nothingFound(
        found.flatMap(({ removals }) => removals),
        earliest,
      ),
    );
  fail(gaps);
  requireAllFound(targets);
}

/** A log names its namespaces, so with one there is no need to look for guards. */
async function targetsFor(options: UndoOptions, log: Log | undefined): Promise<Targets> {
  const targets = await targetsOf({ ...options, allNamespaces: options.allNamespaces && !log });
  if (!log) return targets;
  const logged = uniq(log.removals.map(({ namespace }) => namespace));
  const others = options.allNamespaces || !options.since ? [] : difference(logged, targets.namespaces);
  printNotes([
    ...(others.length > 0
      ? [`The log also has removals in ${shortList(others)}. To include them, use -A.`]
      : []),
    ...(log.endsInHalfALine ? ['The log ends in the middle of a removal, which is left out.'] : []),
    ...(options.since && log.begins > parseSince(options.since, Date.now())
      ? [`The log begins at ${isoSeconds(log.begins)}.`]
      : []),
  ]);
  return options.allNamespaces && logged.length > 0
    ? { ...targets, namespaces: logged, several: true }
    : targets;
}

/** With --key, the time of the key's last removal decides, which only the source knows. */
async function wholeSinceFor({ collection, name, id }: NamedObject, { key }: UndoOptions): Promise<number> {
  const object = await collection.get(name, { metadataOnly: true });
  if (!object) throw new UserError(`there is no ${id} in "${collection.namespace}". Check the name and -n.`);
  const created = Date.parse(object.metadata.creationTimestamp ?? '') || 0;
  return key ? Infinity : Math.max(created, Date.now() - JOURNAL_AGE);
}

function requireRemovals(
  named: NamedObject,
  found: Found | undefined,
  options: UndoOptions,
  log?: Log,
): void {
  const removed = found?.losses.flatMap(({ values }) => [...values.keys()]) ?? [];
  const missing = difference(options.key ?? [], removed);
  if (missing.length > 0) throw noRemoval(named, { ...options, key: missing }, log);
}

function noRemoval({ id, name, collection }: NamedObject, { key: keys }: UndoOptions, log?: Log): UserError {
  const { namespace = '', resource: type } = collection;
  const prevented = uniq(
    (log?.prevented ?? [])
      .filter((each) => each.namespace === namespace && each.object === id)
      .flatMap((each) => each.keys.map(({ key }) => key)),
  ).filter((key) => keys?.includes(key) ?? true);
  if (prevented.length > 0) {
    const command = guardCommand(
      { type, name, namespace },
      'exempt',
      ...prevented.flatMap((key) => ['--key', key]),
    );
    return new UserError(
      `the webhook prevented a write of ${shortList(prevented)} to ${id}. The value was never stored, so there is nothing to undo. To let the next write through: ${command}`,
    );
  }
  const what = keys ? `value of ${shortList(keys)} for` : 'removal from';
  return new UserError(
    log
      ? `${log.label} has no ${what} ${id}. ${LOG_CURE}`
      : `the journal has no ${what} ${id}. Try the guard's log: --from-log FILE.`,
  );
}

/** `earliest` is absent for one object. */
async function restore(
  planned: readonly Restoration[],
  { connection: { client }, installations }: Targets,
  options: UndoOptions,
  earliest: number | undefined,
): Promise<void> {
  const { dryRun = false } = options;
  const many = earliest !== undefined;
  let steps = options.exempt ? await exempt(client, planned, { dryRun: true }) : planned;
  if (many) {
    say([`Removals since ${isoSeconds(earliest)}:`, '', ...planLines(steps)]);
    say(tallyLines(steps, dryRun ? 'Would put back' : 'To put back:'));
  }
  // Before the question, so that the answer can take them into account.
  fail(failureLines(steps));

  if (!dryRun && steps.some(({ collection }) => collection)) {
    const question = options.exempt ? 'Put them back, and exempt them?' : 'Put them back?';
    if (many && !options.yes && !(await confirmed(question, options.fromLog === '-')))
      throw new UserError('cancelled. Nothing was changed.');
    steps = await carryOut(
      client,
      steps.map((step) => ({ ...step, failures: [] })),
      options.exempt,
    );
    if (many) say(tallyLines(steps, 'Put back').slice(0, 1));
    fail(failureLines(steps));
  }

  const done = steps.filter(({ collection }) => collection);
  const namespaces = uniq(done.map(({ namespace }) => namespace));
  if (!many) say(done.flatMap((step) => [...keyLines(step, dryRun), ...allowAdvice(step, dryRun)]));
  else if (options.exempt && !dryRun && done.length > 0)
    say(liftAdvice(options.allNamespaces ? 'all' : namespaces, earliest));
  if (done.length > 0) printNotes(await policyNotes(installations, namespaces, 'an exemption'));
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
