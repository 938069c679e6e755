name: prometheus-operator
owns:
  references: [monitoring.coreos.com]
  annotations: [prometheus-operator-input-hash]
  managers: [PrometheusOperator]
managers: [PrometheusOperator]
runWith: 0.93.0
# It keeps template annotations under `kubectl.kubernetes.io/`.
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
  Service: { annotations: keeps }
  ConfigMap: { annotations: keeps }
exceptions:
  - fields: [template.annotations]
    keys: [kubectl.kubernetes.io/*]
    reaction: keeps
fixes:
  - fields: [template.annotations]
    operation: declare
    path: spec.podMetadata.annotations
  - fields: [template.labels]
    operation: declare
    path: spec.podMetadata.labels
catalogue:
  - class: protected
    keys: [prometheus-operator-input-hash]
    removal: the operator updates the object
