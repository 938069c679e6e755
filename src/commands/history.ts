import { Command } from 'commander';
import { sumBy } from 'es-toolkit';
import type { JournalEntry } from '../state/journal.ts';
import { readState } from '../state/stored.ts';
import { printable } from '../text/escape.ts';
import { count, shortList, truncate } from '../text/phrases.ts';
import { parseSince } from '../time.ts';
import {
  hiddenNotes,
  inEach,
  reportFailures,
  targetsOf,
  withNamespaces,
  type AcrossOptions,
} from './common/across.ts';
import { writeJson } from './common/json-output.ts';
import { namedObject } from './common/named-object.ts';
import { examples, print, withOutput } from './common/options.ts';
import { printNotes } from '../views/terminal/output.ts';

interface HistoryOptions extends AcrossOptions {
  readonly since?: string;
  readonly output: 'table' | 'json';
}

/** It names its namespace under -A and --namespaces. */
type Entry = JournalEntry & { readonly namespace?: string };

export function command(): Command {
  return withOutput(withNamespaces(new Command('history')))
    .description('show what the guard removed, tagged and restored, with the values')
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
  const results = await inEach(targets, async (each) => {
    const { entries, dropped } = (await readState(each)).journal;
    const wanted = entries.filter(
      ({ object, time }) => object === (id ?? object) && Date.parse(time) >= earliest,
    );
    return { entries: wanted, dropped };
  });

  const entries = results
    .flatMap(({ namespace, value }): Entry[] =>
      (value?.entries ?? []).map((entry) => (several ? { namespace, ...entry } : entry)),
    )
    .sort((one, other) => Date.parse(one.time) - Date.parse(other.time));
  const namespaces = results.map(({ namespace, value, error }) => ({
    namespace,
    dropped: value?.dropped,
    error,
  }));
  const dropped = sumBy(namespaces, (each) => each.dropped ?? 0);

  if (options.output === 'json') {
    await writeJson(process.stdout, { entries, dropped, namespaces: several ? namespaces : undefined });
  } else {
    const read = count(results.filter(({ value }) => value).length, 'namespace');
    const journals = several
      ? `The journals of ${read} have`
      : `The journal of "${connection.namespace}" has`;
    print(entries.flatMap(describe).map(printable).join('\n') || `${journals} no such entries.`);
    const where = several
      ? ` (in ${shortList(namespaces.flatMap((each) => (each.dropped ? each.namespace : [])))})`
      : '';
    if (dropped > 0)
      print(`\nOlder entries that the journal has dropped: ${dropped}${where}. The guard's log has them.`);
  }
  printNotes(hiddenNotes(targets));
  reportFailures(results, 'read the journal');
}

function describe({ time, namespace, action, object, keys }: Entry): string[] {
  return [
    [time.replace(/\.\d+/, ''), namespace, action, object].filter(Boolean).join('  '),
    ...keys.flatMap(({ key, value, rule, writers }) => [
      `  ${key} = ${value === undefined ? '(too large for the journal; see the log)' : truncate(JSON.stringify(value), 200)}`,
      ...(rule ? [`    rule ${rule}, written by ${writers.join(', ') || 'an unknown writer'}`] : []),
    ]),
  ];
}
