export const KAPPNAV = {
  'kappnav.status.value': 'Normal',
  'kappnav.status.flyover': 'Desired: 3, Available: 3',
  'kappnav.status.flyover.nls': '["status.flyover.deployment","3","3"]',
};

export function statefulSet(name, { labels, annotations, ownerReferences, templateAnnotations } = {}) {
  return {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name, labels, annotations, ownerReferences },
    spec: {
      serviceName: name,
      replicas: 1,
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name }, annotations: templateAnnotations },
        spec: { containers: [{ name: 'main', image: 'example.com/database:1' }] },
      },
    },
  };
}

export function application(name, matchLabels, kinds = ['StatefulSet']) {
  return {
    apiVersion: 'app.k8s.io/v1beta1',
    kind: 'Application',
    metadata: { name },
    spec: { selector: { matchLabels }, componentKinds: kinds.map((kind) => ({ group: 'apps', kind })) },
  };
}

/** A CRD that accepts any content. */
export function looseCrd(group, version, kind, plural = `${kind.toLowerCase()}s`) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${plural}.${group}`,
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
    },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  };
}

export const APPLICATION_CRD = looseCrd('app.k8s.io', 'v1beta1', 'Application');
