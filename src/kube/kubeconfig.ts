import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's index would also load its typed clients, which the guard never calls.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { parse } from 'yaml';
import { messageOf, UserError } from '../text/errors.ts';

export interface ClusterOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
}

export class NoKubeconfig extends UserError {}

const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** Looks where kubectl looks, but never falls back to localhost. */
export function loadKubeConfig(options: ClusterOptions, environment: NodeJS.ProcessEnv): KubeConfig {
  const listed = environment.KUBECONFIG
    ? environment.KUBECONFIG.split(delimiter)
    : [join(homedir(), '.kube/config')];
  const files = options.kubeconfig ? [options.kubeconfig] : listed.filter((file) => existsSync(file));
  const config = new KubeConfig();

  if (files.length > 0) {
    for (const file of files) mergeInto(config, readKubeConfig(file));
  } else if (!environment.KUBECONFIG && environment.KUBERNETES_SERVICE_HOST && existsSync(POD_TOKEN)) {
    config.loadFromCluster();
  } else {
    throw new NoKubeconfig(
      `no kubeconfig at ${listed.join(' or ')}, and this is not a pod. Pass --kubeconfig FILE or set KUBECONFIG.`,
    );
  }

  if (options.context) config.setCurrentContext(options.context);
  if (!config.getCurrentCluster()) {
    const problem = config.currentContext
      ? `no context "${config.currentContext}" with a cluster`
      : 'no current context';
    const known = config.contexts.map(({ name }) => name).join(', ') || 'none';
    throw new UserError(`the kubeconfig has ${problem}. Pass --context; its contexts are: ${known}.`);
  }
  return config;
}

export function namespaceOf(options: ClusterOptions, config: KubeConfig): string {
  return checkNamespace(
    options.namespace ?? config.getContextObject(config.currentContext)?.namespace ?? 'default',
  );
}

export function checkNamespace(namespace: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(namespace)) return namespace;
  throw new UserError(`"${namespace}" is not a namespace name. Use lower-case letters, digits and "-".`);
}

function readKubeConfig(file: string): KubeConfig {
  try {
    const text = legacyHookDecode(readFileSync(file), 'utf-8');
    const document = (parse(text, { prettyErrors: false, logLevel: 'error' }) ?? {}) as {
      users?: { user?: Record<string, unknown> }[] | null;
    };
    // client-node does not know kubectl's field `tokenFile`, which is how tokens rotate outside a pod.
    for (const { user } of document.users ?? []) {
      if (typeof user?.tokenFile !== 'string') continue;
      user.token = readFileSync(resolve(dirname(file), user.tokenFile), 'utf8').trim();
    }
    const config = new KubeConfig();
    config.loadFromString(JSON.stringify(document));
    config.makePathsAbsolute(dirname(file));
    return config;
  } catch (error) {
    throw new UserError(
      `cannot read the kubeconfig ${file}: ${messageOf(error)}. Check it with "kubectl config view".`,
    );
  }
}

/** As in kubectl, the first file to name something wins: client-node looks entries up from the front. */
function mergeInto(target: KubeConfig, source: KubeConfig): void {
  target.clusters.push(...source.clusters);
  target.users.push(...source.users);
  target.contexts.push(...source.contexts);
  target.currentContext ||= source.currentContext;
}
