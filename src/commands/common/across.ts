/** For the commands that work on several namespaces, one by one. */
import { Option, type Command } from 'commander';
import { mapAsync } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import type { Connection } from '../../kube/client.ts';
import type { ClusterOptions } from '../../kube/kubeconfig.ts';
import { NAMESPACES_AT_ONCE } from '../../sources/installation/installation.ts';
import { printable } from '../../text/escape.ts';
import { count, shortList } from '../../text/phrases.ts';
import { openCluster, type Cluster } from './installed.ts';
import { namespaceList, namespacesOption } from './namespaces.ts';
import { withCluster } from './options.ts';
import { withProgress } from './progress.ts';

export interface AcrossOptions extends ClusterOptions {
  readonly allNamespaces?: boolean;
  readonly namespaces?: readonly string[];
}

export interface Targets extends Cluster {
  readonly namespaces: readonly string[];
  /** Whether -A or --namespaces was given, even if that came to one namespace. */
  readonly several: boolean;
  /** Under -A, the namespaces that show no sign of a guard. */
  readonly others: readonly string[];
  /** Present if the user's rights may hide namespaces from -A. */
  readonly hidden?: string;
}

export type Result<Value> = { readonly namespace: string } & (
  | { readonly value: Value; readonly error?: undefined }
  | { readonly value?: undefined; readonly error: string }
);

export function withNamespaces(command: Command): Command {
  return withCluster(command)
    .addOption(new Option('-A, --all-namespaces', 'every namespace that has a guard').conflicts('namespaces'))
    .addOption(namespacesOption('these namespaces'));
}

export async function targetsOf(options: AcrossOptions): Promise<Targets> {
  const listed = options.namespaces && namespaceList(options.namespaces);
  const cluster = openCluster(options);
  if (!options.allNamespaces)
    return {
      ...cluster,
      namespaces: listed ?? [cluster.connection.namespace],
      several: !!listed,
      others: [],
    };

  const { namespaces, others, complete } = await withProgress((say) => {
    say('Looking for guards');
    return cluster.installations.search();
  });
  const hidden = complete
    ? undefined
    : `you may not read ConfigMaps in every namespace, so -A found ${count(namespaces.length, 'namespace')} and may have missed others. Name them with --namespaces.`;
  return { ...cluster, namespaces, several: true, others, hidden };
}

/** With several namespaces, a failure in one is its result, and the others go on. */
export function inEach<Value>(
  { connection, namespaces, several }: Pick<Targets, 'connection' | 'namespaces' | 'several'>,
  work: (connection: Connection) => Promise<Value>,
): Promise<Result<Value>[]> {
  let done = 0;
  return withProgress((say) => {
    const attempt = async (namespace: string): Promise<Result<Value>> => {
      try {
        return { namespace, value: await work({ ...connection, namespace }) };
      } catch (error) {
        if (!several || !(error instanceof UserError)) throw error;
        return { namespace, error: error.message };
      } finally {
        say(`${++done} of ${namespaces.length} namespaces`);
      }
    };
    return mapAsync(namespaces, attempt, { concurrency: NAMESPACES_AT_ONCE });
  });
}

/** Prints each failure, and makes the command exit 2. `failedTo` completes "Could not". */
export function reportFailures(results: readonly Result<unknown>[], failedTo: string): void {
  const failures = results.filter(({ error }) => error !== undefined);
  if (failures.length === 0) return;
  for (const { namespace, error } of failures) console.error(printable(`error: in "${namespace}": ${error}`));
  const names = shortList(failures.map(({ namespace }) => namespace));
  console.error(
    `Could not ${failedTo} in ${failures.length} of ${count(results.length, 'namespace')}: ${names}.`,
  );
  process.exitCode = 2;
}

/** What -A may have missed, for a command that only reads. */
export function hiddenNotes({ hidden }: Targets): string[] {
  return hidden ? [`The list is incomplete: ${hidden}`] : [];
}

/** A command that writes must not seem to have reached every guard if it found none, or may have missed some. */
export function requireAllFound({ namespaces, hidden }: Targets): void {
  if (hidden) throw new UserError(hidden);
  if (namespaces.length === 0)
    throw new UserError('no namespace has a guard. Check --context, or name them with --namespaces.');
}
