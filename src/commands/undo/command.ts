import { Command } from 'commander';
import { UserError } from '../../errors.ts';
import { connect } from '../../kube/client.ts';
import { readSubject } from '../../tools/owners/registry.ts';
import { qualifiedKind } from '../../objects/kinds.ts';
import type { Subject } from '../../objects/subject.ts';
import { updateControl, withExemptions } from '../../state/control.ts';
import { printable, shellCommand } from '../../text/escape.ts';
import { isoTime } from '../../time.ts';
import { withNamespaces } from '../common/across.ts';
import { namedObject } from '../common/named-object.ts';
import { collect, examples, print } from '../common/options.ts';
import { ownerWarning } from './plan.ts';
import { dryRunPutBack, putBack, type Fate } from './put-back.ts';
import { removedInJournal, removedInLog } from './removals.ts';
import { undoSince, type SinceOptions } from './since.ts';

type UndoOptions = Omit<SinceOptions, 'since'> & { readonly since?: string };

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
      if (argument === undefined) {
        if (since !== undefined) return undoSince({ ...options, since });
        throw new UserError('say what to undo: an object as KIND/NAME, or a period with --since 2h.');
      }
      if ((since ?? rule ?? allNamespaces ?? namespaces) === undefined && exempt)
        return undoObject(argument, options);
      throw new UserError(
        '--since, --rule, --no-exempt, -A and --namespaces are for many objects. Leave them out, or leave out KIND/NAME.',
      );
    });
}

async function undoObject(argument: string, options: UndoOptions): Promise<void> {
  const connection = connect(options, process.env);
  const { namespace } = connection;
  const target = await namedObject(connection, argument);
  const { collection, name, id } = target;
  const object = await collection.get(name, { metadataOnly: true });
  if (!object) throw new UserError(`there is no ${id} in "${namespace}". Check the name and -n.`);
  const subject = readSubject(collection.resource, object);

  const values = await (options.fromLog === undefined
    ? removedInJournal(connection, subject, options.key)
    : removedInLog(options.fromLog, subject, options.key));
  const keys = [...values.keys()];

  let fates = await dryRunPutBack(collection, object, values);
  if (!options.dryRun) {
    await updateControl(connection, (control) => withExemptions(control, id, keys, isoTime(Date.now())));
    fates = await putBack(collection, name, values, performance.now());
  }

  for (const [key, fate] of fates) print(printable(`${key}: ${describeFate(fate, options.dryRun)}`));
  const warning = ownerWarning(subject, keys);
  print((warning ? `\nWarning: ${warning}\n` : '') + advice(subject, id, keys, options.dryRun));
}

function describeFate(fate: Fate, dryRun: boolean | undefined): string {
  if (fate === 'restored') return dryRun ? 'would be put back' : 'put back';
  return fate === 'present' ? 'already has that value' : 'has a newer value, which stays';
}

function advice(
  { type, name, namespace }: Subject,
  id: string,
  keys: readonly string[],
  dryRun: boolean | undefined,
): string {
  return `
The guard ${dryRun ? 'would leave' : 'leaves'} them alone until you run:
  ${shellCommand('annotation-guard', 'exempt', '-n', namespace, id, '--lift')}

To make that permanent, add this to its configuration:

allow:
  - keys: ${JSON.stringify(keys)}
    objects: { kinds: ${JSON.stringify([qualifiedKind(type)])}, names: ${JSON.stringify([name])} }`;
}
