scan:
  exit: 0
  risks:
    - kind: CustomResourceDefinition
      namespace: ""
      name: probes.monitoring.coreos.com
      key: operator.prometheus.io/version
      field: annotations
      effect: conflict
      basis: known
      writers:
        - kubectl
        - helm-controller
      tool: kubectl
      owner: Flux's helm-controller
      reason: '"kubectl" and Flux ("helm-controller") both hold this key. A server-side apply that changes its value fails with a conflict, unless it is forced.'
      remedy: '# Declare the key in one place: take it out of what one of "kubectl" and Flux ("helm-controller") writes. --force-conflicts gets one apply through, but only until the other writes again.'
  unknown: []
  findings:
    - kind: CustomResourceDefinition
      namespace: ""
      name: probes.monitoring.coreos.com
      key: operator.prometheus.io/version
      location: metadata
      writers:
        - kubectl
        - helm-controller
      tool: kubectl
      time: 2026-12-26T08:42:52Z
      owner: flux-helm
      verdict: declared
      action: none
      reason: It is in the object's manifest, so a removal would only create drift.
      remedy: '# Declare the key in one place: take it out of what one of "kubectl" and Flux ("helm-controller") writes. --force-conflicts gets one apply through, but only until the other writes again.'
  notes: []
