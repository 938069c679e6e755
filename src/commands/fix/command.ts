import { Command, Option } from 'commander';
import { isEqual } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { hasStatus } from '../../kube/errors.ts';
import { KEY_FIELDS, valueAt, type KubeObject } from '../../objects/objects.ts';
import { differs, patchOf } from '../../tools/change.ts';
import { printNotes, terminalOf, writeLines } from '../../views/terminal/output.ts';
import { manifestsOf, planLines, unfixedLines } from '../../views/terminal/fix.ts';
import { withInput } from '../common/input.ts';
import { withInstalled } from '../common/installed.ts';
import { collect, examples, print, withConfig } from '../common/options.ts';
import { consented } from '../common/question.ts';
import { planFixes, type FixOptions, type PlannedStep } from './plan.ts';

export function command(): Command {
  return withInstalled(withConfig(withInput(new Command('fix'))))
    .description("show the lasting fix for an object's keys, and make that change")
    .argument('<kind/name>', 'the object, as for kubectl')
    .option(
      '--key <keys>',
      'only these, with commas or repeated; they need not be on the object now',
      collect,
    )
    .addOption(
      new Option(
        '--field <field>',
        'where the keys are (default: wherever they are found, or annotations)',
      ).choices([...KEY_FIELDS, 'other']),
    )
    .option(
      '--value <text>',
      'the value to declare for the one --key, on every object that the setting covers',
    )
    .option('--dry-run', "stop after the API server's dry run")
    .option('-y, --yes', 'do not ask')
    .option('--force', 'also write a resource that a deployer manages')
    .addOption(
      new Option('-o, --output <format>', 'yaml: print the change for Git, and write nothing').choices([
        'yaml',
      ]),
    )
    .addHelpText(
      'after',
      '\nIt writes with your own rights. Exits 0 if the fix is in place, or would be\nunder --dry-run and -o yaml; 1 if there is none that it may apply, for the object\nor for a key that you name; 2 on an error.',
    )
    .addHelpText(
      'after',
      examples(
        'annotation-guard fix -n shop statefulset/db',
        'annotation-guard fix -n shop sts/db --key example.com/team --yes',
        'annotation-guard fix sts/db -f saved.yaml -o yaml > patch.yaml',
      ),
    )
    .action(fix);
}

async function fix(argument: string, options: FixOptions): Promise<void> {
  const exports = options.output === 'yaml';
  if (options.filename && !exports)
    throw new UserError('saved objects cannot be changed. Add -o yaml to print the change, or leave out -f.');
  const plan = await planFixes(argument, options);
  const due = plan.steps.filter(({ isInPlace }) => !isInPlace);
  const managed = options.force || exports ? [] : due.filter(({ deployer }) => deployer);
  // Standard output holds only manifests, whenever there are any.
  const out = exports || managed.length > 0 ? process.stderr : process.stdout;
  const terminal = terminalOf(out, process.env);
  writeLines(out, [...planLines(plan, terminal), ...unfixedLines(plan, terminal)]);
  printNotes(plan.notes);
  const isLeft = plan.unfixed.length > 0 && (options.key !== undefined || plan.steps.length === 0);
  process.exitCode ??= isLeft || managed.length > 0 ? 1 : 0;

  for (const step of due) await write(step, { dryRun: true, optional: exports || managed.includes(step) });
  if (exports) return void (plan.steps.length > 0 && print(manifestsOf(plan.steps)));
  if (managed.length > 0) {
    writeLines(out, [
      'Nothing was written, since the deployer would undo it. Put this in Git, or add --force.',
    ]);
    return print(manifestsOf(due));
  }
  if (due.length > 0) await apply(due, options);
}

async function apply(due: readonly PlannedStep[], options: FixOptions): Promise<void> {
  if (options.dryRun) return print('The API server accepts the change. Nothing was written.');
  if (!options.yes && !(await consented('Make this change?'))) {
    process.exitCode = 1;
    return print('Nothing was written.');
  }
  for (const step of due) {
    await write(step, { dryRun: false });
    print(`Changed ${step.label}.`);
  }
}

// An operator updates its resource's status all the time, which changes nothing that was shown.
const ATTEMPTS = 5;

/** It writes only if the fields are still as they were shown. Someone who may not write skips an `optional` dry run. */
async function write(
  step: PlannedStep,
  { dryRun, optional }: { dryRun: boolean; optional?: boolean },
): Promise<void> {
  const { collection, label, fixes } = step;
  if (!collection) return;
  const fields = step.fields.filter(differs);
  const holds = (object: KubeObject, state: 'before' | 'after'): boolean =>
    fields.every((field) => isEqual(valueAt(object, field.path) ?? undefined, field[state]));
  const writing = { dryRun, strict: true, fieldManager: fixes[0]?.change?.manager };

  let { metadata } = step.resource;
  for (let attempt = 1; ; attempt++) {
    try {
      const stored = await collection.patchAt(
        metadata.name,
        metadata.resourceVersion ?? '',
        patchOf(fields),
        writing,
      );
      if (holds(stored, 'after')) return;
      throw new UserError(
        `the API server ${dryRun ? 'would not store' : 'did not store'} the change of ${label}: its CRD lacks the field, or an admission webhook alters it.`,
      );
    } catch (error) {
      if (optional && hasStatus(error, 403)) return;
      if (!hasStatus(error, 409)) throw error;
    }
    const now = await collection.get(metadata.name);
    if (!now || now.metadata.uid !== metadata.uid || !holds(now, 'before') || attempt === ATTEMPTS)
      throw new UserError(
        `someone else has changed ${label} meanwhile, so it was not written. Run this again.`,
      );
    metadata = now.metadata;
  }
}
