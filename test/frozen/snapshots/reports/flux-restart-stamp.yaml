scan:
  exit: 0
  risks:
    - kind: Deployment
      namespace: storefront
      name: web
      key: kubectl.kubernetes.io/restartedAt
      field: template.annotations
      effect: restart
      basis: known
      writers:
        - kubectl-rollout
      tool: kubectl rollout restart
      owner: Flux's kustomize-controller
      reason: kubectl rollout restart put this annotation in the pod template. Flux's kustomize-controller takes it out when it next applies the object, which rolls the pods again.
      remedy: |-
        # Next time, use the owner's own way to restart, or delete the pods one at a time.
        # Flux drops what kubectl adds. Put the key in Git, write it with --field-manager=flux-client-side-apply, or make Flux keep all such fields on this object with the annotation kustomize.toolkit.fluxcd.io/ssa: merge.
        annotation-guard fix -n storefront Deployment/web --key kubectl.kubernetes.io/restartedAt --field template.annotations
  unknown: []
  findings:
    - kind: Deployment
      namespace: storefront
      name: web
      key: deployment.kubernetes.io/revision
      location: metadata
      writers:
        - kube-controller-manager
      tool: Kubernetes
      time: 2026-12-26T08:41:46Z
      owner: flux-kustomize
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
    - kind: Deployment
      namespace: storefront
      name: web
      key: kubectl.kubernetes.io/restartedAt
      location: template
      writers:
        - kubectl-rollout
      tool: kubectl rollout restart
      time: 2026-12-26T08:41:46Z
      owner: flux-kustomize
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
      reaction: Flux's kustomize-controller restarts the pods.
      remedy: |-
        # Next time, use the owner's own way to restart, or delete the pods one at a time.
        # Flux drops what kubectl adds. Put the key in Git, write it with --field-manager=flux-client-side-apply, or make Flux keep all such fields on this object with the annotation kustomize.toolkit.fluxcd.io/ssa: merge.
        annotation-guard fix -n storefront Deployment/web --key kubectl.kubernetes.io/restartedAt --field template.annotations
    - kind: Deployment
      namespace: storefront
      name: api
      key: deployment.kubernetes.io/revision
      location: metadata
      writers:
        - kube-controller-manager
      tool: Kubernetes
      time: 2026-12-26T08:41:48Z
      owner: flux-kustomize
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
    - kind: Deployment
      namespace: storefront
      name: api
      key: kubectl.kubernetes.io/restartedAt
      location: template
      writers:
        - flux-client-side-apply
      tool: Flux
      time: 2026-12-26T08:41:48Z
      owner: flux-kustomize
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
      reaction: Flux's kustomize-controller keeps the key.
  notes: []
