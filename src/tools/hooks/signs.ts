/** What the names of a few tools' managers and keys tell the checks. */

/** KEDA scales to and from zero, and leaves the rest to an HPA. */
export function isAutoscaler(manager: string): boolean {
  return /keda|autoscal|downscaler|pykube/i.test(manager);
}

/** These stop at a conflict unless they are told to force. GitOps controllers and operators take the key. */
export function stopsAtConflict(manager: string): boolean {
  return /^(kubectl|helm|Terraform|pulumi-kubernetes.*)$/.test(manager);
}

/** These keys say what the object is, so no release changes them. */
export function isFixedKey(key: string): boolean {
  return /^(app|app\.kubernetes\.io\/(name|instance|component|part-of|managed-by)|meta\.helm\.sh\/.*)$/.test(
    key,
  );
}

/** Whether it keeps its manifest in kubectl's last-applied annotation. */
export function keepsLastApplied(manager: string): boolean {
  return manager.includes('crossplane');
}

export const SERVER_SIDE_FLAGS =
  "kubectl apply --server-side, or --enable-server-side-apply for Crossplane's provider-kubernetes";

/** In the name of a CRD's field, these mean the objects through which metrics are scraped. */
export const MONITORING = /\b(prometheus|monitor)\b/;
/** A deployer gives these a new value at each commit or sync, whatever that changed. */
export function changesWithEachSync(key: string): boolean {
  return /^(configmanagement\.gke\.io\/token|reconcile\.fluxcd\.io\/\w+At)$/.test(key);
}

/** A deployer's keys that operators also set by themselves: to keep it off their objects, or since they run Helm. */
export function isSetByOperators(key: string): boolean {
  return /helm\.sh\/|^argocd\.argoproj\.io\/\w+-options$|fluxcd\.io\/(reconcile|ssa|driftDetection)$/.test(
    key,
  );
}
