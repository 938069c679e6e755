scan:
  exit: 0
  risks: []
  unknown: []
  findings:
    - kind: Deployment
      namespace: wiki
      name: wiki
      key: deployment.kubernetes.io/revision
      location: metadata
      writers:
        - kube-controller-manager
      tool: Kubernetes
      time: 2026-12-26T08:43:29Z
      owner: helm
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
    - kind: Deployment
      namespace: wiki
      name: wiki
      key: meta.helm.sh/release-name
      location: metadata
      writers:
        - helm
      tool: Helm
      time: 2026-12-26T08:43:29Z
      owner: helm
      verdict: protected
      action: none
      reason: It belongs to Helm, and no setting removes it.
    - kind: Deployment
      namespace: wiki
      name: wiki
      key: meta.helm.sh/release-namespace
      location: metadata
      writers:
        - helm
      tool: Helm
      time: 2026-12-26T08:43:29Z
      owner: helm
      verdict: protected
      action: none
      reason: It belongs to Helm, and no setting removes it.
    - kind: Deployment
      namespace: wiki
      name: wiki
      key: checksum/config
      location: template
      writers:
        - helm
      tool: Helm
      time: 2026-12-26T08:43:29Z
      owner: helm
      verdict: protected
      action: none
      reason: It belongs to Helm, and no setting removes it.
    - kind: Deployment
      namespace: wiki
      name: wiki
      key: kubectl.kubernetes.io/restartedAt
      location: template
      writers:
        - kubectl-rollout
      tool: kubectl rollout restart
      time: 2026-12-26T08:43:28Z
      owner: helm
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
      reaction: Helm keeps the key, unless what it deploys sets the key too. Then it may set the value back at its next apply.
  notes: []
