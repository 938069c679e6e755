/** What the name of a field manager says, whichever tools are known. */

// Some distributions build the control plane into one binary, which then names the manager.
const KUBERNETES_MANAGERS =
  /^(kube-(controller-manager|scheduler|apiserver)|kubelet|kubelite|k3s|hyperkube|microshift)$/;

export function isKubernetes(manager: string): boolean {
  return KUBERNETES_MANAGERS.test(manager);
}

/** What a scaffold or a client library calls any program, so that an operator and a third party can share it. */
export function isGeneric(manager: string): boolean {
  return /^(manager|controller|operator|main|Go-http-client|OpenAPI-Generator|fabric8.*|kopf)$/.test(manager);
}
