# Puts the namespace "shop" under the guard in "platform", which selects annotation-guard=on.
# It can live beside the team's other manifests. If they already hold the Namespace, add the label there.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    annotation-guard: 'on'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: annotation-guard-from-platform
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: annotation-guard-from-platform
subjects:
  - kind: ServiceAccount
    name: annotation-guard
    namespace: platform
