/** Operators of monitoring, delivery and other platform parts. The reactions were read in each project's source. */
import { valueAt } from '../../objects/objects.ts';
import { declareCommand, isDeclaredAt, owningTarget } from './kubectl.ts';
import { MANAGED_BY, owningResource, type Profile } from './owner.ts';
import { DROPS, KEEPS, STRIPS_FROM_TEMPLATE } from './reactions.ts';

const podMetadata = (label: boolean | undefined): string[] => [
  'spec',
  'podMetadata',
  label ? 'labels' : 'annotations',
];

export const platformOperators: readonly Profile[] = [
  {
    id: 'prometheus-operator',
    name: 'prometheus-operator',
    runWith: '0.93.0',
    marks: {
      references: ['monitoring.coreos.com'],
      annotations: ['prometheus-operator-input-hash'],
      managers: ['PrometheusOperator'],
    },
    managers: ['PrometheusOperator'],
    workloads: STRIPS_FROM_TEMPLATE,
    note: 'It keeps template annotations under `kubectl.kubernetes.io/`.',
    reads: owningResource,
    exception(_subject, key, [resource]) {
      if (key.location !== 'template') return undefined;
      if (!key.label && key.key.startsWith('kubectl.kubernetes.io/')) return 'keeps';
      return isDeclaredAt(resource, podMetadata(key.label), key) ? 'ignores' : undefined;
    },
    remedy({ subject, annotation }) {
      if (annotation.location !== 'template') return undefined;
      const [target, path] = [owningTarget(subject), podMetadata(annotation.label)];
      return {
        text: `If its value is fixed, declare the key under ${path.join('.')} of the owning resource. That may roll the pods once.`,
        does: 'declares',
        commands: target && declareCommand(target, path, subject, annotation),
      };
    },
  },
  {
    id: 'victoriametrics',
    name: 'the VictoriaMetrics operator',
    marks: {
      references: ['operator.victoriametrics.com'],
      labels: ['managed-by=vm-operator', `${MANAGED_BY}=vm-operator`],
    },
    workloads: { ...KEEPS, 'template.labels': 'drops' },
    note: 'One release before 0.52.0 strips template annotations at once.',
    remedy: ({ annotation }) =>
      annotation.location === 'template' && !annotation.label
        ? {
            text: 'From 0.52.0 the VictoriaMetrics operator keeps added annotations. Upgrade it if it takes this one out.',
          }
        : undefined,
  },
  {
    id: 'opentelemetry',
    name: 'the OpenTelemetry operator',
    marks: { references: ['opentelemetry.io'], labels: [`${MANAGED_BY}=opentelemetry-operator`] },
    workloads: KEEPS,
  },
  {
    id: 'grafana',
    name: 'the Grafana operator',
    marks: { references: ['grafana.integreatly.org'], labels: [`${MANAGED_BY}=grafana-operator`] },
    workloads: STRIPS_FROM_TEMPLATE,
  },
  {
    id: 'loki',
    name: 'the Loki operator',
    marks: { references: ['loki.grafana.com'] },
    workloads: STRIPS_FROM_TEMPLATE,
  },
  {
    id: 'keycloak',
    name: 'the Keycloak operator',
    marks: { references: ['k8s.keycloak.org'] },
    workloads: KEEPS,
  },
  {
    id: 'argocd-operator',
    name: 'argocd-operator',
    marks: { references: ['ArgoCD.argoproj.io'] },
    workloads: STRIPS_FROM_TEMPLATE,
    note: 'From 0.15 it keeps keys that contain `kubernetes.io`, `k8s.io` or `openshift.io`.',
    exception: (_subject, { key }) => (/(kubernetes|k8s|openshift)\.io/.test(key) ? 'keeps' : undefined),
  },
  {
    id: 'olm',
    name: 'Operator Lifecycle Manager (OLM)',
    marks: {
      references: ['ClusterServiceVersion.operators.coreos.com'],
      labels: ['olm.deployment-spec-hash'],
    },
    workloads: DROPS,
    remedy: ({ subject }) =>
      subject.type.kind === 'Deployment'
        ? {
            text: "If the key should stay, declare it in the Deployment's entry of the ClusterServiceVersion, or an annotation under spec.config.annotations of the Subscription.",
            does: 'declares',
          }
        : undefined,
  },
  {
    id: 'crossplane',
    name: "Crossplane's provider-kubernetes",
    marks: { managers: ['provider-kubernetes/*'] },
    workloads: KEEPS,
    kinds: { '*': KEEPS },
  },
  {
    id: 'karpenter',
    name: 'Karpenter',
    marks: { references: ['NodeClaim.karpenter.sh'] },
    workloads: {},
    kinds: { Node: { annotations: 'keeps' } },
  },
  {
    id: 'keda',
    name: 'KEDA',
    marks: { references: ['ScaledObject.keda.sh'] },
    workloads: {},
    kinds: { HorizontalPodAutoscaler: { annotations: 'strips', labels: 'drops' } },
    note: 'It only drops an annotation if the ScaledObject has annotations of its own, and before 2.13.0.',
    reads: owningResource,
    exception: (_subject, _key, [resource]) =>
      valueAt(resource, ['metadata', 'annotations']) ? 'drops' : undefined,
  },
  {
    id: 'knative',
    name: 'Knative Serving',
    marks: { references: ['Revision.serving.knative.dev'] },
    workloads: STRIPS_FROM_TEMPLATE,
    note: 'From 1.21 it keeps template keys. The label `serving.knative.dev/deployment-hash` shows 1.22 or later.',
    exception: ({ labels }) => ('serving.knative.dev/deployment-hash' in labels ? 'keeps' : undefined),
    remedy: ({ annotation }) =>
      annotation.location === 'template'
        ? {
            text: "Upgrade Knative Serving to 1.21 or later, which keeps the key, or declare it in the Knative Service's template.",
          }
        : undefined,
  },
  {
    id: 'devworkspace',
    name: 'the DevWorkspace operator',
    marks: { references: ['workspace.devfile.io'], labels: ['controller.devfile.io/devworkspace_id'] },
    workloads: { ...STRIPS_FROM_TEMPLATE, annotations: 'drops' },
  },
  {
    id: 'che',
    name: 'the Eclipse Che operator',
    marks: { references: ['org.eclipse.che'] },
    workloads: { ...STRIPS_FROM_TEMPLATE, annotations: 'drops' },
    kinds: {
      Ingress: { annotations: 'drops', labels: 'recreates' },
      Route: { annotations: 'drops', labels: 'recreates' },
    },
  },
  {
    id: 'actions-runner-controller',
    name: 'actions-runner-controller',
    marks: { references: ['actions.github.com'], labels: ['actions.github.com/scale-set-name'] },
    identifies: ({ type }) =>
      (type.kind === 'AutoscalingListener' && type.group === 'actions.github.com') || undefined,
    workloads: {},
    kinds: { AutoscalingListener: { annotations: 'recreates' }, '*': KEEPS },
    note: 'It recreates a listener only after 0.14.2.',
  },
  // Last, since operators above use this library too.
  {
    id: 'objectmatcher',
    name: 'an operator built on k8s-objectmatcher',
    marks: { annotations: ['banzaicloud.com/last-applied'] },
    workloads: DROPS,
    kinds: { '*': DROPS },
  },
];
