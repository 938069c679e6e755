/** Admission webhooks. What they add has no field manager. */
import type { Writer } from './writer.ts';

const ON_NEW_PODS = { writes: 'state', returns: 'on each new pod' } as const;
const ON_EACH_WRITE = { returns: 'on each write', persistent: true } as const;

export const INJECTORS: readonly Writer[] = [
  {
    tool: 'CloudWatch',
    keys: ['cloudwatch.aws.amazon.com/{auto-annotate-*,restartedAt}'],
    companions: ['instrumentation.opentelemetry.io/inject-*'],
    managers: ['manager'],
    writes: 'note',
    ...ON_EACH_WRITE,
    optOut:
      "In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.",
  },
  {
    tool: 'OpenTelemetry',
    keys: ['sidecar.opentelemetry.io/injected'],
    ...ON_NEW_PODS,
    optOut: 'Declare sidecar.opentelemetry.io/inject: "false" for the pod template.',
  },
  {
    tool: 'Datadog',
    keys: ['internal.apm.datadoghq.com/*'],
    ...ON_NEW_PODS,
    optOut: 'Declare the label admission.datadoghq.com/enabled: "false" for the pod template.',
  },
  {
    tool: 'Dynatrace',
    keys: [
      '{dynakube,oneagent,metadata-enrichment}.dynatrace.com/{injected,reason}',
      'dynakube.internal.dynatrace.com/instance',
    ],
    ...ON_NEW_PODS,
    optOut: `Declare dynatrace.com/inject: "false" for the pod template, or narrow the DynaKube's namespaceSelector.`,
  },
  {
    tool: 'Istio',
    keys: ['sidecar.istio.io/status', 'ambient.istio.io/redirection'],
    ...ON_NEW_PODS,
    optOut:
      'To take the pods out of the mesh, declare the label sidecar.istio.io/inject: "false" for the pod template; in ambient mode, istio.io/dataplane-mode: none.',
  },
  {
    tool: 'Linkerd',
    keys: ['linkerd.io/{created-by,proxy-version,trust-root-sha256,control-plane-ns}'],
    ...ON_NEW_PODS,
    optOut: 'To take the pods out of the mesh, declare linkerd.io/inject: disabled for the pod template.',
  },
  // Its opt-out would cost the pod its credentials.
  { tool: 'EKS Pod Identity', keys: ['eks.amazonaws.com/pod-identity'], ...ON_NEW_PODS },
  {
    tool: 'Kyverno',
    keys: ['policies.kyverno.io/last-applied-patches'],
    writes: 'note',
    ...ON_EACH_WRITE,
    optOut:
      'Upgrade Kyverno to 1.11 or later, which no longer writes this key, or add the object to the "exclude" of the mutating rule.',
  },
  {
    tool: 'Kyverno',
    keys: ['kyverno.io/verify-images'],
    writes: 'state',
    ...ON_EACH_WRITE,
    refusesLoss: true,
    optOut:
      'Make the policy verify the images of Pods only, or exempt this object with a PolicyException. Leave the key in place.',
  },
  {
    tool: 'Gatekeeper',
    keys: ['gatekeeper.sh/{mutation-id,mutations}'],
    writes: 'note',
    ...ON_EACH_WRITE,
    optOut:
      "Run Gatekeeper without --mutation-annotations, or list the namespace under excludedNamespaces for the process mutation-webhook in Gatekeeper's Config.",
  },
  {
    tool: 'GKE Autopilot',
    keys: ['autopilot.gke.io/{resource-adjustment,warden-version}'],
    writes: 'note',
    ...ON_EACH_WRITE,
  },
  {
    tool: 'the AKS admissions enforcer',
    paths: /namespaceSelector/,
    managers: ['admissionsenforcer'],
    writes: 'state',
    returns: 'at once',
    persistent: true,
    optOut:
      'Declare admissions.enforcer/disabled: "true" on the webhook configuration, and exclude kube-system yourself.',
  },
];
