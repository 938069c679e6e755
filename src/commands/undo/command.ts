/** Finds the removals, checks them, lists them, asks, exempts, and puts back. Each step is safe to repeat. */
import { Command } from 'commander';
import { difference, uniq } from 'es-toolkit';
import { guardCommand } from '../../diagnosis/fixes/sharing.ts';
import { UserError } from '../../errors.ts';
import { JOURNAL_AGE } from '../../state/journal.ts';
import { shortList } from '../../text/phrases.ts';
import { isoSeconds, parseSince } from '../../time.ts';
import { printNotes } from '../../views/terminal/output.ts';
import {
  namedObject,
  requireAllFound,
  targetsOf,
  withNamespaces,
  type AcrossOptions,
  type NamedObject,
  type Targets,
} from '../common/across.ts';
import { collect, examples, printErrors, printLines } from '../common/options.ts';
import { confirmed } from '../common/question.ts';
import { policyNotes, reachNotes } from '../common/reach.ts';
import { failureLines, liftAdvice, nothingFound, objectLines, planLines, tallyLines } from './lines.ts';
import { LOG_CURE, readLog, type Log } from './log.ts';
import { findLosses } from './losses.ts';
import { planFor } from './plan.ts';
import { carryOut, exempt, type Plan } from './put-back.ts';

interface UndoOptions extends AcrossOptions {
  readonly since?: string;
  readonly key?: string[];
  readonly rule?: string[];
  readonly dryRun?: boolean;
  readonly fromLog?: string;
  readonly exempt: boolean;
  readonly yes?: boolean;
}

export function command(): Command {
  return withNamespaces(new Command('undo'))
    .description('put removed values back, and exempt them so that they stay')
    .argument('[kind/name]', 'the object; without it, every object that --since finds')
    .option('--since <duration>', 'undo the removals since this duration or time')
    .option('--key <key>', 'only this key (repeatable)', collect)
    .option('--rule <name>', 'with --since: only this rule, or "unlisted" (repeatable)', collect)
    .option('--dry-run', 'show what would be put back, and change nothing')
    .option('--from-log <file>', "take the values from the guard's JSON log; - is standard input")
    .option('--no-exempt', 'add no exemptions; fix the rule first')
    .option('-y, --yes', 'with --since: do not ask first')
    .addHelpText(
      'after',
      examples(
        'annotation-guard undo -n shop statefulset/db --key example.com/note',
        'annotation-guard undo -n shop --since 2h --rule cleanup --dry-run',
        'annotation-guard undo -A --since 2h --rule cleanup',
        'kubectl logs -n shop deploy/annotation-guard | annotation-guard undo -n shop sts/db --from-log -',
      ),
    )
    .action((argument: string | undefined, options: UndoOptions) => {
      const { since, rule, allNamespaces, namespaces } = options;
      if ((argument ?? since) === undefined)
        throw new UserError('say what to undo: an object as KIND/NAME, or a period with --since 2h.');
      if (argument !== undefined && (since ?? rule ?? allNamespaces ?? namespaces) !== undefined)
        throw new UserError(
          '--since, --rule, -A and --namespaces are for many objects. Leave them out, or leave out KIND/NAME.',
        );
      return undo(argument, options);
    });
}

/** One object is a selection of one. It needs no question, and is listed key by key. */
async function undo(argument: string | undefined, options: UndoOptions): Promise<void> {
  const { since, key: keys, rule: rules } = options;
  const earliest = since === undefined ? 0 : parseSince(since, Date.now());
  const log = options.fromLog === undefined ? undefined : await readLog(options.fromLog);
  const targets = log ? await targetsIn(log, options, earliest) : await targetsOf(options);
  const named = argument === undefined ? undefined : await namedObject(targets.connection, argument);
  const wholeSince = named ? await wholeSinceFor(named, options) : earliest;
  const request = { earliest, keys, rules, object: named?.id, wholeSince };
  const { losses, removals, gaps } = await findLosses(targets, request, log);
  const missing = (keys ?? []).filter((key) => !losses.some(({ values }) => values.has(key)));
  if (named && gaps.length === 0 && missing.length > 0) throw noRemoval(named, missing, log);

  const plan = await planFor(targets.connection.client, losses);
  const isEmpty = plan.restorations.length + plan.failures.length + plan.deleted.length === 0;
  if (named && plan.deleted.length > 0) throw new UserError(`${named.id} has been deleted.`);
  if (!isEmpty) await restore(plan, targets, options, named ? undefined : earliest);
  else if (!named) printLines(nothingFound(removals, earliest, gaps.length === 0));
  else if (gaps.length === 0) throw noRemoval(named, keys, log);
  if (isOfNamespaces(options))
    printNotes(await reachNotes(targets, targets.namespaces, { undone: 'undo anything' }));
  printErrors(gaps);
  requireAllFound(targets);
}

/** Whether it reads the journals of namespaces that the user chose, where a guard may be missing. */
function isOfNamespaces({ since, allNamespaces, fromLog }: UndoOptions): boolean {
  return since !== undefined && !allNamespaces && fromLog === undefined;
}

/** Under -A, a log adds the namespaces that it names. Those that it does not name may be what it lacks. */
async function targetsIn(log: Log, options: UndoOptions, earliest: number): Promise<Targets> {
  const { allNamespaces, since } = options;
  const targets = await targetsOf(options);
  const logged = uniq(log.removals.map(({ namespace }) => namespace));
  const others = difference(logged, targets.namespaces);
  if (since && !allNamespaces && others.length > 0)
    printNotes([`The log also has removals in ${shortList(others)}. To include them, use -A.`]);
  if (log.endsInHalfALine) printNotes(['The log ends in the middle of a removal, which is left out.']);
  if (since && log.begins > earliest) printNotes([`The log begins at ${isoSeconds(log.begins)}.`]);
  if (!allNamespaces) return targets;
  // The user's rights hide none of the log's namespaces.
  return { ...targets, namespaces: [...targets.namespaces, ...others], hidden: undefined };
}

/** With --key, the time of the key's last removal decides, which only the source knows. */
async function wholeSinceFor({ collection, name, id }: NamedObject, { key }: UndoOptions): Promise<number> {
  const object = await collection.get(name, { metadataOnly: true });
  if (!object) throw new UserError(`there is no ${id} in "${collection.namespace}". Check the name and -n.`);
  const created = Date.parse(object.metadata.creationTimestamp ?? '') || 0;
  return key ? Infinity : Math.max(created, Date.now() - JOURNAL_AGE);
}

function noRemoval({ id, name, collection }: NamedObject, keys?: readonly string[], log?: Log): UserError {
  const { namespace = '', resource: type } = collection;
  const prevented = uniq(
    (log?.prevented ?? [])
      .filter((each) => each.namespace === namespace && each.object === id)
      .flatMap((each) => each.keys.map(({ key }) => key)),
  ).filter((key) => keys?.includes(key) ?? true);
  if (prevented.length > 0) {
    const flags = prevented.flatMap((key) => ['--key', key]);
    const command = guardCommand({ type, name, namespace }, 'exempt', ...flags);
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
  checked: Plan,
  targets: Targets,
  options: UndoOptions,
  earliest?: number,
): Promise<void> {
  const { client } = targets.connection;
  const { dryRun = false } = options;
  const many = earliest !== undefined;
  let plan = options.exempt ? await exempt(client, checked, { dryRun: true }) : checked;
  if (many) {
    printLines([`Removals since ${isoSeconds(earliest)}:`, '', ...planLines(plan)]);
    printLines(tallyLines(plan, dryRun ? 'Would put back' : 'To put back:'));
  }
  // Before the question, so that the answer can take them into account.
  printErrors(failureLines(plan));

  if (!dryRun && plan.restorations.length > 0) {
    const question = options.exempt ? 'Put them back, and exempt them?' : 'Put them back?';
    if (many && !options.yes && !(await confirmed(question, options.fromLog === '-')))
      throw new UserError('cancelled. Nothing was changed.');
    plan = await carryOut(client, { ...plan, failures: [] }, options.exempt);
    if (many) printLines(tallyLines(plan, 'Put back').slice(0, 1));
    printErrors(failureLines(plan));
  }

  const namespaces = uniq(plan.restorations.map(({ namespace }) => namespace));
  if (!many)
    printLines(plan.restorations.flatMap((each) => objectLines(each, { dryRun, exempts: options.exempt })));
  else if (options.exempt && !dryRun && namespaces.length > 0)
    printLines(liftAdvice(options.allNamespaces ? 'all' : namespaces, earliest));
  if (options.exempt) printNotes(await policyNotes(targets.installations, namespaces, 'an exemption'));
}
