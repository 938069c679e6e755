name: Crossplane's provider-kubernetes
owns:
  managers: [provider-kubernetes/*]
reactions:
  default: { annotations: keeps, template.annotations: keeps }
