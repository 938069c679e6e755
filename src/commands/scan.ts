import { Command, Option } from 'commander';
import type { Assessment } from '../diagnosis/assessment.ts';
import { assessmentsOf } from '../sources/examine.ts';
import { kindsRead } from '../sources/input.ts';
import { assessmentsAsJson } from '../views/json.ts';
import { scanAgainst } from './common/against.ts';
import { withInstalled } from './common/installed.ts';
import { writeData } from './common/output.ts';
import { examples, withConfig, withOutput, type OutputOptions } from './common/options.ts';
import {
  inputArguments,
  USUAL_KINDS,
  withAllNamespaces,
  withKinds,
  withInput,
  type InputOptions,
} from './common/input.ts';
import { survey } from './common/survey.ts';
import { printNotes, terminalOf, writeLines } from '../views/terminal/output.ts';
import { scanView } from '../views/terminal/scan.ts';

const FAILS = {
  polluted: ({ finding }) => finding?.verdict === 'polluted',
  removal: ({ finding }) => finding?.action === 'remove',
  risk: ({ risk }) => risk !== undefined,
} satisfies Record<string, (key: Assessment) => boolean>;

interface ScanOptions extends InputOptions, OutputOptions {
  readonly failOn: keyof typeof FAILS;
  readonly all?: boolean;
  readonly values?: boolean;
  readonly against?: string;
}

export function command(): Command {
  const base = withAllNamespaces(withInput(new Command('scan')));
  return withOutput(withInstalled(withConfig(withKinds(base, USUAL_KINDS))))
    .description('list the risks to your workloads, and what the guard would act on')
    .option('--all', 'also list the keys that are kept')
    .option('--values', "put the annotations' values, which may be confidential, in the JSON")
    .addOption(
      new Option('--fail-on <what>', 'what makes it exit 1').choices(Object.keys(FAILS)).default('polluted'),
    )
    .addOption(
      new Option(
        '--against <file>',
        'compare with this older configuration; exit 1 on a new removal',
      ).conflicts(['failOn', 'all']),
    )
    .addHelpText(
      'after',
      '\nIt changes nothing. Exits 1 if it finds what --fail-on names, 2 on an error,\nand otherwise 0.',
    )
    .addHelpText(
      'after',
      examples(
        'annotation-guard scan -A',
        'annotation-guard scan -n shop --kinds sts,deploy,svc -c guard.yaml -o json',
        'annotation-guard scan -n shop --installed --fail-on risk',
        'annotation-guard scan -n shop -c new.yaml --against old.yaml',
        'kubectl get sts -o yaml --show-managed-fields | annotation-guard scan -f -',
      ),
    )
    .action(scan);
}

async function scan(options: ScanOptions): Promise<void> {
  if (options.against !== undefined) return scanAgainst(options.against, options);
  const { input, objects, guessed } = await survey(options, { all: options.all });
  const assessments = assessmentsOf(objects);
  // An exit code that rests on a guess would mislead a pipeline.
  if (input.applicationsRefusal ?? guessed) process.exitCode = 2;
  process.exitCode ??= assessments.some(FAILS[options.failOn]) ? 1 : 0;

  if (options.output !== 'table')
    await writeData(options.output, {
      ...assessmentsAsJson(assessments, options.values ?? false),
      kinds: kindsRead(input),
      notes: [...input.notes],
    });
  else
    writeLines(
      process.stdout,
      scanView(
        objects,
        input,
        { all: options.all, argumentsFor: (namespace) => inputArguments({ ...options, namespace }) },
        terminalOf(process.stdout, process.env),
      ),
    );
  printNotes(input.notes);
  if (input.applicationsRefusal) throw input.applicationsRefusal;
}
