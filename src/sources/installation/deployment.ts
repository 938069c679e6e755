/** What a guard's Deployment and Lease say about it. */
import { parseArgs } from 'node:util';
import type { V1Deployment, V1LeaseSpec } from '@kubernetes/client-node';
import { attempt } from 'es-toolkit';
import { Forbidden } from '../../kube/errors.ts';
import { textAt, type KubeObject } from '../../objects/objects.ts';
import { parseSelector, type Selector } from '../../objects/selector.ts';
import { isoSeconds, SECOND } from '../../time.ts';
import { found, type Lookup } from '../reader.ts';

export interface Deployed {
  /** Whether it has `--namespaces` or `--namespace-selector`. Otherwise it guards its own namespace. */
  readonly shared: boolean;
  readonly names: ReadonlySet<string>;
  readonly selector?: Selector;
  readonly selectorText?: string;
  readonly leaderElect: boolean;
  readonly dryRun: boolean;
  readonly replicas: number;
  readonly readyReplicas: number;
}

const FLAGS = {
  namespaces: { type: 'string', multiple: true },
  'namespace-selector': { type: 'string' },
} as const;

export function deployed(deployment: KubeObject): Deployed {
  const { spec, status } = deployment as V1Deployment;
  const commandLines = (spec?.template.spec?.containers ?? []).map(({ command = [], args = [] }) => [
    ...command,
    ...args,
  ]);
  const args = commandLines.find((words) => words.includes('run')) ?? commandLines[0] ?? [];
  const { values } = parseArgs({ args, options: FLAGS, strict: false });
  const { namespaces = [], 'namespace-selector': text } = values;
  // A guard does not start with an invalid selector, so that selects nothing.
  const [, selector] = attempt(() => (typeof text === 'string' ? parseSelector(text) : undefined));
  return {
    shared: namespaces.length > 0 || text !== undefined,
    names: new Set(namespaces.flatMap((list) => String(list).split(/[\s,]+/)).filter(Boolean)),
    selector: selector ?? undefined,
    selectorText: typeof text === 'string' ? text : undefined,
    leaderElect: 'leader-elect' in values,
    dryRun: 'dry-run' in values,
    replicas: spec?.replicas ?? 1,
    readyReplicas: status?.readyReplicas ?? 0,
  };
}

export interface Life {
  /** Null where nothing that the user may read settles it. */
  readonly alive: boolean | null;
  /** What that rests on, as a clause. */
  readonly evidence: string;
  /** It has no Deployment. */
  readonly mayBeUninstalled?: boolean;
}

/** The objects are those of the guard's home. */
export interface Signs extends Record<'config' | 'deployment' | 'lease', Lookup> {
  readonly guardsOne: boolean;
}

export function lifeOf({ guardsOne, config, deployment, lease }: Signs, now: number): Life {
  const [readableDeployment, readableLease] = [found(deployment), found(lease)];
  const renewal = readableLease && renewalOf(readableLease, now);
  if (renewal?.alive) return renewal;
  if (readableDeployment) return deploymentLife(readableDeployment, lease, renewal);

  // A guard of one namespace may have left its Lease behind when it went down to one replica.
  if (renewal && (!guardsOne || !deployment)) return { ...renewal, mayBeUninstalled: !deployment };
  if (deployment ?? lease) return { alive: null, evidence: 'you may not read its Deployment or its Lease' };
  // Without a configuration in the cluster, it may be a process that runs elsewhere.
  return {
    alive: found(config) ? false : null,
    evidence: 'it has no Deployment and no Lease',
    mayBeUninstalled: true,
  };
}

function deploymentLife(deployment: KubeObject, lease: Lookup, renewal: Life | undefined): Life {
  const { replicas, readyReplicas, leaderElect, dryRun } = deployed(deployment);
  if (replicas === 0) return { alive: false, evidence: 'its Deployment is scaled to 0' };
  if (readyReplicas === 0) return { alive: false, evidence: 'its Deployment has no ready pod' };
  // A ready pod that does not lead sends no patch.
  if (leaderElect && !dryRun && !(lease instanceof Forbidden))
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
