name: the TiDB operator
owns:
  annotations: [pingcap.com/last-applied-configuration]
# Version 1. Version 2 uses server-side apply, and keeps every key.
reactions:
  workloads: { annotations: strips, template.annotations: drops, labels: drops }
catalogue:
  - class: protected
    keys: [pingcap.com/last-applied-configuration]
    removal: the operator updates the object
  - class: protected
    keys: [tidb.pingcap.com/*]
    removal: the operator repeats or skips a step
