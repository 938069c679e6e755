name: the CockroachDB operator
owns:
  references: [crdb.cockroachlabs.com]
  annotations: [crdb.io/last-applied]
reactions:
  workloads: { annotations: keeps, template.annotations: drops }
catalogue:
  - class: protected
    keys: [crdb.io/*]
    removal: the operator updates the object
