name: the Grafana operator
owns:
  references: [grafana.integreatly.org]
  labels: [app.kubernetes.io/managed-by=grafana-operator]
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
