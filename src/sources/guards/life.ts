import type { V1LeaseSpec } from '@kubernetes/client-node';
import type { Client } from '../../kube/client.ts';
import { textAt, type KubeObject } from '../../objects/objects.ts';
import { isoSeconds, SECOND } from '../../time.ts';
import type { Coverage } from './coverage.ts';
import { deployed, type Deployed } from './deployment.ts';
import { found, type Lookup } from './objects.ts';

export interface Life {
  /** Null where nothing that the user may read settles it. */
  readonly alive: boolean | null;
  /** What that rests on, as a clause. */
  readonly evidence: string;
}

export interface Signs {
  readonly by: Coverage['by'];
  /** These three are the home's. */
  readonly config: Lookup;
  readonly deployment: Lookup;
  readonly lease: Lookup;
}

/** A Lease's age is measured by this, since the user's own clock may be minutes off. */
export async function serverTime(client: Client): Promise<number> {
  const response = await client.open({ path: '/api' });
  response.resume();
  return Date.parse(response.headers.date ?? '') || Date.now();
}

export function lifeOf({ by, config, deployment, lease }: Signs, now: number): Life {
  const renewal = lease && lease !== 'forbidden' ? renewalOf(lease, now) : undefined;
  if (renewal?.alive) return renewal;
  if (deployment && deployment !== 'forbidden') return deploymentLife(deployed(deployment), lease, renewal);

  // A guard of one namespace may have left its Lease behind when it went down to one replica.
  if (renewal && (by !== 'own' || !deployment)) return renewal;
  if (deployment ?? lease) return { alive: null, evidence: 'you may not read its Deployment or its Lease' };
  // Without a configuration in the cluster, it may be a process that runs elsewhere.
  return { alive: found(config) ? false : null, evidence: 'it has no Deployment and no Lease' };
}

function deploymentLife(deployment: Deployed, lease: Lookup, renewal: Life | undefined): Life {
  const { replicas, readyReplicas, leaderElect, dryRun } = deployment;
  if (replicas === 0) return { alive: false, evidence: 'its Deployment is scaled to 0' };
  if (readyReplicas === 0) return { alive: false, evidence: 'its Deployment has no ready pod' };
  // A ready pod that does not lead sends no patch.
  if (leaderElect && !dryRun && lease !== 'forbidden')
    return renewal ?? { alive: false, evidence: 'no pod has taken its Lease' };
  return { alive: true, evidence: 'its Deployment has a ready pod' };
}

function renewalOf(lease: KubeObject, now: number): Life {
  const { holderIdentity, leaseDurationSeconds = 0 } = (lease.spec ?? {}) as V1LeaseSpec;
  const renewed = Date.parse(textAt(lease, ['spec', 'renewTime']) ?? '');
  if (!holderIdentity || !renewed) return { alive: false, evidence: 'nobody holds its Lease' };
  return {
    alive: now - renewed <= leaseDurationSeconds * SECOND,
    evidence: `${holderIdentity} last renewed its Lease at ${isoSeconds(renewed)}`,
  };
}
