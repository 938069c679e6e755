/** `scan --against`. */
import { UserError } from '../../errors.ts';
import { compareConfigs, isNewRemoval, needsOfBoth } from '../../sources/comparison.ts';
import { findingAsJson } from '../../views/json.ts';
import { loadConfig } from './configuration.ts';
import { chooseConfig } from './installed.ts';
import type { OutputOptions } from './options.ts';
import { writeData } from './output.ts';
import { openInput, type InputOptions } from './input.ts';
import { printNotes, terminalOf, writeLines } from '../../views/terminal/output.ts';
import { changesView } from '../../views/terminal/changes.ts';

export async function scanAgainst(
  path: string,
  options: InputOptions & OutputOptions & { values?: boolean },
): Promise<void> {
  if (path === '-' && [options.config, ...(options.filename ?? [])].includes('-'))
    throw new UserError('only one of --against, -c and -f can read standard input. Put the others in files.');
  if (options.installed && options.allNamespaces)
    throw new UserError(
      '--against compares two configurations, and -A --installed names many. Pass one with -c.',
    );
  const old = await loadConfig(path);
  const { config } = await chooseConfig(options);
  const both = needsOfBoth(old, config);
  // Only verdicts are compared, so no kind is read for its risks.
  const input = await openInput(options.filename ? options : { kinds: both.kinds, ...options }, both);
  const changes = await compareConfigs(input, old, config);
  process.exitCode ??= changes.some(isNewRemoval) ? 1 : 0;

  if (options.output !== 'table') {
    const listed = changes.map((change) => ({
      ...findingAsJson(change, options.values ?? false),
      was: change.was,
    }));
    await writeData(options.output, { changes: listed, notes: [...input.notes] });
  } else writeLines(process.stdout, changesView(changes, input, terminalOf(process.stdout, process.env)));
  printNotes(input.notes);

  // An exit code that rests on a guess would mislead a pipeline.
  if (input.applicationsRefusal) throw input.applicationsRefusal;
  if (old.teamAllowlists && !config.teamAllowlists)
    throw new UserError(
      'the new configuration turns "teamAllowlists" off, and this comparison does not read those lists. Any key that only a team allows may be removed: read each ConfigMap annotation-guard-allow first.',
    );
}
