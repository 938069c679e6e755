import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import { selectInCluster } from '../../sources/cluster.ts';
import { completeInput, type Input, type Selection } from '../../sources/input.ts';
import { Installations } from '../../sources/installation/installation.ts';
import { selectSaved } from '../../sources/saved/select.ts';
import { configFrom } from './configuration.ts';
import { openCluster, type Cluster, type ConfigOptions } from './installed.ts';
import { collect, flag, printErrors, withCluster, withSelector } from './options.ts';
import { withProgress } from './progress.ts';

export interface InputOptions extends ConfigOptions, Omit<Selection, 'namespace'> {
  readonly filename?: readonly string[];
  readonly allNamespaces?: boolean;
}

export function withInput(command: Command): Command {
  return withCluster(command).option(
    '-f, --filename <path>',
    'read saved objects instead of a cluster: a file, a folder, a .tar.gz or -; repeatable',
    collect,
  );
}

/** With -l, which narrows those kinds. */
export function withKinds(command: Command, byDefault: string): Command {
  return withSelector(command).option(
    '--kinds <kinds>',
    `comma-separated, as for kubectl (default: ${byDefault})`,
    parseKinds,
  );
}

export function withAllNamespaces(command: Command): Command {
  return command.addOption(
    new Option('-A, --all-namespaces', 'every namespace, if your rights allow it').conflicts('namespace'),
  );
}

function parseKinds(text: string, earlier: readonly string[] = []): string[] {
  const kinds = text.split(/[\s,]+/).filter(Boolean);
  if (kinds.length === 0) throw new InvalidArgumentError('Name at least one kind, such as sts,deploy.');
  return [...earlier, ...kinds];
}

/** The objects that the options name. */
export async function openInput(options: InputOptions, config: Config, cluster?: Cluster): Promise<Input> {
  if (options.filename) return openFiles(options.filename, options, config);
  const { connection, installations } = cluster ?? openCluster(options);
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? connection.namespace);
  return withProgress(async (onProgress) => {
    const selected = await selectInCluster(connection.client, { ...options, namespace, onProgress }, config);
    return completeInput(selected, namespace, installations, config);
  });
}

async function openFiles(paths: readonly string[], options: InputOptions, config: Config): Promise<Input> {
  const { namespace } = options;
  if (options.config === '-' && paths.includes('-'))
    throw new UserError('-c and -f cannot both read standard input. Put one of them in a file.');
  const { reader, ...selected } = await withProgress((onProgress) =>
    selectSaved(paths, { ...options, onProgress }, config.tools),
  );
  printErrors(selected.errors ?? []);
  const installations = new Installations(reader, { start: namespace ?? '', parse: configFrom });
  return completeInput(selected, namespace, installations, config);
}

/** The arguments that make another command look at the same objects. `shellCommand` adds those of the cluster. */
export function inputArguments(options: InputOptions): string[] {
  const { namespace, filename = [], config, installed } = options;
  return [
    ...flag('-n', namespace),
    ...filename.flatMap((path) => flag('-f', path)),
    ...flag('-c', config),
    ...(installed ? ['--installed'] : []),
  ];
}
