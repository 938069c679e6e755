scan:
  exit: 0
  risks: []
  unknown: []
  findings:
    - kind: ConfigMap
      namespace: common
      name: trust-source
      key: reflector.v1.k8s.emberstack.com/reflection-allowed
      location: metadata
      writers:
        - kubectl-create
      tool: kubectl
      time: 2026-12-26T08:42:32Z
      owner: kubectl-create
      verdict: load-bearing
      action: none
      reason: It belongs to Reflector. Without it, copies stop following their source.
    - kind: ConfigMap
      namespace: portal
      name: trust
      key: meta.helm.sh/release-name
      location: metadata
      writers:
        - helm
      tool: Helm
      time: 2026-12-26T08:42:40Z
      owner: helm
      verdict: protected
      action: none
      reason: It belongs to Helm, and no setting removes it.
    - kind: ConfigMap
      namespace: portal
      name: trust
      key: meta.helm.sh/release-namespace
      location: metadata
      writers:
        - helm
      tool: Helm
      time: 2026-12-26T08:42:40Z
      owner: helm
      verdict: protected
      action: none
      reason: It belongs to Helm, and no setting removes it.
    - kind: ConfigMap
      namespace: portal
      name: trust
      key: reflector.v1.k8s.emberstack.com/reflected-at
      location: metadata
      writers:
        - unknown
      tool: Reflector
      time: 2026-12-26T08:42:41Z
      owner: helm
      verdict: load-bearing
      action: none
      reason: It belongs to Reflector. Without it, copies stop following their source.
    - kind: ConfigMap
      namespace: portal
      name: trust
      key: reflector.v1.k8s.emberstack.com/reflected-version
      location: metadata
      writers:
        - unknown
      tool: Reflector
      time: 2026-12-26T08:42:41Z
      owner: helm
      verdict: load-bearing
      action: none
      reason: It belongs to Reflector. Without it, copies stop following their source.
    - kind: ConfigMap
      namespace: portal
      name: trust
      key: reflector.v1.k8s.emberstack.com/reflects
      location: metadata
      writers:
        - helm
      tool: Helm
      time: 2026-12-26T08:42:40Z
      owner: helm
      verdict: declared
      action: none
      reason: It is in the object's manifest, so a removal would only create drift.
  notes: []
watch:
  exit: 1
  risks:
    - kind: ConfigMap
      namespace: portal
      name: trust
      key: reflector.v1.k8s.emberstack.com/reflected-version
      field: annotations
      effect: fight
      basis: observed
      writers:
        - helm
        - unknown
      tool: Reflector
      owner: Helm
      reason: "Helm and Reflector (\"unknown\") keep overwriting each other's value of this annotation: 8 rounds in 8 s."
      rounds: 8
      rollouts: 0
      recreations: 0
      seconds: 8
      remedy: "# Declare the key in one place only, or give both sides the same value."
  notes: []
