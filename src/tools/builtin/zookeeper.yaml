name: Pravega's ZooKeeper operator
owns:
  references: [zookeeper.pravega.io]
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
  Service: { annotations: strips, labels: keeps }
