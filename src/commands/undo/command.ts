import { Command } from 'commander';
import { UserError } from '../../errors.ts';
import { withNamespaces } from '../common/across.ts';
import { collect, examples } from '../common/options.ts';
import { undo, type UndoOptions } from './run.ts';

export function command(): Command {
  return withNamespaces(new Command('undo'))
    .description('put removed values back, and exempt them so that they stay')
    .argument('[kind/name]', 'the object; without it, every object that --since finds')
    .option('--since <duration>', 'undo the removals since this duration or time')
    .option('--key <key>', 'only this key (repeatable)', collect)
    .option('--rule <name>', 'with --since: only this rule, or "unlisted" (repeatable)', collect)
    .option('--dry-run', 'show what would be put back, and change nothing')
    .option('--from-log <file>', "take the values from the guard's JSON log; - is standard input")
    .option('--no-exempt', 'with --since: add no exemptions; fix the rule first')
    .option('-y, --yes', 'with --since: do not ask first')
    .addHelpText(
      'after',
      examples(
        'annotation-guard undo -n shop statefulset/db --key example.com/note',
        'annotation-guard undo -n shop --since 2h --rule cleanup --dry-run',
        'annotation-guard undo -A --since 2h --rule cleanup',
        'kubectl logs -n shop deploy/annotation-guard | annotation-guard undo -n shop sts/db --from-log -',
      ),
    )
    .action((argument: string | undefined, options: UndoOptions) => {
      const { since, rule, allNamespaces, namespaces, exempt } = options;
      if ((argument ?? since) === undefined)
        throw new UserError('say what to undo: an object as KIND/NAME, or a period with --since 2h.');
      if (argument !== undefined && ((since ?? rule ?? allNamespaces ?? namespaces) !== undefined || !exempt))
        throw new UserError(
          '--since, --rule, --no-exempt, -A and --namespaces are for many objects. Leave them out, or leave out KIND/NAME.',
        );
      return undo(argument, options);
    });
}
