name: the VictoriaMetrics operator
owns:
  references: [operator.victoriametrics.com]
  labels: [managed-by=vm-operator, app.kubernetes.io/managed-by=vm-operator]
# One release before 0.52.0 strips template annotations at once.
reactions:
  workloads: { annotations: keeps, template.annotations: keeps, template.labels: drops }
fixes:
  - fields: [template.annotations]
    text: >-
      From 0.52.0 the VictoriaMetrics operator keeps added annotations. Upgrade it if it takes this one out.
