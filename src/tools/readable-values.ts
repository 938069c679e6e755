/** The values by which a tool is recognised, or its settings are read. A recording hashes all others. */
import type { Tools } from './tools.ts';

/** As patterns. In `settings`, the fields of an owner's resource, `#` is an item of a list. */
type Readable = Record<'labels' | 'annotations' | 'settings', readonly string[]>;

const READ_IN_CODE: Readable = {
  labels: [
    'app',
    'app.kubernetes.io/{name,instance,component,part-of,managed-by}',
    'argocd.argoproj.io/instance',
    '{kustomize,helm}.toolkit.fluxcd.io/{name,namespace}',
    'kustomize.toolkit.fluxcd.io/{ssa,reconcile}',
    'strimzi.io/{cluster,kind,pool-name}',
  ],
  annotations: [
    'argocd.argoproj.io/{tracking-id,compare-options,sync-options}',
    'kustomize.toolkit.fluxcd.io/{ssa,reconcile}',
    'helm.toolkit.fluxcd.io/driftDetection',
  ],
  settings: [
    'spec.ignoreDifferences.#.{group,kind,namespace}',
    'spec.ignoreDifferences.#.{jsonPointers,jqPathExpressions,managedFieldsManagers}.#',
    'spec.syncPolicy.syncOptions.#',
    'spec.{ignore,driftDetection.ignore}.#.paths.#',
    'spec.driftDetection.mode',
    'spec.crVersion',
    'status.operatorLastSuccessfulVersion',
    'configuration.kubernetes.ignored_annotations.#',
    'configuration.kubernetes.watched_namespace',
    'data.{ignored_annotations,watched_namespace}',
  ],
};

export function readableValues({ entries }: Tools): Readable {
  const labels = entries
    .flatMap(({ owns, bareKeys, exceptions = [] }) => [owns, bareKeys, ...exceptions])
    .flatMap((marks) => marks?.labels ?? [])
    .flatMap((mark) => /^.*(?==)/.exec(mark) ?? []);
  const lists = entries
    .flatMap(({ fixes = [] }) => fixes)
    .flatMap(({ operation, path = '' }) =>
      operation === 'list' ? `${path}.#` : operation === 'comma-list' ? path : [],
    );
  return {
    ...READ_IN_CODE,
    labels: [...READ_IN_CODE.labels, ...labels],
    settings: [...READ_IN_CODE.settings, ...lists],
  };
}
