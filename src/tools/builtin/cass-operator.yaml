name: cass-operator
owns:
  references: [cassandra.datastax.com]
  labels: [app.kubernetes.io/managed-by=cass-operator]
reactions:
  workloads: { annotations: keeps, template.annotations: drops }
  Service: { annotations: drops }
catalogue:
  - class: protected
    keys: [cassandra.datastax.com/*]
    removal: the operator updates the object
