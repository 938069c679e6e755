name: the Loki operator
owns:
  references: [loki.grafana.com]
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
