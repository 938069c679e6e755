# A Role of its own, since a namespace's admin cannot grant it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: annotation-guard-applications
  labels:
    app.kubernetes.io/name: annotation-guard
rules:
  - apiGroups: [app.k8s.io]
    resources: [applications]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: annotation-guard-applications
  labels:
    app.kubernetes.io/name: annotation-guard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: annotation-guard-applications
subjects:
  # Without a namespace, this is the account in the binding's own.
  - kind: ServiceAccount
    name: annotation-guard
