import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { checkPattern } from '../../src/objects/patterns.ts';
import { verdictOf } from './subjects.ts';

const { catalogue: CATALOGUE, catalogueEntry } = BUILT_IN_TOOLS;

// The catalogue may grow. A key must never move to a milder class.
const KEYS = {
  protected: `kubernetes.io/change-cause kubectl.kubernetes.io/restartedAt service.beta.kubernetes.io/x k8s.io/x
    autoscaling.k8s.io/x deprecated.daemonset.template.generation meta.helm.sh/release-name helm.sh/hook
    checksum/config argocd.argoproj.io/tracking-id rollout.argoproj.io/revision kustomize.toolkit.fluxcd.io/ssa
    helm.toolkit.fluxcd.io/driftDetection reconcile.fluxcd.io/requestedAt configmanagement.gke.io/managed
    configsync.gke.io/manager objectset.rio.cattle.io/id kapp.k14s.io/identity openshift.io/scc
    service.alpha.openshift.io/x service.beta.openshift.io/x loadbalancer.openstack.org/x
    load-balancer.hetzner.cloud/name kubernetes.digitalocean.com/load-balancer-id strimzi.io/generation
    percona.com/ssl-hash rabbitmq.com/createdAt kopf.zalando.org/last-handled-configuration
    banzaicloud.com/last-applied redpanda.com/last-applied prometheus-operator-input-hash
    redis.opstreelabs.in redis.opstreelabs.instance storageCapacity annotation-guard/ignored-keys Kubernetes.IO/x`,
  'load-bearing': `downscaler/original-replicas reloader.stakater.com/auto secret.reloader.stakater.com/reload
    wave.pusher.com/config-hash keel.sh/policy example.com/restartedAt cattle.io/timestamp
    autoscaling.keda.sh/paused cloud.google.com/neg controller.autoneg.dev/neg metallb.io/address-pool
    metallb.io/loadBalancerIPs metallb.universe.tf/address-pool metallb.universe.tf/loadBalancerIPs
    instrumentation.opentelemetry.io/inject-java sidecar.opentelemetry.io/inject cloudwatch.aws.amazon.com/x
    dynatrace.com/inject oneagent.dynatrace.com/inject ad.datadoghq.com/main.logs
    haproxy.router.openshift.io/ip_whitelist eks.amazonaws.com/role-arn vault.hashicorp.com/role velero.io/x
    backup.velero.io/backup-volumes resize.topolvm.io/threshold kappnav.app.auto-create
    kappnav.app.auto-create.kinds kappnav.subkind kappnav.component.namespaces kappnav.application.hidden
    kappnav.actions.on.conflict replicator.v1.mittwald.de/replicate-from goldilocks.fairwinds.com/enabled
    image.openshift.io/triggers sidecar.istio.io/inject linkerd.io/inject prometheus.io/scrape
    cert-manager.io/issuer crossplane.io/external-name kyverno.io/verify-images
    kyverno.io/verify-images-scoped kyverno.io/image-verification-outcomes`,
  informational: `kappnav.status.value kappnav.status.flyover kappnav.status.flyover.nls
    field.cattle.io/publicEndpoints metallb.io/ip-allocated-from-pool metallb.universe.tf/ip-allocated-from-pool
    autopilot.gke.io/resource-adjustment gatekeeper.sh/mutation-id gatekeeper.sh/mutations
    policies.kyverno.io/last-applied-patches fluxcd.io/sync-checksum`,
};

test.for(Object.entries(KEYS))('the %s keys keep their class', ([keyClass, keys]) => {
  expect(keys.split(/\s+/).filter((key) => catalogueEntry(key)?.class !== keyClass)).toEqual([]);
});

test.for([
  'notkubernetes.io/x',
  'kubernetes.io.example.com/x',
  'example.com/kubernetes.io',
  'notvelero.io/x',
  'field.cattle.io/description',
])('%s only resembles a known key', (key) => expect(catalogueEntry(key)).toBeUndefined());

test('every entry names its tool and what a removal does, in patterns that a configuration would accept', () => {
  for (const { tool, removal, keys = [], domains = [] } of CATALOGUE) {
    expect([tool, removal]).not.toContain('');
    expect(keys.length + domains.length).toBeGreaterThan(0);
    for (const key of keys) expect(() => checkPattern(key, 'key')).not.toThrow();
  }
});

test('stricter classes come first, since the first match wins', () => {
  const ranks = CATALOGUE.map((entry) => Object.keys(KEYS).indexOf(entry.class));
  expect(ranks).toEqual(ranks.toSorted());
});

test.for(['verify-images', 'verify-images-scoped', 'image-verification-outcomes'])(
  "a wildcard rule leaves Kyverno's record %s",
  (name) => {
    const config = { rules: [{ keys: ['kyverno.io/*'] }] };
    expect(verdictOf(`kyverno.io/${name}`, 'kyverno', config)).toBe('load-bearing none');
    expect(verdictOf('kyverno.io/other', 'kyverno', config)).toBe('polluted remove');
  },
);
