name: the RabbitMQ operator
owns:
  references: [rabbitmq.com]
runWith: 2.22.3
reactions:
  workloads: { annotations: keeps, template.annotations: keeps, labels: strips, template.labels: restarts }
  ConfigMap: { annotations: keeps }
  PersistentVolumeClaim: { annotations: keeps }
  default: { annotations: keeps, labels: strips }
fixes:
  - fields: [template.labels]
    operation: declare
    path: spec.override.statefulSet.spec.template.metadata.labels
  - fields: [labels]
    operation: declare
    path: metadata.labels
    text: The operator puts it on all of the cluster's objects, and in no selector.
catalogue:
  - class: protected
    keys: [rabbitmq.com/*]
    removal: the operator repeats or skips a step
