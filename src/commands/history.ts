import { Command } from 'commander';
import { omit, partition, sortBy, sumBy } from 'es-toolkit';
import { describeConflict, listed, type ListedConflict } from '../sources/installation/conflicts.ts';
import { inOrder, JOURNAL_AGE, timeOf, type JournalEntry } from '../state/journal.ts';
import { printable } from '../text/escape.ts';
import { count, shortList, truncate } from '../text/phrases.ts';
import { isoSeconds, parseSince, SECOND } from '../time.ts';
import {
  hiddenNotes,
  inEach,
  reportFailures,
  targetsOf,
  withNamespaces,
  type AcrossOptions,
} from './common/across.ts';
import { writeData } from './common/output.ts';
import { namedObject } from './common/named-object.ts';
import { examples, print, withOutput, type OutputOptions } from './common/options.ts';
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
      'show what the guard removed, tagged and restored, with the values, and the conflicts that it saw',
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
  const { connection, installations, several } = targets;
  const id = argument === undefined ? undefined : (await namedObject(connection, argument)).id;
  const results = await inEach(targets, async ({ namespace }) => {
    const installation = installations.of(namespace);
    const { entries, unconfirmed, ...rest } = await installation.journal(id);
    const conflicts = (await installation.stored())
      .conflicts(Date.now())
      .filter(({ object, lastSeen }) => object === (id ?? object) && lastSeen >= earliest)
      .map((record): Conflict => ({ namespace: several ? namespace : undefined, ...listed(record) }));
    return {
      ...rest,
      conflicts,
      entries: [...entries, ...unconfirmed].filter((entry) => timeOf(entry) >= earliest),
    };
  });

  const all = inOrder(
    results.flatMap(({ namespace, value }): Entry[] =>
      (value?.entries ?? []).map((entry) => (several ? { namespace, ...entry } : entry)),
    ),
  );
  const namespaces = results.map(({ namespace, value, error }) => ({
    namespace,
    dropped: value?.dropped,
    error,
  }));
  const conflicts = sortBy(
    results.flatMap(({ value }) => value?.conflicts ?? []),
    ['lastSeen'],
  );
  const dropped = sumBy(namespaces, (each) => each.dropped ?? 0);

  if (options.output !== 'table') {
    const [unconfirmed, entries] = partition(all, (entry) => entry.unconfirmed === true);
    await writeData(options.output, {
      entries,
      unconfirmed:
        unconfirmed.length > 0
          ? unconfirmed.map((entry) => omit(entry, ['action', 'unconfirmed']))
          : undefined,
      conflicts: conflicts.length > 0 ? conflicts : undefined,
      dropped,
      namespaces: several ? namespaces : undefined,
    });
  } else {
    const read = count(results.filter(({ value }) => value).length, 'namespace');
    const journals = several
      ? `The journals of ${read} have`
      : `The journal of "${connection.namespace}" has`;
    print(all.flatMap(describe).map(printable).join('\n') || `${journals} no such entries.`);
    if (conflicts.length > 0)
      print(
        ['', 'Conflicts between other tools:', ...conflicts.flatMap(conflictLines)].map(printable).join('\n'),
      );
    const where = several
      ? ` (in ${shortList(namespaces.flatMap((each) => (each.dropped ? each.namespace : [])))})`
      : '';
    if (dropped > 0)
      print(`\nEntries that the journal has dropped, since they expired or made room: ${dropped}${where}.`);
  }
  const gaps = results.flatMap(({ namespace, value }) =>
    value && value.completeSince > Math.max(earliest, Date.now() - JOURNAL_AGE)
      ? `The journal of "${namespace}" may lack removals from before ${isoSeconds(value.completeSince + SECOND)}.`
      : [],
  );
  printNotes([...gaps, ...hiddenNotes(targets)]);
  const incomplete = results.map(({ namespace, value, error = value?.problems.join(' ') }) =>
    error ? { namespace, error } : { namespace, value },
  );
  reportFailures(incomplete, 'read the journal');
}

function conflictLines(conflict: Conflict): string[] {
  const { lastSeen, namespace, object, since } = conflict;
  return [
    [lastSeen, namespace, 'conflict', object].filter(Boolean).join('  '),
    `  ${describeConflict(conflict)}, since ${since}`,
  ];
}

function describe({ time, namespace, action, object, keys, unconfirmed, inferred }: Entry): string[] {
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
