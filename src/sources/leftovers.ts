/** What a guard has stored in a namespace, and whether that guard is gone. */
import { UserError } from '../errors.ts';
import { Forbidden } from '../kube/errors.ts';
import type { Client } from '../kube/client.ts';
import { ResourceClient } from '../kube/resource-client.ts';
import { CONFIG_MAPS, LEASES, PODS, SERVICE_ACCOUNTS, type Resource } from '../kube/resource.ts';
import { GUARD_NAME, type KubeObject } from '../objects/objects.ts';
import { selects } from '../objects/selector.ts';
import { isOwnConfigMap } from '../state/configmaps.ts';
import { MINUTE } from '../time.ts';
import { lifeOf } from './installation/deployment.ts';
import type { Installations } from './installation/installation.ts';
import type { Lookup } from './reader.ts';

export interface Leftover {
  readonly resource: Resource;
  readonly metadata: KubeObject['metadata'];
}

export type Presence =
  | { readonly guard: 'gone' }
  /** `unseen`: nothing of it is in the cluster, but a guard that runs elsewhere and takes no Lease looks the same. */
  | { readonly guard: 'installed' | 'unseen'; readonly evidence: string };

/** In one namespace, or in all. */
export async function storedByGuards(client: Client, namespace?: string): Promise<Leftover[]> {
  const stored: Leftover[] = [];
  for await (const { items } of new ResourceClient(client, CONFIG_MAPS, namespace).pages({
    metadataOnly: true,
  }))
    for (const { metadata } of items)
      if (isOwnConfigMap({ type: CONFIG_MAPS, name: metadata.name }))
        stored.push({ resource: CONFIG_MAPS, metadata });
  const leases = await new ResourceClient(client, LEASES, namespace).list({ name: GUARD_NAME });
  return [...stored, ...leases.map(({ metadata }) => ({ resource: LEASES, metadata }))];
}

/** It throws if the user may not read something that could show a guard. `now` is the API server's time. */
export async function presenceIn(namespace: string, all: Installations, now: number): Promise<Presence> {
  const state = known(await all.of(namespace).get('state'));
  const home = (await all.of(namespace).notedHome()) ?? namespace;
  const evidence =
    (await signOfGuard(home, all, now)) ??
    (await signOfGuard(namespace, all, now)) ??
    (await takingOver(namespace, all));
  if (evidence) return { guard: 'installed', evidence };
  // A Lease from long before the state's last write is not that of the guard that wrote it.
  const lease = known(await all.of(home).get('lease'));
  if (lease && lastWrite(state) <= lastWrite(lease) + MINUTE) return { guard: 'gone' };
  return { guard: 'unseen', evidence: `"${home}" has no Lease that shows the guard to have stopped` };
}

async function signOfGuard(namespace: string, all: Installations, now: number): Promise<string | undefined> {
  const installation = all.of(namespace);
  // The account and the pods show a Deployment under another name, and a pod that has yet to store its state.
  const parts: Record<string, () => Promise<Lookup>> = {
    Deployment: () => installation.get('deployment'),
    ConfigMap: () => installation.get('config'),
    ServiceAccount: () => all.reader.get({ ...SERVICE_ACCOUNTS, namespace, name: GUARD_NAME }),
  };
  for (const [kind, read] of Object.entries(parts))
    if (known(await read())) return `"${namespace}" has the ${kind} ${GUARD_NAME}`;
  const pods = {
    ...PODS,
    namespace,
    labelSelector: `app.kubernetes.io/name=${GUARD_NAME}`,
    metadataOnly: true,
  };
  const [pod] = known(await all.reader.list(pods));
  if (pod) return `"${namespace}" has the Pod ${pod.metadata.name}`;

  const lease = known(await installation.get('lease'));
  const { alive, evidence } = lifeOf(
    { guardsOne: false, config: undefined, deployment: undefined, lease },
    now,
  );
  return alive ? evidence : undefined;
}

/** A shared guard inherits the state, and may not have noted its home there yet. */
async function takingOver(namespace: string, all: Installations): Promise<string | undefined> {
  for (const home of known(await all.everywhere('deployment')).keys()) {
    const { names, selector } = (await all.of(home).deployment()) ?? {};
    const labels = selector && (known(await all.of(namespace).get('namespace'))?.metadata.labels ?? {});
    if (names?.has(namespace) || (selector && labels && selects(selector, labels)))
      return `the guard in "${home}" covers it`;
  }
  return undefined;
}

function lastWrite(object: KubeObject | undefined): number {
  return Math.max(0, ...(object?.metadata.managedFields ?? []).map(({ time = '' }) => Date.parse(time) || 0));
}

function known<Answer>(answer: Answer | Forbidden): Answer {
  if (!(answer instanceof Forbidden)) return answer;
  throw new UserError(`cannot tell whether a guard is installed: ${answer.problem}. Ask for that right.`);
}
