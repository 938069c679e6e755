scan:
  exit: 1
  risks: []
  unknown:
    - kind: Deployment
      namespace: shop
      name: db
      key: kappnav.status.value
      field: annotations
      owner: operator
  findings:
    - kind: Deployment
      namespace: shop
      name: db
      key: kappnav.status.value
      location: metadata
      writers:
        - controller
      tool: kAppNav
      time: 2026-12-26T08:48:28Z
      owner: operator
      verdict: polluted
      action: remove
      reason: Rule "kappnav" matches, and no Application selects this object.
      rule: kappnav
      reaction: operator may or may not take the key out.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # If nothing needs the key, stop the write at admission with the guard's webhook. An in-house operator can also skip the keys in annotation-guard/ignored-keys.
  notes:
    - The input holds no Application, so no object counts as a member of one. Save "applications.app.k8s.io" too.
