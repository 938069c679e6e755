import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { attempt } from 'es-toolkit';
import { UserError } from '../errors.ts';
import { readKubeConfigFile, tokenFileAuthenticator, type KubectlUser } from './kubeconfig-file.ts';

export interface ClusterOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly as?: string;
  readonly asGroup?: readonly string[];
  /** How long the API server may stay silent, in milliseconds. */
  readonly requestTimeout?: number;
}

export class NoKubeconfig extends UserError {}

const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** Looks where kubectl looks, but never falls back to localhost. */
function findKubeConfig(options: ClusterOptions, environment: NodeJS.ProcessEnv): KubeConfig {
  const listed = environment.KUBECONFIG
    ? environment.KUBECONFIG.split(delimiter)
    : [join(homedir(), '.kube/config')];
  const files = options.kubeconfig ? [options.kubeconfig] : listed.filter((file) => existsSync(file));
  const config = new KubeConfig();
  config.addAuthenticator(tokenFileAuthenticator);

  if (files.length > 0) {
    for (const file of files) mergeInto(config, readKubeConfigFile(file));
  } else if (!environment.KUBECONFIG && environment.KUBERNETES_SERVICE_HOST && existsSync(POD_TOKEN)) {
    config.loadFromCluster();
  } else {
    throw new NoKubeconfig(
      `no kubeconfig at ${listed.join(' or ')}, and this is not a pod. Pass --kubeconfig FILE or set KUBECONFIG.`,
    );
  }
  return config;
}

export function contextNames(options: ClusterOptions, environment: NodeJS.ProcessEnv): string[] {
  return findKubeConfig(options, environment).contexts.map(({ name }) => name);
}

export function loadKubeConfig(options: ClusterOptions, environment: NodeJS.ProcessEnv): KubeConfig {
  const config = findKubeConfig(options, environment);
  if (options.context) config.setCurrentContext(options.context);
  if (!config.getCurrentCluster()) {
    const { currentContext } = config;
    const cluster = config.getContextObject(currentContext)?.cluster;
    if (cluster)
      throw new UserError(
        `the context "${currentContext}" names the cluster "${cluster}", which the kubeconfig lacks or gives no server. Check it with "kubectl config view".`,
      );
    const problem = currentContext ? `no context "${currentContext}" with a cluster` : 'no current context';
    const known = config.contexts.map(({ name }) => name).join(', ') || 'none';
    throw new UserError(`the kubeconfig has ${problem}. Pass --context; its contexts are: ${known}.`);
  }
  settleUser(config);
  // As in kubectl, each flag replaces only its own field.
  const user = config.getCurrentUser() as KubectlUser;
  const { as = user.impersonation?.as, asGroup = user.impersonation?.['as-groups'] } = options;
  Object.assign(user, { impersonation: { ...user.impersonation, as, 'as-groups': asGroup } });
  return config;
}

export function namespaceOf(options: ClusterOptions, config: KubeConfig): string {
  return checkNamespace(
    options.namespace ?? config.getContextObject(config.currentContext)?.namespace ?? 'default',
  );
}

export function isNamespaceName(text: string): boolean {
  return /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text);
}

export function checkNamespace(namespace: string): string {
  if (isNamespaceName(namespace)) return namespace;
  throw new UserError(`"${namespace}" is not a namespace name. Use lower-case letters, digits and "-".`);
}

/** client-node applies a cluster's CA only if there is a user, and refuses plain HTTP, as "kubectl proxy" serves it. */
function settleUser(config: KubeConfig): void {
  const context = config.getContextObject(config.currentContext);
  const cluster = config.getCurrentCluster();
  if (!context || !cluster) return;
  // The text may hold a password, so the error does not repeat it.
  if (
    !/^https?:\/\//.test(cluster.server) ||
    !URL.canParse(cluster.server) ||
    hasBrokenLogin(new URL(cluster.server))
  ) {
    throw new UserError(
      `the server of the kubeconfig's cluster "${cluster.name}" is not a URL. Write https://HOST:PORT, and percent-encode any password in it.`,
    );
  }
  const plain = cluster.server.startsWith('http:');
  if (plain) config.clusters.unshift({ ...cluster, skipTLSVerify: true });
  const user: KubectlUser | null = config.getCurrentUser();
  // As in kubectl, credentials never travel in the clear.
  const anonymous: KubectlUser = { name: context.user, impersonation: user?.impersonation };
  if (plain || !context.user) config.users.unshift(anonymous);
  else if (!user) {
    throw new UserError(
      `the context "${context.name}" names the user "${context.user}", whom the kubeconfig lacks. Log in again, or pass --context.`,
    );
  }
}

/** Node would throw on each request. */
function hasBrokenLogin({ username, password }: URL): boolean {
  return attempt(() => decodeURIComponent(`${username}:${password}`))[0] !== null;
}

/** As in kubectl, the first file to name something wins: client-node looks entries up from the front. */
function mergeInto(target: KubeConfig, source: KubeConfig): void {
  target.clusters.push(...source.clusters);
  target.users.push(...source.users);
  target.contexts.push(...source.contexts);
  target.currentContext ||= source.currentContext;
}
