/** The values by which a tool is recognised, or its settings are read. A recording hashes all others. */

export const READABLE_LABELS = [
  '{app,application,managed-by}',
  'app.kubernetes.io/{name,instance,component,part-of,managed-by}',
  'argocd.argoproj.io/instance',
  '{kustomize,helm}.toolkit.fluxcd.io/{name,namespace}',
  'kustomize.toolkit.fluxcd.io/{ssa,reconcile}',
  'strimzi.io/{cluster,kind,pool-name}',
];

export const READABLE_ANNOTATIONS = [
  'argocd.argoproj.io/{tracking-id,compare-options,sync-options}',
  'kustomize.toolkit.fluxcd.io/{ssa,reconcile}',
];

/** Fields of an operator's or a deployer's resource. `#` is an item of a list. */
export const READABLE_SETTINGS = [
  'spec.{ignoreAnnotations,ignoreLabels,ignoreAnnotationsFromExternalMutations}.#',
  'spec.ignoreDifferences.#.{group,kind,namespace}',
  'spec.ignoreDifferences.#.{jsonPointers,jqPathExpressions,managedFieldsManagers}.#',
  'spec.syncPolicy.syncOptions.#',
  'spec.crVersion',
  'status.operatorLastSuccessfulVersion',
  'configuration.kubernetes.ignored_annotations.#',
  'configuration.kubernetes.watched_namespace',
  'data.{ignored_annotations,watched_namespace}',
];
