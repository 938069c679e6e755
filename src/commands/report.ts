import { Command } from 'commander';
import { reportPage } from '../views/html/page.ts';
import { shellWord } from '../text/escape.ts';
import type { Journal } from '../state/journal-pages.ts';
import { isoTime } from '../time.ts';
import { examples } from './common/options.ts';
import { parseOutputPath, writeOutput } from './common/output.ts';
import { kindsRead } from '../sources/input.ts';
import type { InputOptions } from './common/input.ts';
import { survey, withSurvey } from './common/survey.ts';
import { printNotes } from '../views/terminal/output.ts';
import { VERSION } from './common/version.ts';

interface ReportOptions extends InputOptions {
  readonly output?: string;
  readonly values?: boolean;
}

const USUAL_FILE = 'annotation-guard-report.html';

export function command(): Command {
  return withSurvey(new Command('report'))
    .description('write one self-contained HTML page to attach to a ticket')
    .option(
      '-o, --output <file>',
      `where to write it (default: standard output; on a terminal, ${USUAL_FILE})`,
      parseOutputPath,
    )
    .option('--values', "include the annotations' values, which may be confidential")
    .addHelpText(
      'after',
      examples(
        'annotation-guard report -n shop -c guard.yaml -o shop.html',
        'annotation-guard report -f support-bundle.tar.gz > bundle.html',
        'annotation-guard report -f audit.log -n shop -o incident.html',
      ),
    )
    .action(report);
}

async function report(options: ReportOptions): Promise<void> {
  const { values = false, output = process.stdout.isTTY ? USUAL_FILE : '-' } = options;
  const { input, objects, config, configFor, label, covered } = await survey(options, { all: true });
  // The built-in configuration is only a guess at what a guard does.
  const isLive = !options.filename && label !== undefined;
  const journals = new Map<string, Journal>();
  for (const namespace of input.withJournal) journals.set(namespace, await input.journalOf(namespace));
  const guarded = covered ?? [...journals.keys(), ...input.configured];
  // Only the bundle can load this, and the manual's generator imports this file.
  const { default: script } = await import('../views/html/browser/script.ts?browser');
  const page = reportPage(
    {
      objects,
      journals,
      enforced: new Set(isLive ? guarded.filter((namespace) => configFor(namespace).mode === 'enforce') : []),
      notes: [...input.notes],
      errors: input.errors ?? [],
      origin: input.origin,
      kinds: kindsRead(input),
      configuration: `${label ?? 'built-in'}${config.mode === 'audit' ? ', in audit mode' : ''}`,
      values,
      version: VERSION,
      time: isoTime(Date.now()),
    },
    script,
  );
  await writeOutput(page, output);
  printNotes(input.notes);
  if (output !== '-') console.error(`Wrote ${shellWord(output)}, ${values ? 'with' : 'without'} values.`);
}
