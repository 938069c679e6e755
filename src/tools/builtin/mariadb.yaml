name: the MariaDB operator
hook: mariadb
owns:
  references: [k8s.mariadb.com]
# It keeps template keys under `updateStrategy.type: Never`.
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
  Service: { annotations: keeps }
