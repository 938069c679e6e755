name: the OpenTelemetry operator
owns:
  references: [opentelemetry.io]
  labels: [app.kubernetes.io/managed-by=opentelemetry-operator]
reactions:
  workloads: { annotations: keeps, template.annotations: keeps }
copyFilter: >-
  Add a regular expression for the key to the operator's flag --annotations-filter, or for a label to
  --labels-filter.
