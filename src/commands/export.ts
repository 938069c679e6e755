import { Command, Option } from 'commander';
import { stringify } from 'yaml';
import { ascii } from '../guard/export/cel.ts';
import { discoverPolicies } from '../guard/export/installed.ts';
import { API_VERSIONS, manifests, policyName, takeOffCommand } from '../guard/export/policy.ts';
import { resolveKinds } from '../guard/export/kinds.ts';
import { caveats, checkExportable, unsupportedParts } from '../guard/export/support.ts';
import { UserError } from '../errors.ts';
import { connect, type Client } from '../kube/client.ts';
import { checkNamespace, NoKubeconfig } from '../kube/kubeconfig.ts';
import { printable } from '../text/escape.ts';
import { count } from '../text/phrases.ts';
import { chooseConfig, withInstalled, type ConfigOptions } from './common/installed.ts';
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
        'annotation-guard export -n platform -c guard.yaml --namespace-selector tier=db --api-version v1',
      ),
    )
    .action(exportPolicy);
}

async function exportPolicy(options: ExportOptions): Promise<void> {
  const { config } = await chooseConfig(options);
  const choice = namespaceChoice(options);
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
  printNotes(notes);

  const home = checkNamespace(options.namespace ?? connect(options, process.env).namespace);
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
    const version = (await discoverPolicies(client()))?.version;
    if (version) return version;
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
