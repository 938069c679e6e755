name: the Redpanda operator
owns:
  references: [cluster.redpanda.com]
  managers: [cluster.redpanda.com/operator]
reactions:
  workloads: { annotations: keeps, template.annotations: keeps }
