apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: annotation-guard
  namespace: platform
  labels:
    app.kubernetes.io/name: annotation-guard
rules:
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - annotation-guard
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - annotation-guard
    verbs:
      - get
      - list
      - watch
      - create
      - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: annotation-guard
  namespace: platform
  labels:
    app.kubernetes.io/name: annotation-guard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: annotation-guard
subjects:
  - kind: ServiceAccount
    name: annotation-guard
    namespace: platform
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: annotation-guard-from-platform
  namespace: shop
  labels:
    app.kubernetes.io/name: annotation-guard
rules:
  - apiGroups:
      - apps
    resources:
      - statefulsets
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - annotation-guard-state
    verbs:
      - get
      - list
      - watch
      - create
      - patch
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - annotation-guard-journal-1
      - annotation-guard-journal-2
      - annotation-guard-journal-3
      - annotation-guard-journal-4
      - annotation-guard-journal-5
      - annotation-guard-journal-6
      - annotation-guard-journal-7
      - annotation-guard-journal-8
      - annotation-guard-journal-9
      - annotation-guard-journal-10
      - annotation-guard-journal-11
      - annotation-guard-journal-12
      - annotation-guard-journal-13
      - annotation-guard-journal-14
      - annotation-guard-journal-15
      - annotation-guard-journal-16
      - annotation-guard-journal-17
      - annotation-guard-journal-18
      - annotation-guard-journal-19
      - annotation-guard-journal-20
      - annotation-guard-journal-21
      - annotation-guard-journal-22
      - annotation-guard-journal-23
      - annotation-guard-journal-24
      - annotation-guard-journal-25
      - annotation-guard-journal-26
      - annotation-guard-journal-27
      - annotation-guard-journal-28
      - annotation-guard-journal-29
      - annotation-guard-journal-30
      - annotation-guard-journal-31
      - annotation-guard-journal-32
    verbs:
      - get
      - create
      - patch
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - annotation-guard-control
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ''
    resources:
      - events
    verbs:
      - create
      - patch
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - annotation-guard
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - deployments
    resourceNames:
      - annotation-guard
    verbs:
      - get
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - annotation-guard
    verbs:
      - get
  - apiGroups:
      - app.k8s.io
    resources:
      - applications
    verbs:
      - get
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: annotation-guard-from-platform
  namespace: shop
  labels:
    app.kubernetes.io/name: annotation-guard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: annotation-guard-from-platform
subjects:
  - kind: ServiceAccount
    name: annotation-guard
    namespace: platform
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: annotation-guard-from-platform
  namespace: billing
  labels:
    app.kubernetes.io/name: annotation-guard
rules:
  - apiGroups:
      - apps
    resources:
      - statefulsets
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - annotation-guard-state
    verbs:
      - get
      - list
      - watch
      - create
      - patch
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - annotation-guard-journal-1
      - annotation-guard-journal-2
      - annotation-guard-journal-3
      - annotation-guard-journal-4
      - annotation-guard-journal-5
      - annotation-guard-journal-6
      - annotation-guard-journal-7
      - annotation-guard-journal-8
      - annotation-guard-journal-9
      - annotation-guard-journal-10
      - annotation-guard-journal-11
      - annotation-guard-journal-12
      - annotation-guard-journal-13
      - annotation-guard-journal-14
      - annotation-guard-journal-15
      - annotation-guard-journal-16
      - annotation-guard-journal-17
      - annotation-guard-journal-18
      - annotation-guard-journal-19
      - annotation-guard-journal-20
      - annotation-guard-journal-21
      - annotation-guard-journal-22
      - annotation-guard-journal-23
      - annotation-guard-journal-24
      - annotation-guard-journal-25
      - annotation-guard-journal-26
      - annotation-guard-journal-27
      - annotation-guard-journal-28
      - annotation-guard-journal-29
      - annotation-guard-journal-30
      - annotation-guard-journal-31
      - annotation-guard-journal-32
    verbs:
      - get
      - create
      - patch
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - annotation-guard-control
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ''
    resources:
      - events
    verbs:
      - create
      - patch
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - annotation-guard
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - deployments
    resourceNames:
      - annotation-guard
    verbs:
      - get
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - annotation-guard
    verbs:
      - get
  - apiGroups:
      - app.k8s.io
    resources:
      - applications
    verbs:
      - get
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: annotation-guard-from-platform
  namespace: billing
  labels:
    app.kubernetes.io/name: annotation-guard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: annotation-guard-from-platform
subjects:
  - kind: ServiceAccount
    name: annotation-guard
    namespace: platform
