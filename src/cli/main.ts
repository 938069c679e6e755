#!/usr/bin/env node
import './small-heap.ts';
import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { UserError } from '../text/errors.ts';
import { printable, printableLines } from '../text/escape.ts';
import { checkCommand } from './commands/check.ts';
import { exemptCommand } from './commands/exempt.ts';
import { explainCommand } from './commands/explain.ts';
import { historyCommand } from './commands/history.ts';
import { initCommand } from './commands/init.ts';
import { pauseCommand } from './commands/pause.ts';
import { rbacCommand } from './commands/rbac.ts';
import { reportCommand } from './commands/report.ts';
import { resumeCommand } from './commands/resume.ts';
import { runCommand } from './commands/run.ts';
import { scanCommand } from './commands/scan.ts';
import { testAlertCommand } from './commands/test-alert.ts';
import { undoCommand } from './commands/undo.ts';
import { examples } from './options.ts';
import { VERSION } from './version.ts';

const COMMANDS = [
  runCommand,
  scanCommand,
  explainCommand,
  initCommand,
  checkCommand,
  rbacCommand,
  reportCommand,
  historyCommand,
  undoCommand,
  exemptCommand,
  pauseCommand,
  resumeCommand,
  testAlertCommand,
];

const asPlugin = basename(process.argv[1] ?? '').startsWith('kubectl-');
const program = new Command(asPlugin ? 'kubectl annotation-guard' : 'annotation-guard')
  .description("Keeps strangers' annotations off the objects that operators own, in one namespace.")
  .version(VERSION)
  .exitOverride()
  .configureOutput({ outputError: (text, write) => write(printableLines(text)) })
  .addHelpText(
    'after',
    examples(
      'annotation-guard scan -n shop',
      'annotation-guard explain -n shop statefulset/db',
      'annotation-guard run -n shop -c guard.yaml',
    ),
  );
for (const command of COMMANDS) program.addCommand(command().copyInheritedSettings(program));

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? process.exitCode : 2),
);

try {
  await program.parseAsync();
} catch (error) {
  // Exit code 1 is kept for findings.
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  if (error instanceof UserError) console.error(`error: ${printable(error.message)}`);
  else if (!(error instanceof CommanderError)) console.error(error);
}
