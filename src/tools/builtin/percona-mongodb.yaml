name: Percona's MongoDB operator
hook: percona-mongodb
priority: 1
owns:
  references: [psmdb.percona.com]
  labels: [app.kubernetes.io/managed-by=percona-server-mongodb-operator]
managers: [percona-server-mongodb-operator]
runWith: 1.22.0
# Up to 1.12 it keeps template annotations. It keeps keys on a Service while the resource declares none for
# that Service.
reactions:
  workloads: { annotations: keeps, template.annotations: drops, labels: strips }
  Service: { annotations: strips }
  PodDisruptionBudget: { annotations: strips }
fixes:
  - kinds: [Service]
    fields: [annotations]
    operation: list
    path: spec.ignoreAnnotations
    text: That needs operator 1.14.0 or later.
  - kinds: [Service]
    fields: [labels]
    operation: list
    path: spec.ignoreLabels
    text: That needs operator 1.14.0 or later.
