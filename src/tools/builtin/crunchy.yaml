name: Crunchy's Postgres operator
owns:
  references: [postgres-operator.crunchydata.com]
  managers: [postgrescluster-controller]
managers: [postgrescluster-controller, postgres-operator]
reactions:
  default: { annotations: keeps, template.annotations: keeps }
