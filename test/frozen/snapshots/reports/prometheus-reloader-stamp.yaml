scan:
  exit: 0
  risks:
    - kind: StatefulSet
      namespace: monitoring
      name: prometheus-main
      key: reloader.stakater.com/last-reloaded-from
      field: template.annotations
      effect: restart
      basis: known
      writers:
        - Reloader
      tool: Reloader
      owner: prometheus-operator
      reason: Reloader put this annotation in the pod template. prometheus-operator takes it out at its next sync, which rolls the pods again.
      remedy: |-
        # Take Reloader's auto, reload and search annotations out of the place that declares them for this workload. Or, for all workloads, put reloader.stakater.com/ignore: "true" on the ConfigMap or Secret. A change then no longer restarts the pods.
        # prometheus-operator cannot be told to keep a key whose value changes. To restart the pods, change a pod annotation in the owner's own resource.
  unknown: []
  findings:
    - kind: Prometheus
      namespace: monitoring
      name: main
      key: secret.reloader.stakater.com/reload
      location: metadata
      writers:
        - kubectl-create
      tool: kubectl
      time: 2026-12-26T08:42:20Z
      verdict: load-bearing
      action: none
      reason: It belongs to Reloader. Without it, reloads stop or repeat.
    - kind: StatefulSet
      namespace: monitoring
      name: prometheus-main
      key: prometheus-operator-input-hash
      location: metadata
      writers:
        - PrometheusOperator
      tool: prometheus-operator
      time: 2026-12-26T08:42:20Z
      owner: prometheus-operator
      verdict: protected
      action: none
      reason: It belongs to prometheus-operator, and no setting removes it.
    - kind: StatefulSet
      namespace: monitoring
      name: prometheus-main
      key: secret.reloader.stakater.com/reload
      location: metadata
      writers:
        - PrometheusOperator
      tool: prometheus-operator
      time: 2026-12-26T08:42:20Z
      owner: prometheus-operator
      verdict: load-bearing
      action: none
      reason: It belongs to Reloader. Without it, reloads stop or repeat.
      copiedFrom: Prometheus/main
    - kind: StatefulSet
      namespace: monitoring
      name: prometheus-main
      key: kubectl.kubernetes.io/default-container
      location: template
      writers:
        - PrometheusOperator
      tool: prometheus-operator
      time: 2026-12-26T08:42:20Z
      owner: prometheus-operator
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
    - kind: StatefulSet
      namespace: monitoring
      name: prometheus-main
      key: reloader.stakater.com/last-reloaded-from
      location: template
      writers:
        - Reloader
      tool: Reloader
      time: 2026-12-26T08:42:21Z
      owner: prometheus-operator
      verdict: load-bearing
      action: none
      reason: It belongs to Reloader. Without it, reloads stop or repeat.
      reaction: prometheus-operator restarts the pods.
      remedy: |-
        # Take Reloader's auto, reload and search annotations out of the place that declares them for this workload. Or, for all workloads, put reloader.stakater.com/ignore: "true" on the ConfigMap or Secret. A change then no longer restarts the pods.
        # prometheus-operator cannot be told to keep a key whose value changes. To restart the pods, change a pod annotation in the owner's own resource.
  notes: []
