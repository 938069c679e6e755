/** What `status` reads for one namespace: whether its guard is alive, has its rights, and what it says of itself. */
import type { V1LeaseSpec } from '@kubernetes/client-node';
import type { Client } from '../../kube/client.ts';
import { Forbidden, hasStatus } from '../../kube/errors.ts';
import { NAMESPACES } from '../../kube/namespaces.ts';
import { CONFIG_MAPS, SERVICE_ACCOUNTS } from '../../kube/resource.ts';
import { GUARD_NAME, textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import type { GateInputs } from '../../policy/gate.ts';
import { CONTROL_NAME } from '../../state/format.ts';
import type { SelfReport } from '../../state/stored.ts';
import { isoSeconds, SECOND } from '../../time.ts';
import { found } from '../reader.ts';
import {
  coveringHome,
  type Coverage,
  type Installation,
  type Installations,
  type InstalledConfig,
} from './installation.ts';
import type { ComparedPolicy, PolicyComparer } from './policies.ts';
import type { StoredState } from './stored.ts';

export interface Facts {
  readonly namespace: string;
  readonly coverage: Coverage;
  /** Absent where no guard is set up. */
  readonly life?: Life;
  /** The home of the shared guard that has left the namespace only because it has a guard's ConfigMap. */
  readonly leftBy?: string;
  /** Null if the user may not ask. Absent if the guard's account is unknown. */
  readonly hasRights?: boolean | null;
  /** False if its guard needs to list Namespaces, and may not. */
  readonly seesNamespaces?: boolean | null;
  /** Whether its guard chooses namespaces by their labels. */
  readonly bySelector?: boolean;
  /** Absent unless it is that of a guard which may be at work. */
  readonly report?: SelfReport;
  readonly installed: InstalledConfig;
  /** What the stored stops are held against. */
  readonly gate: GateInputs['config'];
  readonly stored: StoredState;
  readonly policies?: readonly ComparedPolicy[];
  /** By the API server's clock. */
  readonly now: number;
}

interface Life {
  /** Null where nothing that the user may read settles it. */
  readonly alive: boolean | null;
  /** What that rests on, as a clause. */
  readonly evidence: string;
  /** It has no Deployment. */
  readonly mayBeUninstalled?: boolean;
}

interface Inputs {
  readonly installations: Installations;
  readonly client: Client;
  readonly policiesIn: PolicyComparer;
  readonly now: number;
}

// Under this configuration every stored stop holds, so one that cannot be read hides none.
const STRICTEST: GateInputs['config'] = {
  mode: 'enforce',
  unlisted: { action: 'remove' },
  breaker: { unlistedObjects: 0 },
};

/** A Lease's age is measured by this, since the user's own clock may be minutes off. */
export async function serverTime(client: Client): Promise<number> {
  const response = await client.open({ path: '/api' });
  response.resume();
  return Date.parse(response.headers.date ?? '') || Date.now();
}

export async function factsOf(namespace: string, inputs: Inputs): Promise<Facts> {
  const { installations, client, policiesIn, now } = inputs;
  const installation = installations.of(namespace);
  const coverage = await installation.coverage();
  const { by } = coverage;
  const home = by === 'home-only' ? namespace : coveringHome(coverage);
  const [stored, life, installed = {}, policies] = await Promise.all([
    installation.stored(),
    home ? lifeOf(installations.of(home), by === 'own', now) : undefined,
    home ? installation.configFrom(home) : undefined,
    policiesIn(namespace, coverage.home),
  ]);
  const gate = installed.config ?? STRICTEST;
  const facts = { namespace, coverage, life, installed, gate, stored, policies, now };
  if (coverage.by !== 'own' && coverage.by !== 'shared') return facts;

  const isDown = life?.alive === false;
  const deployment = await installations.of(coverage.home).deployment();
  // A dry run stores nothing, so its report is an earlier guard's.
  const report = isDown || deployment?.dryRun ? undefined : stored.state.value?.guard;
  const account = await accountOf(coverage.home, installations, report);
  const bySelector = deployment?.selector !== undefined;
  const rights = account
    ? await rightsOf(client, namespace, { home: coverage.home, account }, bySelector)
    : {};
  return {
    ...facts,
    leftBy: by === 'own' && isDown ? await leavingHome(installation) : undefined,
    ...rights,
    bySelector,
    report: lacksRights(rights) ? undefined : report,
  };
}

async function lifeOf(home: Installation, guardsOne: boolean, now: number): Promise<Life> {
  const [lease, deployment] = await Promise.all([home.get('lease'), home.get('deployment')]);
  const renewal = lease instanceof Forbidden ? undefined : lease && renewalOf(lease, now);
  if (renewal?.alive) return renewal;

  const deployed = await home.deployment();
  if (deployed) {
    if (deployed.replicas === 0) return { alive: false, evidence: 'its Deployment is scaled to 0' };
    if (deployed.readyReplicas === 0) return { alive: false, evidence: 'its Deployment has no ready pod' };
    // A ready pod that does not lead sends no patch.
    if (deployed.leaderElect && !deployed.dryRun && !(lease instanceof Forbidden))
      return renewal ?? { alive: false, evidence: 'no pod has taken its Lease' };
    return { alive: true, evidence: 'its Deployment has a ready pod' };
  }

  // A guard of one namespace may have left its Lease behind when it went down to one replica.
  if (renewal && (!guardsOne || !deployment)) return { ...renewal, mayBeUninstalled: !deployment };
  if (deployment ?? lease) return { alive: null, evidence: 'you may not read its Deployment or its Lease' };
  // Without a configuration in the cluster, it may be a process that runs elsewhere.
  const alive = found(await home.get('config')) ? false : null;
  return { alive, evidence: 'it has no Deployment and no Lease', mayBeUninstalled: true };
}

export function renewalOf(lease: KubeObject, now: number): Life {
  const { holderIdentity, leaseDurationSeconds = 0 } = (lease.spec ?? {}) as V1LeaseSpec;
  const renewed = Date.parse(textAt(lease, ['spec', 'renewTime']) ?? '');
  if (!holderIdentity || !renewed) return { alive: false, evidence: 'nobody holds its Lease' };
  return {
    alive: now - renewed <= leaseDurationSeconds * SECOND,
    evidence: `${holderIdentity} last renewed its Lease at ${isoSeconds(renewed)}`,
  };
}

async function leavingHome(installation: Installation): Promise<string | undefined> {
  if ((await installation.get('deployment')) || !found(await installation.get('config'))) return undefined;
  return (await installation.choosingHome()) ?? installation.notedHome();
}

/** Undefined if the guard may run under any account, as one outside the cluster does. */
async function accountOf(home: string, all: Installations, report?: SelfReport): Promise<string | undefined> {
  const named = (await all.of(home).deployment())?.account;
  // Only an installed guard reports what it has loaded.
  if (named || !report?.loaded) return named;
  const query = { ...SERVICE_ACCOUNTS, metadataOnly: true, namespace: home, name: GUARD_NAME };
  return (await all.reader.get(query)) && GUARD_NAME;
}

interface Account {
  readonly home: string;
  readonly account: string;
}

type Rights = Pick<Facts, 'hasRights' | 'seesNamespaces'>;

/** Without either a guard does nothing, and cannot even store that it is blind. */
async function rightsOf(
  client: Client,
  namespace: string,
  who: Account,
  bySelector: boolean,
): Promise<Rights> {
  const [hasRights, seesNamespaces] = await Promise.all([
    mayList(client, who, { namespace, resource: CONFIG_MAPS.plural, name: CONTROL_NAME }),
    bySelector ? mayList(client, who, { namespace, resource: NAMESPACES.plural }) : undefined,
  ]);
  return { hasRights, seesNamespaces };
}

export function lacksRights({ hasRights, seesNamespaces }: Rights): boolean {
  return hasRights === false || seesNamespaces === false;
}

async function mayList(
  client: Client,
  { home, account }: Account,
  attributes: { namespace: string; resource: string; name?: string },
): Promise<boolean | null> {
  const spec = {
    user: `system:serviceaccount:${home}:${account}`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:${home}`, 'system:authenticated'],
    resourceAttributes: { ...attributes, verb: 'list' },
  };
  try {
    const review = await client.json({
      method: 'POST',
      path: `/apis/authorization.k8s.io/v1/namespaces/${attributes.namespace}/localsubjectaccessreviews`,
      body: { apiVersion: 'authorization.k8s.io/v1', kind: 'LocalSubjectAccessReview', spec },
    });
    return valueAt(review, ['status', 'allowed']) === true;
  } catch (error) {
    // "kubectl proxy" and other read-only gateways refuse a POST with 405.
    if (hasStatus(error, 403, 405)) return null;
    throw error;
  }
}
