/** What the name of a field manager says. Names are self-declared, so only distinctive ones are here. */

// What these apply comes from a manifest, even where it is one annotation on someone else's object.
export const DEPLOYER_MANAGERS =
  /^(argocd(-.*)?|(kustomize|helm)-controller|flux-client-side-apply|helm|fleet-?agent|kapp|tanka|Terraform|pulumi-kubernetes.*|configsync\.gke\.io)$/;

// Some distributions build the control plane into one binary, which then names the manager.
const KUBERNETES_MANAGERS =
  /^(kube-(controller-manager|scheduler|apiserver)|kubelet|kubelite|k3s|hyperkube|microshift)$/;

export function isDeployer(manager: string): boolean {
  return DEPLOYER_MANAGERS.test(manager);
}

export function isKubernetes(manager: string): boolean {
  return KUBERNETES_MANAGERS.test(manager);
}

/** What a scaffold or a client library calls any program, so that an operator and a third party can share it. */
export function isGeneric(manager: string): boolean {
  return /^(manager|controller|operator|main|Go-http-client|OpenAPI-Generator|fabric8.*|kopf)$/.test(manager);
}

/** A command line or a browser, and so most likely a person. */
export function isInteractive(manager: string): boolean {
  return /^(kubectl.*|oc|k9s|Mozilla|dashboard|argocd-server|flux-client-side-apply)$/.test(manager);
}
