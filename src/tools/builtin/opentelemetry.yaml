name: the OpenTelemetry operator
owns:
  references: [opentelemetry.io]
  labels: [app.kubernetes.io/managed-by=opentelemetry-operator]
reactions:
  workloads: { annotations: keeps, template.annotations: keeps }
