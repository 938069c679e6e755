name: the Keycloak operator
owns:
  references: [k8s.keycloak.org]
reactions:
  workloads: { annotations: keeps, template.annotations: keeps }
