name: the MongoDB community operator
owns:
  references: [mongodbcommunity.mongodb.com]
reactions:
  workloads: { annotations: keeps, template.annotations: keeps, labels: strips, template.labels: restarts }
