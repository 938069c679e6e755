scan:
  exit: 0
  risks:
    - kind: Deployment
      namespace: billing
      name: invoices
      key: reloader.stakater.com/last-reloaded-from
      field: template.annotations
      effect: restart
      basis: known
      writers:
        - Reloader
      tool: Reloader
      owner: Terraform
      reason: Reloader put this annotation in the pod template. Terraform takes it out when it next applies the object, which rolls the pods again.
      remedy: |-
        # Take Reloader's auto, reload and search annotations out of the place that declares them for this workload. Or, for all workloads, put reloader.stakater.com/ignore: "true" on the ConfigMap or Secret. A change then no longer restarts the pods.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["reloader.stakater.com/last-reloaded-from"],
        #   ]
        # }
  unknown: []
  findings:
    - kind: Deployment
      namespace: billing
      name: invoices
      key: deployment.kubernetes.io/revision
      location: metadata
      writers:
        - kube-controller-manager
      tool: Kubernetes
      time: 2026-12-26T08:41:53Z
      owner: terraform
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
    - kind: Deployment
      namespace: billing
      name: invoices
      key: reloader.stakater.com/auto
      location: metadata
      writers:
        - HashiCorp
      tool: Terraform
      time: 2026-12-26T08:41:52Z
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to Reloader. Without it, reloads stop or repeat.
    - kind: Deployment
      namespace: billing
      name: invoices
      key: reloader.stakater.com/last-reloaded-from
      location: template
      writers:
        - Reloader
      tool: Reloader
      time: 2026-12-26T08:41:53Z
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to Reloader. Without it, reloads stop or repeat.
      reaction: Terraform restarts the pods.
      remedy: |-
        # Take Reloader's auto, reload and search annotations out of the place that declares them for this workload. Or, for all workloads, put reloader.stakater.com/ignore: "true" on the ConfigMap or Secret. A change then no longer restarts the pods.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["reloader.stakater.com/last-reloaded-from"],
        #   ]
        # }
  notes: []
