scan:
  exit: 0
  risks:
    - kind: Deployment
      namespace: operators
      name: widgets
      key: kubectl.kubernetes.io/restartedAt
      field: template.annotations
      effect: restart
      basis: known
      writers:
        - kubectl-rollout
      tool: kubectl rollout restart
      owner: Operator Lifecycle Manager (OLM)
      reason: kubectl rollout restart put this annotation in the pod template. Operator Lifecycle Manager (OLM) takes it out when it next updates the object, which rolls the pods again.
      remedy: |-
        # Next time, use the owner's own way to restart, or delete the pods one at a time.
        # Operator Lifecycle Manager (OLM) cannot be told to keep a key whose value changes. To restart the pods, change a pod annotation in the owner's own resource.
  unknown: []
  findings:
    - kind: Deployment
      namespace: operators
      name: widgets
      key: deployment.kubernetes.io/revision
      location: metadata
      writers:
        - kube-controller-manager
      tool: Kubernetes
      time: 2026-12-26T08:42:07Z
      owner: olm
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
    - kind: Deployment
      namespace: operators
      name: widgets
      key: kubectl.kubernetes.io/restartedAt
      location: template
      writers:
        - kubectl-rollout
      tool: kubectl rollout restart
      time: 2026-12-26T08:42:07Z
      owner: olm
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
      reaction: Operator Lifecycle Manager (OLM) keeps the key until its next update.
      remedy: |-
        # Next time, use the owner's own way to restart, or delete the pods one at a time.
        # Operator Lifecycle Manager (OLM) cannot be told to keep a key whose value changes. To restart the pods, change a pod annotation in the owner's own resource.
    - kind: Deployment
      namespace: operators
      name: widgets
      key: olm.operatorGroup
      location: template
      writers:
        - olm
      tool: Operator Lifecycle Manager (OLM)
      time: 2026-12-26T08:41:55Z
      owner: olm
      verdict: protected
      action: none
      reason: It belongs to Operator Lifecycle Manager (OLM), and no setting removes it.
    - kind: Deployment
      namespace: operators
      name: widgets
      key: olm.operatorNamespace
      location: template
      writers:
        - olm
      tool: Operator Lifecycle Manager (OLM)
      time: 2026-12-26T08:41:55Z
      owner: olm
      verdict: protected
      action: none
      reason: It belongs to Operator Lifecycle Manager (OLM), and no setting removes it.
  notes: []
watch:
  exit: 1
  risks:
    - kind: Deployment
      namespace: operators
      name: widgets
      key: kubectl.kubernetes.io/restartedAt
      field: template.annotations
      effect: restart
      basis: observed
      writers:
        - kubectl-rollout
      tool: kubectl rollout restart
      owner: Operator Lifecycle Manager (OLM)
      reason: "Each time kubectl rollout restart (\"kubectl-rollout\") writes this annotation, something removes it: 9 rollouts in 11 s. A removal leaves no name in managedFields; the likely remover is the object's owner, Operator Lifecycle Manager (OLM)."
      rounds: 4
      rollouts: 9
      recreations: 0
      seconds: 11
      remedy: |-
        # Next time, use the owner's own way to restart, or delete the pods one at a time.
        # Operator Lifecycle Manager (OLM) cannot be told to keep a key whose value changes. To restart the pods, change a pod annotation in the owner's own resource.
  notes: []
