scan:
  exit: 0
  risks:
    - kind: Route
      namespace: istio-system
      name: shopfront-public-3f9a
      key: argocd.argoproj.io/instance
      field: labels
      effect: recreate
      basis: inferred
      writers:
        - pilot-discovery
      owner: Argo CD
      reason: The field manager "pilot-discovery" put Argo CD's tracking label on an object that has no manifest and no ownerReference. With label tracking, Argo CD prunes it, and it is made again.
      remedy: |-
        # Configure the field manager "pilot-discovery" not to copy this label to the objects that it makes.
        # Switch Argo CD to annotation tracking: application.resourceTrackingMethod in argocd-cm, the default from 3.0.
        # Add the options IgnoreExtraneous and Prune=false through the owner's template. On the object itself, the owner would undo them.
        # argocd.argoproj.io/compare-options: "IgnoreExtraneous"
        # argocd.argoproj.io/sync-options: "Prune=false"
  unknown: []
  findings:
    - kind: Gateway
      namespace: shopfront
      name: public
      key: kubectl.kubernetes.io/last-applied-configuration
      location: metadata
      writers:
        - argocd-controller
      tool: Argo CD
      time: 2026-12-26T08:42:57Z
      owner: argocd
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
    - kind: Route
      namespace: istio-system
      name: shopfront-public-3f9a
      key: maistra.io/original-host
      location: metadata
      writers:
        - pilot-discovery
      time: 2026-12-26T08:43:00Z
      owner: pilot-discovery
      verdict: owner
      action: none
      reason: The object's owner wrote it.
  notes: []
