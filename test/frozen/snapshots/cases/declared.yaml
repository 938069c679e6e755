scan:
  exit: 0
  risks: []
  unknown: []
  findings:
    - kind: StatefulSet
      namespace: declared
      name: db
      key: kappnav.status.value
      location: metadata
      writers:
        - argocd-controller
      tool: Argo CD
      time: 2026-12-25T14:57:16Z
      owner: argocd
      verdict: declared
      action: none
      reason: It is in the object's manifest, so a removal would only create drift.
  notes:
    - The input holds no Application, so no object counts as a member of one. Save "applications.app.k8s.io" too.
