/** The guards in the cluster, and the configuration that -c or --installed names. */
import { Option, type Command } from 'commander';
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import { fileLabel } from '../../files.ts';
import type { Receiver } from '../../guard/reporting/alerts/receiver.ts';
import { connect, type Connection } from '../../kube/client.ts';
import type { ClusterOptions } from '../../kube/kubeconfig.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { Installations } from '../../sources/installation/installation.ts';
import { clusterReader } from '../../sources/reader.ts';
import { setInvocation } from '../../text/commands.ts';
import { configFrom, loadConfig, podConfigPath } from './configuration.ts';
import type { NamespaceOptions } from './namespaces.ts';

export interface ConfigOptions extends ClusterOptions {
  readonly config?: string;
  readonly installed?: boolean;
}

export interface ChosenConfig {
  readonly config: Config<Receiver>;
  /** Where it is from, for people. Absent for the built-in one. */
  readonly label?: string;
}

export interface Cluster {
  /** To the namespace of -n or the context. */
  readonly connection: Connection;
  readonly installations: Installations;
}

/** The guard of the namespace that the options name. */
export interface InstalledGuard extends Cluster {
  readonly namespace: string;
  readonly home: string;
  /** Absent if the user may not read it, as a tenant of a shared guard may not. */
  readonly file?: { readonly text: string; readonly label: string };
}

export function withInstalled(command: Command): Command {
  return command
    .addOption(
      new Option('--installed', 'use the configuration of the guard in the cluster').conflicts('config'),
    )
    .hook('preAction', preferPodConfig);
}

/** Under `kubectl exec`, the guard's own configuration is the default. Its ConfigMap is ahead of the mounted file. */
async function preferPodConfig(command: Command): Promise<void> {
  const path = podConfigPath();
  const options = command.opts<ConfigOptions & { allowlist?: unknown }>();
  // `check` has a list of files, in its arguments too.
  const takesFiles = command.registeredArguments.some((argument) => argument.name() === 'file');
  const isGiven = options.config ?? options.installed ?? options.allowlist ?? (takesFiles && command.args[0]);
  if (path === undefined || isGiven) return;
  const guard = await findInstalled(options).catch(() => undefined);
  if (guard?.file) command.setOptionValue('installed', true);
  else command.setOptionValue('config', takesFiles ? [path] : path);
  // A printed command may be run outside the pod, where the path means nothing.
  setInvocation({ config: ['--installed'] });
}

export function openCluster(options: ClusterOptions & { readonly allNamespaces?: boolean }): Cluster {
  const connection = connect(options, process.env);
  const installations = new Installations(clusterReader(connection.client), {
    start: connection.namespace,
    listFirst: options.allNamespaces,
    parse: configFrom,
  });
  return { connection, installations };
}

export async function findInstalled(options: ClusterOptions): Promise<InstalledGuard> {
  const cluster = openCluster(options);
  const { installations } = cluster;
  const { namespace } = cluster.connection;
  const { by, home = namespace } = await installations.of(namespace).coverage();
  if (by !== 'released' && (await installations.of(home).get('config')))
    return { ...cluster, namespace, home, file: await installations.of(home).configFile() };

  const lacking = `${home === namespace ? 'it' : `its guard's namespace "${home}"`} has no ConfigMap "${GUARD_NAME}"`;
  const cause = by === 'released' ? `the guard in "${home}" no longer covers it` : lacking;
  throw new UserError(`no guard is installed in "${namespace}": ${cause}. Check -n, or pass a file with -c.`);
}

/** The --namespaces or --namespace-selector of the guard's Deployment. Neither, for a guard of one namespace. */
export async function namespaceFlagsOf({
  installations,
  namespace,
  home,
}: InstalledGuard): Promise<NamespaceOptions> {
  const deployment = await installations.of(home).deployment();
  if (deployment) {
    const { names, selectorText } = deployment;
    return names.size > 0 ? { namespaces: [...names] } : { namespaceSelector: selectorText };
  }
  if (home === namespace && !(await installations.of(home).isSharedHome())) return {};
  throw new UserError(
    `cannot read Deployment ${home}/${GUARD_NAME}, which names the guard's namespaces. Pass its --namespaces or --namespace-selector.`,
  );
}

/** Completes a sentence. */
export function unreadableConfig({ home }: InstalledGuard): string {
  return `you may not read the guard's configuration, in ConfigMap ${home}/${GUARD_NAME}. Ask for that right, or pass the file with -c.`;
}

/** What -c or --installed names, or else the built-in configuration. */
export async function chooseConfig(options: ConfigOptions): Promise<ChosenConfig> {
  if (!options.installed)
    return { config: await loadConfig(options.config), label: options.config && fileLabel(options.config) };
  return configOf(await findInstalled(options));
}

export function configOf(guard: InstalledGuard): ChosenConfig {
  if (!guard.file) throw new UserError(unreadableConfig(guard));
  return { config: configFrom(guard.file.text, guard.file.label), label: guard.file.label };
}
