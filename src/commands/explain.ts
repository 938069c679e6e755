import { Command } from 'commander';
import { activityOn } from '../sources/activity.ts';
import { examine } from '../sources/examine.ts';
import { assessmentsAsJson } from '../views/json.ts';
import { withInstalled } from './common/installed.ts';
import {
  examples,
  parseObjectArgument,
  withConfig,
  withOutput,
  type OutputOptions,
} from './common/options.ts';
import { writeData } from './common/output.ts';
import { withInput, type InputOptions } from './common/input.ts';
import { onlySubject } from './common/only-subject.ts';
import { openJudging } from './common/survey.ts';
import { printNotes, terminalOf, writeLines } from '../views/terminal/output.ts';
import { explainView } from '../views/terminal/explain.ts';

interface ExplainOptions extends InputOptions, OutputOptions {
  readonly values?: boolean;
}

export function command(): Command {
  return withOutput(withInstalled(withConfig(withInput(new Command('explain')))))
    .description('say why an object restarts or is recreated, who wrote each annotation, and the lasting fix')
    .argument('<kind/name>', 'the object, as for kubectl')
    .option('--values', "show the annotations' values also from an audit log")
    .addHelpText(
      'after',
      examples(
        'annotation-guard explain -n shop statefulset/db',
        'annotation-guard explain -n shop sts/db -c guard.yaml -o json',
        'annotation-guard explain clusterrolebinding/kafka-init -f saved.yaml',
      ),
    )
    .action(explain);
}

async function explain(argument: string, options: ExplainOptions): Promise<void> {
  const { kind, name } = parseObjectArgument(argument);
  const { config, label, configFor, input } = await openJudging({ ...options, kinds: [kind], name });
  const subject = onlySubject(input, argument);
  const examination = { all: true, rollouts: true, configFor };
  const objects = await examine({ ...input, subjects: [subject] }, config, examination);
  const [object = { subject, assessments: [] }] = objects;
  // Its reader may have no right to the objects themselves.
  const values = options.values ?? !input.hasAuditLog;
  const activity = await activityOn(subject, input);

  if (options.output === 'table') {
    const shown = { mode: configFor(subject.namespace).mode, file: label, values };
    writeLines(process.stdout, explainView(object, activity, shown, terminalOf(process.stdout, process.env)));
  } else
    await writeData(options.output, {
      ...assessmentsAsJson(object.assessments, values),
      notes: [...input.notes],
      rollouts: object.rollouts ?? [],
      ...activity,
    });
  printNotes(input.notes);
}
