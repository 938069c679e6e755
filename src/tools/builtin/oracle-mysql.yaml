name: Oracle's MySQL operator
owns:
  references: [mysql.oracle.com]
reactions:
  workloads: { annotations: keeps, template.annotations: keeps }
catalogue:
  - class: protected
    keys: [mysql.oracle.com/*]
    removal: the operator loses track of the cluster
