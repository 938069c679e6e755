name: the RabbitMQ operator
owns:
  references: [rabbitmq.com]
runWith: 2.22.3
reactions:
  workloads: { annotations: keeps, template.annotations: keeps, labels: strips, template.labels: restarts }
  ConfigMap: { annotations: keeps }
  PersistentVolumeClaim: { annotations: keeps }
  default: { annotations: keeps, labels: strips }
catalogue:
  - class: protected
    keys: [rabbitmq.com/*]
    removal: the operator repeats or skips a step
