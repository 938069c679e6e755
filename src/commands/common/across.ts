/** For the commands that work on one object, or on several namespaces. */
import { Option, type Command } from 'commander';
import { mapAsync } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import type { Connection } from '../../kube/client.ts';
import { discoverGuardable } from '../../kube/discovery.ts';
import type { ClusterOptions } from '../../kube/kubeconfig.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import { objectId } from '../../objects/subject.ts';
import { NAMESPACES_AT_ONCE, type Installation } from '../../sources/installation/installation.ts';
import { count, shortList } from '../../text/phrases.ts';
import { openCluster, type Cluster } from './installed.ts';
import { namespaceList, namespacesOption } from './namespaces.ts';
import { parseObjectArgument, printErrors, withCluster } from './options.ts';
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

export interface NamedObject {
  readonly collection: ResourceClient;
  readonly name: string;
  /** As the journal and the exemptions spell it. */
  readonly id: string;
}

/** Both are in the order of the items. */
export interface Results<Item, Value> {
  readonly done: ReadonlyMap<Item, Value>;
  /** With the cause. */
  readonly failed: ReadonlyMap<Item, string>;
}

export function withNamespaces(command: Command): Command {
  return withCluster(command)
    .addOption(new Option('-A, --all-namespaces', 'every namespace that has a guard').conflicts('namespaces'))
    .addOption(namespacesOption('these namespaces'));
}

export async function targetsOf(options: AcrossOptions): Promise<Targets> {
  const listed = options.namespaces && namespaceList(options.namespaces);
  const cluster = openCluster(options);
  if (!options.allNamespaces) {
    const namespaces = listed ?? [cluster.connection.namespace];
    return { ...cluster, namespaces, several: listed !== undefined, others: [] };
  }

  const { namespaces, others, complete } = await withProgress((say) => {
    say('Looking for guards');
    return cluster.installations.search();
  });
  const hidden = complete
    ? undefined
    : `you may not read ConfigMaps in every namespace, so -A found ${count(namespaces.length, 'namespace')} and may have missed others. Name them with --namespaces.`;
  return { ...cluster, namespaces, several: true, others, hidden };
}

/** Resolves a KIND/NAME argument. The object need not exist. */
export async function namedObject({ client, namespace }: Connection, argument: string): Promise<NamedObject> {
  const { kind, name } = parseObjectArgument(argument);
  const type = await discoverGuardable(client, kind);
  return { collection: new ResourceClient(client, type, namespace), name, id: objectId({ type, name }) };
}

/** Shows its progress under `title`. A UserError fails one item, and the others go on. */
export async function attemptEach<Item, Value>(
  title: string,
  items: readonly Item[],
  work: (item: Item) => Promise<Value>,
): Promise<Results<Item, Value>> {
  const [done, failed] = [new Map<Item, Value>(), new Map<Item, string>()];
  await withProgress((say) => {
    const attempt = async (item: Item): Promise<void> => {
      try {
        done.set(item, await work(item));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        failed.set(item, error.message);
      }
      say(`${title}: ${done.size + failed.size} of ${items.length}`);
    };
    return mapAsync(items, attempt, { concurrency: NAMESPACES_AT_ONCE });
  });
  const ordered = <Each>(map: Map<Item, Each>): Map<Item, Each> =>
    new Map(items.filter((item) => map.has(item)).map((item) => [item, map.get(item) as Each]));
  return { done: ordered(done), failed: ordered(failed) };
}

/** With several namespaces, a failure in one is its result. With one, it ends the command. */
export async function inEach<Value>(
  { connection, installations, namespaces, several }: Targets,
  work: (connection: Connection, installation: Installation) => Promise<Value>,
): Promise<Results<string, Value>> {
  const results = await attemptEach('Namespaces', namespaces, (namespace) =>
    work({ ...connection, namespace }, installations.of(namespace)),
  );
  const [cause] = results.failed.values();
  if (!several && cause !== undefined) throw new UserError(cause);
  return results;
}

/** Prints each namespace's failure, and makes the command exit 2. `failedTo` completes "Could not". */
export function reportFailures({ done, failed }: Results<string, unknown>, failedTo: string): void {
  if (failed.size === 0) return;
  printErrors([...failed].map(([namespace, cause]) => `in "${namespace}": ${cause}`));
  const all = count(new Set([...done.keys(), ...failed.keys()]).size, 'namespace');
  console.error(`Could not ${failedTo} in ${failed.size} of ${all}: ${shortList([...failed.keys()])}.`);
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
