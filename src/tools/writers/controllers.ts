/** Controllers that keep notes or state on objects that they do not own. */
import type { Writer } from './writer.ts';

const AT_ONCE = { returns: 'at once', persistent: true } as const;

export const CONTROLLERS: readonly Writer[] = [
  {
    tool: 'kAppNav',
    keys: ['kappnav.status.*'],
    managers: ['controller'],
    writes: 'note',
    returns: 'in 2 s',
    persistent: true,
    optOut:
      'Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard\'s configuration.',
  },
  {
    tool: 'Rancher',
    keys: ['field.cattle.io/publicEndpoints'],
    managers: ['rancher', 'agent'],
    writes: 'note',
    ...AT_ONCE,
  },
  // Both keys tie a load balancer to its backends, so no opt-out is safe to advise.
  {
    tool: 'GKE',
    keys: ['cloud.google.com/neg-status'],
    injects: ['cloud.google.com/neg'],
    managers: ['glbc'],
    writes: 'state',
    ...AT_ONCE,
  },
  {
    tool: 'MetalLB',
    keys: ['{metallb.io,metallb.universe.tf}/ip-allocated-from-pool'],
    managers: ['controller'],
    writes: 'note',
    ...AT_ONCE,
  },
  {
    tool: 'kube-downscaler',
    keys: ['downscaler/original-replicas'],
    managers: ['pykube-ng'],
    writes: 'state',
    returns: 'at the next scale-down',
    optOut:
      'Once the workload is scaled up again, put downscaler/exclude: "true" on the namespace, or name the workload in --exclude-deployments.',
  },
  { tool: 'KEDA', keys: ['scaledobject.keda.sh/name'], managers: ['keda'], writes: 'state', ...AT_ONCE },
  {
    tool: 'Velero',
    keys: [
      'velero.io/{backup,restore}-name',
      'openshift.io/{backup,restore}-{server-version,registry-hostname}',
    ],
    managers: ['velero', 'velero-server'],
    writes: 'note',
    returns: 'at the next restore',
    optOut:
      'Leave the object out of the next restore, so that its owner creates it again. The label velero.io/exclude-from-backup: "true" keeps it out of backups.',
  },
  {
    tool: 'Reflector',
    keys: ['reflector.v1.k8s.emberstack.com/{reflected-version,reflected-at,auto-reflects}'],
    writes: 'state',
    returns: 'at the next sync',
    persistent: true,
    optOut:
      "If the copy need not follow its source, take reflector.v1.k8s.emberstack.com/reflects off it, or narrow the source's reflection-auto-namespaces.",
  },
  {
    tool: 'kubernetes-replicator',
    keys: ['replicator.v1.mittwald.de/replicated-{at,from-version,keys}'],
    writes: 'state',
    returns: 'at the next sync',
    persistent: true,
    optOut:
      "If the copy need not follow its source, take replicator.v1.mittwald.de/replicate-from off it, or narrow the source's replicate-to.",
  },
  { tool: 'vcluster', keys: ['vcluster.loft.sh/{object,managed}-*'], writes: 'state', ...AT_ONCE },
  {
    tool: 'vcluster',
    keys: ['loft.sh/paused*'],
    writes: 'state',
    returns: 'at the next pause',
    optOut: 'Resume the virtual cluster.',
  },
  {
    tool: 'Fleet',
    keys: ['objectset.rio.cattle.io/{id,hash}'],
    managers: ['fleetagent'],
    writes: 'state',
    returns: 'at the next deploy',
  },
  {
    tool: 'OpenShift',
    keys: ['openshift.io/internal-registry-pull-secret-ref'],
    writes: 'state',
    returns: 'at once, with a new Secret each time',
    persistent: true,
  },
  // Its opt-out would end safe scale-downs.
  {
    tool: "Grafana's rollout-operator",
    keys: ['grafana.com/last-downscale'],
    writes: 'state',
    returns: 'at the next scale-down',
  },
];
