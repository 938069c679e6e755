#!/usr/bin/env node
import './common/small-heap.ts';
import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { UserError } from '../errors.ts';
import { printableLines } from '../text/escape.ts';
import { setInvocation } from '../text/commands.ts';
import type { ConfigOptions } from './common/installed.ts';
import { examples, flag, printErrors, withKindAndName } from './common/options.ts';
import { COMMANDS } from './list.ts';
import { VERSION } from './common/version.ts';

const calledAs = basename(process.argv[1] ?? '');
// kubectl asks a program of this name to complete a plugin's arguments.
const words = [...(calledAs.startsWith('kubectl_complete-') ? ['__complete'] : []), ...process.argv.slice(2)];
const program = new Command(calledAs.startsWith('kubectl-') ? 'kubectl annotation-guard' : 'annotation-guard')
  .description(
    'Stops annotations from other tools from making an operator restart or recreate its workloads.',
  )
  .version(VERSION)
  .exitOverride()
  .configureOutput({ outputError: (text, write) => write(printableLines(text)) })
  .addHelpText(
    'after',
    examples(
      'annotation-guard scan -A',
      'annotation-guard fix -n shop statefulset/db',
      'annotation-guard init -A -o guard.yaml',
    ),
  );

// Only the command that was typed is loaded, so that the controller holds no code of the others in memory.
const typed = COMMANDS.filter(({ name }) => name === words[0]);
for (const { heading, load } of typed.length > 0 ? typed : COMMANDS)
  program
    .commandsGroup(heading)
    .addCommand(withKindAndName((await load()).command().copyInheritedSettings(program)));
program.helpCommand(true);

program.hook('preAction', (_program, command) => {
  const { kubeconfig, context, as, asGroup = [], config, installed } = command.opts<ConfigOptions>();
  // `check` takes several files, and prints no command that needs one.
  const file = typeof config === 'string' && config !== '-' ? config : undefined;
  setInvocation({
    cluster: [
      ...flag('--kubeconfig', kubeconfig),
      ...flag('--context', context),
      ...flag('--as', as),
      ...asGroup.flatMap((group) => flag('--as-group', group)),
    ],
    config: installed ? ['--installed'] : flag('-c', file),
  });
});

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? process.exitCode : 2),
);

try {
  if (words[0] === '__complete')
    process.stdout.write(await (await import('./completion.ts')).complete(program, words.slice(1)));
  else await program.parseAsync();
} catch (error) {
  // Exit code 1 is kept for findings.
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  if (error instanceof UserError) printErrors([error.message]);
  else if (!(error instanceof CommanderError)) console.error(error);
}
