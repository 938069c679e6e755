/** Reads one kubeconfig file, and bridges the places where client-node understands it otherwise than kubectl. */
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import type { Authenticator } from '@kubernetes/client-node/dist/auth.js';
// The package's index would also load its typed clients, which the guard never calls.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { pick } from 'es-toolkit';
import { isScalar, parseDocument, visit, YAMLError, type Pair } from 'yaml';
import { messageOf, UserError } from '../errors.ts';
import { decode, withLineFeeds } from '../files.ts';
import type { ExecConfig } from './credential-plugin.ts';
import type { Impersonation } from './impersonation.ts';

/** With the fields that the guard handles itself, and hides from client-node. */
export interface KubectlUser extends User {
  readonly plugin?: ExecConfig;
  readonly impersonation?: Impersonation;
  readonly isOidc?: boolean;
}

export interface KubectlCluster extends Cluster {
  readonly proxy?: string;
  /** client-node drops a trailing slash, and a plugin may look its token up by the exact text. */
  readonly writtenServer?: string;
  readonly disableCompression?: boolean;
  readonly pluginConfig?: unknown;
}

interface UserEntry extends Impersonation {
  token?: string;
  tokenFile?: string;
  'auth-provider'?: { name: string; path?: string; config?: { 'id-token'?: string } | null };
  exec?: ExecConfig;
}

interface ClusterEntry {
  server?: string;
  'proxy-url'?: string;
  'disable-compression'?: boolean;
  extensions?: { name?: string; extension?: unknown }[] | null;
}

interface Document {
  users?: { name?: string; user?: UserEntry }[] | null;
  clusters?: { name?: string; cluster?: ClusterEntry }[] | null;
}

interface TokenFileProvider {
  name: string;
  path: string;
}

const PLUGIN_EXTENSION = 'client.authentication.k8s.io/exec';
const TOKEN_FILE = 'kubectl-token-file';

/** client-node does not know kubectl's field `tokenFile`, which is how tokens rotate outside a pod. */
export const tokenFileAuthenticator: Authenticator = {
  isAuthProvider: ({ authProvider }) => (authProvider as TokenFileProvider | undefined)?.name === TOKEN_FILE,
  async applyAuthentication({ authProvider }, options: RequestOptions) {
    const token = await readFile((authProvider as TokenFileProvider).path, 'utf8');
    options.headers = Object.assign({}, options.headers, { Authorization: `Bearer ${token.trim()}` });
  },
};

export function readKubeConfigFile(file: string): KubeConfig {
  const folder = dirname(resolve(file));
  try {
    const text = decode(readFileSync(file));
    // kubectl reads the first document, and lets the last of two keys win.
    const options = { prettyErrors: false, logLevel: 'silent', merge: true, uniqueKeys: false } as const;
    const parsed = parseDocument(withLineFeeds(text), options);
    if (parsed.errors[0]) throw parsed.errors[0];
    visit(parsed, { Pair: readSkipVerify });
    const document = (parsed.toJS() ?? {}) as Document;
    const users = (document.users ?? []).map(({ name, user }) => ({
      name,
      ...(user && adaptUser(user, folder)),
    }));
    const clusters = (document.clusters ?? []).map(({ name, cluster }) => ({
      name,
      ...(cluster && adaptCluster(cluster)),
    }));
    const config = new KubeConfig();
    // kubectl minds a broken entry only when the context in use names it.
    config.loadFromString(JSON.stringify(document), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(folder);
    for (const user of config.users)
      Object.assign(
        user,
        users.find(({ name }) => name === user.name),
      );
    for (const cluster of config.clusters)
      Object.assign(
        cluster,
        clusters.find(({ name }) => name === cluster.name),
      );
    return config;
  } catch (error) {
    // After a colon, the YAML parser repeats the text that it stumbled over, which may be a password.
    const cause =
      error instanceof YAMLError || error instanceof ReferenceError
        ? error.message.split(': ')[0]
        : messageOf(error);
    throw new UserError(`cannot read the kubeconfig ${file}: ${cause}. Check it with "kubectl config view".`);
  }
}

/** kubectl reads YAML 1.1, which has more words for true. */
function readSkipVerify(_: unknown, { key, value }: Pair): void {
  if (String(key) !== 'insecure-skip-tls-verify' || !isScalar(value) || value.type !== 'PLAIN') return;
  if (/^(yes|y|on)$/i.test(String(value))) value.value = true;
}

/** Rewrites the entry for client-node, and gives the fields to set on what it makes of it. */
function adaptUser(user: UserEntry, folder: string): Partial<KubectlUser> {
  const { tokenFile, exec, 'auth-provider': provider } = user;
  const isOidc = provider?.name === 'oidc' && !tokenFile && !user.token;
  if (provider?.name === 'oidc') delete user['auth-provider'];
  if (isOidc) user.token = provider.config?.['id-token'];
  if (tokenFile) {
    user['auth-provider'] = { name: TOKEN_FILE, path: resolve(folder, tokenFile) };
    delete user.token;
  }
  delete user.exec;
  return {
    plugin: exec?.command?.includes('/') ? { ...exec, command: resolve(folder, exec.command) } : exec,
    impersonation: pick(user, ['as', 'as-uid', 'as-groups', 'as-user-extra']),
    impersonateUser: undefined,
    isOidc,
  };
}

function adaptCluster(cluster: ClusterEntry): Partial<KubectlCluster> {
  return {
    proxy: cluster['proxy-url'],
    proxyUrl: undefined,
    writtenServer: cluster.server,
    disableCompression: cluster['disable-compression'],
    pluginConfig: cluster.extensions?.find(({ name }) => name === PLUGIN_EXTENSION)?.extension,
  };
}
