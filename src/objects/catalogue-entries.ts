/** Known annotation keys. The classes are model-labelled, from each tool's source, docs and bug reports. */

export interface CatalogueEntry {
  readonly class: 'protected' | 'load-bearing' | 'informational';
  readonly tool: string;
  /** What removing such a key does. */
  readonly removal: string;
  readonly keys?: readonly string[];
  /** Each covers its subdomains. */
  readonly domains?: readonly string[];
}

type Row = readonly [tool: string, removal: string, keys: string, domains?: string];

function entries(keyClass: CatalogueEntry['class'], rows: readonly Row[]): CatalogueEntry[] {
  return rows.map(([tool, removal, keys, domains]) => ({
    class: keyClass,
    tool,
    removal,
    keys: keys.match(/\S+/g) ?? [],
    domains: domains?.split(' '),
  }));
}

// prettier-ignore
const PROTECTED = entries('protected', [
  ['annotation-guard', 'owners stop ignoring the listed keys', 'annotation-guard/*'],
  ['Kubernetes', 'apply, rollouts, volumes or load balancers break', 'deprecated.daemonset.template.generation', 'kubernetes.io k8s.io'],
  ['Helm', 'the next upgrade refuses the object, or pods roll', 'meta.helm.sh/* helm.sh/* checksum/*'],
  ['Argo', 'the object is no longer tracked, or a rollout loops', 'argocd.argoproj.io/* rollout.argoproj.io/*'],
  ['Flux', 'pruning and reconciling change', '{kustomize,helm}.toolkit.fluxcd.io/* reconcile.fluxcd.io/*'],
  ['Config Sync', 'the object is no longer managed', '{configmanagement,configsync}.gke.io/*'],
  ['Fleet', 'the object is no longer tracked', 'objectset.rio.cattle.io/*'],
  ['kapp', 'the next deploy cannot tell what changed', 'kapp.k14s.io/*'],
  ['OpenShift', 'certificates and pull secrets are made again', 'openshift.io/* service.{alpha,beta}.openshift.io/*'],
  ['a cloud load balancer', 'the load balancer is changed or replaced', 'loadbalancer.openstack.org/* load-balancer.hetzner.cloud/* kubernetes.digitalocean.com/*'],
  ['Strimzi', 'brokers roll', 'strimzi.io/*'],
  ["Zalando's Postgres operator", 'a pending restart is forgotten', 'zalando-postgres-operator-rolling-update-required'],
  ["Zalando's Postgres operator", 'another operator takes charge', 'acid.zalan.do/*'],
  ['Percona', 'the operator updates the object', 'percona.com/*'],
  ['RabbitMQ', 'the operator repeats or skips a step', 'rabbitmq.com/*'],
  ['kopf', 'handlers run again', 'kopf.zalando.org/*'],
  ['an operator that diffs against its last write', 'the operator updates the object', '{banzaicloud,redpanda}.com/last-applied pingcap.com/last-applied-configuration'],
  ['prometheus-operator', 'the operator updates the object', 'prometheus-operator-input-hash'],
  ['redis-operator', 'the operator loses track of its object or of a resize', 'redis.opstreelabs.* storageCapacity'],
  ['CockroachDB', 'the operator updates the object', 'crdb.io/*'],
  ['TiDB', 'the operator repeats or skips a step', 'tidb.pingcap.com/*'],
  ['Scylla', 'the operator updates the object', 'scylla-operator.scylladb.com/*'],
  ['cass-operator', 'the operator updates the object', 'cassandra.datastax.com/*'],
  ["Oracle's MySQL operator", 'the operator loses track of the cluster', 'mysql.oracle.com/*'],
  ['SeaweedFS', 'the operator updates the object', 'seaweedfs.com/*'],
  ['Typesense', 'the operator restarts the pods', 'ts.opentelekomcloud.com/*'],
  ['Java Operator SDK', 'the operator loses track of its object', 'javaoperatorsdk.io/*'],
  ['actions-runner-controller', 'runners or listeners are made again', 'actions.github.com/* actions-runner/*'],
  ['OLM', 'the operator is installed again', 'olm.*', 'operatorframework.io'],
  ['vcluster', 'the copy loses its tie to the virtual object', 'vcluster.loft.sh/*'],
  ['a pod network', "the record of the pod's address is lost", 'k8s.ovn.org/* cni.projectcalico.org/* vpc.amazonaws.com/*'],
]);

// prettier-ignore
const LOAD_BEARING = entries('load-bearing', [
  ['kube-downscaler', 'the workload never scales back up', 'downscaler/*'],
  ['vcluster', 'resuming skips the workload, or brings back one replica', 'loft.sh/paused* loft.sh/restoring'],
  ['OpenShift idling', 'traffic no longer wakes the workload', 'idling.alpha.openshift.io/*'],
  ["Grafana's rollout-operator", 'zones scale down too close together, or a paused rollout resumes', 'grafana.com/{last-downscale,prepare-downscale-*,rollout-*} rollout-max-unavailable'],
  ['1Password', 'secrets stop syncing', 'operator.1password.io/*'],
  ['Doppler', 'secrets stop syncing, or pods roll at each sync', 'secrets.doppler.com/*'],
  ['Infisical', 'secrets stop syncing, or pods roll at each sync', 'secrets.infisical.com/*'],
  ['Vault Secrets Operator', 'secrets stop syncing, or pods roll', 'vso.secrets.hashicorp.com/*'],
  ['Reloader', 'reloads stop or repeat', '', 'reloader.stakater.com'],
  ['Wave', 'reloads stop or repeat', 'wave.pusher.com/*'],
  ['Keel', 'updates stop or repeat', 'keel.sh/*'],
  ['a restart stamp', 'a restart is cancelled or doubled', '*/restartedAt cattle.io/timestamp'],
  ['KEDA', 'paused scaling resumes', 'autoscaling.keda.sh/*'],
  ['GKE', 'backends drop, or an internal load balancer turns public', 'networking.gke.io/* controller.autoneg.dev/*', 'cloud.google.com'],
  ['MetalLB', 'the address changes', '{metallb.universe.tf,metallb.io}/{address-pool,loadBalancerIPs,allow-shared-ip}'],
  ['OpenTelemetry', 'telemetry stops, or an opt-out is lost', '{instrumentation,sidecar}.opentelemetry.io/*'],
  ['CloudWatch', 'telemetry stops, or an opt-out is lost', 'cloudwatch.aws.amazon.com/*'],
  ['Dynatrace', 'telemetry stops, or an opt-out is lost', '', 'dynatrace.com'],
  ['Datadog', 'checks and log collection stop', '', 'datadoghq.com'],
  ['the OpenShift router', 'an IP allowlist is lost', 'haproxy.router.openshift.io/*'],
  ['EKS', 'cloud credentials are lost', 'eks.amazonaws.com/*'],
  ['Workload Identity', 'cloud credentials are lost', 'iam.gke.io/* azure.workload.identity/*'],
  ['Vault', 'secrets are no longer injected', 'vault.hashicorp.com/*'],
  ['Velero', 'backups change', '', 'velero.io'],
  ['pvc-autoresizer', 'volumes stop growing', 'resize.topolvm.io/*'],
  ['kAppNav', 'grouping and menus break', 'kappnav.app.auto-create* kappnav.{subkind,component.namespaces,application.hidden,actions.on.conflict}'],
  ['kubernetes-replicator', 'copies stop following their source', 'replicator.v1.mittwald.de/*'],
  ['Goldilocks', 'resource recommendations change', 'goldilocks.fairwinds.com/*'],
  ['OpenShift', 'image triggers stop, or networks or restores change', '', 'openshift.io'],
  ['Istio', 'the proxy is added or lost, or excluded ports are captured', '', 'istio.io'],
  ['Linkerd', 'the proxy is added or lost', '', 'linkerd.io'],
  ['Prometheus', 'scraping stops', 'prometheus.io/*'],
  ['cert-manager', 'certificates are no longer issued or injected', '', 'cert-manager.io'],
  ['Crossplane', 'the link to the cloud resource is lost', 'crossplane.io/*'],
  ['Karpenter', 'a pod or node may be evicted, or drift goes unseen', '', 'karpenter.sh'],
  ['Kueue', 'a pod group is miscounted or never admitted', 'kueue.x-k8s.io/*'],
  ['Argo', 'a Rollout loses its Services, or old ReplicaSets linger', 'scale-down-deadline', 'argoproj.io'],
  ['Calico', 'addresses change', '', 'projectcalico.org'],
  ['Cilium', 'addresses change, or a global Service or a policy is lost', 'io.cilium/* io.cilium.*', 'cilium.io'],
  ['AKS', "AKS rewrites the webhook's selector", 'admissions.enforcer/disabled'],
  ['Kyverno', 'the record of verified images is lost', 'kyverno.io/{verify-images,verify-images-scoped,image-verification-outcomes}'],
  ['Rancher', 'the namespace leaves its project', 'field.cattle.io/projectId'],
  ['Multus', 'extra networks are no longer attached', 'k8s.v1.cni.cncf.io/*'],
  ['Consul', 'the proxy is added or lost', 'consul.hashicorp.com/*'],
  ['Dapr', 'the sidecar is lost', 'dapr.io/*'],
  ['kube2iam', 'cloud credentials are lost', 'iam.amazonaws.com/*'],
  ['Kong', 'plugins, such as authentication, no longer apply', 'konghq.com/*'],
  ['Reflector', 'copies stop following their source', 'reflector.v1.k8s.emberstack.com/*'],
]);

// prettier-ignore
const INFORMATIONAL = entries('informational', [
  ['Rancher', 'it comes back at once', 'field.cattle.io/publicEndpoints'],
  ['MetalLB', 'it comes back at once', '{metallb.universe.tf,metallb.io}/ip-allocated-from-pool'],
  ['GKE Autopilot', 'admission puts it back on each write', 'autopilot.gke.io/{resource-adjustment,warden-version}'],
  ['Gatekeeper', 'admission puts it back on each write', 'gatekeeper.sh/{mutation-id,mutations}'],
  ['Kyverno', 'admission puts it back on each mutation', 'policies.kyverno.io/last-applied-patches'],
  ['Flux v1', 'nothing changes', 'fluxcd.io/sync-checksum'],
]);

const KAPPNAV_STATUS: CatalogueEntry = {
  class: 'informational',
  tool: 'kAppNav',
  removal: 'kAppNav before 0.8.0 puts it back in 2 s',
  keys: ['kappnav.status.{value,flyover,flyover.nls}'],
};

/** Strictest first: the first entry that matches a key wins. */
export const CATALOGUE: readonly CatalogueEntry[] = [
  ...PROTECTED,
  ...LOAD_BEARING,
  KAPPNAV_STATUS,
  ...INFORMATIONAL,
];
