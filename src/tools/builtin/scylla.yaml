name: the Scylla operator
owns:
  references: [scylla.scylladb.com]
  annotations: [scylla-operator.scylladb.com/managed-hash]
reactions:
  workloads: { annotations: keeps, template.annotations: drops }
catalogue:
  - class: protected
    keys: [scylla-operator.scylladb.com/*]
    removal: the operator updates the object
