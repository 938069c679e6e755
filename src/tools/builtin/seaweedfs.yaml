name: the SeaweedFS operator
owns:
  references: [seaweed.seaweedfs.com]
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
  Service: { annotations: keeps, labels: strips }
catalogue:
  - class: protected
    keys: [seaweedfs.com/*]
    removal: the operator updates the object
