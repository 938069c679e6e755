name: Percona's XtraDB Cluster operator
hook: percona-xtradb
priority: 1
owns:
  references: [pxc.percona.com]
  labels: [app.kubernetes.io/managed-by=percona-xtradb-cluster-operator]
  managers: [percona-xtradb-cluster-operator]
managers: [percona-xtradb-cluster-operator]
runWith: 1.19.0
# From 1.16 it keeps template keys. It keeps keys on a Service while the resource declares none for that
# Service.
reactions:
  workloads: { annotations: strips, template.annotations: restarts }
  Service: { annotations: strips }
  PodDisruptionBudget: { annotations: strips }
fixes:
  - kinds: [Service]
    fields: [annotations]
    operation: list
    path: spec.ignoreAnnotations
    text: That needs operator 1.12.0 or later.
  - kinds: [Service]
    fields: [labels]
    operation: list
    path: spec.ignoreLabels
    text: That needs operator 1.12.0 or later.
  - kinds: [StatefulSet]
    fields: [annotations, labels]
    operation: impossible
    text: A PerconaXtraDBCluster has no field for a StatefulSet's own annotations or labels.
  - fields: [template.annotations]
    text: >-
      Upgrade the operator to 1.16 or later, which keeps template annotations. Or, if its value is fixed,
      declare the key under "annotations" of that component in the PerconaXtraDBCluster.
