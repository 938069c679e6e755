scan:
  exit: 1
  risks: []
  unknown:
    - kind: StatefulSet
      namespace: vendor-wildcard
      name: db
      key: kappnav.status.value
      field: annotations
      owner: operator
    - kind: StatefulSet
      namespace: vendor-wildcard
      name: db
      key: kappnav.subkind
      field: annotations
      owner: operator
  findings:
    - kind: StatefulSet
      namespace: vendor-wildcard
      name: db
      key: kappnav.status.value
      location: metadata
      writers:
        - controller
      tool: kAppNav
      time: 2026-12-25T14:57:16Z
      owner: operator
      verdict: polluted
      action: remove
      reason: Rule "broad" matches.
      rule: broad
      line: 2
      reaction: operator may or may not take the key out.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # If nothing needs the key, stop the write at admission with the guard's webhook. An in-house operator can also skip the keys in annotation-guard/ignored-keys.
    - kind: StatefulSet
      namespace: vendor-wildcard
      name: db
      key: kappnav.subkind
      location: metadata
      writers:
        - kubectl-annotate
      tool: kubectl
      time: 2026-12-25T14:57:16Z
      owner: operator
      verdict: load-bearing
      action: none
      reason: It belongs to kAppNav. Without it, grouping and menus break.
      reaction: operator may or may not take the key out.
  notes: []
