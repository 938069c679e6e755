import { Command } from 'commander';
import { omit, partition, sortBy, sumBy } from 'es-toolkit';
import { describeConflict, listed, type ListedConflict } from '../sources/installation/conflicts.ts';
import { inOrder, JOURNAL_AGE, timeOf, type JournalEntry } from '../state/journal.ts';
import { count, shortList, truncate } from '../text/phrases.ts';
import { isoSeconds, parseSince, SECOND } from '../time.ts';
import {
  hiddenNotes,
  inEach,
  namedObject,
  reportFailures,
  targetsOf,
  withNamespaces,
  type AcrossOptions,
} from './common/across.ts';
import { writeData } from './common/output.ts';
import { reachNotes } from './common/reach.ts';
import { examples, print, printLines, withOutput, type OutputOptions } from './common/options.ts';
import { printNotes } from '../views/terminal/output.ts';

interface HistoryOptions extends AcrossOptions, OutputOptions {
  readonly since?: string;
}

/** It names its namespace under -A and --namespaces. */
type Entry = JournalEntry & { readonly namespace?: string };
type Conflict = ListedConflict & { readonly namespace?: string };

export function command(): Command {
  return withOutput(withNamespaces(new Command('history')))
    .description(
      'show what the guard removed, tagged and restored, with the values, and which tools it saw undo each other',
    )
    .argument('[kind/name]', 'only this object')
    .option('--since <duration>', 'only entries that are newer than this duration or time')
    .addHelpText(
      'after',
      examples(
        'annotation-guard history -n shop --since 2h',
        'annotation-guard history -n shop sts/db -o json',
        'annotation-guard history -A --since 30m',
      ),
    )
    .action(history);
}

async function history(argument: string | undefined, options: HistoryOptions): Promise<void> {
  const earliest = options.since === undefined ? 0 : parseSince(options.since, Date.now());
  const targets = await targetsOf(options);
  const { connection, several } = targets;
  const id = argument === undefined ? undefined : (await namedObject(connection, argument)).id;
  const { done, failed } = await inEach(targets, async ({ namespace }, installation) => {
    const where = several ? { namespace } : {};
    const { entries, unconfirmed, ...journal } = await installation.journal(id);
    return {
      ...journal,
      namespace,
      entries: [...entries, ...unconfirmed]
        .filter((entry) => timeOf(entry) >= earliest)
        .map((entry): Entry => ({ ...where, ...entry })),
      conflicts: (await installation.stored())
        .conflicts(Date.now())
        .filter(({ object, lastSeen }) => object === (id ?? object) && lastSeen >= earliest)
        .map((record): Conflict => ({ ...where, ...listed(record) })),
    };
  });
  const journals = [...done.values()];
  const all = inOrder(journals.flatMap(({ entries }) => entries));
  const conflicts = sortBy(
    journals.flatMap((journal) => journal.conflicts),
    ['lastSeen'],
  );
  const dropped = sumBy(journals, (journal) => journal.dropped);

  if (options.output !== 'table') {
    const [pending, entries] = partition(all, (entry) => entry.unconfirmed === true);
    const unconfirmed = pending.map((entry) => omit(entry, ['action', 'unconfirmed']));
    const namespaces = targets.namespaces.map((namespace) => ({
      namespace,
      dropped: done.get(namespace)?.dropped,
      error: failed.get(namespace),
    }));
    await writeData(options.output, {
      entries,
      unconfirmed: unconfirmed.length > 0 ? unconfirmed : undefined,
      conflicts: conflicts.length > 0 ? conflicts : undefined,
      dropped,
      namespaces: several ? namespaces : undefined,
    });
  } else {
    const whose = several
      ? `The journals of ${count(done.size, 'namespace')} have`
      : `The journal of "${connection.namespace}" has`;
    printLines(all.length > 0 ? all.flatMap(entryLines) : [`${whose} no such entries.`]);
    if (conflicts.length > 0)
      printLines(['', 'Other tools that undid each other:', ...conflicts.flatMap(conflictLines)]);
    const dropping = journals.filter((journal) => journal.dropped > 0).map(({ namespace }) => namespace);
    const where = several ? ` (in ${shortList(dropping)})` : '';
    if (dropped > 0)
      print(`\nEntries that the journal has dropped, since they expired or made room: ${dropped}${where}.`);
  }

  const errors = new Map(failed);
  for (const { namespace, completeSince, problems } of journals) {
    if (problems.length > 0) errors.set(namespace, problems.join(' '));
    if (completeSince > Math.max(earliest, Date.now() - JOURNAL_AGE))
      printNotes([
        `The journal of "${namespace}" may lack removals from before ${isoSeconds(completeSince + SECOND)}.`,
      ]);
  }
  if (!several && !id) printNotes(await reachNotes(targets, targets.namespaces, { undone: 'look' }));
  printNotes(hiddenNotes(targets));
  reportFailures({ done, failed: errors }, 'read the journal');
}

function conflictLines(conflict: Conflict): string[] {
  const { lastSeen, namespace, object, since } = conflict;
  return [
    [lastSeen, namespace, 'conflict', object].filter(Boolean).join('  '),
    `  ${describeConflict(conflict)}, since ${since}`,
  ];
}

function entryLines({ time, namespace, action, object, keys, unconfirmed, inferred }: Entry): string[] {
  return [
    [
      time.replace(/\.\d+/, ''),
      namespace,
      unconfirmed ? 'unconfirmed' : action,
      object,
      inferred && '(inferred: the keys were gone after an unanswered patch)',
    ]
      .filter(Boolean)
      .join('  '),
    ...keys.flatMap(({ key, label, value, rule, writers }) => [
      `  ${key}${label ? ' (label)' : ''} = ${value === undefined ? '(too large for the journal; see the log)' : truncate(JSON.stringify(value), 200)}`,
      ...(rule ? [`    rule ${rule}, written by ${writers.join(', ') || 'an unknown writer'}`] : []),
    ]),
  ];
}
