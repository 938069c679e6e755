scan:
  exit: 0
  risks: []
  unknown: []
  findings:
    - kind: Deployment
      namespace: metrics
      name: scraper-edge
      key: deployment.kubernetes.io/revision
      location: metadata
      writers:
        - kube-controller-manager
      tool: Kubernetes
      time: 2026-12-26T08:42:18Z
      owner: victoriametrics
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
  notes: []
watch:
  exit: 1
  risks:
    - kind: Deployment
      namespace: metrics
      name: scraper-edge
      key: kubectl.kubernetes.io/restartedAt
      field: template.annotations
      effect: restart
      basis: observed
      writers:
        - kubectl-rollout
      tool: kubectl rollout restart
      owner: the VictoriaMetrics operator
      reason: "Each time kubectl rollout restart (\"kubectl-rollout\") writes this annotation, something removes it: 8 rollouts in 6 s. A removal leaves no name in managedFields; the likely remover is the object's owner, the VictoriaMetrics operator."
      rounds: 4
      rollouts: 8
      recreations: 0
      seconds: 6
      remedy: |-
        # Next time, use the owner's own way to restart, or delete the pods one at a time.
        # From 0.52.0 the VictoriaMetrics operator keeps added annotations. Upgrade it if it takes this one out.
  notes: []
