/** kubectl's preferences can limit the programs that a kubeconfig may run. Nothing else in that file applies here. */
import { accessSync, constants, existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { attempt, isPlainObject, mapKeys } from 'es-toolkit';
import { parseAllDocuments } from 'yaml';
import { messageOf, UserError } from '../errors.ts';
import { decode, withLineFeeds } from '../files.ts';

type Policy = 'AllowAll' | 'DenyAll' | { readonly allowlist: readonly string[] };

/** The program to start for a credential plugin. Undefined if it is not installed. Throws if kuberc forbids it. */
export function allowedProgram(command: string, environment: NodeJS.ProcessEnv): string | undefined {
  const file = environment.KUBERC || join(homedir(), '.kube/kuberc');
  if (file === 'off' || !(environment.KUBERC || existsSync(file))) return command;
  const refusal = (cause: string): UserError =>
    new UserError(`the credential plugin "${command}" may not run: ${cause}`);

  // kubectl only warns if it cannot read the usual file. But that file may be the one that forbids this plugin.
  const [error, policy] = attempt(() => policyIn(decode(readFileSync(file))));
  if (!policy) throw refusal(`cannot use ${file}: ${messageOf(error)}. Correct that file.`);
  if (policy === 'AllowAll') return command;
  if (policy === 'DenyAll') throw refusal(`${file} has "credentialPluginPolicy: DenyAll".`);

  // The kubeconfig can give its plugin another PATH, so the path that is checked must be the one that is started.
  const program = lookPath(command, environment);
  if (
    policy.allowlist.some((entry) => (program ? lookPath(entry, environment) === program : entry === command))
  )
    return program;
  throw refusal(`it is not in the credentialPluginAllowlist of ${file}. If you trust it, add it there.`);
}

function policyIn(text: string): Policy {
  const documents = parseAllDocuments(withLineFeeds(text), { prettyErrors: false, merge: true }).map(
    (document) => {
      if (document.errors[0]) throw document.errors[0];
      const fields: unknown = document.toJS() ?? {};
      if (!isPlainObject(fields)) throw new Error('it is not a Preference');
      return mapKeys(fields, (_, name) => String(name).toLowerCase()) as Record<string, unknown>;
    },
  );
  const { credentialpluginpolicy: policy, credentialpluginallowlist: list } =
    documents.find((each) => each.credentialpluginpolicy || each.credentialpluginallowlist) ?? {};

  if (policy === 'Allowlist') return { allowlist: commandsIn(list) };
  if (policy && policy !== 'AllowAll' && policy !== 'DenyAll')
    throw new Error('credentialPluginPolicy must be AllowAll, DenyAll or Allowlist');
  if (list) throw new Error('credentialPluginAllowlist needs "credentialPluginPolicy: Allowlist"');
  return policy === 'DenyAll' ? policy : 'AllowAll';
}

function commandsIn(list: unknown): string[] {
  if (!Array.isArray(list) || list.length === 0)
    throw new Error('the policy Allowlist needs a credentialPluginAllowlist with at least one entry');
  return list.map((entry: { command?: unknown; name?: unknown } | null, index) => {
    // kubectl 1.35 calls it "name".
    const command = entry?.command || entry?.name;
    if (command && typeof command === 'string' && command === (entry?.name || command)) return command;
    throw new Error(`entry ${index + 1} of credentialPluginAllowlist needs one "command"`);
  });
}

/** As in kubectl, links are not followed, and a relative folder in PATH does not count. */
function lookPath(command: string, { PATH = '' }: NodeJS.ProcessEnv): string | undefined {
  const folders = PATH.split(delimiter).filter((folder) => isAbsolute(folder));
  const paths = /[/\\]/.test(command) ? [command] : folders.map((folder) => join(folder, command));
  return paths
    .flatMap((path) => (process.platform === 'win32' ? [path, `${path}.exe`] : path))
    .find((path) => !attempt(() => accessSync(path, constants.X_OK))[0] && statSync(path).isFile());
}
