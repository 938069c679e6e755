name: Altinity's ClickHouse operator
owns:
  references: [clickhouse.altinity.com, clickhouse-keeper.altinity.com]
  labels: [clickhouse.altinity.com/chi, clickhouse-keeper.altinity.com/chk]
reactions:
  workloads: { annotations: drops, template.annotations: drops }
  Service: { annotations: keeps }
copyFilter: Add the key to label.exclude or annotation.exclude in the operator's configuration.
