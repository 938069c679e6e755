name: Spotahome's Redis operator
owns:
  references: [databases.spotahome.com]
reactions:
  workloads: { annotations: strips, template.annotations: restarts }
  StatefulSet: { annotations: keeps, labels: strips }
  Service: { annotations: strips }
