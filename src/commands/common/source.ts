import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import { fileSource } from '../../sources/file-source.ts';
import { liveSource } from '../../sources/live-source.ts';
import type { Source } from '../../sources/source.ts';
import { connect } from '../../kube/client.ts';
import type { Policy } from '../../policy/policy.ts';
import { printable } from '../../text/escape.ts';
import { shortList } from '../../text/phrases.ts';
import type { ConfigOptions } from './installed.ts';
import { collect, withCluster } from './options.ts';
import { withProgress } from './progress.ts';

export interface SourceOptions extends ConfigOptions {
  readonly filename?: readonly string[];
  readonly allNamespaces?: boolean;
  readonly kinds?: readonly string[];
  /** Only the object of this name. */
  readonly name?: string;
}

export function withSource(command: Command): Command {
  return withCluster(command).option(
    '-f, --filename <path>',
    'read saved objects instead of a cluster: a file, a folder, a .tar.gz or -; repeatable',
    collect,
  );
}

export function withKinds(command: Command, byDefault: string): Command {
  return command.option(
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

/** The objects that the options name. In a cluster, the kinds default to the configuration's. */
export async function openSource(
  options: SourceOptions,
  config: Policy & Pick<Config, 'kinds'>,
): Promise<Source> {
  const { filename, namespace, allNamespaces, kinds, name } = options;
  if (options.config === '-' && filename?.includes('-')) {
    throw new UserError('-c and -f cannot both read standard input. Put one of them in a file.');
  }
  if (filename) {
    const source = await withProgress((onProgress) =>
      fileSource(filename, { namespace, kinds, name, onProgress }, config),
    );
    for (const message of source.errors ?? []) {
      console.error(`error: ${printable(message)}`);
      process.exitCode = 2;
    }
    return source;
  }
  const connection = connect(options, process.env);
  return withProgress((onProgress) =>
    liveSource(connection, { kinds: kinds ?? config.kinds, allNamespaces, name, onProgress }, config),
  );
}

/** The arguments that make another command look at the same place. */
export function sourceArguments(options: SourceOptions): string[] {
  const { namespace, filename = [], config, installed, kubeconfig, context } = options;
  const flag = (name: string, value?: string): string[] => (value ? [name, value] : []);
  return [
    ...flag('-n', namespace),
    ...filename.flatMap((path) => flag('-f', path)),
    ...flag('-c', config),
    ...(installed ? ['--installed'] : []),
    ...flag('--kubeconfig', kubeconfig),
    ...flag('--context', context),
  ];
}

/** Without -c a command judges by the defaults, which may be far from what the guard in the cluster does. */
export function noteIgnoredConfig({ records, notes }: Source, options: SourceOptions): void {
  const namespaces = [...new Set([...records.installed.keys(), ...records.shared])];
  if (options.config !== undefined || options.installed || namespaces.length === 0) return;
  const cure = options.filename ? 'pass its config.yaml with -c' : 'add --installed';
  notes.add(
    `These verdicts come from the built-in configuration, and ignore the one installed for ${shortList(namespaces)}. To use that, ${cure}.`,
  );
}
