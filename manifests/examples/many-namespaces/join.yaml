# Lets the guard in "platform" work in the namespace "shop", which also needs the label annotation-guard=on.
# The Namespace is not in this file, since applying it would take off the labels of the team's own manifest.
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
