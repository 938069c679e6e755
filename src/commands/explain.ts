import { Command } from 'commander';
import { uniq } from 'es-toolkit';
import { UserError } from '../errors.ts';
import { activityOn } from '../sources/activity.ts';
import { examine } from '../sources/examine.ts';
import { assessmentsAsJson } from '../views/json.ts';
import type { Input } from '../sources/input.ts';
import { objectId, type Subject } from '../objects/subject.ts';
import { printableJson } from '../text/escape.ts';
import { shortList } from '../text/phrases.ts';
import { withInstalled } from './common/installed.ts';
import { examples, parseObjectArgument, withConfig, withOutput } from './common/options.ts';
import { withInput, type InputOptions } from './common/input.ts';
import { openJudging } from './common/survey.ts';
import { printNotes, terminalOf, writeLines } from '../views/terminal/output.ts';
import { explainView } from '../views/terminal/explain.ts';

interface ExplainOptions extends InputOptions {
  readonly output: 'table' | 'json';
}

export function command(): Command {
  return withOutput(withInstalled(withConfig(withInput(new Command('explain')))))
    .description('say why an object restarts or is recreated, who wrote each annotation, and the lasting fix')
    .argument('<kind/name>', 'the object, as for kubectl')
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
  const examination = { all: true, values: true, rollouts: true, configFor };
  const objects = await examine({ ...input, subjects: [subject] }, config, examination);
  const [object = { subject, assessments: [] }] = objects;
  const activity = await activityOn(subject, input);

  const json = (): object => ({
    ...assessmentsAsJson(object.assessments, true),
    notes: [...input.notes],
    rollouts: object.rollouts ?? [],
    ...activity,
  });
  writeLines(
    process.stdout,
    options.output === 'json'
      ? [printableJson(json(), 2)]
      : explainView(
          object,
          activity,
          { mode: configFor(subject.namespace).mode, file: label },
          terminalOf(process.stdout, process.env),
        ),
  );
  printNotes(input.notes);
}

function onlySubject({ subjects, origin, notes }: Input, argument: string): Subject {
  const subject = subjects.at(-1);
  if (!subject) {
    throw new UserError(`there is no ${argument} in ${origin}. Check the kind, the name and -n.`);
  }
  const namespaces = uniq(subjects.map(({ namespace }) => namespace || '(none)'));
  if (namespaces.length > 1) {
    throw new UserError(
      `${argument} is in several namespaces: ${shortList(namespaces)}. Choose one with -n.`,
    );
  }
  const ids = uniq(subjects.map(objectId));
  if (ids.length > 1) throw new UserError(`${argument} could be ${ids.join(' or ')}. Write one of those.`);
  if (subjects.length > 1)
    notes.add(`The input holds ${argument} ${subjects.length} times. This is the last.`);
  return subject;
}
