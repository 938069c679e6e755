/** What the name of a field manager says, whichever tools are known. */

// Some distributions build the control plane into one binary, which then names the manager.
const KUBERNETES_MANAGERS =
  /^(kube-(controller-manager|scheduler|apiserver)|kubelet|kubelite|k3s|hyperkube|microshift)$/;

export const CLIENT_SIDE_APPLY = 'kubectl-client-side-apply';

export function isKubernetes(manager: string): boolean {
  return KUBERNETES_MANAGERS.test(manager);
}
