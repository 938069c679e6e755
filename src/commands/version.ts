import { Command, Option } from 'commander';
import { examples, print, withOutput, type OutputOptions } from './common/options.ts';
import { writeData } from './common/output.ts';
import { VERSION } from './common/version.ts';

export function command(): Command {
  return (
    withOutput(new Command('version'))
      .description('show the version of this program; it contacts no cluster')
      // kubectl needs it to stay off the cluster, so people type it.
      .addOption(new Option('--client').hideHelp())
      .addHelpText('after', examples('annotation-guard version -o json'))
      .action(async ({ output }: OutputOptions) => {
        if (output === 'table') print(`annotation-guard ${VERSION} (Node ${process.versions.node})`);
        else await writeData(output, { version: VERSION, node: process.versions.node });
      })
  );
}
