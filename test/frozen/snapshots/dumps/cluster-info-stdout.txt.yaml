scan:
  exit: 1
  risks: []
  unknown: []
  findings:
    - kind: Deployment
      namespace: shop
      name: db
      key: kappnav.status.value
      location: metadata
      writers: []
      tool: kAppNav
      verdict: polluted
      action: remove
      reason: Rule "kappnav" matches, and no Application selects this object.
      rule: kappnav
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # If nothing needs the key, stop the write at admission with the guard's webhook. An in-house operator can also skip the keys in annotation-guard/ignored-keys.
  notes:
    - No managedFields on 1 annotated object, so writers are unknown. Save objects with "kubectl get -o yaml --show-managed-fields".
    - The input holds no Application, so no object counts as a member of one. Save "applications.app.k8s.io" too.
