import { Command, Option } from 'commander';
import { difference, filterAsync } from 'es-toolkit';
import { stringify } from 'yaml';
import { ascii } from '../guard/export/cel.ts';
import {
  ADMISSION_GROUP,
  API_VERSIONS,
  caveats,
  checkExportable,
  manifests,
  NAMESPACE_LABEL,
  policyName,
  takeOffCommand,
  unsupportedParts,
} from '../guard/export/policy.ts';
import { resolveKinds } from '../guard/export/kinds.ts';
import { UserError } from '../errors.ts';
import { connect, type Client } from '../kube/client.ts';
import { discover } from '../kube/discovery.ts';
import { Forbidden } from '../kube/errors.ts';
import { checkNamespace, NoKubeconfig } from '../kube/kubeconfig.ts';
import type { NamespaceChoice } from '../kube/namespaces.ts';
import { GUARD_NAME } from '../objects/objects.ts';
import { NAMESPACES_AT_ONCE } from '../sources/installation/installation.ts';
import { found } from '../sources/reader.ts';
import { printable } from '../text/escape.ts';
import { count, shortList } from '../text/phrases.ts';
import {
  chooseConfig,
  configOf,
  findInstalled,
  namespaceFlagsOf,
  withInstalled,
  type ConfigOptions,
  type InstalledGuard,
} from './common/installed.ts';
import { namespaceChoice, withNamespaceChoice, type NamespaceOptions } from './common/namespaces.ts';
import { examples, print, withCluster, withConfig } from './common/options.ts';
import { printNotes } from '../views/terminal/output.ts';

interface ExportOptions extends ConfigOptions, NamespaceOptions {
  readonly apiVersion?: string;
  readonly skipUnsupported?: boolean;
}

export function command(): Command {
  return withNamespaceChoice(withInstalled(withConfig(withCluster(new Command('export')))))
    .description('print the rules as a MutatingAdmissionPolicy, which needs no pod')
    .addOption(
      new Option(
        '--api-version <version>',
        'API version of the policy (default: what the cluster serves, or v1)',
      ).choices(API_VERSIONS),
    )
    .option('--skip-unsupported', 'leave out, and list, what a policy cannot do')
    .addHelpText(
      'after',
      examples(
        'annotation-guard export -n shop -c guard.yaml | kubectl apply -f -',
        'annotation-guard export -n platform --installed',
        'annotation-guard export -n platform -c guard.yaml --namespace-selector tier=db --api-version v1',
      ),
    )
    .action(exportPolicy);
}

async function exportPolicy(options: ExportOptions): Promise<void> {
  const guard = options.installed ? await findInstalled(options) : undefined;
  const { config } = guard ? configOf(guard) : await chooseConfig(options);
  const typed = namespaceChoice(options);
  const { choice, leftOut } = guard && !typed ? await enforcedBy(guard) : { choice: typed, leftOut: [] };
  checkExportable(config);
  const unsupported = unsupportedParts(config);
  if (unsupported.length > 0 && !options.skipUnsupported) {
    for (const part of unsupported) console.error(`error: ${printable(part)}`);
    throw new UserError(
      `a policy cannot carry out ${count(unsupported.length, 'part')} of the configuration. To export the rest, add --skip-unsupported.`,
    );
  }
  const now = Date.now();
  const notes = [...unsupported.map((part) => `Left out: ${part}`), ...caveats(config, now)];
  if (leftOut.length > 0)
    notes.push(`The policy leaves out the namespaces that have a guard of their own: ${shortList(leftOut)}.`);
  printNotes(notes);

  const home = guard?.home ?? checkNamespace(options.namespace ?? connect(options, process.env).namespace);
  const client = (): Client => connect(options, process.env).client;
  const kinds = await resolveKinds(config, client);
  const version = options.apiVersion ?? (await servedVersion(client));
  const objects = manifests({ config, kinds, home, now }, choice ?? { names: [home] }, version);
  // YAML 1.1 is what kubectl reads: a namespace named "no" needs quotes.
  const documents = objects.map((object) =>
    stringify(object, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false }),
  );
  print(header(home, notes) + documents.join('---\n'));
}

/** The namespaces in which the installed guard enforces. No choice stands for its home alone. */
async function enforcedBy(guard: InstalledGuard): Promise<{ choice?: NamespaceChoice; leftOut: string[] }> {
  const { home, installations } = guard;
  if ((await installations.of(home).deployment())?.dryRun)
    throw new UserError(
      `the guard in "${home}" runs with --dry-run, and a policy can only enforce. To export its rules all the same, pass the file with -c.`,
    );
  const choice = namespaceChoice(await namespaceFlagsOf(guard));
  if (!choice) return { leftOut: [] };
  const leftOut = difference(await withOwnGuard(guard, choice), [home]).sort();
  if (leftOut.length === 0) return { choice, leftOut };
  if ('selector' in choice) {
    const others = { key: NAMESPACE_LABEL, operator: 'NotIn', values: leftOut };
    return { choice: { ...choice, selector: [...choice.selector, others] }, leftOut };
  }
  const names = difference(choice.names, leftOut);
  if (names.length > 0) return { choice: { names }, leftOut };
  throw new UserError(`each namespace of the guard in "${home}" has a guard of its own. Export those.`);
}

/** Under a selector it names all such namespaces, since a label can be added after the export. */
async function withOwnGuard({ installations }: InstalledGuard, choice: NamespaceChoice): Promise<string[]> {
  const refuse = (where: string): never => {
    throw new UserError(
      `you may not read the ConfigMap ${GUARD_NAME} in ${where}, which tells whether a namespace has a guard of its own. Ask for that right, or name the policy's namespaces with --namespaces.`,
    );
  };
  if ('selector' in choice)
    return [...(found(await installations.everywhere('config')) ?? refuse('every namespace')).keys()];
  const hasOwn = async (name: string): Promise<boolean> => {
    const config = await installations.of(name).get('config');
    return config instanceof Forbidden ? refuse(`"${name}"`) : config !== undefined;
  };
  return filterAsync(choice.names, hasOwn, { concurrency: NAMESPACES_AT_ONCE });
}

function header(home: string, notes: readonly string[]): string {
  const lines = [
    'Written by "annotation-guard export". To change it, change the configuration and export again.',
    'This policy ignores "pause" and exemptions, and logs nothing. To stop it at once:',
    `  ${takeOffCommand(policyName(home))}`,
    ...notes,
  ];
  return lines.map((line) => `# ${ascii(line)}\n`).join('');
}

async function servedVersion(client: () => Client): Promise<string> {
  try {
    const version = (await discover(client(), `mutatingadmissionpolicies.${ADMISSION_GROUP}`))?.version;
    if (version && API_VERSIONS.includes(version)) return version;
    printNotes([
      'The cluster does not serve MutatingAdmissionPolicy, so this is for v1. Kubernetes 1.36 serves it, and 1.34 does behind a feature gate.',
    ]);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    if (!(error instanceof NoKubeconfig))
      printNotes([`This is for v1, since the cluster could not be asked: ${error.message}`]);
  }
  return 'v1';
}
