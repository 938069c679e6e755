name: the MinIO operator
owns:
  references: [minio.min.io]
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
  Service: { annotations: drops }
